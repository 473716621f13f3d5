# shellcheck shell=bash
# Neighbours that press on a mount: its listings, open files, control files and events.

# shellcheck source=tests/neighbours/common.bash
source "$REPO/tests/neighbours/common.bash"

NO_ROOM='No buffer space available'

as_nobody() { # COMMAND...
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# BAD is on the leader's mount. The copies are for a user who cannot reach the checkout.
move_in_beside_nobody() {
    move_in
    ulimit -n 16384
    cp "$REPO/tests/neighbours/hoard" "$SCRATCH/bin/"
    cp "$QUORUMFS" "$SCRATCH/bin/copy"
    BAD=$(mount_of "$LEADER")/bad
    CONTROL=$(mount_of "$LEADER")/.quorumfs
}

steps() { # FORMAT COUNT DIRECTORY
    seq -f "$1" "$2" | split -l 20000 --filter "quorumfs txn '$3'"
}

resident_kb() { # ID
    awk '$1 == "RssAnon:" { print $2 }' "/proc/$(pid_of "$1")/status"
}

# Runs hoard as nobody, and prints what it does. It is killed at the end, so it commits nothing.
hoard_and_die() { # ARGUMENT...
    THEN_DIE=1 as_nobody hoard "$@" || true
} 2>/dev/null

holds_little_for_nobody() {
    not grep 'user_memory_bytes{uid="65534"' "$CONTROL/metrics"
}

# While the user nobody has all that it may, root and another user can still write on that mount.
assert_hoard_ends_at() { # COUNT-REGEX CAUSE KIND PATH
    local got
    rm -f "$SCRATCH/full"/*
    hoard_and_die "$3" 60000 "$4" "touch $SCRATCH/full/now; until [ -e $SCRATCH/full/done ]; do sleep 0.05; done" >got &
    WITHIN=60 eventually test -e "$SCRATCH/full/now"
    got=$(cat got)
    echo "$3: $got; the daemon has $(resident_kb "$LEADER") kB"
    quorumfs txn "$BAD" <<<'write of-root x'
    quorumfs wait --exists "$BAD/of-root"
    head -c 1M /dev/zero | setpriv --reuid 1000 --regid 1000 --clear-groups tee "$BAD/of-another" >/dev/null
    touch "$SCRATCH/full/done"
    await $!
    assert_matches "^$1 $NO_ROOM\$" "$got"
    assert grep -q "cause=\"$2\",who=\"uid 65534\"" "$CONTROL/metrics"
    assert grep -q "refused uid 65534 at the limit $2" "$(log_of "$LEADER")"
    eventually holds_little_for_nobody
}

test_listings_of_a_large_directory() {
    local count before listers=()
    count=$(scaled 100000 5000000)
    move_in_beside_nobody
    mkdir "$BAD/big"
    steps 'create %.0f' "$count" "$BAD/big"
    before=$(resident_kb "$LEADER")
    for _ in $(seq "$(scaled 16 160)"); do
        # shellcheck disable=SC2016 # for the inner shell
        as_nobody sh -c 'ls -U "$1" | head -n 1' - "$BAD/big" >/dev/null &
        listers+=($!)
    done
    await "${listers[@]}"
    assert prints "$(scaled 700 7000)" as_nobody hoard listings "$(scaled 700 7000)" "$BAD/big"
    [ -n "${VARIANT:-}" ] || assert test $(($(resident_kb "$LEADER") - before)) -lt 16000
    assert_equal "$count" "$(find "$BAD/big" -mindepth 1 -printf '%f\n' | sort -u | wc -l)"
    nobody_noticed
}

test_all_that_one_user_can_make_a_mount_hold() {
    move_in_beside_nobody
    mkdir -m 777 "$SCRATCH/full"
    as_nobody touch "$BAD/file"
    assert prints "$(scaled 440 4400)" hoard_and_die far_bytes "$(scaled 440 4400)" "$BAD/file"
    assert_hoard_ends_at '11[0-9]' user_unstored_writes writes "$BAD/file"
    assert_equal 0 "$(stat -c %s "$BAD/file")"
    assert_hoard_ends_at '12[0-9]' user_transactions writes "$CONTROL/txn"
    assert_hoard_ends_at '6[0-9]{3}' user_watchers watchers "$CONTROL/changes"
    [ -z "${FULL:-}" ] || assert_hoard_ends_at '12[0-9]' 'user_[a-z_]*' versions "$BAD/file"
    local more="hoard descriptors 16000 $CONTROL/state"
    [ -z "${FULL:-}" ] || assert_matches "[2-4][0-9]{3} $NO_ROOM" "$(as_nobody sh -c "$more \"$more '$more'\"")"
    assert prints '4095 No locks available' as_nobody hoard ranges 5000 "$BAD/file"
    assert_refusal_counted "$LEADER" lock_ranges
    assert prints "$(scaled 1000 20000)" as_nobody hoard spellings "$(scaled 1000 20000)" "$BAD/file"
    eventually holds_little_for_nobody
    nobody_noticed
}

test_transactions_of_ephemerals() {
    local rounds
    rounds=$(scaled 4 25)
    move_in_beside_nobody
    mkdir "$BAD/closed"
    for count in 8193 65000; do
        seq -f 'create e%g@ephemeral' $count >steps
        assert_refused 'line 8193.*too many ephemerals' as_nobody sh -c "copy txn $BAD/closed <steps; exit"
    done
    assert_refusal_counted "$LEADER" transaction_ephemerals
    as_nobody sh -ec "for round in \$(seq $rounds); do
        seq -f \"create \$round-%g@ephemeral=\$\$\" 8192 | copy txn $BAD; done; test -e $BAD/$rounds-8192"
    WITHIN=60 eventually has_entries 1 "$BAD"
    nobody_noticed
}

test_deletions_in_a_directory_that_another_host_watches() {
    local count before watched
    count=$(scaled 60000 2000000)
    move_in_beside_nobody
    mkdir "$BAD/big"
    steps 'create %.0f' "$count" "$BAD/big"
    watched=$(mount_of "$FOLLOWER")/bad/big
    inotifywait -m -e delete "$watched" >heard 2>watching &
    eventually grep -q 'Watches established' watching
    before=$(resident_kb "$FOLLOWER")
    steps 'rm %.0f' "$count" "$BAD/big"
    assert has_entries 0 "$watched"
    echo "the watching member grew by $(($(resident_kb "$FOLLOWER") - before)) kB"
    [ -n "${VARIANT:-}" ] || assert test $(($(resident_kb "$FOLLOWER") - before)) -lt $((count / 10 + 20000))
    eventually test -s heard
    nobody_noticed
}

test_renames_to_and_fro() {
    move_in_beside_nobody
    as_nobody touch "$BAD/a"
    stat "$A/bad/a" "$B/bad/a" "$C/bad/a" >/dev/null
    awk 'BEGIN { for (i = 0; i < 32768; i++) print "mv a b\nmv b a" }' >steps
    for _ in $(seq "$(scaled 3 30)"); do as_nobody copy txn "$BAD" <steps; done
    nobody_noticed
    for id in "${MEMBERS[@]}"; do WITHIN=5 eventually has_raised_all_events "$id"; done
}

test_a_flood_of_costly_requests_from_one_user() {
    local flooders=()
    move_in_beside_nobody
    mkdir "$BAD/closed"
    seq -f 'create %g' 30000 >steps
    for _ in $(seq "$(scaled 16 160)"); do
        as_nobody sh -c "for i in 1 2 3; do ! copy txn $BAD/closed <steps 2>/dev/null; done" &
        flooders+=($!)
    done
    await "${flooders[@]}"
    nobody_noticed
}

# The rest are only in the full run.
[ -n "${FULL:-}" ] || return 0

test_many_watchers_of_many_changes() {
    move_in_beside_nobody
    assert prints 6000 as_nobody hoard watchers 6000 "$CONTROL/changes" \
        "seq -f 'create %g' 65536 | copy txn $BAD"
    assert_refusal_counted "$LEADER" user_watchers
    nobody_noticed
}

test_changes_in_a_deep_directory() {
    local deep
    deep=$(printf 'd/%.0s' $(seq 2000))
    move_in_beside_nobody
    as_nobody mkdir -p "$BAD/$deep"
    inotifywait -m -e create "$(mount_of "$FOLLOWER")/bad/$deep" >heard 2>watching &
    eventually grep -q 'Watches established' watching
    seq -f "create $deep%g" 600 | as_nobody copy txn "$BAD"
    WITHIN=100 eventually grep -q 'CREATE 80$' heard
    nobody_noticed
}

test_many_waiters_for_one_lock() {
    local count
    count=2000
    move_in_beside_nobody
    as_nobody touch "$BAD/file"
    as_nobody hoard waiters "$count" "$BAD/file" \
        "until [ \$(awk '/^quorumfs_locks / { print \$2 }' $CONTROL/metrics) -gt $count ]; do sleep 0.1; done"
    eventually prints 3 metric "$LEADER" locks
    nobody_noticed
}

# Each user stays within their own limit.
test_many_users_together() {
    local user
    move_in_beside_nobody
    mkdir -m 777 "$SCRATCH/full"
    for user in 2001 2002 2003 2004 2005; do
        setpriv --reuid $user --regid $user --clear-groups hoard writes 100 "$CONTROL/txn" \
            "touch $SCRATCH/full/$user; sleep 600" >>got &
        WITHIN=60 eventually test -e "$SCRATCH/full/$user"
    done
    assert_equal "100 100 100 83 $NO_ROOM 1 $NO_ROOM" "$(xargs <got)"
    head -c 1M /dev/zero >"$BAD/of-root"
    as_nobody sh -c "echo small >$BAD/of-nobody"
    nobody_noticed
}

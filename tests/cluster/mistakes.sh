# shellcheck shell=bash
# Ways to use the tree that look right, and would give a wrong result without a word.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

enter_one_mount() {
    one_mount "$@"
    mkdir "$A/app"
    cd "$A/app"
}

add_connect_mount() {
    chmod 777 .
    mkdir "$SCRATCH/mnt/2"
    launch 2 quorumfs mount "$SCRATCH/mnt/2" --foreground --connect "$ZK_HOSTS" --data "$SCRATCH/c"
}

test_a_name_that_nearly_spells_a_flag_is_refused() {
    enter_one_mount
    local name
    touch source
    for name in job@ephemral job@ephermal job@Ephemeral 'job@ephemeral ' job@ephemral=mount \
        job@ephemeral@sqe job@ephemral@seq f@verison=0 f@version0 f@mxzid=0x1 d@contianer; do
        assert_fails Invalid mkdir "$name"
        assert_fails Invalid touch "$name"
        assert_fails Invalid ln -s x "$name"
        refute mv source "$name" 2>/dev/null
        assert_fails 'not allowed' quorumfs txn . <<<"create \"$name\""
    done
    assert prints source ls
    touch me@host root@container1 root@containerd user@session all@general getty@tty1.service \
        quoted@ephemeral@
}

test_an_mzxid_guards_against_a_file_that_was_made_again() {
    enter_one_mount
    local old new
    create_file f first
    old=$(attribute mzxid f)
    mv f f~ && create_file f edited
    assert_equal 0 "$(attribute version f)"
    assert_fails busy sh -c "echo lost >f@mzxid=$old"
    assert_fails busy rm "f@mzxid=$old"
    assert_fails busy mv f~ "f@mzxid=$old"
    assert_fails busy mv "f@mzxid=$old" g
    assert_fails busy truncate -s 0 "f@mzxid=$old"
    assert_fails different quorumfs txn . <<<"write f@mzxid=$old lost"
    assert_fails different quorumfs txn . <<<"check f@mzxid=$old"
    assert_fails Invalid touch f@mzxid=0x "f@version=0@mzxid=$old"
    assert holds f edited

    new=$(attribute mzxid f)
    printf 'one\ntwo\n' >"f@mzxid=$new"
    { echo three && echo four; } >>"f@mzxid=$(($(attribute mzxid f)))"
    quorumfs txn . <<<"append f@mzxid=$(attribute mzxid f) five"
    assert holds f $'one\ntwo\nthree\nfour\nfive'
    mv f~ "f@mzxid=$(attribute mzxid f)"
    rm "f@mzxid=$(attribute mzxid f)"
    mkdir d
    echo data >"d/.data@mzxid=$(attribute mzxid d)"
}

test_a_copied_queue_goes_on_above_its_entries() {
    enter_one_mount
    mkdir queue
    for _ in 0 1 2 3; do echo >queue/j-@seq; done
    rm queue/j-000000000[02]
    cp -a queue copy
    echo >copy/j-@seq
    assert_equal "$(readlink copy/j-@last)" "$(find copy -type f -printf '%f\n' | sort | tail -1)"
    assert has_entries 3 copy
}

test_flock_of_a_directory_is_refused() {
    enter_one_mount
    assert_fails 'Is a directory' flock -n . echo locked
    assert grep -q 'lock a file' "$(log_of 1)"
    flock file ls .
}

test_a_member_and_a_connect_mount_never_both_hold_a_lock() {
    enter_one_mount --zk
    local client=$SCRATCH/mnt/2/app first second
    # These come first: install sets the mode last, and a connect mount hears of no new ACL.
    install -m 666 /dev/null lock
    install -m 666 /dev/null other
    add_connect_mount
    eventually test -e "$client/other"
    for first in "$PWD" "$client"; do
        if [ "$first" = "$PWD" ]; then second=$client; else second=$PWD; fi
        eventually flock -n "$first/lock" true
        exec 9<"$first/lock"
        flock 9
        assert_fails 'Invalid|not permitted' flock "$second/lock" echo both
        flock -n "$second/other" true
        flock -u 9
        flock -n "$second/lock" true
        exec 9<&-
        eventually prints 0 status_of 1 .locks
        eventually prints 0 status_of 2 .locks
    done
}

test_the_guards_hold_on_a_connect_mount() {
    enter_one_mount --zk
    local member=$PWD old
    add_connect_mount
    eventually cd "$SCRATCH/mnt/2/app"
    mkdir mine@ephemeral "$member/theirs@ephemeral"
    assert_fails busy rmdir theirs@ephemeral
    rmdir mine@ephemeral
    create_file f first
    old=$(attribute mzxid f)
    rm f && create_file f edited
    assert_fails busy sh -c "echo lost >f@mzxid=$old"
    printf 'one\ntwo\n' >"f@mzxid=$(attribute mzxid f)"
    assert holds f $'one\ntwo'
}

test_watch_follows_a_link_that_is_swapped() {
    three_mounts
    local heard=$SCRATCH/heard
    cd "$A"
    mkdir blue green
    echo 1 | tee blue/f green/f >/dev/null
    quorumfs watch "$B/current/f" >"$heard" &
    eventually grep -q "absent $B/current/f" "$heard"
    ln -s blue current
    eventually grep -q "exists $B/blue/f" "$heard"
    ln -sfn green current
    eventually grep -q "exists $B/green/f" "$heard"
    echo 2 | tee blue/f >/dev/null
    echo 2 >current/f
    eventually grep -q "changed $B/green/f" "$heard"
    refute grep "changed $B/blue/f" "$heard"

    ln -s "$B/later" inner
    ln -sfn inner current
    eventually grep -q "absent $B/later/f" "$heard"
    mkdir later && echo 3 >later/f
    eventually grep -q "created $B/later/f" "$heard"
    quorumfs wait --gone "$C/current/f" &
    ln -sfn nowhere inner
    await $!
}

test_an_operator_sees_a_fence_and_lifts_it() {
    three_mounts --session-timeout 1500
    share_directory app
    chmod 700 "$A/app"
    # shellcheck disable=SC2016 # for the inner shell
    bash -c 'mkdir "$0/lock@ephemeral"; until [ -e go ]; do sleep 0.05; done; touch "$0/f"; exit' \
        "$A/app" &
    local holder=$! since
    eventually test -d "$B/app/lock"
    assert prints '[]' status_of 1 '.fences | tostring'
    kill_member 1
    eventually test ! -d "$B/app/lock"
    start_member 1
    eventually prints "$holder bash /app/lock" status_of 1 '.fences[] | "\(.pid) \(.command) \(.lost)"'
    assert_matches "$holder +bash +20.*Z +0x[0-9a-f]+ +/app/lock" "$(quorumfs status "$A")"
    assert prints '' as_nobody jq -r '.fences[0].lost' "$A/.quorumfs/status"
    assert grep -x 'quorumfs_fenced_processes 1' "$A/.quorumfs/metrics"
    assert grep "pid $holder (bash) .* fenced: it held /app/lock" "$(log_of 1)"

    since=$(grep "^quorumfs_fenced_since_seconds{pid=\"$holder\"" "$A/.quorumfs/metrics")
    eventually prints '' sh -c "[ \$(date +%s) -gt ${since##* } ]"
    restart_member 1
    eventually grep -xF "$since" "$A/.quorumfs/metrics"

    assert_fails 'not permitted' as_nobody tee "$A/.quorumfs/unfence" <<<"pid=$holder"
    assert_fails 'No such process' tee "$A/.quorumfs/unfence" <<<"pid=$$"
    assert_fails Invalid tee "$A/.quorumfs/unfence" <<<'pid=all'
    echo "pid=$holder" >"$A/.quorumfs/unfence"
    assert grep -x 'quorumfs_fenced_processes 0' "$A/.quorumfs/metrics"
    assert grep "pid $holder is no longer fenced: user 0" "$(log_of 1)"
    touch go
    await $holder
}

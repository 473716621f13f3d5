# shellcheck shell=bash
# A lock ends with its holder, and a holder that has lost its lock can do no harm.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

take_by_mkdir() { mkdir "$1/lock@ephemeral"; }
take_by_flock() { exec 9>>"$1/lock" && flock -n 9; }

lose_lock() { # HOW-TO-TAKE FAULT CURE
    share_directory job
    (
        "$1" "$A/job"
        echo first >"$A/job/work"
        exec 8>>"$A/job/work"
        touch taken
        eventually test -e cured
        refute echo stale >&8
        assert_fails 'No locks available' bash -c "echo stale >$A/job/work"
        assert_fails 'No locks available' rm -r "$A/job/lock"
        assert_fails fenced quorumfs txn "$A/job" <<<'write work stale'
        if { echo stale >"$A/job/work"; } 2>/dev/null; then fail 'its own echo went through'; fi
        assert holds "$A/job/work" second
        echo >"$A/.quorumfs/unfence"
        echo sorry >"$A/job/note"
    ) &
    local old=$!
    eventually test -e taken
    refute "$1" "$B/job"
    "$2" 1
    (
        eventually "$1" "$B/job"
        echo second >"$B/job/work"
        touch taken-over
        eventually test -e finished
    ) &
    eventually test -e taken-over
    "$3" 1
    eventually mkdir -p "$A/by-a-bystander"
    touch cured
    await $old
    assert holds "$C/job/work" second
    refute "$1" "$C/job"
    touch finished
}

test_a_mkdir_holder_on_a_frozen_mount_is_fenced() {
    three_mounts --session-timeout 1500
    lose_lock take_by_mkdir freeze_member thaw_member
}

test_a_flock_holder_on_a_frozen_mount_is_fenced() {
    three_mounts --session-timeout 1500
    lose_lock take_by_flock freeze_member thaw_member
}

# Its file is still open, so the name is only claimed when the mount freezes.
test_a_holder_whose_ephemeral_had_not_appeared_yet_is_fenced() {
    three_mounts --session-timeout 1500
    share_directory job
    mkfifo thawed
    perl -e 'open LOCK, ">", "$ARGV[0]/lock\@ephemeral" and syswrite LOCK, "mine" or die $!;
        open TAKEN, ">taken";
        open THAWED, "<thawed";
        mkdir "$ARGV[0]/stale" and die "the change went through";
        $!{ENOLCK} or die $!' "$A/job" &
    eventually test -e taken
    freeze_member 1
    eventually mkdir "$B/job/lock@ephemeral"
    thaw_member 1
    eventually mkdir -p "$A/by-a-bystander"
    : >thawed
    await $!
}

test_a_holder_that_was_cut_off_is_fenced() {
    three_mounts --hosts --session-timeout 1500
    lose_lock take_by_mkdir isolate heal
}

test_a_holder_whose_mount_was_down_is_fenced() {
    three_mounts --session-timeout 1500
    lose_lock take_by_mkdir kill_member start_member
}

test_a_write_that_waits_in_a_frozen_mount_fails_after_the_thaw() {
    three_mounts --session-timeout 1500
    share_directory job
    (
        mkdir "$A/job/lock@ephemeral"
        echo first >"$A/job/work"
        touch taken
        eventually test -e frozen
        if echo stale >"$A/job/work"; then fail 'the write went through'; fi
        refute rmdir "$A/job/lock"
    ) &
    eventually test -e taken
    freeze_member 1
    touch frozen
    eventually mkdir "$B/job/lock@ephemeral"
    echo second >"$B/job/work"
    thaw_member 1
    await $!
    assert holds "$C/job/work" second
    assert test -d "$C/job/lock"
}

# The session would last a minute, so only the death itself can have freed the lock.
test_killing_a_holder_frees_its_lock_at_once() {
    three_mounts --session-timeout 60000
    after_mkdir() { until [ ! -e "$B/lock" ]; do :; done; }
    after_flock() { flock "$B/lock" true; }
    for way in mkdir flock; do
        for _ in $(seq "$(scaled 3 50)"); do
            rm -f taken
            # A may not yet have heard of the last round's end, nor B have released its flock.
            (eventually "take_by_$way" "$A" && : >taken && exec sleep 600) &
            holder=$!
            eventually test -e taken
            ("after_$way" && echo "${EPOCHREALTIME/./}" >freed) &
            [ $way = mkdir ] || eventually waits_for_lock $!
            killed=${EPOCHREALTIME/./}
            kill -KILL $holder
            await $!
            echo $(($(<freed) - killed)) >>"delays.$way"
        done 2>/dev/null
        slowest=$(sort -n "delays.$way" | tail -n 1)
        echo "$way: freed after $(sort -n "delays.$way" | xargs) microseconds"
        assert test "$slowest" -lt "$(scaled 10000000 50000)"
    done
}

# shellcheck shell=bash
# `quorumfs lock`.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

test_lock_passes_on_status_and_signals() {
    one_mount
    assert_status 7 quorumfs lock "$A/l" -- sh -c 'exit 7'
    assert_status 127 quorumfs lock -n "$A/l" -- no-such-command
    assert_status 137 quorumfs lock -n "$A/l" -- sh -c 'kill -9 $$'
    assert_equal piped "$(echo piped | quorumfs lock -n "$A/l" -- cat)"
    quorumfs lock "$A/l" -- sh -c 'trap "exit 9" TERM; "$@" & wait' sh "${HOLD[@]}" job &
    eventually test -e job.started
    kill -TERM $!
    assert_status 9 wait $!
    quorumfs lock -n "$A/l" -- true
}

test_lock_refuses_what_would_not_be_cluster_wide() {
    one_mount
    mkdir "$A/d"
    assert_fails 'not on a quorumfs mount' quorumfs lock local -- touch ran
    refute test -e local
    assert_fails 'is a directory' quorumfs lock "$A/d" -- touch ran
    refute test -e ran
}

test_lock_refuses_a_link_that_leads_off_the_mount() {
    one_mount
    ln -s "$SCRATCH/local" "$A/link"
    refute quorumfs lock "$A/link" -- touch ran
    refute test -e ran
}

test_lock_excludes_shares_and_gives_up() {
    three_mounts
    quorumfs lock --shared "$A/l" -- "${HOLD[@]}" reader &
    eventually test -e reader.started
    quorumfs lock --shared -n "$B/l" -- true
    assert_status 1 quorumfs lock -n "$B/l" -- touch ran
    assert_status 1 quorumfs lock -w 0.3 "$C/l" -- touch ran
    refute flock -n "$C/l" touch ran
    quorumfs lock -w 30 "$C/l" -- touch got &
    eventually waits_for_lock $!
    refute test -e got
    touch reader.end
    await $!
    refute test -e ran
    first=$(quorumfs lock "$A/l" -- printenv QUORUMFS_TOKEN)
    assert test "$(quorumfs lock "$B/l" -- printenv QUORUMFS_TOKEN)" -gt "$first"
}

test_lock_is_held_until_the_whole_group_has_ended() {
    one_mount
    quorumfs lock "$A/l" -- sh -c '"$@" & echo $$ >leader' sh "${HOLD[@]}" straggler &
    eventually test -s straggler.started -a -s leader
    eventually has_ended "$(<leader)"
    refute flock -n "$A/l" true
    touch straggler.end
    await $!
    flock -n "$A/l" true
}

test_lock_lends_the_terminal_to_a_command_that_reads_it() {
    one_mount
    echo typed | timeout 20 script -qec \
        "quorumfs lock $A/l -- sh -c 'read -r line </dev/tty; echo \$line >seen'" /dev/null
    assert holds seen typed
}

# The first command ignores SIGTERM and works in a grandchild. The second looks for it on arrival.
never_overlap() { # FAULT [WRAPPER...]
    quorumfs lock "$A/l" -- "${@:2}" sh -c 'trap "" TERM; "$@" & wait' sh "${HOLD[@]}" first 2>said &
    FIRST=$!
    eventually test -s first.started
    quorumfs lock "$B/l" -- sh -c '! grep -s "^State:.[^Z]" /proc/$(cat first.started)/status' &
    local second=$!
    eventually waits_for_lock $second
    "$1" 1
    await $second
}

assert_first_was_stopped() {
    assert_status 75 wait "$FIRST"
    assert grep -q 'could no longer be confirmed' said
}

test_commands_never_overlap_when_the_mount_freezes() {
    three_mounts --session-timeout 2000
    never_overlap freeze_member
    assert_first_was_stopped
}

test_commands_never_overlap_when_the_host_is_cut_off() {
    three_mounts --hosts --session-timeout 2000
    # timeout(1) moves to a process group of its own.
    never_overlap isolate sh -c 'timeout 600 "$@" & wait' sh
    assert_first_was_stopped
}

test_commands_never_overlap_when_the_host_is_not_heard() {
    three_mounts --hosts --session-timeout 2000
    mute() { cut_one_way 1 2 && cut_one_way 1 3; }
    never_overlap mute
    assert_first_was_stopped
}

test_commands_never_overlap_when_the_mount_is_killed() {
    three_mounts --session-timeout 2000
    never_overlap kill_member quorumfs register "$A/nested" '' --
    assert_first_was_stopped
}

test_commands_never_overlap_when_the_mount_is_stopped() {
    three_mounts --session-timeout 2000
    never_overlap stop_member
    assert_first_was_stopped
}

test_commands_never_overlap_when_lock_itself_is_killed() {
    three_mounts --session-timeout 60000
    kill_first() { kill -KILL "$FIRST"; }
    never_overlap kill_first
}

test_commands_never_overlap_when_lock_is_stopped_and_the_mount_freezes() {
    three_mounts --session-timeout 2000
    stop_both() { kill -STOP "$FIRST" && freeze_member 1; }
    never_overlap stop_both
}

test_a_command_runs_on_through_elections_and_restarts_of_its_mount() {
    three_mounts --session-timeout 4000
    quorumfs lock "$A/l" -- "${HOLD[@]}" job &
    eventually test -e job.started
    restart_member "$(leader)"
    await_quorum
    stop_member 1
    start_member 1
    # Longer than any lease from before the restart.
    assert_status 1 quorumfs lock -w 4 "$B/l" -- true
    touch job.end
    await $!
    quorumfs lock -w 10 "$B/l" -- true
}

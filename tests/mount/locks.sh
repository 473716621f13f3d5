# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119 # quoted commands are for other shells; options are optional
# flock and fcntl across hosts, and the fence.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

locked_file() {
    together "$@"
    touch f
}

test_flock_is_shared_or_exclusive_across_hosts() {
    locked_file
    probe open f r flock x open "$B/f" r fails EAGAIN flock s fails EAGAIN flock x close \
        flock s open "$B/f" r flock s fails EAGAIN flock x flock u close \
        flock x flock u open "$B/f" r flock x
    assert flock -w 10 new sh -c '! flock -n "$B/new" true'
}

test_waiters_are_served_in_order() {
    locked_file
    exec 9<f
    flock 9
    local number=0 mount waiters=()
    for mount in "$B" "$A" "$C" "$B"; do
        number=$((number + 1))
        flock "$mount/f" sh -c "echo $number >>'$SCRATCH/order'" 9<&- &
        waiters+=($!)
        eventually has_locks $((number + 1))
    done
    exec 9<&-
    await "${waiters[@]}"
    assert holds "$SCRATCH/order" $'1\n2\n3\n4'
}

test_a_waiter_can_time_out_or_be_killed() {
    locked_file
    exec 9<f
    flock 9
    assert_status 1 flock -w 0.1 "$B/f" true
    flock "$B/f" true 9<&- &
    eventually has_locks 2
    kill_job $!
    eventually has_locks 1
    flock -u 9
    assert flock -n "$C/f" true
}

test_a_waiter_gives_up_when_its_mount_is_cut_off() {
    locked_file --session-timeout 1000
    exec 9<"$B/f"
    flock 9
    probe open f r fails EHOSTDOWN flock xw &
    eventually has_locks 2
    kill_member 2 3
    await $!
}

test_two_upgrades_do_not_deadlock() {
    locked_file
    probe open f r flock s sh 'touch "$SCRATCH/first"; until [ -e "$SCRATCH/second" ]; do :; done' \
        flock xw 2>"$SCRATCH/said" &
    local first=$! failures=0
    probe open "$B/f" r flock s sh 'touch "$SCRATCH/second"; until [ -e "$SCRATCH/first" ]; do :; done' \
        flock xw 2>>"$SCRATCH/said" || failures=1
    wait $first || failures=$((failures + 1))
    assert_equal 1 $failures
    assert grep -q EDEADLK "$SCRATCH/said"
}

test_fcntl_locks_the_whole_file_until_its_last_range_goes() {
    locked_file
    export OTHER="probe open $B/f b"
    probe open f b fcntl x 0 1 fcntl s 10 5 sh '$OTHER fails EAGAIN fcntl s 99 1 getlk x' \
        fcntl u 0 1 sh '$OTHER fcntl s 0 0 fails EAGAIN fcntl x 0 0 fcntl u 0 0' \
        fcntl u 10 2 sh '$OTHER fails EAGAIN fcntl x 0 0' getlk u \
        fcntl u 12 3 sh '$OTHER fcntl x 0 0' \
        fcntl xw 0 0 open f b close sh '$OTHER fcntl x 0 0'
}

test_what_was_written_under_a_lock_is_there_for_the_next_holder() {
    locked_file
    printf 1 >f
    probe open "$B/f" b open f b flock x read 9 1 seek 0 write 2 flock u \
        sh 'probe open "$C/f" r flock x read 9 2' close flock xw read 9 2
}

test_a_lock_stays_with_a_file_that_is_replaced() {
    locked_file
    exec 8<"$B/f" 9<f
    flock 9
    echo new >draft
    mv draft f
    refute flock -n 8
    refute flock -n "$C/f" true
    flock -u 9
    assert flock -n 8
    assert_matches 0x "$(attribute token /dev/fd/8)"
}

test_holder_and_token_name_the_grant() {
    locked_file
    assert_fails 'No such attribute' attribute holder f
    exec 9<f
    flock 9
    local first
    first=$(attribute token f)
    assert has_attribute holder "$B/f" "$(hostname) $$"
    assert_fails 'No locks available' attribute token "$B/f"
    exec 9<&-
    assert test $(($(flock "$B/f" getfattr --only-values -n user.zk.token "$B/f"))) -gt $((first))
    mkdir d@ephemeral
    assert has_attribute token d "$(attribute czxid d)"
}

lose_session() {
    isolate 1
    eventually is_gone "$B/canary"
    heal
    eventually on_behalf_of_nobody "echo x >'$A/bystander'"
}

# Runs in no descendant of the test, so that no fence of the test's applies.
on_behalf_of_nobody() { # COMMANDS
    rm -f "$SCRATCH"/{verdict,orphaned}
    (setsid sh -c "until [ -e '$SCRATCH/orphaned' ]; do sleep 0.01; done
                   ($1); echo \$? >'$SCRATCH/verdict'" &)
    touch "$SCRATCH/orphaned"
    eventually test -s "$SCRATCH/verdict"
    holds "$SCRATCH/verdict" 0
}

assert_fenced() {
    local change
    for change in 'echo x >f' ': >data' 'echo x >>f' 'mkdir d' 'rm f' 'mv f g' 'chmod 0 f' 'touch f'; do
        assert_fails 'No locks available|I/O error' sh -c "cd '$A' && $change"
    done
}

test_losing_an_ephemeral_fences_until_a_new_one_is_taken_there() {
    locked_file --hosts --session-timeout 2000
    echo data >data
    mkdir elsewhere canary@ephemeral
    exec 3>data
    lose_session
    assert_fenced
    assert_fails 'No locks' mkdir elsewhere/lock@ephemeral
    (mkdir own@ephemeral && echo subshell >"$A/f" && :) &
    await $!
    assert_fenced
    mkdir lock@ephemeral
    echo again >f
    refute /bin/echo old handle >&3
    exec 3>&-
    assert holds data data
}

test_losing_a_lock_fences_until_it_is_taken_again_or_lifted() {
    locked_file --hosts --session-timeout 2000
    echo data >data
    mkdir canary@ephemeral=mount
    exec 9>f
    flock 9
    lose_session
    assert_fenced
    assert flock f sh -c 'echo under a new lock >data'
    assert_fenced
    flock 9
    mkdir canary@ephemeral
    lose_session
    assert_fenced
    echo >../.quorumfs/unfence
    echo free >data
}

test_the_fence_survives_a_restart() {
    locked_file
    echo data | tee held >data
    mkdir lock@ephemeral
    exec 8<held
    flock 8
    cd "$SCRATCH"
    stop_member 1
    eventually is_gone "$B/lock"
    start_member 1
    assert_fenced
    kill_member 1
    rm -r "$(data_of 1)"
    start_member 1
    await_quorum
    assert_fenced
    refute touch "$A/marker"
    (exec 9>"$A/held" && { sleep 0.1 & })
    eventually not pgrep -f '^sleep 0.1$'
    assert holds "$A/held" data
    assert on_behalf_of_nobody "echo x >'$A/f'"
}

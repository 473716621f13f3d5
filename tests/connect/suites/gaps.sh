# shellcheck shell=bash
# Lost replies, gaps and expiries. Each mount here has a relay of its own.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

each_is_applied_once() { # request|reply
    three_mounts --hosts --session-timeout 20000
    mkdir "$A/q"
    with_loss "$1" made 'mkdir made'
    with_loss "$1" task- "echo mine >q/task-@seq; readlink q/task-@last >$SCRATCH/name" 'echo other >q/task-@seq'
    with_loss "$1" held- 'mkdir q/held-@seq@ephemeral'
    echo 1 >"$A/log"
    with_loss "$1" log 'echo 2 >>log' 'echo 2 >>log'
    with_loss "$1" log 'mv log kept'
    with_loss "$1" made 'rmdir made'
    with_loss "$1" multi "quorumfs txn . <<<$'append kept 3\ncreate multi'"
    with_loss "$1" quorumfs-lock 'flock kept true'
    flock -w 10 "$B/kept" true
    assert holds "$B/q/$(<name)" mine
    eventually prints 'kept multi q q/task-0000000000 q/task-0000000001' sh -c "cd $B && echo * q/*"
    assert_equal '1 2 2 3' "$(xargs <"$B/kept")"
}

test_a_request_that_was_lost_is_applied_once() { each_is_applied_once request; }
test_a_request_whose_reply_was_lost_is_applied_once() { each_is_applied_once reply; }

test_the_same_change_by_a_rival_is_not_taken_for_its_own() {
    three_mounts --hosts --session-timeout 20000
    create_file "$A/counter" 0
    assert_fails 'File exists' with_loss request mutex 'mkdir mutex' 'mkdir mutex'
    assert_fails busy with_loss request counter 'echo 1 >counter@version=0' 'echo 1 >counter@version=0'
    with_loss reply mutex 'rmdir mutex' 'eventually mkdir mutex'
    assert test -d "$A/mutex"
}

test_an_append_never_overwrites_a_new_file_of_the_same_name() {
    three_mounts --hosts --session-timeout 20000
    echo appended >"$(relay_of 1)/pause-at"
    (echo old >"$A/log" && echo appended >>"$A/log") &
    eventually test -e "$(relay_of 1)/paused"
    mv "$B/log" "$B/rotated"
    echo new >"$B/log"
    rm "$(relay_of 1)/paused"
    await $!
    assert_equal 'appended new old' "$(sort "$B"/{log,rotated} | xargs)"
}

# Both files are at version 0, as after each of an editor's saves.
test_an_mzxid_never_lets_a_change_reach_a_new_file_of_the_same_name() {
    three_mounts --hosts --session-timeout 20000
    local way name number=0
    local ways=('echo stale >$0' 'echo stale >new && mv new $0' 'rm $0'
        'printf "%s\n" "mkdir other" "write $0 stale" | quorumfs txn .')
    for name in edited{0..3}; do create_file "$A/$name" old; done
    is_old() { [ $(($(now_ms) - $(attribute ctime "$A/edited3"))) -gt 2000 ]; }
    eventually is_old
    for way in "${ways[@]}"; do
        name=edited$((number++))
        echo "$name" >"$(relay_of 1)/pause-at"
        refute env -C "$A" bash -c "$way" "$name@mzxid=$(attribute mzxid "$B/$name")" &
        eventually test -e "$(relay_of 1)/paused"
        rm "$B/$name" && create_file "$B/$name" saved
        rm "$(relay_of 1)/paused"
        await $!
        assert holds "$B/$name" saved
    done
}

test_an_append_that_always_loses_gives_up() {
    three_mounts --hosts --session-timeout 6000
    echo 0 >"$A/log"
    echo appended >"$(relay_of 1)/pause-at"
    assert_fails busy bash -c "echo appended >>$A/log" &
    is_overtaken_or_over() { [ -e "$(relay_of 1)/paused" ] || has_ended $!; }
    while eventually is_overtaken_or_over && ! has_ended $!; do
        echo rival >"$B/log"
        echo appended >"$(relay_of 1)/pause-at"
        rm "$(relay_of 1)/paused"
    done
    await $!
    assert holds "$A/log" rival
}

test_a_sync_that_the_server_fails_does_not_succeed() {
    local multi=14 operation_timeout=-7
    one_mount --hosts --session-timeout 20000
    echo "$multi $operation_timeout" >"$(relay_of 1)/refuse"
    assert_fails 'Host is down' sync "$A"
    rm "$(relay_of 1)/refuse"
    eventually sync "$A"
}

# As a follower does that has lost its leader.
test_a_server_that_answers_only_pings_is_left() {
    one_mount --hosts --session-timeout 6000
    echo stuck >"$(relay_of 1)/only-pings"
    mkdir "$A/stuck" &
    eventually prints 1 total_of replies_lost
    eventually mkdir -p "$A/later"
}

# The scan takes 5 s, and its beat may go unanswered for 2 s.
test_a_slow_link_is_kept_while_replies_arrive() {
    plan_cluster 1 --hosts --session-timeout 6000
    as_client 'for number in range(50): zk.create(f"/{number}")'
    echo 0.05 >"$(relay_of 1)/slow"
    launch_member 1
    WITHIN=60 await_quorum 1
    assert prints 1 total_of connections
}

# Reading the new nodes back takes 4 s, from when the ensemble has answered.
test_a_change_that_is_applied_does_not_time_out_while_it_is_read_back() {
    one_mount --hosts --session-timeout 3000
    local relay
    relay=$(relay_of 1)
    seq -f 'create new%g' 40 >steps
    echo new1 >"$relay/pause-at"
    quorumfs txn "$A" <steps &
    eventually test -e "$relay/paused"
    echo new1 >"$relay/pause-at"
    rm "$relay/paused"
    eventually test -e "$relay/paused" -a -e "$ENSEMBLE_MOUNT$CHROOT/new40"
    echo 0.05 >"$relay/slow"
    rm "$relay/paused"
    await $!
}

test_what_changed_in_a_gap_raises_events() {
    three_mounts --hosts --session-timeout 20000
    mkdir -p "$A"/{gone/below,retyped}
    echo old | tee "$A"/{written,remade} >"$A/same"
    record_events events -e create,close_write,delete "$A"
    touch "$(relay_of 1)/down"
    eventually holds "$A/.quorumfs/state" looking
    assert_fails 'Host is down' mkdir "$A/never"
    (cd "$B" && rm -r gone retyped remade && mkdir -p new/below &&
        echo new | tee written remade retyped new/below/f)
    reconnect
    eventually prints "$(
        printf '%s\n' 'CLOSE_WRITE,CLOSE '{remade,retyped,written} 'CREATE '{remade,retyped} \
            'CREATE,ISDIR new' 'DELETE remade' 'DELETE,ISDIR '{gone,retyped}
    )" sort events
    assert_same_trees "$A" "$B"
}

test_after_an_expiry_it_catches_up_and_the_holder_is_fenced() {
    three_mounts --hosts --session-timeout 3000
    echo old >"$A/f"
    record_events events -e close_write,delete "$A"
    (
        mkdir "$A/lock@ephemeral"
        touch "$(relay_of 1)/down"
        eventually grep -q 'CLOSE_WRITE,CLOSE f' events
        assert_fails 'No locks available' sh -c "echo stale | tee $A/f"
    ) &
    eventually test -e "$(relay_of 1)/down"
    eventually mkdir "$B/lock"
    assert_fails 'Host is down' cat "$A/f"
    echo new >"$B/f"
    reconnect
    await $!
    assert holds "$A/f" new
    assert grep -qx 'DELETE,ISDIR lock' events
    mkdir "$A/again"
}

# Few names, so each keeps coming back, as another type too. A has gaps, B is slow, and C starts
# afterwards.
test_mirrors_agree_after_a_storm_of_changes() {
    three_mounts --hosts --anonymous --session-timeout 20000
    stop_member 3
    echo 0.002 >"$(relay_of 2)/slow"
    for mount in "$A" "$B"; do record_events "events.${mount##*/}" -r "$mount"; done
    as_client '
import random
pick = random.Random(1)
def path():
    return "".join("/" + pick.choice("abc") for _ in range(pick.randint(1, 3)))
for _ in range(60):
    for _ in range(25):
        value = pick.choice([None, b"", b"%d" % pick.randrange(3)])
        batch = zk.transaction()
        batch.create(path(), value or b"")
        batch.delete(path())
        last = pick.choice([lambda: zk.create_async(path(), value), batch.commit_async,
                            lambda: zk.set_async(path(), value), lambda: zk.delete_async(path()),
                            lambda: zk.delete_async(path())])()
    last.wait()' &
    until has_ended $!; do
        touch "$(relay_of 1)/down"
        eventually holds "$A/.quorumfs/state" looking
        reconnect
        await_quorum 1
    done
    await $!
    start_member 3
    describe() { cd "$1" && find . | sort | xargs getfattr -n user.zk.stat; }
    for mount in "$A" "$B"; do diff <(describe "$C") <(describe "$mount"); done
    assert_same_trees "$C" "$A" "$B"
}

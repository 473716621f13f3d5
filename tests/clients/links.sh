# shellcheck shell=bash
# A client through the loss of its member, its own restart, and large or slow transfers.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

test_each_append_is_applied_once_while_members_die_and_the_lock_stays() {
    local session member writer round
    team_and_client
    session=$(status_of 21 .session)
    exec 9>"$X/lock" && flock 9
    (for ((n = 1; ; n++)); do echo $n >>"$X/lines" && [ ! -e stop ] || break; done && test -e stop) &
    writer=$!
    for round in 1 2 3; do
        eventually has_lines $((round * 20)) "$X/lines"
        member=$(member_behind 21)
        if [ $round = 2 ]; then stop_member "$member"; else kill_member "$member"; fi
        start_member "$member"
        await_quorum
    done
    touch stop
    await $writer
    diff "$X/lines" <(seq "$(wc -l <"$X/lines")")
    assert_equal "$session" "$(status_of 21 .session)"
    refute flock -n "$TEAM/lock" true
    assert_equal 1 "$(metric_of 21 copies_total)" 'whole copies'
}

test_a_client_can_still_unlock_and_delete_after_thousands_of_refusals() {
    local i
    three_mounts
    restart_member 3 --max-memory 16M
    await_quorum 1 2 3
    TEAM=$A/team X=$(mount_of 21)
    add_key "$TEAM" team
    start_client 21 team "$(ports_of 1 2 3)"
    exec 9>"$X/lock" && flock 9
    eventually prints 8388608 metric_of 1 memory_limit_bytes
    for i in {1..10}; do head -c 1M /dev/zero >"$A/filler$i" || break; done
    eventually prints 1 metric_of "$(member_behind 21)" memory_full
    refute mkdir "$X"/{1..1100} 2>refusals
    assert_equal 1100 "$(grep -c 'No space left' refusals)"
    exec 9>&-
    eventually flock -n "$TEAM/lock" true
    rm "$X/lock"
}

test_an_idle_client_acknowledges_a_large_result() {
    local before
    team_and_client
    before=$(metric_of 21 requests_total)
    quorumfs txn "$X" <<<'mkdir small'
    assert_equal $((before + 1)) "$(metric_of 21 requests_total)"
    printf 'mkdir large%s\n' {1..500} | quorumfs txn "$X"
    eventually prints $((before + 3)) metric_of 21 requests_total
}

test_a_client_leaves_a_frozen_member_for_one_that_it_was_never_told_of() {
    local session
    three_mounts
    add_key "$A/app" team
    start_client 21 team "$(ports_of 1)"
    session=$(status_of 21 .session)
    mkdir "$(mount_of 21)/held@ephemeral"
    freeze_member 1
    eventually touch "$(mount_of 21)/file"
    assert_equal "$session" "$(status_of 21 .session)"
    assert test -d "$B/app/held"
}

test_a_frozen_client_delays_no_writer_and_catches_up() {
    team_and_client --session-timeout 60000
    touch "$X/old"
    record_events events -e create,delete "$X"
    freeze_member 21
    for n in $(seq 32); do head -c 1M /dev/urandom >"$TEAM/big$((n % 4))"; done
    rm "$TEAM/old"
    thaw_member 21
    eventually grep -qx 'DELETE old' events
    assert_same_trees "$TEAM" "$X"
    assert_equal 2 "$(metric_of 21 copies_total)" 'whole copies, once the feed has moved on'
}

test_a_large_subtree_comes_whole_while_it_changes() {
    local writer
    three_mounts
    add_key "$A/app" team
    mkdir "$A/outside"
    seq -f 'create %g some value' 20000 | quorumfs txn "$A/app"
    seq -f 'create %g some value' 10000 | quorumfs txn "$A/outside"
    (n=0 && until [ -e stop ]; do rm "$B/app/$((++n))" && echo $n >"$B/app/new$n"; done) &
    writer=$!
    start_client 21 team "$(ports_of 1)"
    start_client 22 team "$(ports_of 1)"
    mv "$A/outside" "$A/app/moved"
    assert holds "$(mount_of 21)/moved/10000" 'some value'
    touch stop
    await $writer
    assert prints "$(attribute usage "$A/app")" attribute usage "$(mount_of 21)"
    diff <(ls "$A/app") <(ls "$(mount_of 22)")
}

test_a_client_that_was_away_too_long_is_fenced_but_fetches_only_the_changes() {
    local holder
    team_and_client --session-timeout 1000
    (mkdir "$X/lock@ephemeral" && touch held && eventually test -e go && ! echo late >"$X/file") &
    holder=$!
    eventually test -e held
    freeze_member 21
    eventually not test -e "$TEAM/lock"
    echo value >"$TEAM/file"
    thaw_member 21
    eventually holds "$X/file" value
    touch go
    await $holder
    assert holds "$TEAM/file" value
    assert_equal 1 "$(metric_of 21 copies_total)" 'whole copies'
}

test_a_client_mounts_before_its_members_are_up() {
    team_and_client
    echo value >"$X/file"
    stop_member 21
    kill_member 1 2 3
    launch_client 21 team "$(ports_of 1 2 3)"
    eventually holds "$X/.quorumfs/state" looking
    assert_fails 'NOT CONNECTED' quorumfs status "$X"
    start_members 1 2 3
    eventually holds "$X/file" value
}

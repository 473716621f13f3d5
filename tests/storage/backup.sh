# shellcheck shell=bash
# backup, restore, verify and recover.
# shellcheck source=tests/storage/common.bash
source "$REPO/tests/storage/common.bash"

test_a_restore_keeps_stats_acls_and_counters_and_ends_sessions() {
    local before cluster last
    one_mount
    mkdir "$A/app" "$A/app/lock@ephemeral=mount"
    echo one >"$A/app/conf"
    echo two >"$A/app/conf"
    chown 1234:99 "$A/app/conf"
    chmod 640 "$A/app/conf"
    ln -s conf "$A/app/link"
    echo task >"$A/app/t-@seq"
    last=$(readlink "$A/app/t-@last")
    rm "$A/app/$last"
    before=$(getfattr --absolute-names -d "$A/app/conf") cluster=$(status_of 1 .cluster)
    assert_quiet quorumfs backup "$A" backup
    assert_equal 600 "$(stat -c %a backup)"
    echo three >"$A/app/conf"
    local token
    token=$(attribute mzxid "$A/app/conf")

    replace_with_backup backup
    assert holds "$A/app/link" two
    assert_equal "$before" "$(getfattr --absolute-names -d "$A/app/conf")"
    assert_equal "conf link" "$(cd "$A/app" && echo *)"
    echo task >"$A/app/t-@seq"
    assert_equal $((10#${last#t-} + 1)) $((10#$(readlink "$A/app/t-@last" | cut -c3-)))
    assert test $(($(attribute pzxid "$A/app") >> 32)) -gt $((token >> 32))
    assert test "$cluster" != "$(status_of 1 .cluster)"
}

test_a_backup_under_load_is_one_instant_and_has_all_that_came_before() {
    local writer seen
    three_mounts
    mkdir "$A/pair"
    (for ((i = 1; ; i++)); do echo $i >"$A/pair/first" && echo $i >"$A/pair/second"; done) &
    writer=$!
    eventually test -s "$A/pair/second"
    seen=$(cat "$A/pair/second")
    quorumfs backup "$C" backup
    kill $writer
    wait $writer || true
    kill_member 2 3
    replace_with_backup backup
    assert test "$(cat "$A/pair/second")" -ge "$seen"
    assert_matches '^[01]$' $(($(cat "$A/pair/first") - $(cat "$A/pair/second")))
}

test_a_large_tree_is_backed_up_and_restored_with_progress_on_a_terminal() {
    local nodes digest
    nodes=$(scaled 30000 1000000)
    one_mount --zk
    bulk 1 create "$nodes"
    assert_matches 'copying: [0-9]+% ' "$(script -qec "quorumfs backup $A backup" /dev/null)"
    digest=$(status_of 1 .digest)
    assert_matches "digest +$digest.*nodes +$((nodes + 5))," "$(quorumfs verify backup)"
    assert_matches 'reading: [0-9]+% .*writing: [0-9]+% .*Restored' \
        "$(script -qec 'quorumfs restore backup --data shown' /dev/null)"
    replace_with_backup backup --zk
    bulk 1 check "$nodes"
}

test_bad_backups_and_places_are_refused_and_nothing_is_lost() {
    one_mount
    write_around_a_snapshot
    cp backup1 changed
    flip_byte changed "$(offset_of changed first-value)"
    head -c -1 backup1 >short
    : >empty
    assert_fails 'changed is damaged at offset [0-9]+' quorumfs restore changed --data new
    assert_fails 'short is damaged at offset [0-9]+: it ends too soon' quorumfs verify short
    assert_fails 'empty is not a quorumfs backup' quorumfs restore empty --data new
    assert_fails 'absent is missing' quorumfs restore absent --data new
    refute test -e new
    assert_fails 'must name the new data directory' quorumfs restore backup1

    mkdir tiny
    mount -t tmpfs -o size=64k tiny tiny
    cp backup1 tiny/backup
    head -c 100K /dev/urandom >"$A/large"
    assert_fails 'No space left on device' quorumfs backup "$A" tiny/backup
    assert cmp backup1 tiny/backup
    assert_equal tiny/backup "$(echo tiny/*)"
    assert_fails 'not a regular file' quorumfs backup "$A" tiny

    stop_member 1
    assert_fails 'holds a tree already' quorumfs restore backup1 --data "$(data_of 1)"
    assert_matches ' /after' "$(quorumfs verify --list "$(data_of 1)")"
}

test_a_lone_survivor_of_three_is_recovered_and_grows_again() {
    local id before everyone
    three_mounts
    write_around_a_snapshot
    kill_member 1 2 3
    mv "$(data_of 2)" old-member
    rm -r "$(data_of 3)"

    before=$(fingerprint "$(data_of 1)")
    assert_fails 'only other members have are lost.*nothing was changed' \
        quorumfs recover "$(data_of 1)" <<<no
    assert_fails 'nothing was changed' quorumfs recover "$(data_of 1)" </dev/null
    assert_equal "$before" "$(fingerprint "$(data_of 1)")"
    quorumfs recover "$(data_of 1)" <<<$'Yes\r'
    assert_equal "$(grep -E "/(log-.*|mark|snapshot|state)$" <<<"$before")" \
        "$(fingerprint "$(data_of 1)/before-recovery-1")"

    everyone=$PEERS PEERS=${PEERS%%,*}
    start_member 1
    eventually holds_both_values "$A"
    echo alone >"$A/alone"
    PEERS=$everyone
    for id in 2 3; do
        start_member $id
        quorumfs member add "$A" "$id=$(address_of $id):$PEER_PORT"
    done
    eventually status_of 1 '.survives == 1'
    kill_member 1
    eventually eval "echo three >$B/three"
    assert holds_both_values "$C"

    # An old member that comes back cannot harm the new cluster.
    start_member 1
    await_quorum
    kill_member 2
    rm -r "$(data_of 2)"
    mv old-member "$(data_of 2)"
    start_member 2
    eventually grep -q 'another cluster' "$(log_of 2)"
    echo still >"$A/still"
    refute has_quorum 2
}

test_a_damaged_log_is_recovered_up_to_the_damage() {
    local log
    one_mount
    write_around_a_snapshot
    echo third-value >"$A/lost"
    stop_member 1
    log=$(segment_with "$(data_of 1)" third-value)
    flip_byte "$log" "$(offset_of "$log" third-value)"
    assert_matches "$log is damaged at offset.*lost to the damage.*Recovered" \
        "$(quorumfs recover --data "$(data_of 1)" --yes)"
    one_mount
    assert holds_both_values "$A"
    refute test -s "$A/lost"
    echo new >"$A/new"
}

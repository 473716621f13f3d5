# shellcheck shell=bash
# Neighbours that press on the engine, the replica and the links between members.

# shellcheck source=tests/neighbours/common.bash
source "$REPO/tests/neighbours/common.bash"
# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

test_transactions_of_the_most_steps() {
    local round rounds
    rounds=$(scaled 1 10)
    move_in
    assert_refused 65536 quorumfs txn "$A/bad" < <(seq -f 'mkdir %g' 65537)
    for round in $(seq "$rounds"); do seq -f "mkdir $round-%g" 65536 | quorumfs txn "$A/bad"; done
    for round in $(seq "$rounds"); do seq -f "rmdir $round-%g" 65536 | quorumfs txn "$B/bad"; done
    assert has_entries 0 "$C/bad"
    nobody_noticed
}

# A commit is one step for every reader, so the largest cannot be held to the usual turn.
test_a_large_push() {
    local files
    files=$(scaled 10000 100000)
    TURN_CPU_MS=$(scaled $TURN_CPU_MS 700)
    mkdir release empty
    mount -t tmpfs none release
    head -c $((files * 2560)) /dev/urandom | split -b 2560 -a 6 - release/
    move_in
    quorumfs push release "$A/bad/app"
    assert has_entries "$files" "$B/bad/app"
    quorumfs push --delete empty "$B/bad/app"
    assert has_entries 0 "$C/bad/app"
    nobody_noticed
}

test_a_transaction_that_checks_a_long_acl_too_often() {
    move_in
    setfattr -n user.zk.acl -v "world:anyone:cdrwa,$(seq -f 'ip:10.0.0.%g:r' -s , 250)" "$A/bad"
    assert_refused 'too (big|large)' as_nobody quorumfs txn "$A/bad" \
        < <(seq -f 'mkdir %g' "$(scaled 6000 60000)")
    seq -f 'mkdir %g' 1000 | as_nobody quorumfs txn "$A/bad"
    nobody_noticed
}

test_a_session_with_very_many_ephemerals_is_closed() {
    local ephemerals
    ephemerals=$(scaled 20000 200000)
    move_in
    crowd connect 1 register /bad/node "$ephemerals" own "$ephemerals" close
    assert prints '' ls "$A/bad"
    nobody_noticed
}

test_the_key_of_a_client_with_very_many_ephemerals_is_revoked() {
    local round rounds
    rounds=$(scaled 3 60)
    move_in
    add_key "$A/bad" team
    start_client 21 team "$(ports_of 1 2 3)"
    for round in $(seq "$rounds"); do
        seq -f "create $round-%g@ephemeral=$$" 8192 | quorumfs txn "$(mount_of 21)"
    done
    assert prints $((rounds * 8192)) metric "$LEADER" ephemerals
    quorumfs key revoke "$A/bad" team
    eventually has_entries 0 "$A/bad"
    stop_member 21
    nobody_noticed
}

# One more than getEphemerals takes, or ten times that. The client leaves its session to expire.
test_a_session_with_too_many_ephemerals_to_list_expires() {
    move_in
    assert_fails 'code -5' crowd connect 1 register /bad/node "$(scaled 200001 2000000)" own 0
    assert_refusal_counted 1 reply_size
    WITHIN=120 eventually prints 0 metric 2 ephemerals
    nobody_noticed
}

test_a_member_on_a_slow_link_keeps_its_lock_while_it_catches_up() {
    local number count
    count=$(scaled 7 30)
    head -c 1000000 /dev/urandom >value
    move_in --hosts --relays
    slow_links 25 1250000 "$FOLLOWER"
    for number in $(seq "$count"); do cp value "$(mount_of "$LEADER")/bad/$number"; done
    cmp value "$(mount_of "$FOLLOWER")/bad/$count"
    for number in $(seq $((count / 4))); do cp value "$(mount_of "$FOLLOWER")/bad/$number"; done
    nobody_noticed "$FOLLOWER"
}

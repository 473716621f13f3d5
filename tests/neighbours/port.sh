# shellcheck shell=bash
# Neighbours that press on the ZooKeeper port. They use the leader's, where a stall costs the most.

# shellcheck source=tests/neighbours/common.bash
source "$REPO/tests/neighbours/common.bash"

move_in_at_the_leader() {
    move_in
    ZK_HOSTS=$(zk_address_of "$LEADER")
}

test_listings_and_counts_of_a_huge_directory() {
    local children
    children=$(scaled 60000 500000)
    move_in_at_the_leader
    crowd connect 16 create /bad/child "$children" list /bad "$children" count /bad close
    nobody_noticed
}

# The flooders' pings wait behind their own requests, so they need long sessions.
test_floods_of_pipelined_requests() {
    move_in_at_the_leader
    SESSION_MS=40000 crowd connect 50 create /bad/node 100 read /bad/node 100 "$(scaled 50 500)" \
        check /bad "$(scaled 5000 50000)" "$(scaled 1 3)" close
    nobody_noticed
}

test_one_connection_too_many() {
    move_in_at_the_leader
    crowd connect 60 await tried close >progress &
    local most=$!
    eventually grep -q connect progress
    assert_refused 'lost the connection' crowd connect 1
    assert_refusal_counted "$LEADER" connections
    touch tried
    await $most
    nobody_noticed
}

test_a_client_with_very_many_watches_leaves() {
    local nodes
    nodes=$(scaled 30000 300000)
    move_in_at_the_leader
    crowd connect 2 create /bad/node "$nodes" watch /bad/node "$nodes" close
    nobody_noticed
}

test_the_watchers_of_a_transaction_with_too_many_events_are_disconnected() {
    move_in_at_the_leader
    crowd connect 50 subscribe /bad await made hear 250000 dropped >progress &
    local watchers=$!
    eventually grep -q subscribe progress
    seq -f 'mkdir most%g' 5000 | quorumfs txn "$A/bad"
    touch made
    eventually grep -q hear progress
    seq -f 'mkdir more%g' "$(scaled 5050 50000)" | quorumfs txn "$A/bad"
    await $watchers
    assert_refusal_counted "$LEADER" watch_events
    nobody_noticed
}

# The rest are only in the full run.
[ -n "${FULL:-}" ] || return 0

test_a_large_directory_is_renamed_beside_very_many_watches() {
    move_in_at_the_leader
    mkdir "$A/bad/old"
    seq -f 'create %g' 25001 | quorumfs txn "$A/bad/old"
    crowd connect 2 create /bad/node 300000 watch /bad/node 300000 await moved close >progress &
    local watchers=$!
    WITHIN=60 eventually grep -q watch progress
    mv "$A/bad/old" "$A/bad/new"
    touch moved
    await $watchers
    nobody_noticed
}

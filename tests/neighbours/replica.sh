# shellcheck shell=bash
# Neighbours that press on the engine, the replica and the links between members.

# shellcheck source=tests/neighbours/common.bash
source "$REPO/tests/neighbours/common.bash"

test_transactions_of_the_most_steps() {
    local round rounds
    rounds=$(scaled 1 10)
    move_in
    assert_refused 65536 quorumfs txn "$A/bad" < <(seq -f 'mkdir %g' 65537)
    for round in $(seq "$rounds"); do seq -f "mkdir $round-%g" 65536 | quorumfs txn "$A/bad"; done
    for round in $(seq "$rounds"); do seq -f "delete $round-%g" 65536 | quorumfs txn "$B/bad"; done
    assert has_entries 0 "$C/bad"
    nobody_noticed
}

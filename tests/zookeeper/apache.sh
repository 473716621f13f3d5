# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# The same input to Apache ZooKeeper and to quorumfs gives the same output.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

TIMEOUT=$(scaled 120 900)

start_both() {
    plan_apache 1 forceSync=no
    launch_apache 1
    start_ports 3 --serve
    await_apache 1
    FOLLOWER=$(a_follower)
}

test_random_requests_get_the_same_replies_and_events() { # SEED=N picks the first seed
    local script=("${SEED:-1}" "$(scaled 6 100)" 300) outcome
    start_both
    "$PROGRAMS/differential/run" "$APACHE_HOSTS" "${script[@]}" >expected &
    "$PROGRAMS/differential/run" "$FOLLOWER" "${script[@]}" >actual
    await $!
    diff -U 12 -F '^seed' expected actual >differences || fail "$(head -n 80 differences)"
    for outcome in 'event '{1,2,3,4} 'code -'{2,8,101,102,103,108,110,111,114,121}; do
        assert grep -qw -- "$outcome" actual
    done
    echo "$(grep -c ': reply' actual) replies and $(grep -c ': event' actual) events agree"
}

# zkCli prints events from a thread of its own, at any point, so they are moved to the end.
run_zkcli() { # HOSTS
    local said
    said=$(zkcli "$1" <"$HERE/zkcli-commands" 2>errors)
    sed -zE 's/\nWATCHER::\n\n//g; s/WatchedEvent [^\n]*\n//g' <<<"$said" |
        sed -E 's/0x0*[1-9a-f][0-9a-f]*/ID/; s/(time =) .*/\1 TIME/; s/[0-9.]+:2181/HOST/'
    grep -o 'WatchedEvent .*' <<<"$said" | sed -E 's/zxid: [0-9]+$/zxid: ID/'
    cat errors
}

test_zkcli_prints_the_same() {
    start_both
    run_zkcli "$APACHE_HOSTS" >expected
    run_zkcli "$FOLLOWER" >actual
    assert diff -u expected actual
    assert grep -q 'NodeDeleted path:/tree/branch/leaf' actual
    assert grep -q 'Insufficient permission : /elsewhere' actual
}

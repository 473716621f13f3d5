# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# What ZooKeeper's own tools, and monitors, read from a member.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

TIMEOUT=120

figures_of() { # ID NAME...
    local name said
    said=$(four_letters "$(zk_address_of "$1")" mntr)
    for name in "${@:2}"; do sed -n "s/^zk_$name\t//p" <<<"$said"; done | xargs
}

test_zkserver_status_fails_without_a_quorum() {
    start_ports 3 --serve
    printf '%s\n' "dataDir=$SCRATCH" clientPort=2181 "clientPortAddress=$(address_of 1)" >status.cfg
    status() {
        JVMFLAGS=${JAVA_OPTIONS[*]} /usr/share/zookeeper/bin/zkServer.sh status "$SCRATCH/status.cfg"
    }
    assert_matches 'Mode: (leader|follower)' "$(status 2>&1)"
    kill_member 2 3
    eventually prints looking role_of 1
    assert_fails 'probably not running' status
}

test_the_leader_counts_who_is_in_touch() {
    SETTINGS=('4lw.commands.whitelist=*')
    start_ports 4 --serve --observers 1
    local chief names=(quorum_size learners followers synced_followers synced_observers)
    chief=$(leader)
    eventually prints '3 3 3 2 1' figures_of "$chief" "${names[@]}"
    assert_equal 'observer observing - broadcast 3' \
        "$(figures_of 4 server_state peer_state "${names[@]}")"
    assert_matches $'\nelectionPort=3888\nquorumPort=2888\npeerType=1\nmembership: \nserver.1=' \
        "$(four_letters "$(zk_address_of 4)" conf)"
    kill_member "$(others "$chief" | sed -n 1p)"
    eventually prints '3 2 2 1 1' figures_of "$chief" "${names[@]}"
}

test_the_words_have_the_layout_that_monitors_parse() {
    SETTINGS=('4lw.commands.whitelist=*')
    start_ports 1 --serve
    drive tools words_are_laid_out_as_zookeepers
}

test_what_other_clients_send_is_answered_as_they_expect() {
    start_ports 1 --serve
    drive tools a_short_hello_gets_a_short_answer
    drive tools all_watches_may_be_set_again_at_once
}

test_curator_logs_no_error_and_follows_a_change_of_members() {
    local id jars
    jars=$(printf '/usr/share/java/%s.jar:' curator-{client,framework} guava slf4j-simple zookeeper)
    start_ports 3 --serve
    java "${JAVA_OPTIONS[@]}" -cp "$jars" "$HERE/drivers/Members.java" "$(zk_address_of 1)" \
        >servers 2>log &
    WITHIN=90 eventually grep -q 'New config event received' log
    PEERS+=,4=$(address_of 4):$PEER_PORT
    start_member 4
    for id in 4 3 2; do
        quorumfs member add "$(dir_of 1)" "$id=$(address_of $id):$PEER_PORT;$ZK_PORT"
    done
    quorumfs member remove "$(dir_of 2)" 1
    eventually grep -qx "$(zk_address_of 2),$(zk_address_of 3),$(zk_address_of 4)" servers
    kill_member 1
    WITHIN=60 eventually grep -qx 'wrote after moving' servers
    await $!
    refute grep -E 'ERROR|Invalid config' log
}

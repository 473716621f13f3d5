# shellcheck shell=bash
# Sessions, their order and their watches, on three members.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

test_sessions_open_move_and_close() {
    start_ports 3 --serve
    drive sessions timeouts_are_negotiated
    drive sessions a_session_moves
    drive sessions a_client_from_the_future_is_refused
}

test_silent_sessions_and_idle_nodes_end() {
    SETTINGS=(minSessionTimeout=1000)
    start_ports 3 --serve
    drive sessions containers_and_ttl_nodes_are_reaped &
    drive sessions only_silent_sessions_expire
    await $!
}

test_replies_and_events_keep_their_order() {
    start_ports 3 --serve
    drive sessions pipelined_requests_keep_their_order
    drive sessions events_come_before_replies
    drive sessions watches_catch_up_on_another_member
    drive sessions kinds_of_watch_are_kept_apart
}

test_an_election_is_only_a_pause() {
    start_ports 3 --serve
    local old
    old=$(leader)
    drive sessions an_election_is_only_a_pause "$(a_follower)" "$(pid_of "$old")"
}

test_clients_are_refused_without_a_quorum() {
    start_ports 3 --serve
    drive sessions clients_are_refused_without_a_quorum "$(pid_of 2)" "$(pid_of 3)"
}

test_read_only_clients_are_served_until_the_quorum_is_back() {
    start_ports 3 --serve --stale-reads
    drive sessions read_only_clients_are_served_without_a_quorum "$(pid_of 2)" "$(pid_of 3)" \
        2> >(tee said) &
    local client=$!
    eventually grep -q 'waiting for a quorum' said
    start_member 2
    await $client
}

test_four_letter_words_that_reveal_need_the_whitelist() {
    SETTINGS=('4lw.commands.whitelist= conf ,cons')
    start_ports 1 --serve
    assert prints imok four_letters "$ZK_HOSTS" ruok
    assert prints rw four_letters "$ZK_HOSTS" isro
    assert_matches $'\nMode: standalone\nNode count: 4$' "$(four_letters "$ZK_HOSTS" srvr)"
    assert_matches $'\nzk_znode_count\t4\n' "$(four_letters "$ZK_HOSTS" mntr)"
    assert_matches 'Total watches:0' "$(four_letters "$ZK_HOSTS" wchs)"
    assert_matches '^clientPort=2181' "$(four_letters "$ZK_HOSTS" conf)"
    assert_matches '^ /127.0.0.1:[0-9]+\[1\]\(queued=0,' "$(four_letters "$ZK_HOSTS" cons)"
    assert_matches '^stat is not executed' "$(four_letters "$ZK_HOSTS" stat)"
    assert_matches '^envi is not executed' "$(four_letters "$ZK_HOSTS" envi)"
}

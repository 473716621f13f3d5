# shellcheck shell=bash
# Those who knock at the peer port without belonging.

# With so long a timeout, a busy machine causes no election and drops no link.
start_healthy_cluster() {
    three_mounts --session-timeout 60000
    echo secret >"$A/f"
    EPOCH=$(status_of 1 .epoch)
}

assert_undisturbed() {
    echo more >>"$B/f"
    assert_equal "$EPOCH" "$(status_of 1 .epoch)" epoch
    refute grep 'lost the link' "$(log_of 1)" "$(log_of 2)" "$(log_of 3)"
}

# Member 9's daemon, which calls itself ID.
start_stranger() { # ID KEY
    launch 9 quorumfs serve --data "$(data_of 9)" --id "$1" --key "$2" \
        --peers "1=$(address_of 1):$PEER_PORT,$1=$(address_of 9):$PEER_PORT"
}

assert_both_log_once() { # REGEX
    eventually grep -E "refused a link from .*$1" "$(log_of 1)"
    eventually grep -E "refused a link with .*$1" "$(log_of 9)"
    assert_undisturbed
    assert_status 1 quorumfs status "$(data_of 9)" --wait 0.5
    assert_equal 1 "$(grep -c refused "$(log_of 1)")" "lines of refusal"
}

test_the_wrong_key_is_refused() {
    start_healthy_cluster
    quorumfs keygen wrong
    start_stranger 4 "$SCRATCH/wrong"
    assert_both_log_once "lacks this member's key.*--key"
    refute grep -r secret "$(data_of 9)"
}

test_a_duplicate_id_is_refused() {
    start_healthy_cluster
    eventually digests_agree
    eventually prints 2 count_links_of 1
    start_stranger 2 "$KEY"
    assert_both_log_once 'duplicate id.*member 2'
}

count_links_of() { # ID
    ss -Htnp state established | grep -c "pid=$(pid_of "$1"),"
}

test_a_member_of_another_cluster_is_refused() {
    start_healthy_cluster
    launch 9 quorumfs serve --data "$(data_of 9)" --id 4
    quorumfs status "$(data_of 9)" --wait 20 >/dev/null
    stop_member 9
    start_stranger 4 "$KEY"
    eventually grep 'refused a link from .*another cluster' "$(log_of 1)"
    eventually grep 'refused a link with .*another cluster' "$(log_of 9)"
    assert_undisturbed
    refute grep -r secret "$(data_of 9)"
}

test_callers_without_a_key_cost_a_line_of_log_and_nothing_else() {
    start_healthy_cluster
    local port
    refute openssl s_client -connect "$(address_of 1):$PEER_PORT" </dev/null
    for _ in {1..100}; do
        echo 'GET / HTTP/1.0' >"/dev/tcp/$(address_of 1)/$PEER_PORT"
        exec {port}<>"/dev/tcp/$(address_of 1)/$PEER_PORT"
    done
    eventually grep 'refused a link from .*http request' "$(log_of 1)"
    assert_equal 2 "$(grep -c refused "$(log_of 1)")" "lines of refusal"
    assert_undisturbed
}

test_a_silent_caller_is_hung_up_on() {
    plan_cluster 2 --serve
    start_member 1
    assert timeout 20 cat <"/dev/tcp/$(address_of 1)/$PEER_PORT"
}

test_a_server_with_a_certificate_in_place_of_the_key_hears_nothing() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=quorumfs \
        -keyout tls.key -out tls.crt 2>/dev/null
    plan_cluster 2 --serve
    sleep infinity | openssl s_server -quiet -accept "$(address_of 2):$PEER_PORT" -key tls.key \
        -cert tls.crt >heard 2>/dev/null &
    start_member 1
    eventually grep 'refused a link with .*certificate verify failed' "$(log_of 1)"
    refute test -s heard
}

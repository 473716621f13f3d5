# shellcheck shell=bash
# Once a change has returned anywhere, every later call on any mount sees it. The cases are in
# one_filesystem.c.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

every_answer_is_right() { # FROM-ID TO-ID [PORT-ADDRESS]
    local workers=${WORKERS:-1}
    cp "$(dirname "$QUORUMFS")/tests/cluster/one_filesystem" bin/
    ${AS:-} mkdir "$(mount_of "$1")/$1-to-$2"
    ${AS:-} one_filesystem "$(mount_of "$1")" "$(mount_of "$2")" \
        "$1-to-$2" "$workers" "$(scaled 2 $((1000 / workers)))" "${@:3}"
}

# Sets LEADER, and FOLLOWERS to the other voters.
start_voters() { # as start_cluster, with three voters
    start_cluster "$@"
    LEADER=$(leader)
    mapfile -t FOLLOWERS < <(others "$LEADER" | sed -n 1,2p)
}

test_a_follower_sees_what_the_leader_has_done() {
    start_voters 3
    every_answer_is_right "$LEADER" "${FOLLOWERS[0]}"
}

test_a_follower_sees_what_another_has_done() {
    start_voters 3
    every_answer_is_right "${FOLLOWERS[@]}"
}

test_a_mount_sees_what_a_protocol_client_has_done() {
    start_voters 3 --zk
    every_answer_is_right "$LEADER" "${FOLLOWERS[0]}" "$(zk_address_of "$LEADER")"
}

test_an_observer_sees_what_the_leader_has_done() {
    start_voters 4 --observers 1
    every_answer_is_right "$LEADER" 4
}

test_a_mount_sees_each_change_over_a_slow_link() {
    start_voters 3 --relays
    slow_links 20 0
    WORKERS=$(scaled 1 4) every_answer_is_right "$LEADER" "${FOLLOWERS[0]}"
}

# Here no permission check, with its barrier, comes before each lookup.
test_a_mount_of_a_user_sees_each_change() {
    local id LEADER=1 # no client mount leads
    three_mounts_of_nobody --relays
    for id in 1 2 3; do
        if as_nobody grep -q leader "mnt/$id/.quorumfs/state"; then LEADER=$id; fi
    done
    slow_links 20 0
    AS=as_nobody WORKERS=$(scaled 1 4) every_answer_is_right "$LEADER" $((LEADER % 3 + 1))
}

# shellcheck disable=SC2016 # for other shells
test_a_redirection_that_writes_nothing_is_seen_once_it_has_returned() {
    start_voters 3 --relays
    export A B
    A=$(mount_of "${FOLLOWERS[0]}") B=$(mount_of "$LEADER")
    echo old | tee "$B"/{bash,dash}.{1,2} >/dev/null
    slow_links 20 0
    for shell in bash dash; do
        assert_quiet $shell -ec ': >"$A/$0.1"; cat "$B/$0.1"' $shell
        assert_quiet $shell -ec '/bin/true >"$A/$0.2"; cat "$B/$0.2"' $shell
        assert_quiet $shell -ec ': >"$A/$0.3"; cat "$B/$0.3"' $shell
        assert_quiet $shell -ec ': >>"$A/$0.4"; cat "$B/$0.4"' $shell
    done
}

# This also shows that the cases can fail.
test_a_mount_with_stale_reads_lags_over_a_slow_link() {
    start_voters 3 --relays --stale-reads
    slow_links 20 0
    FULL='' assert_fails 'workers got a wrong answer' every_answer_is_right "$LEADER" "${FOLLOWERS[0]}"
}

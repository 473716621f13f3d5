# shellcheck shell=bash
# A client mount has no read lease, so each barrier is a round trip.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

test_a_path_takes_one_barrier_for_each_part_and_is_current() {
    # shellcheck disable=SC2119 # it takes no option here
    team_and_client
    local control before round
    mkdir -p "$TEAM/a/b"
    for round in {1..20}; do
        echo "$round" >"$TEAM/a/b/$round"
        assert_equal "$round" "$(<"$X/a/b/$round")"
        rm "$TEAM/a/b/$round"
        refute test -e "$X/a/b/$round"
    done
    touch "$TEAM/a/b/file"
    exec {control}<"$X/.quorumfs"
    before=$(sed -n 's/^quorumfs_barriers_total //p' "/dev/fd/$control/metrics")
    assert test -e "$X/a/b/file"
    assert grep -qx "quorumfs_barriers_total $((before + 4))" "/dev/fd/$control/metrics" # 1 for the root
}

# The root's mode is shown without a quorum, and then does not stand in for the lookup's barrier.
test_a_lookup_in_the_root_fails_without_a_quorum_though_the_last_one_passed() {
    # shellcheck disable=SC2119 # it takes no option here
    team_and_client
    refute test -e "$X/absent"
    kill_member 1 2 3
    true 2>error <"$X/absent" || true # in this same process
    assert grep -q 'Host is down' error
}

# shellcheck shell=bash
# Calls wait for no more than they must. `make bench-counts` prints what each command costs.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

test_a_lock_that_ends_with_its_command_is_two_records() {
    start_cluster 1
    A=$(mount_of 1)
    touch "$A/lock"
    flock "$A/lock" true
    echo settled >>"$A/log"
    local before
    before=$(metric_of 1 records_applied_total)
    for _ in {1..10}; do flock "$A/lock" true; done
    echo settled >>"$A/log"
    assert_equal 21 $(($(metric_of 1 records_applied_total) - before))
}

# A mount of one user gets no GETATTR first, so each caller's first request is its LOOKUP.
test_a_lookup_that_waits_does_not_hold_up_another_in_its_directory() {
    three_mounts_of_nobody
    local name lookups=()
    freeze_member 1
    for name in one two; do
        setpriv --reuid 65534 --regid 65534 --clear-groups test -e "$(mount_of 1)/$name" &
        lookups+=($!)
    done
    for name in "${lookups[@]}"; do
        eventually grep -q 'request_wait_answer\|fuse_.*request' "/proc/$name/stack"
    done
    thaw_member 1
    wait
}

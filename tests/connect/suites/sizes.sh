# shellcheck shell=bash
# Values and listings that may be too large for a server.

test_the_largest_value_is_stored_or_refused_whole() {
    three_mounts --hosts --session-timeout 20000
    head -c 1048576 /dev/urandom >most
    head -c 1048000 most >less
    cp less "$A/f"
    if [ "$REQUEST_LIMIT" = usual ]; then
        assert_fails 'too large' cp most "$A/f"
        cmp less "$A/f"
    else
        # One hang-up does not show that the server takes no such request.
        with_loss request "$CHROOT/f" "cp $SCRATCH/most f"
        cmp most "$A/f"
    fi
}

test_a_directory_whose_listing_is_too_long_gives_eacces() {
    local get_children=8 marshalling_error=-5
    plan_cluster 1 --hosts
    as_client 'zk.ensure_path("/huge/below"); zk.create("/other", b"1")'
    echo "$get_children $marshalling_error /huge" >"$(relay_of 1)/refuse"
    start_member 1
    eventually holds "$(mount_of 1)/other" 1
    assert_fails 'Permission denied' ls "$(mount_of 1)/huge"
    rm "$(relay_of 1)/refuse"
    eventually prints below ls "$(mount_of 1)/huge"
}

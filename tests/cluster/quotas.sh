# shellcheck shell=bash
# Quotas through the attributes of a mount.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

set_quota() { setfattr -n user.zk.quota -v "$1" "$2"; }
put() { head -c "$1" /dev/zero | dd of="$2" bs=1M iflag=fullblock status=none; }

recount() { # DIRECTORY
    find "$1" -printf '%s\n' | awk '{ bytes += $1 } END { printf "nodes=%d,bytes=%d", NR, bytes }'
}

test_a_quota_holds_on_every_mount_and_shows_in_df() {
    three_mounts
    mkdir -p "$A/team/sub"
    put 4096 "$A/team/sub/old"
    set_quota 'nodes=5, bytes=10K' "$A/team"
    assert_equal nodes=5,bytes=10240 "$(attribute quota "$B/team")"
    assert_equal nodes=3,bytes=4096 "$(attribute usage "$B/team")"
    assert_equal '10 4 6 5 3' \
        "$(df -k --output=size,used,avail,itotal,iused "$C/team/sub" | tail -n 1 | xargs)"
    assert df "$C/.quorumfs" >/dev/null

    assert_fails 'Disk quota exceeded' put 6145 "$B/team/sub/new"
    put 6144 "$B/team/sub/new"
    # A shell hears of it at its write, and the old value stays.
    assert_fails 'Disk quota exceeded' bash -c "printf %4097s > $C/team/sub/old"
    assert_fails 'Disk quota exceeded' bash -c "echo >> $C/team/sub/old"
    printf %4096s x >"$C/team/sub/old"
    mkdir "$C/team/fifth"
    assert_fails 'Disk quota exceeded' mkdir "$A/team/sixth"
    assert_fails 'Disk quota exceeded' ln -s x "$A/team/sixth"
    assert_fails 'quota' quorumfs txn "$A/team" <<<'create sixth'
    echo x >"$A/outside"
    assert_fails 'Disk quota exceeded' mv "$A/outside" "$A/team/"
    assert_equal nodes=5,bytes=10240 "$(recount "$A/team")"
    assert_equal nodes=5,bytes=10240 "$(attribute usage "$A/team")"
    assert holds "$B/zookeeper/quota/team/zookeeper_stats" count=5,bytes=10240
    assert grep -q 'cause="quota",who="uid 0"' "$A/.quorumfs/metrics"

    setfattr -x user.zk.quota "$A/team"
    assert_fails 'No such attribute' attribute quota "$B/team"
    assert_equal '' "$(ls "$B/zookeeper/quota")"
    mv "$B/outside" "$B/team/"
}

test_only_the_superuser_sets_one_and_only_a_valid_one() {
    one_mount --zk
    install -d -o nobody "$A/team"
    set_quota nodes=1 "$A/team"
    assert_fails 'not permitted' as_nobody setfattr -n user.zk.quota -v nodes=9 "$A/team"
    assert_fails 'not permitted' as_nobody setfattr -x user.zk.quota "$A/team"
    assert_fails 'denied' as_nobody mkdir "$A/zookeeper/quota/other"
    for text in '' nodes nodes= nodes=-1 nodes=1K bytes=ten files=1 nodes=1,nodes=2 ','; do
        assert_fails 'Invalid argument' set_quota "$text" "$A/team"
    done
    mkdir plain
    rsync -aX plain/ "$A/team/"
    assert_equal nodes=1 "$(attribute quota "$A/team")"
    set_quota $' Nodes = 2 , BYTES = 1 MiB\r\n' "$A/team"
    assert_equal nodes=2,bytes=1048576 "$(attribute quota "$A/team")"
}

test_it_follows_a_rename_and_outlives_a_delete_a_restart_and_a_backup() {
    one_mount
    mkdir -p "$A/old/team"
    set_quota nodes=1 "$A/old/team"
    mv "$A/old" "$A/new"
    assert_equal nodes=1 "$(attribute quota "$A/new/team")"
    rmdir "$A/new/team"
    restart_member 1
    await_quorum 1
    mkdir "$A/new/team"
    assert_fails 'Disk quota exceeded' mkdir "$A/new/team/x"
    quorumfs backup "$A" backup
    stop_member 1
    rm -r "$(data_of 1)"
    quorumfs restore backup --data "$(data_of 1)"
    one_mount
    assert_fails 'Disk quota exceeded' mkdir "$A/new/team/x"
}

test_a_soft_limit_is_logged_once_and_refuses_nothing() {
    one_mount
    mkdir "$A/team"
    set_quota soft_nodes=2 "$A/team"
    mkdir "$A/team/"{1,2,3}
    assert_equal 1 "$(grep -c '/team is over its soft quota, with 3 nodes' "$(log_of 1)")"
    assert_equal 1 "$(grep -c 'soft quota' "$(log_of 1)")"
    assert grep -qx 'quorumfs_soft_quota_excesses_total 2' "$A/.quorumfs/metrics"
}

# A shadow's path is its directory's, so a user can lead one through the node that holds the limits.
test_a_directory_named_like_the_limits_does_not_remove_them() {
    one_mount
    mkdir -p "$A/team/sub"
    chown -R nobody "$A/team"
    set_quota nodes=9 "$A/team"
    set_quota nodes=5 "$A/team/sub"
    as_nobody mkdir "$A/team/zookeeper_limits"
    as_nobody mv "$A/team/sub" "$A/team/zookeeper_limits/"
    as_nobody mv "$A/team/zookeeper_limits/sub" "$A/team/"
    assert_equal nodes=9 "$(attribute quota "$A/team")"
    assert_equal nodes=5 "$(attribute quota "$A/team/sub")"
    as_nobody mv -T "$A/team/sub" "$A/team/zookeeper_limits"
    assert_equal nodes=9 "$(attribute quota "$A/team")"
}

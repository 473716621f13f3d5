# shellcheck shell=bash
# What `quorumfs import` refuses, and what it leaves out. migration.sh compares a whole tree.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

import() { near_ensemble quorumfs import --from "${HOSTS:-$ENSEMBLE}$CHROOT" --data imported "$@"; }

test_a_subtree_is_imported_without_its_ephemerals() {
    one_mount --anonymous
    mkdir "$A"/{q,empty} "$A/q/held-@seq@ephemeral"
    touch "$A/nothing"
    exec 9<"$A/nothing" && flock 9
    assert_matches 'left out 1 ephemeral\.' "$(import)"
    assert_fails 'imported.*already' import
    mkdir copy
    launch 2 quorumfs mount "$SCRATCH/copy" --foreground --data "$SCRATCH/imported"
    eventually mkdir copy/q/next-@seq
    assert_equal 'empty d nothing f q d q/next-0000000001 d' \
        "$(find copy -mindepth 1 -printf '%P %y\n' | sort | xargs)"
}

test_it_names_what_it_cannot_read_and_makes_nothing() {
    plan_cluster 1
    as_client '
hers = make_digest_acl("alice", "hers", all=True)
zk.create("/closed", b"1", [hers])
zk.create("/masked", b"1", [hers, make_acl("world", "anyone", read=True)])'
    assert_fails "$CHROOT/closed: we may not read" import
    assert_fails "$CHROOT/masked: its ACL.*2 nodes cannot be copied" import
    write_credentials alice alice:hers
    import --credentials alice
    rm -r imported
    as_client 'zk.create("/zookeeper")'
    assert_fails "$CHROOT/zookeeper: its name is reserved" import --credentials alice
}

# The change is made once the import has read all of the tree but its deepest node.
import_during() { # PYTHON [OPTION...]
    echo deepest >"$(relay_of 1)/pause-at"
    HOSTS=127.0.0.1:$(<"$(relay_of 1)/port") import "${@:2}" &
    eventually test -e "$(relay_of 1)/paused"
    as_client "$1"
    rm "$(relay_of 1)/paused"
    wait $!
}

test_it_notices_a_source_that_changes() {
    plan_cluster 1 --hosts
    as_client 'zk.create("/f", b"1"); zk.ensure_path("/a/b/c/deepest")'
    for change in 'zk.set("/f", b"2")' 'zk.set_acls("/f", [make_acl("ip", "127.0.0.0/8", all=True)])' \
        'zk.delete("/f")' 'zk.create("/f")'; do
        assert_fails "$CHROOT/f: it changed" import_during "$change"
    done
    import_during 'zk.create("/passing", ephemeral=True)'
    rm -r imported
    import_during 'zk.set("/f", b"latest")' --allow-changes
    assert grep -rq latest imported
}

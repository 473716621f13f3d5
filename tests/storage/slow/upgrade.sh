# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# The upgrade in docs/changelog.md, from a real cluster of release 0.1.0, which is $OLD_QUORUMFS.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

TIMEOUT=300

as_old() { QUORUMFS=$OLD_QUORUMFS "$@"; }

start_old_cluster() {
    cp "$OLD_QUORUMFS" bin/old
    as_old three_mounts --zk --session-timeout 60000
}

# Each of these is allowed, or leaves something else, under today's rules.
work_by_old_rules() { # DIR
    mkdir -m 777 "$1/open" "$1/queue" "$1/team"
    echo copied >"$1/queue/n-0000000007"
    echo next >"$1/queue/n-@seq"
    setfattr -n user.zk.acl -v 'digest:user:c2VjcmV0:cdrwa,world:anyone:cdrw' "$1/team"
    as_nobody sh -c "echo public >$1/team/file; mkdir $1/team/sub"
    setfattr -n user.zk.acl -v 'uid:1234:cdrwa,uid:99:r,world:anyone:r' "$1/team/sub"
    install -m 4777 /dev/null "$1/open/setuid"
    as_nobody bin/old txn "$1/open" <<<'write setuid changed'
    echo guarded >"$1/open/saved"
    setfattr -n user.zk.acl -v 'uid:0:cdrwa,ip:10.0.0.0/8:r' "$1/open/saved"
    as_nobody sh -c "echo new >$1/open/saving; mv -f $1/open/saving $1/open/saved"
    chmod 640 "$1/team/file"

    # In 0.1.0 these were plain nodes.
    mkdir -p "$1/zookeeper/quota/limited" "$1/limited"
    printf 'count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=2' \
        >"$1/zookeeper/quota/limited/zookeeper_limits"
    chmod 777 "$1/zookeeper/quota/limited"
    as_nobody touch "$1/zookeeper/quota/limited/zookeeper_stats"
    touch "$1/limited/"{1,2,3}
    mv "$1/limited" "$1/moved"

    # Enough to empty whole chunks of slots, whose ids are then used again.
    mkdir "$1/many"
    seq -f 'create %g' 20000 | "$OLD_QUORUMFS" txn "$1/many" >/dev/null
    seq -f 'rm %g' 20000 | "$OLD_QUORUMFS" txn "$1/many" >/dev/null
    mkdir "$1/many/box@container" "$1/many/brief@ttl=900000000"
    ln -s ../team/file "$1/many/link"
}

# It ends in one record, which today would end only a part of it.
end_a_large_session() {
    seq -f 'create %g@ephemeral=mount' 5000 | "$OLD_QUORUMFS" txn "$C/open" >/dev/null
    stop_member 3
    as_old start_member 3
    eventually test ! -e "$A/open/5000"
    mkdir "$A/open/5000"
    await_quorum 3
}

describe_nodes() { # DIR
    (cd "$1" && find . -path ./zookeeper -prune -o -printf '%p %i %y %m %U:%G %T@ %s %l\n' | sort &&
        find . -path ./zookeeper -prune -o -type f -exec cksum {} + | sort -k 3 &&
        find . -path ./zookeeper -prune -o ! -type l -print | sort | while read -r node; do
            echo "$node $(attribute version "$node") $(attribute mzxid "$node") $(attribute acl "$node")"
        done)
}

# Leaves a lock and a draft as a crash finds them, and the tree's description in `before`.
crash_old_cluster() {
    start_old_cluster
    work_by_old_rules "$A"
    "$@"
    end_a_large_session
    echo old >"$A/drafted"
    sync "$B" "$C"
    flock -F "$B/team/file" sleep 1000 &
    HOLDER=$!
    eventually not flock -n "$A/team/file" true
    describe_nodes "$B" | grep -v drafted >before # on $A, new files have provisional inode numbers
    exec 4>"$C/drafted"
    echo draft >&4
    kill_member 1 2 3
    exec 4>&- || true
}

assert_nothing_was_lost() {
    local id
    await_quorum 1 2 3
    eventually holds "$A/drafted" draft
    for id in 1 2 3; do
        describe_nodes "$(mount_of $id)" | grep -v drafted >after
        assert diff <(grep -v '^\. ' before) <(grep -v '^\. ' after)
    done
    refute flock -n "$A/team/file" true
    eventually digests_agree
}

test_a_log_of_the_old_release_replays_to_the_same_tree() {
    crash_old_cluster true
    start_members 1 2 3
    assert_nothing_was_lost
    assert grep -q 'queue/n-0000000001' <(quorumfs log "$A/queue")

    kill_member 1 2 3
    assert_fails 'has format 2, and this quorumfs reads format 1' \
        timeout -s KILL 20 "$OLD_QUORUMFS" serve --data "$(data_of 1)" --id 1 --peers "$PEERS" --key "$KEY"
    start_members 1 2 3
    assert_nothing_was_lost
    kill "$HOLDER"
    eventually flock -n "$A/team/file" true
}

snapshot_on_first_member() {
    "$OLD_QUORUMFS" backup "$A" "$SCRATCH/backup"
    assert test -s "$(data_of 1)/snapshot"
}

test_a_member_with_an_old_snapshot_agrees_with_those_that_replay() {
    crash_old_cluster snapshot_on_first_member
    start_members 1 2 3
    assert_nothing_was_lost
}

test_mixed_releases_refuse_each_other_and_lose_nothing() {
    crash_old_cluster true
    start_member 1
    as_old start_members 2 3
    await_quorum 2 3
    eventually grep -q 'run the same release on both' "$(log_of 1)"
    eventually grep -q 'run the same release on both' "$(log_of 2)"
    refute has_quorum 1
    mkdir "$B/zookeeper/meanwhile"
    kill_member 2 3
    start_members 2 3
    assert_nothing_was_lost
    assert test -d "$A/zookeeper/meanwhile"
}

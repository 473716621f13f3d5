# shellcheck shell=bash
# What `push` and `revert` do on an outside ensemble.

test_push_is_one_multi_and_what_zookeeper_lacks_is_refused() {
    three_mounts
    mkdir -p src/{sub,old,empty}
    echo one | tee src/a src/old/b src/sub/c >/dev/null
    chmod +x src/a
    : >src/blank
    quorumfs push src "$A/app"
    assert diff -r src "$B/app"
    assert_quiet quorumfs push -n --delete src "$B/app"
    echo two | tee src/a src/sub/d >/dev/null
    rm -r src/old
    quorumfs push --delete src "$B/app"
    assert diff -r src "$A/app"
    assert_equal "$(attribute mzxid "$A/app/a")" "$(attribute mzxid "$A/app/sub/d")"

    echo three >src/a
    ln -s a src/link
    assert_fails 'link: ZooKeeper has no links' quorumfs push src "$A/app"
    rm src/link
    truncate -s 700K src/{big,bigger}
    assert_fails 'only about 1 MB' quorumfs push src "$A/app"
    assert holds "$B/app/a" two
    assert_fails 'ZooKeeper keeps no history' quorumfs revert "$A/app" --to 1m
    assert_fails "use --from on a member's mount" quorumfs revert "$A/app" --from backup
    mkdir -p whole/zookeeper
    quorumfs push whole "$A"
    assert test -d "$B/zookeeper"
    quorumfs txn "$A" <<<'rmtree app'
    refute test -e "$B/app"
}

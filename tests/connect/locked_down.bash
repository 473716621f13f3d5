# shellcheck shell=bash
# A suite that closes the ensemble's own nodes, and so runs after the others.

receipts_in() { as_client "print(sum('receipt' in name for name in zk.get_children('$1')))"; }

test_writes_work_where_no_receipt_may_be_made() {
    three_mounts --hosts --anonymous --session-timeout 20000
    as_client 'zk.create("/open", None)'
    CHROOT='' as_client '
zk.set_acls("/zookeeper", [make_acl("world", "anyone", read=True)])
zk.set_acls("/", [make_digest_acl("alice", "hers", all=True)])'
    with_loss reply task- 'echo 1 >open/task-@seq'
    assert_equal 1 "$(receipts_in /)"
    assert_equal open "$(ls -A "$A")"

    as_client 'zk.set_acls("/", [make_acl("world", "anyone", read=True)])'
    stop_member 1
    start_member 1
    echo 2 >"$A/open/task-@seq"
    assert_fails 'timed out' with_loss reply task- 'echo 3 >open/task-@seq'
    assert_equal '1 2 3' "$(cat "$A"/open/* | xargs)"
    assert_equal 0 "$(receipts_in /)"
}

# shellcheck shell=bash
# What `pull`, `log` and `watch --since` do where there is no history.

test_pull_copies_the_present_and_the_past_is_refused() {
    three_mounts
    mkdir -p "$A/app/sub"
    echo text >"$A/app/sub/file"
    echo own >"$A/app/sub/.data"
    quorumfs pull "$B/app" copy
    assert diff -r "$A/app" copy
    assert_fails 'ZooKeeper keeps no history' quorumfs log "$B"
    assert_fails 'ZooKeeper keeps no history' quorumfs pull "$B" old --at 1m
    assert_fails 'ZooKeeper keeps no history' quorumfs watch --since 0x1 "$B"
}

# shellcheck shell=bash
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

test_pull_copies_the_present_and_the_past_is_refused() {
    together
    mkdir sub
    echo text >sub/file
    echo own >sub/.data
    cd "$SCRATCH"
    quorumfs pull "$B" copy
    assert diff -r "$A" copy
    assert_fails 'ZooKeeper keeps no history' quorumfs log "$B"
    assert_fails 'ZooKeeper keeps no history' quorumfs pull "$B" old --at 1m
    assert_fails 'ZooKeeper keeps no history' quorumfs watch --since 0x1 "$B"
}

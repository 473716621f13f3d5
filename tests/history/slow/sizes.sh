# shellcheck shell=bash
# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"
TIMEOUT=1800

BUDGET_KB=$((256 * 1024))
LIVE_KB=$((80 * 1024)) # docs/storage.md allows 4 snapshots and 64 MiB

timed() { # WHAT COMMAND...
    local start
    start=$(now_ms)
    "${@:2}" >/dev/null
    echo "$1: $(($(now_ms) - start)) ms"
}

test_ten_million_writes_stay_within_the_budget_and_memory_flat() {
    local round disk memory first_memory
    one_mount --zk --history "${BUDGET_KB}K"
    bulk 1 create 10000
    for round in {1..10}; do
        timed 'a million writes' bulk 1 set 10000 1000000
        disk=$(du -sk "$(data_of 1)" 2>/dev/null | cut -f 1 || true)
        memory=$(awk '/^VmHWM/ { print $2 }' "/proc/$(pid_of 1)/status")
        echo "after $round million: $disk kB on disk, at most $memory kB resident"
        assert test "$disk" -le $((BUDGET_KB + LIVE_KB))
        assert test "$memory" -le $((${first_memory:=$memory} * 5 / 4))
    done
    timed 'log of one file, over all that is kept' quorumfs log -p --json "$A/bulk/7"
    assert test "$disk" -ge $((BUDGET_KB * 3 / 4))
}

test_a_pull_of_100000_files_and_256_mib() {
    one_mount
    local value directory zxid
    value=$(head -c 2014 /dev/urandom | base64 -w 0)
    for directory in {1..100}; do
        { echo "mkdir $directory" && seq -f "create $directory/%g $value" 1000; } |
            quorumfs txn "$A"
    done
    zxid=$(zxid_now)
    timed 'pull' quorumfs pull "$A" now
    rm -r "$A/1"
    timed 'pull --at' quorumfs pull "$A" past --at "$zxid"
    assert test "$(find past -type f -exec cat {} + | wc -c)" -ge $((256 << 20))
    assert prints 100000 wc -l < <(find past/[0-9]* -type f)
    assert diff -r now past
}

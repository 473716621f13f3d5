# shellcheck shell=bash
# `push` and `revert` at full size, with the default timeouts. Each prints what it measured.

# shellcheck source=tests/neighbours/common.bash
source "$REPO/tests/neighbours/common.bash"
# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"

# shellcheck disable=SC2034 # for tests/lib/run
TIMEOUT=600

make_release() { # DIRECTORY DIRECTORIES BYTES-A-FILE; each directory has 1,000 files
    local i
    for i in $(seq "$2"); do
        mkdir -p "$1/$i"
        head -c $((1000 * $3)) /dev/urandom | split -b "$3" -a 3 -d - "$1/$i/file"
    done
}

timed() { # WHAT COMMAND...
    local began
    began=$(now_ms)
    "${@:2}" >output
    echo "$1: $(($(now_ms) - began)) ms; the longest turns so far took" \
        "$(for id in 1 2 3; do metric "$id" longest_turn_cpu_seconds; done | xargs) s of CPU"
}

test_100000_files_and_256_mebibytes_cost_no_election_and_no_lock() {
    local epoch first
    three_mounts
    mkdir releases && mount -t tmpfs tmpfs releases && cd releases || return
    epoch=$(status_of 1 .epoch)
    exec 3>"$B/lock"
    flock 3
    make_release small 10 100
    timed 'push of 10,000 files' quorumfs push small "$A/small"
    make_release one 100 2685
    timed 'push of 100,000 new files' quorumfs push one "$A/app"
    first=$(<output)
    make_release one 100 2685
    timed 'push that changes them all' quorumfs push one "$B/app"
    assert_quiet quorumfs push -n one "$C/app"
    timed 'revert of them all' quorumfs revert "$C/app" --to "$first"
    assert_quiet quorumfs revert -n "$A/app" --to "$first"
    assert_equal "$epoch" "$(status_of 1 .epoch)"
    refute flock -n "$C/lock" true
    eventually digests_agree
}

test_a_revert_of_1000_files_behind_a_million_changes() {
    local good
    three_mounts --zk
    make_release small 1 100
    good=$(quorumfs push small "$A/app")
    quorumfs txn "$A" <<<'rmtree app'
    bulk 1 create 10000
    timed 'a million writes' bulk 1 set 10000 1000000
    timed 'revert of 1,000 deleted files' quorumfs revert "$A/app" --to "$good"
    assert diff -r small "$B/app"
}

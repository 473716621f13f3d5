# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# Trees that fill their memory, and memory that goes back.
# shellcheck source=tests/storage/common.bash
source "$REPO/tests/storage/common.bash"

TIMEOUT=$(scaled 60 600)
PLAIN_QUORUMFS=$REPO/build/quorumfs

put() { dd if=value of="$1" bs=1M status=none; }
metric() { sed -n "s/^quorumfs_$2 //p" "$(mount_of "$1")/.quorumfs/metrics"; }
resident_kib() { awk '/^VmRSS/ { print $2 }' "/proc/$(pid_of "$1")/status"; }
is_within() { test "$(resident_kib "$1")" -le "$2"; }

# AddressSanitizer maps terabytes, and keeps what is freed. Tests of real memory use the plain build.
use_plain_build() { QUORUMFS=$PLAIN_QUORUMFS; }

# Writes 1 MiB files into the directory until it is refused.
fill() { # DIRECTORY
    local i
    [ -e value ] || head -c 1M /dev/urandom >value
    mkdir -p "$1"
    for ((i = 0; i < 1000; i++)); do put "$1/$i" 2>refusal || break; done
    assert grep -q 'No space left on device' refusal
}

locks_work() { # MOUNT
    mkdir "$1/lock@ephemeral"
    rmdir "$1/lock"
    flock "$1/big/0" true
}

test_a_full_cluster_elects_locks_snapshots_restarts_and_mends() {
    three_mounts --zk
    restart_member 3 --max-memory 16M # the least limit counts on every member
    await_quorum 1 2 3
    eventually prints 8388608 metric 1 memory_limit_bytes
    fill "$A/big"
    assert_equal 1 "$(metric 1 memory_full)"
    assert grep -q 'memory is full.*16 MiB that member 3 allows' "$(log_of 1)"
    assert_fails 'No space left' mkdir "$B/more"
    assert_fails 'No space left' bash -c "echo x > $C/more"
    assert_fails 'node -1: error -1' bulk 2 create 10
    assert_equal 0 "$(df --output=avail "$B" | tail -n 1 | xargs)"
    locks_work "$B"
    quorumfs backup "$C" backup

    local id old survivor
    old=$(leader)
    survivor=$(others "$old" | head -n 1)
    kill_member "$old"
    eventually find_leader
    await_quorum
    locks_work "$(mount_of "$survivor")"
    assert_fails 'No space left' mkdir "$(mount_of "$survivor")/more"
    for id in $(running_members); do kill_member "$id"; done
    MEMBER_OPTIONS=(--max-memory 16M)
    start_members 1 2 3
    await_quorum
    assert cmp value "$C/big/0"
    assert_fails 'No space left' mkdir "$A/more"

    rm "$B"/big/{1,2}
    put "$A/more"
    assert_equal 0 "$(metric 1 memory_full)"
    assert grep -q 'memory has room again' "$(log_of 1)"
}

# An append is added to the draft of each shell that is writing the same file.
test_an_append_counts_once_for_each_open_redirection() {
    one_mount --max-memory 64M
    head -c 512K /dev/zero >value
    echo old >"$A/f"
    # shellcheck disable=SC2016 # for the inner shell
    bash -c 'for i in {1..500}; do exec {file}>"$0/f" && echo x >&$file; done
        touch drafted && exec sleep infinity' "$A" &
    eventually test -e drafted
    assert_fails 'No space left' dd if=value of="$A/f" bs=512K oflag=append conv=notrunc
    printf 'append f %.0s\n' {1..60000} >steps
    assert_fails 'too (large|big|much)' quorumfs txn "$A" <steps
    assert test "$(metric 1 memory_bytes)" -lt 2000000
    echo small >>"$A/f"
    dd if=value of="$A/other" bs=512K oflag=append conv=notrunc status=none
}

test_a_tree_that_is_over_the_limit_opens() {
    one_mount --max-memory 48M
    fill "$A/big"
    restart_member 1 --max-memory 16M
    await_quorum
    assert cmp value "$A/big/15"
    assert_fails 'No space left' put "$A/more"
    locks_work "$A"
    rm -r "$A/big"
    put "$A/more"
    assert_fails 'less than 16M' quorumfs serve --data elsewhere --max-memory 500
}

test_under_an_rlimit_writers_on_every_mount_are_refused_and_a_snapshot_installs() {
    local id writers=()
    printf '#!/bin/sh\nexec prlimit --data=%s %s "$@"\n' "$(scaled 160000000 300000000)" \
        "$PLAIN_QUORUMFS" >limited
    chmod +x limited
    plan_cluster 3
    QUORUMFS=$SCRATCH/limited start_members 1 2 3
    await_quorum
    head -c 1M /dev/urandom >value
    for id in 1 2 3; do mkdir -p "$(mount_of "$id")/big/$id" "writer$id"; done
    for id in 1 2 3; do
        (cp value "writer$id" && cd "writer$id" && fill "$(mount_of "$id")/big/$id") &
        writers+=($!)
    done
    await "${writers[@]}"

    # Member 3 comes back with a full tree, and must take another from the leader beside it.
    stop_member 3
    await_quorum
    rm -r "$(mount_of 1)"/big/{1,2,3}
    fill "$(mount_of 1)/big/1"
    for id in 1 2; do quorumfs backup "$(mount_of "$id")" "backup$id"; done
    QUORUMFS=$SCRATCH/limited start_member 3
    await_quorum
    assert cmp value "$(mount_of 3)/big/1/0"
    assert_equal 1 "$(metric 3 snapshots_installed_total)"
}

test_memory_goes_back_after_deletes() {
    local id idle=() nodes
    nodes=$(scaled 150000 1000000)
    use_plain_build
    three_mounts --zk
    for id in 1 2 3; do idle[id]=$(resident_kib "$id"); done
    bulk 1 create "$nodes"
    refute is_within 1 $((2 * idle[1]))
    bulk 2 delete "$nodes"
    for id in 1 2 3; do
        eventually is_within "$id" $((2 * idle[id]))
        echo "member $id: ${idle[id]} KiB idle, and $(resident_kib "$id") KiB after $nodes nodes"
    done
}

# Every mount has used the directory, so each has the events of the deletions to raise.
test_memory_goes_back_after_deletes_through_a_mount() {
    local id idle=() nodes
    nodes=$(scaled 150000 1000000)
    use_plain_build
    three_mounts
    mkdir "$A/big"
    for id in 1 2 3; do idle[id]=$(resident_kib "$id"); done
    seq -f 'create %.0f' "$nodes" | split -l 50000 --filter "quorumfs txn '$A/big'"
    for id in 1 2 3; do assert_equal "$nodes" "$(find "$(mount_of "$id")/big/" -mindepth 1 | wc -l)"; done
    refute is_within 1 $((2 * idle[1]))
    seq -f 'rm %.0f' "$nodes" | split -l 50000 --filter "quorumfs txn '$B/big'"
    for id in 1 2 3; do
        eventually is_within "$id" $((2 * idle[id]))
        echo "member $id: ${idle[id]} KiB idle, and $(resident_kib "$id") KiB after $nodes nodes"
    done
}

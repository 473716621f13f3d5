# shellcheck shell=bash
# Reads on a mount of an outside ensemble are current, by the barrier alone.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

test_a_change_shows_on_the_other_mounts_once_it_has_returned() {
    three_mounts
    local round
    for round in $(seq 5); do
        echo "$round" >"$A/value"
        assert_equal "$round" "$(<"$B/value")"
        rm "$C/value"
        refute test -e "$A/value"
    done
}

test_reads_that_wait_together_share_a_barrier() {
    three_mounts --hosts --session-timeout 20000
    local fd files=() pid readers=() barriers
    echo value >"$A/file"
    for _ in $(seq 20); do
        exec {fd}<"$A/file"
        files+=("$fd")
    done
    barriers=$(total_of barriers)
    isolate 1
    for fd in "${files[@]}"; do
        read -r -u "$fd" &
        readers+=($!)
    done
    for pid in "${readers[@]}"; do eventually grep -q fuse "/proc/$pid/stack"; done
    heal
    await "${readers[@]}"
    barriers=$(($(total_of barriers) - barriers))
    assert test "$barriers" -ge 1 -a "$barriers" -le 10
}

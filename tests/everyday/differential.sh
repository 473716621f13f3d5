# shellcheck shell=bash
# Random calls give the same results as on tmpfs. SEEDS="1 2" picks the seeds.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

TIMEOUT=$(scaled 120 900)

compare_with_tmpfs() { # SEED...
    local seed
    mkdir reference
    mount -t tmpfs reference reference
    for seed in ${SEEDS:-$*}; do
        mkdir "reference/$seed"
        share_directory "$seed"
        "${QUORUMFS%/*}/tests/everyday/differential" "$seed" "$(scaled 1500 5000)" \
            {reference,"$A","$B","$C"}"/$seed"
    done
}

test_random_calls_agree_with_tmpfs() {
    three_mounts
    compare_with_tmpfs "$(seq "$(scaled 2 20)")"
}

# With watchers, each change is also replayed to the kernel, in a race with the next calls.
test_random_calls_agree_with_tmpfs_under_watchers() {
    three_mounts
    for id in 1 2 3; do record_events "events.$id" -r -e create,delete,move "$(mount_of $id)"; done
    compare_with_tmpfs "$(seq 1001 "$(scaled 1001 1010)")"
}

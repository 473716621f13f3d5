# shellcheck shell=bash
# shellcheck source=tests/storage/common.bash
source "$REPO/tests/storage/common.bash"
TIMEOUT=1800

NODES=10000
ROUNDS=10
WRITES=1000000 # in each round

# Prints a line of each member's resident memory and disk use, in kB, ten times a second.
sample() {
    local id
    until [ -e enough ]; do
        for id in "${MEMBERS[@]}"; do
            echo "$(awk '/^VmRSS/ { print $2 }' "/proc/$(pid_of "$id")/status")" \
                "$(du -sk "$(data_of "$id")" 2>/dev/null | cut -f 1 || true)"
        done
        sleep 0.1
    done
}

test_memory_and_disk_use_stay_flat_over_ten_million_writes() {
    local round sampler memory disk early_memory=0 early_disk=0
    start_cluster 3 --serve --zk --history 0
    bulk 1 create $NODES
    for ((round = 1; round <= ROUNDS; round++)); do
        sample >samples &
        sampler=$!
        bulk $((round % 3 + 1)) set $NODES $WRITES
        touch enough
        await $sampler
        rm enough
        read -r memory disk < <(awk '$1 > m { m = $1 } $2 > d { d = $2 } END { print m, d }' samples)
        echo "after $((round * WRITES)) writes: at most $memory kB resident and $disk kB on disk"
        # The first three rounds, one through each member, set the level.
        if [ $round -le 3 ]; then
            early_memory=$((memory > early_memory ? memory : early_memory))
            early_disk=$((disk > early_disk ? disk : early_disk))
        fi
        assert test "$memory" -le $((early_memory * 5 / 4))
        assert test "$disk" -le $((early_disk * 5 / 4))
    done
    bulk 1 check $NODES
    eventually digests_agree
}

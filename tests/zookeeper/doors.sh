# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# The mount and the ZooKeeper port are two doors to one tree.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

TIMEOUT=$(scaled 60 300)

start_doors() {
    start_ports 3
    cd "$(mount_of 1)" || exit
}

test_a_clients_ephemeral_with_a_long_name_shows_on_another_host() {
    local name
    name=dubbo%3A%2F%2F$(printf '%0626d' 0)
    assert_equal 640 ${#name}
    start_doors
    mkdir -m 777 providers
    record_events "$SCRATCH/events" providers
    coproc drive doors register "$name"
    local input=${COPROC[1]} client=$COPROC_PID
    eventually grep -qx "CREATE $name" "$SCRATCH/events"
    assert prints "$name" ls providers
    assert holds "providers/$name" here
    exec {input}>&-
    await "$client"
    eventually grep -qx "DELETE $name" "$SCRATCH/events"
    assert_quiet ls providers
}

test_the_shells_changes_fire_a_clients_watches() {
    start_doors
    drive doors edits_fire_data_watches
    drive doors a_directory_rename_deletes_and_creates
    drive doors a_swap_is_heard_after_a_reconnect
}

test_a_private_directory_hides_its_subtree_and_its_events() {
    start_doors
    drive doors a_private_directory_hides_its_subtree
}

# The counter is an ordinary file, so only the lock keeps it exact.
test_a_clients_lock_and_the_shells_exclude_each_other() {
    local turns counter=$SCRATCH/counter jobs=() turn
    turns=$(scaled 20 200)
    start_doors
    mkdir -m 777 lock
    echo 0 >"$counter"
    for _ in 1 2; do
        drive doors add_under_lock /lock "$counter" "$turns" &
        jobs+=($!)
    done
    eventually not holds "$counter" 0
    for ((turn = 0; turn < turns; turn++)); do
        # shellcheck disable=SC2016 # the inner shell expands these
        "$REPO/tools/examples/fair-lock" lock \
            sh -c 'count=$(cat "$0") && sleep 0.01 && echo $((count + 1)) >"$0"' "$counter"
    done
    await "${jobs[@]}"
    assert holds "$counter" $((3 * turns))
}

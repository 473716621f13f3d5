# shellcheck shell=bash
# Three members of each kind in turn, under the same load. The rows are those of targets.tsv.

# shellcheck source=tools/bench/measure.sh
source "$REPO/tools/bench/measure.sh"
# shellcheck source=tests/lib/apache.sh
source "$REPO/tests/lib/apache.sh"

NODES=$(scaled 50000 1000000)
FAULT_RUNS=$(scaled 1 3)

kazoo() {
    /usr/bin/python3 "$REPO/tools/bench/kazoo_load.py" "$@"
}

port_rows() { # HOSTS
    measure 'Port: one client, one write at a time' mean port_load mix "$1"
    measure 'Port: one client, one read at a time' mean port_load mix "$1" writes=0
    measure 'Port: sync and a read, sent together' mean port_load mix "$1" writes=0 sync=1
    measure 'Port: 32 clients, one write at a time each' rate port_load mix "$1" clients=32
    local busy=(port_load mix "$1" clients=8 depth=128)
    measure 'Port: 8 clients, 128 writes in flight each' rate "${busy[@]}"
    measure 'Port: 8 clients, 128 reads in flight each' rate "${busy[@]}" writes=0
    measure 'Port: the same with one write in ten' rate "${busy[@]}" writes=10
}

warm_up() { # HOSTS SECONDS
    port_load create "$1" count=1000 depth=100 >/dev/null
    port_load mix "$1" clients=8 depth=16 writes=50 "ms=$(($2 * 500))" >/dev/null
    port_load mix "$1" clients=3 writes=50 "ms=$(($2 * 500))" >/dev/null
}

many_nodes() { # HOSTS
    measure_once 'Port: creating nodes' rate \
        port_load create "$1" clients=8 depth=128 first=1000 "count=$NODES"
    record_memory 'Resident memory, after creating the nodes'
}

# The longest wait of a client of another server.
stall() { # ROW HOST SIGNAL PID
    port_load stall "$2" ms=1500 >longest &
    sleep 0.5
    kill "-$3" "$4"
    wait $!
    record_line "$1" longest "$(cat longest)"
}

# Until one write is done through each server.
first_writes() { # HOSTS
    port_load create "$1" clients=3 count=3 first=1000000000
}

apache_leader() {
    local id
    await_apache 1 2 3
    for id in 1 2 3; do [ "$(apache_role_of $id)" != leader ] || echo $id; done
}

start_zookeeper() {
    local id
    for id in 1 2 3; do launch_apache $id; done
    first_writes "$APACHE_HOSTS"
}

test_zookeeper() {
    SYSTEM=ZooKeeper JAVA_OPTIONS=(-Xmx2g)
    # shellcheck disable=SC2317 # measure.sh calls it
    server_pids() { cat "$SCRATCH"/apache/*/pid | tr '\n' ' '; }
    local run id
    for ((run = 1; run <= FAULT_RUNS; run++)); do
        [ $run = 1 ] || for id in 1 2 3; do kill_apache $id; done
        rm -rf apache
        plan_apache 3
        time_each 'From start to serving' 1 start_zookeeper
    done
    record_memory 'Resident memory, idle'
    warm_up "$APACHE_HOSTS" "$(scaled 6 30)"
    port_rows "$APACHE_HOSTS"

    measure 'Mount: open, read, close' mean port_load mix "$APACHE_HOSTS" writes=0 sync=1
    measure 'Mount: open, write, close' mean port_load mix "$APACHE_HOSTS"
    measure 'Mount: a write until its event on another member' mean kazoo event "$APACHE_HOSTS"
    measure 'Mount: take and release a flock' mean kazoo lock "$APACHE_HOSTS"
    measure 'Mount: mkdir and rmdir of a lock' mean kazoo lock "$APACHE_HOSTS"

    for ((run = 1; run <= FAULT_RUNS; run++)); do
        id=$(apache_leader)
        stall 'Writes stall when the leader is killed' "$(apache_address_of $((id % 3 + 1)))" \
            KILL "$(apache_pid_of "$id")"
        record_line 'The same while every mount is being read' longest "$(cat longest)"
        launch_apache "$id"
        id=$(apache_leader)
        stall 'Writes stall when the leader freezes' "$(apache_address_of $((id % 3 + 1)))" \
            STOP "$(apache_pid_of "$id")"
        kill_apache "$id"
        launch_apache "$id"
    done
    await_apache 1 2 3
    port_load mix "$APACHE_HOSTS" clients=8 depth=16 "ms=$(scaled 2000 10000)" >/dev/null
    many_nodes "$APACHE_HOSTS"
}

start_quorumfs() {
    local id
    for id in 1 2 3; do launch_member $id; done
    first_writes "$ZK_HOSTS"
}

# Each reader ends at stop_readers, or when its mount dies.
start_readers() { # REST-MS ID...
    local id
    READERS=()
    for id in "${@:2}"; do
        mkdir -p "$(mount_of "$id")/read/$id"
        mount_load read "$(mount_of "$id")/read/$id" "rest=$1" ms=600000 >/dev/null 2>&1 &
        READERS+=($!)
    done
    for id in "${@:2}"; do eventually test -s "$(mount_of "$id")/read/$id/file-0"; done
}

stop_readers() {
    kill "${READERS[@]}" 2>/dev/null || true
    wait "${READERS[@]}" || true
}

write_among_readers() { # ROW REST-MS
    local id writer
    for id in "${MEMBERS[@]}"; do
        writer=(mean mount_load write "$(mount_of "$id")/files" "ms=$RUN_MS")
        SYSTEM=idle measure_once "$1" "${writer[@]}"
        start_readers "$2" $((id % 3 + 1)) $(((id + 1) % 3 + 1))
        measure_once "$1" "${writer[@]}"
        stop_readers
    done
}

stalls_among_readers() {
    local id
    id=$(leader)
    start_readers 1 "${MEMBERS[@]}"
    stall 'The same while every mount is being read' "$(zk_address_of $((id % 3 + 1)))" \
        KILL "$(pid_of "$id")"
    stop_readers
    start_member "$id"
    await_quorum

    id=$(($(leader) % 3 + 1))
    start_readers 1 "${MEMBERS[@]}"
    stall 'Writes stall when a follower that is being read freezes' \
        "$(zk_address_of $((id % 3 + 1)))" STOP "$(pid_of "$id")"
    kill -CONT "$(pid_of "$id")"
    stop_readers
    await_quorum
}

test_quorumfs() {
    local run id
    plan_cluster 3 --zk
    for ((run = 1; run <= FAULT_RUNS; run++)); do
        [ $run = 1 ] || for id in 1 2 3; do stop_member $id; done
        rm -rf members
        time_each 'From start to serving' 1 start_quorumfs
    done
    record_memory 'Resident memory, idle'
    warm_up "$ZK_HOSTS" 1
    port_rows "$ZK_HOSTS"

    local mounts
    mounts=$(shared_directory files)
    measure 'Mount: open, read, close' mean mount_load read "$mounts"
    measure 'Mount: stat' mean mount_load stat "$mounts"
    measure 'Mount: open, write, close' mean mount_load write "$mounts"
    measure 'Mount: a write until its event on another member' mean mount_load event "$mounts"
    measure 'Mount: take and release a flock' mean mount_load flock "$mounts"
    measure 'Mount: mkdir and rmdir of a lock' mean mount_load mkdir "$mounts"
    shared_directory read >/dev/null
    write_among_readers 'Mount: a write while the others read ten times a second' 100
    write_among_readers 'Mount: a write while the others read without pause' 0

    for ((run = 1; run <= FAULT_RUNS; run++)); do
        id=$(leader)
        stall 'Writes stall when the leader is killed' "$(zk_address_of $((id % 3 + 1)))" \
            KILL "$(pid_of "$id")"
        start_member "$id"
        await_quorum
        id=$(leader)
        stall 'Writes stall when the leader freezes' "$(zk_address_of $((id % 3 + 1)))" \
            STOP "$(pid_of "$id")"
        restart_member "$id"
        await_quorum
        stalls_among_readers
    done
    many_nodes "$ZK_HOSTS"
}

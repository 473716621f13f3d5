# shellcheck shell=bash
# The rows of targets.tsv. Three members of each kind take the same load in turn. Where ZooKeeper has
# nothing like a row, $SYSTEM names what it is compared with.

# shellcheck source=tools/bench/measure.sh
source "$REPO/tools/bench/measure.sh"
# shellcheck source=tests/lib/apache.sh
source "$REPO/tests/lib/apache.sh"

NODES=1000000
ENTRIES=10000
FAULT_RUNS=$(scaled 1 3)

# Is any row that begins like this to be measured?
wants() { # REGEX
    local row
    while IFS=$'\t' read -r row _; do
        if [[ $row =~ ^($1) ]] && is_wanted "$row"; then return; fi
    done <"$REPO/tools/bench/targets.tsv"
    return 1
}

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

on_many_nodes() { # WORK HOSTS
    SERVER_PIDS=$(server_pids) port_load "$1" "$2" clients=8 depth=128 first=1000 "count=$NODES"
}

many_nodes() { # HOSTS
    local line
    line=$(on_many_nodes create "$1")
    record_line 'Port: creating nodes' rate "$line"
    record_memory 'Memory: with a million nodes'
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

test_1_zookeeper() {
    wants 'Port|Mount|Client mount|Stall|Memory|From start' || return 0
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
    record_memory 'Memory: idle'
    warm_up "$APACHE_HOSTS" "$(scaled 15 30)"
    port_rows "$APACHE_HOSTS"

    measure 'Mount: open, read, close' mean port_load mix "$APACHE_HOSTS" writes=0 sync=1
    measure 'Mount: open, write, close' mean port_load mix "$APACHE_HOSTS"
    measure 'Mount: a write until its event on another member' mean kazoo event "$APACHE_HOSTS"
    measure 'Mount: take and release a flock' mean kazoo lock "$APACHE_HOSTS"
    measure 'Mount: mkdir and rmdir of a lock' mean kazoo lock "$APACHE_HOSTS"
    measure 'Client mount: open, read, close' mean port_load mix "$APACHE_HOSTS" writes=0 sync=1
    measure 'Client mount: open, write, close' mean port_load mix "$APACHE_HOSTS"

    for ((run = 1; run <= FAULT_RUNS; run++)); do
        wants Stall || break
        id=$(apache_leader)
        stall 'Stall: the leader is killed' "$(apache_address_of $((id % 3 + 1)))" \
            KILL "$(apache_pid_of "$id")"
        record_line 'Stall: the same while every mount is being read' longest "$(cat longest)"
        launch_apache "$id"
        id=$(apache_leader)
        stall 'Stall: the leader freezes' "$(apache_address_of $((id % 3 + 1)))" \
            STOP "$(apache_pid_of "$id")"
        kill_apache "$id"
        launch_apache "$id"
    done
    wants 'Port: creating|Memory: with' || return 0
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
start_readers() { # RATE ID...
    local id
    READERS=()
    for id in "${@:2}"; do
        mkdir -p "$(mount_of "$id")/read/$id"
        mount_load read "$(mount_of "$id")/read/$id" "rate=$1" ms=600000 >/dev/null 2>&1 &
        READERS+=($!)
    done
    for id in "${@:2}"; do eventually test -s "$(mount_of "$id")/read/$id/file-0"; done
}

stop_readers() {
    kill "${READERS[@]}" 2>/dev/null || true
    wait "${READERS[@]}" || true
}

write_among_readers() { # ROW RATE
    local id writer
    is_wanted "$1" || return 0
    for id in "${MEMBERS[@]}"; do
        writer=(mean mount_load write "$(mount_of "$id")/files" "ms=$RUN_MS")
        SYSTEM='others idle' measure_once "$1" "${writer[@]}"
        start_readers "$2" $((id % 3 + 1)) $(((id + 1) % 3 + 1))
        measure_once "$1" "${writer[@]}"
        stop_readers
    done
}

stalls_among_readers() {
    local id
    id=$(leader)
    start_readers 1000 "${MEMBERS[@]}"
    stall 'Stall: the same while every mount is being read' "$(zk_address_of $((id % 3 + 1)))" \
        KILL "$(pid_of "$id")"
    stop_readers
    start_member "$id"
    await_quorum

    id=$(($(leader) % 3 + 1))
    start_readers 1000 "${MEMBERS[@]}"
    stall 'Stall: a follower that is being read freezes' \
        "$(zk_address_of $((id % 3 + 1)))" STOP "$(pid_of "$id")"
    kill -CONT "$(pid_of "$id")"
    stop_readers
    await_quorum
}

test_2_quorumfs() {
    wants 'Port|Mount|Stall|Memory|From start' || return 0
    local run id
    plan_cluster 3 --zk
    for ((run = 1; run <= FAULT_RUNS; run++)); do
        [ $run = 1 ] || for id in 1 2 3; do stop_member $id; done
        rm -rf members
        time_each 'From start to serving' 1 start_quorumfs
    done
    record_memory 'Memory: idle'
    SYSTEM=idle record_memory 'Memory: after deleting them'
    warm_up "$ZK_HOSTS" 1
    port_rows "$ZK_HOSTS"

    local mounts
    mounts=$(shared_directory files)
    measure 'Mount: open, read, close' mean mount_load read "$mounts"
    measure 'Mount: open, write, close' mean mount_load write "$mounts"
    measure 'Mount: a write until its event on another member' mean mount_load event "$mounts"
    measure 'Mount: take and release a flock' mean mount_load flock "$mounts"
    measure 'Mount: mkdir and rmdir of a lock' mean mount_load mkdir "$mounts"
    shared_directory read >/dev/null
    write_among_readers 'Mount: a write while the others read ten times a second' 10
    write_among_readers 'Mount: a write while the others read without pause' 0

    for ((run = 1; run <= FAULT_RUNS; run++)); do
        wants Stall || break
        id=$(leader)
        stall 'Stall: the leader is killed' "$(zk_address_of $((id % 3 + 1)))" \
            KILL "$(pid_of "$id")"
        start_member "$id"
        await_quorum
        id=$(leader)
        stall 'Stall: the leader freezes' "$(zk_address_of $((id % 3 + 1)))" \
            STOP "$(pid_of "$id")"
        restart_member "$id"
        await_quorum
        stalls_among_readers
    done
    wants 'Port: creating|Memory: (with|after)' || return 0
    many_nodes "$ZK_HOSTS"
    on_many_nodes delete "$ZK_HOSTS" >/dev/null
    sleep 3
    record_memory 'Memory: after deleting them'
}

# What the same load costs where nothing is done but the messages, the syncs and the kernel's requests.
test_2_then_the_floors() {
    wants 'Port|Mount' || return 0
    SYSTEM=floor
    # shellcheck disable=SC2317 # measure.sh calls it
    server_pids() { :; }
    empty_server . 2181 2182 2183 &
    port_rows 127.0.0.1:2181,127.0.0.1:2182,127.0.0.1:2183
    kill $!
    mkdir empty
    setsid empty_fs empty 0 poll &
    eventually test -d empty/files
    measure 'Mount: open, read, close' mean mount_load read empty/files
    umount empty
}

test_3_client_mounts() {
    wants 'Client mount' || return 0
    start_cluster 3
    local id mounts=''
    mkdir "$(mount_of 1)/files"
    for id in 1 2 3; do
        client_mount $((3 + id)) $id
        mounts+=${mounts:+,}$(mount_of $((3 + id)))/files
    done
    measure 'Client mount: open, read, close' mean mount_load read "$mounts"
    measure 'Client mount: open, write, close' mean mount_load write "$mounts"
}

walk() { # MOUNT
    time_each 'Walk: ls -l of 10,000 entries' 1 ls -l "$1/bench"
    time_each 'Walk: find' 1 find "$1/bench" -type f
    time_each 'Walk: grep -r' 1 not grep -r absent "$1/bench"
}

test_4_walks() {
    wants Walk || return 0
    start_cluster 3 --zk
    port_load create "$ZK_HOSTS" clients=8 depth=128 count=$ENTRIES >/dev/null
    mkdir empty
    empty_fs empty $ENTRIES &
    eventually test -d empty/bench
    local id
    for id in 1 2 3; do
        SYSTEM='empty FUSE' walk empty
        walk "$(mount_of $id)"
    done
    umount empty
}

# Runs differ by a tenth, which is more than the target allows. So there are eleven of each kind, on
# fresh clusters, and each kind is the first of every other pair.
test_5_cost_of_history() {
    local row='History: pipelined writes' run id off
    wants "$row" || return 0
    for ((run = 0; run < 22; run++)); do
        off=()
        if (((run + 1) / 2 % 2)); then SYSTEM='no history' off=(--history 0); else SYSTEM=quorumfs; fi
        start_cluster 3 --zk "${off[@]}"
        port_load create "$ZK_HOSTS" count=1000 depth=100 >/dev/null
        measure_once "$row" rate port_load mix "$ZK_HOSTS" clients=8 depth=128 count=1000000
        for id in 1 2 3; do stop_member $id; done
        rm -r members
    done
}

test_6_push() {
    local row='History: push of 10,000 files'
    wants "$row" || return 0
    start_cluster 3
    make_source source $ENTRIES
    time_each "$row" 1 quorumfs push source "$(mount_of 2)/pushed"
    SYSTEM='cp -a' time_each "$row" 1 cp -a source "$(mount_of 2)/copied"
}

test_7_log_and_revert() {
    local log='History: log of a file, a million changes later' before began row
    local revert='History: revert of 1,000, a million changes later'
    wants "$log|$revert" || return 0
    start_cluster 3 --zk
    port_load create "$ZK_HOSTS" count=1000 depth=100 >/dev/null
    make_source source 1000
    quorumfs push source "$(mount_of 2)/files" >/dev/null
    before=$(status_of 2 .zxid)
    rm -r "$(mount_of 2)/files"
    began=$(now_us)
    port_load mix "$ZK_HOSTS" clients=8 depth=128 count=1000000 >/dev/null
    for row in "$log" "$revert"; do SYSTEM='making them' record "$row" $(($(now_us) - began)) us; done
    time_each "$log" 1 quorumfs log "$(mount_of 2)/files/7"
    time_each "$revert" 1 quorumfs revert "$(mount_of 2)/files" --to "$before"
    assert diff -r source "$(mount_of 2)/files"
}

# shellcheck shell=bash
# quorumfs alone, away from the sizes and interfaces of the targets, so that nothing is slow unseen.

# shellcheck source=tools/bench/commands.sh
source "$REPO/tools/bench/commands.sh"

NODES=1000000
ENTRIES=$(scaled 20000 100000)
RUN_MS=$(scaled 300 1000)

# Starts a cluster with a thousand nodes, and sets DIRS.
begin() { # as plan_cluster
    echo maxClientCnxns=0 >zoo.cfg
    start_cluster "$@" --zk --config "$SCRATCH/zoo.cfg"
    port_load create "$ZK_HOSTS" count=1000 depth=100 >/dev/null
    DIRS=$(shared_directory files)
}

repeat() { # COUNT COMMAND...
    local turn
    for ((turn = 0; turn < $1; turn++)); do "${@:2}"; done
}

time_loop() { # ROW COUNT COMMAND...
    time_each "$1" "$2" repeat "${@:2}"
}

members() { # COUNT LABEL
    begin "$1"
    measure "$2: one write at a time" mean port_load mix "$ZK_HOSTS"
    measure "$2: 8 × 128 writes in flight" rate port_load mix "$ZK_HOSTS" clients=8 depth=128
    measure "$2: write through the mount" mean mount_load write "$DIRS"
}

test_1_one_host() { members 1 'One host'; }
test_2_five_members() { members 5 'Five members'; }

test_3_values() {
    begin 3
    local size label
    for size in 0 100 10000 1048576; do
        label="Values of $(numfmt --to=si "$size" | sed 's/1.1M/1 Mi/; s/0$/0 /; s/K/ K/')B"
        # A port frame holds the path too, so it cannot carry quite as much as a file.
        local port=(port_load mix "$ZK_HOSTS" nodes=1 "size=$((size < 1048000 ? size : 1048000))")
        measure "$label: set" mean "${port[@]}"
        measure "$label: get" mean "${port[@]}" writes=0
        measure "$label: write through the mount" mean mount_load write "$DIRS" "size=$size"
        measure "$label: read through the mount" mean mount_load read "$DIRS" "size=$size"
    done
}

has_nodes() { # ID
    port_load mix "$(zk_address_of "$1")" writes=0 count=1
}

start_and_read() { # ID
    launch_member "$1"
    has_nodes "$1"
}

test_4_large_tree() {
    begin 3
    local busy=(port_load mix "$ZK_HOSTS" clients=8 depth=128) made=1000 count label away
    for count in 1000 $((NODES / 10)) "$NODES"; do
        label="$(grouped "$count") nodes"
        [ "$count" = "$made" ] || port_load create "$ZK_HOSTS" clients=8 depth=128 "first=$made" \
            "count=$((count - made))" >/dev/null
        made=$count
        measure "$label: reads in flight" rate "${busy[@]}" writes=0 "nodes=$count"
        measure "$label: writes in flight" rate "${busy[@]}" "nodes=$count"
        record_memory "$label: resident memory"
    done

    away=$(others "$(leader)" | head -n 1)
    port_load mix "$(zk_address_of "$away")" "nodes=$NODES" ms=3000 >during &
    time_each "$label: backup" 1 quorumfs backup "$(mount_of "$away")" backup
    wait $!
    record_line "$label: one write at a time, across a snapshot" mean "$(cat during)"
    record_line "$label: the longest of those writes" longest "$(cat during)"
    time_each "$label: restore" 1 quorumfs restore backup --data restored
    time_each "$label: verify" 1 quorumfs verify restored
    kill_member "$away"
    time_each "$label: restart after kill -9" 1 start_and_read "$away"
    kill_member "$away"
    rm -r "$(data_of "$away")"
    time_each "$label: catch-up from an empty disk" 1 start_and_read "$away"
    time_each "$label: import" 1 quorumfs import --from "$ZK_HOSTS" --data imported
}

directory_of() { # ENTRIES
    begin 3
    port_load create "$ZK_HOSTS" clients=8 depth=128 first=1000 "count=$(($1 - 1000))" >/dev/null
    cd "$(mount_of 1)" || exit
    local label
    label="$(grouped "$1") entries"
    time_each "$label: ls -l" 1 ls -l bench
    time_each "$label: find" 1 find bench -type f
    time_each "$label: cp -a" 1 cp -a bench copy
    time_each "$label: rm -r" 1 rm -r copy
}

test_5_directory() { directory_of $((ENTRIES / 10)); }
test_5_large_directory() { directory_of "$ENTRIES"; }

time_tool() { # ROW ARGUMENT...
    time_each "$1" 1 /usr/bin/time -f %M -o "$SCRATCH/peak" quorumfs "${@:2}"
    record "$1, its memory" "$(awk '{ print $1 / 1024 }' "$SCRATCH/peak")" MB
}

count_changes() { # COUNT ZXID PATH
    head -n "$1" >/dev/null < <(quorumfs watch -r --since "$2" "$3")
}

release_of() { # FILES
    begin 3
    local label empty pushed tree
    label="A release of $(grouped "$1") files"
    tree=$(mount_of 2)/release
    make_source source "$1"
    add_key "$tree" release >/dev/null
    setfattr -n user.zk.quota -v "nodes=$((2 * $1))" "$tree"
    empty=$(status_of 2 .zxid)
    time_tool "$label: push" push source "$tree"
    pushed=$(status_of 2 .zxid)
    record_memory "$label: a member's memory"
    time_tool "$label: push of no change" push source "$tree"
    time_tool "$label: pull" pull "$tree" copy
    time_tool "$label: log" log "$tree"
    time_each "$label: watch --since" 1 count_changes "$1" "$empty" "$tree"
    time_each "$label: a client mount's start" 1 start_client 4 release "$(ports_of 2)"
    record "$label: a client mount's memory" "$(megabytes_of "$(pid_of 4)")" MB
    time_loop "$label: reading its usage" 20 getfattr --absolute-names -n user.zk.usage "$tree"
    measure "$label: a write within its quota" mean mount_load write "$tree"
    time_tool "$label: revert to empty" revert "$tree" --to "$empty"
    time_tool "$label: pull --at" pull "$tree" past --at "$pushed"
    time_tool "$label: revert to full" revert "$tree" --to "$pushed"
}

test_5_release() { release_of 10000; }
test_5_ten_times_the_release() { release_of 100000; }

overwrite() { echo "$RANDOM" >file; }
append() { echo "$RANDOM" >>file; }

test_6_crowds() {
    begin 3
    local count
    for count in 1 10 100; do
        measure "Writers on one mount: $count" rate mount_load write "${DIRS%%,*}" "clients=$count"
        measure "Contenders for a flock: $count" rate mount_load flock "$DIRS" "clients=$count"
    done
    for count in 100 1000; do
        measure "Clients with one write each: $(grouped $count)" rate port_load mix "$ZK_HOSTS" "clients=$count"
        measure "One change heard by $(grouped $count) clients" mean \
            port_load watch "$ZK_HOSTS" "clients=$count"
    done
}

test_7_commands() {
    begin 3
    cd "$(mount_of "$(others "$(leader)" | head -n 1)")/files" || exit
    time_loop 'echo x > file' 1000 overwrite
    time_loop 'echo x >> file' 1000 append
    time_loop 'cat file' 100 cat file
    measure 'stat(2) of a path of two parts' mean mount_load stat "$DIRS"
    time_loop 'quorumfs status' 100 quorumfs status .
    time_loop 'quorumfs lock file -- true' 100 quorumfs lock file -- true
    time_loop 'quorumfs register me x -- true' 100 quorumfs register me x -- true
    time_loop 'quorumfs wait --exists file' 100 quorumfs wait --exists file
    time_loop 'quorumfs txn' 100 transact
    time_loop 'quorumfs member step-down' 5 quorumfs member step-down .
}

transact() { quorumfs txn . <<<'write file x'; }

# A command on one file is repeated.
time_command() { # ROW FILES COMMAND
    local turns=$(($2 > 1 ? 1 : 20))
    time_each "Slow hosts: $1" $((turns * $2)) repeat $turns eval "$3"
}

test_7_commands_on_slow_hosts() {
    LD_PRELOAD=$REPO/build/bench/slow_sync.so start_cluster 3 --relays
    slow_links 1 0
    each_command "$(mount_of "$(others "$(leader)" | head -n 1)")" time_command
}

test_8_connected_mount() {
    begin 3
    local id mounts=''
    for id in 4 5; do
        port_mount $id
        mounts+=${mounts:+,}$(mount_of $id)/connected
    done
    mkdir "$(mount_of 4)/connected"
    measure '--connect: open, read, close' mean mount_load read "$mounts"
    measure '--connect: open, write, close' mean mount_load write "$mounts"
    measure '--connect: a write until its event' mean mount_load event "$mounts"
    measure '--connect: take and release a flock' mean mount_load flock "$mounts"
}

# Of the follower that the requests go to.
test_9_cpu() {
    begin 3
    local id rate each
    id=$(others "$(leader)" | head -n 1)
    # shellcheck disable=SC2317 # measure.sh calls it
    server_pids() { pid_of "$id"; }
    for rate in 10 1000 10000; do
        each=("rate=$rate" ms=2000)
        measure_once "$(grouped $rate) reads a second" load \
            port_load mix "$(zk_address_of "$id")" writes=0 "${each[@]}"
        measure_once "$(grouped $rate) writes a second" load \
            port_load mix "$(zk_address_of "$id")" "depth=$((rate > 1000 ? 8 : 1))" "${each[@]}"
        [ $rate -gt 1000 ] || measure_once "$(grouped $rate) files read a second" load \
            mount_load read "$(mount_of "$id")/files" "${each[@]}"
    done
}

test_9_idle() {
    begin 3
    local id before=() hertz
    hertz=$(getconf CLK_TCK)
    for id in 1 2 3; do before[id]=$(ticks_of "$id"); done
    sleep 10
    for id in 1 2 3; do
        record 'An idle member' "$(awk "BEGIN { print ($(ticks_of $id) - ${before[id]}) * 10 / $hertz }")" '% of a core'
    done
}

ticks_of() { awk '{ print $14 + $15 }' "/proc/$(pid_of "$1")/stat"; }

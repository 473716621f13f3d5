# shellcheck shell=bash
# Large numbers of everything, on three mounts. Memory stays within a stated bound, and there is no
# election and no false expiry. The timeouts are the defaults, and FULL=1 gives the full sizes.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

IDLE_KB=16384 # what a member may use before any load

# 4 s is ZooKeeper's shortest default timeout for a session. SESSION_MS overrides it.
crowd() { # STEP...
    "$CROWD" "${SESSION_MS:-4000}" "$ZK_HOSTS" "$@"
}

# Each mount and each ZooKeeper port has a bystander with an ephemeral.
begin() { # [stalled], to leave one follower, STALLED, without them
    local id
    ulimit -n 16384
    printf '%s\n' maxClientCnxns=0 minSessionTimeout=1000 >zoo.cfg
    three_mounts --zk --config "$SCRATCH/zoo.cfg"
    umask 0
    mkdir "$A/load" "$A/bystanders"
    stat "$B/load" "$C/load" >/dev/null # reads through their ports are local
    LEADER=$(leader)
    EPOCH=$(status_of "$LEADER" .epoch)
    STALLED=${1:+$(others "$LEADER" | head -n 1)}
    ZK_HOSTS=''
    for id in $(others "$STALLED"); do
        mkdir "$(mount_of "$id")/bystanders/mount$id@ephemeral=mount"
        ZK_HOSTS+=${ZK_HOSTS:+,}$(zk_address_of "$id")
    done
    BYSTANDERS=$(others "$STALLED" | wc -l)
    crowd connect "$BYSTANDERS" register /bystanders/client "$BYSTANDERS" await finished \
        list /bystanders $((2 * BYSTANDERS)) close >bystanders &
    BYSTANDERS_JOB=$!
    eventually grep -q register bystanders
}

finish() { # KILOBYTES that the load may add
    local id peak
    touch finished
    await "$BYSTANDERS_JOB"
    eventually digests_agree
    for id in "${MEMBERS[@]}"; do
        assert_equal "$EPOCH" "$(status_of "$id" .epoch)" "epoch of member $id"
        peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(pid_of "$id")/status")
        echo "member $id: at most $peak kB, of $((IDLE_KB + $1)) allowed"
        # A sanitizer's own memory hides the program's.
        [ -n "${VARIANT:-}" ] || assert test "$peak" -le $((IDLE_KB + $1))
    done
}

test_many_clients_keep_their_sessions_and_then_expire_together() {
    local clients SESSION_MS
    clients=$(scaled 1000 10000)
    begin
    SESSION_MS=$(scaled 4000 10000)
    crowd connect "$clients" register /load/client "$clients" await idled >progress &
    WITHIN=60 eventually grep -q register progress
    sleep "$((SESSION_MS * 5 / 4))e-3" # what is tested is that this time passes without an expiry
    assert has_entries "$clients" "$B/load"
    touch idled
    await $!
    cat progress
    WITHIN=60 eventually has_entries 0 "$B/load"
    finish $((4 * clients))
}

test_many_watches_all_fire() {
    local clients
    clients=$(scaled 20 100)
    begin
    crowd connect "$clients" create /load/node 1000 watch /load/node 1000 \
        write /load/node 1000 2 100 hear $((clients * 1000)) close
    finish $((4096 + clients * 100))
}

test_a_directory_with_very_many_children() {
    local children
    children=$(scaled 50000 1000000)
    begin
    crowd connect 3 create /load/child "$children" list /load "$children" close
    assert_equal "$children" "$(find "$B/load" -mindepth 1 -maxdepth 1 -printf . | wc -c)"
    echo last >"$C/load/one-more"
    finish $((8192 + children * 2 / 5))
}

test_a_deep_path() {
    local path
    begin
    path=$(printf 'd/%.0s' $(seq "$(scaled 200 1000)"))
    mkdir -p "$A/load/$path"
    echo deep >"$A/load/${path}file"
    mv "$A/load/d" "$A/load/e"
    assert holds "$B/load/e/${path#d/}file" deep
    crowd connect 3 list /load 1 close
    rm -r "$B/load/e"
    assert has_entries 0 "$C/load"
    finish 4096
}

test_a_session_with_very_many_ephemerals_ends() {
    local ephemerals
    ephemerals=$(scaled 3000 100000)
    begin
    crowd connect 1 register /load/node "$ephemerals" await listed close >progress &
    local owner=$!
    WITHIN=60 eventually grep -q register progress
    assert has_entries "$ephemerals" "$B/load"
    record_events events -e delete "$B/load"
    touch listed
    await $owner
    cat progress
    assert has_entries 0 "$C/load"
    WITHIN=120 eventually has_lines "$ephemerals" events
    finish $((8192 + ephemerals))
}

# The bound is the same however much is written.
test_a_follower_that_stops_reading_costs_bounded_memory() {
    begin stalled
    freeze_member "$STALLED"
    crowd connect 2 create /load/node 10 write /load/node 10 "$(scaled 100 2000)" 100000 close
    thaw_member "$STALLED"
    finish 65536
}

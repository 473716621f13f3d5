# shellcheck shell=bash
# A fleet of clients on three members, with the default session timeout.
#   REAL=N        client mounts, all of one subtree
#   SIMULATED=N   clients without a mount (see crowd.c), a multiple of the number of their subtrees
# With FULL=1 there are 200 and 2,000, and it prints what they cost.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

: "${REAL:=$(scaled 4 200)}" "${SIMULATED:=$(scaled 20 2000)}"
TIMEOUT=$(scaled 120 240)
TEAMS=$(scaled 2 20)
PROGRAMS=$(dirname "$QUORUMFS")/tests/fleet

# The test's own shell holds a lock through each.
add_client_mounts() { # UNTIL-COUNT
    local id lock
    for ((id = 21 + ${#MOUNTS[@]}; id < 21 + $1; id++)); do
        start_client $id real "$(ports_of 1 2 3)"
        MOUNTS+=("$(mount_of $id)")
        exec {lock}>"$(mount_of $id)/$id" && flock "$lock"
    done
}

answers_of_crowd() { grep -cx "$1" crowd || true; }

# A member stands for a host of its own, and the crowd for thousands. With the share of one mount,
# they would get a hundredth of the machine while a change wakes all the mounts.
# Where the kernel groups processes by session, only the priority of the group counts.
favour() { # PID
    [ -n "${FULL:-}" ] || return 0
    renice --priority -20 -p "$1" >/dev/null
    [ ! -e "/proc/$1/autogroup" ] || echo -20 >"/proc/$1/autogroup"
}

add_simulated_clients() {
    local team
    for team in $(seq -f team%g "$TEAMS"); do
        add_key "$A/$team" "$team"
        seq -f 'create %g' $((SIMULATED / TEAMS)) | quorumfs txn "$A/$team"
    done
    ulimit -n hard
    setsid "$PROGRAMS/crowd" $((SIMULATED / TEAMS)) "$(ports_of 1 2 3)" team*.key >crowd 2>crowd.log &
    CROWD=$!
    eventually test -s crowd # so it has a session of its own
    favour $CROWD
    eventually prints "$SIMULATED" answers_of_crowd locked
}

# Prints the daemon's kilobytes of memory that no file backs, and its microseconds of CPU time.
usage_of() { # ID
    awk '/^RssAnon/ { memory = $2 } FILENAME ~ /schedstat/ { cpu += $1 }
         END { printf "%d %d\n", memory, cpu / 1000 }' \
        "/proc/$(pid_of "$1")"/{status,task/*/schedstat}
}

report_idle_cost() { # WHEN
    local id memory cpu before=()
    [ -n "${FULL:-}" ] || return 0
    for id in 1 2 3 ${MOUNTS:+21}; do read -r memory 'before[id]' < <(usage_of "$id"); done
    sleep 5
    for id in "${!before[@]}"; do
        read -r memory cpu < <(usage_of "$id")
        echo "idle $1: $id ($(role_of "$id")) takes $memory KiB and $(((cpu - before[id]) / 5)) us/s"
    done
}

report_fan_out() {
    "$PROGRAMS/fan_out" "$(scaled 2 50)" "$A/real" "${MOUNTS[@]}"
}

# A write proves that the mount has a link, and that this shell is not fenced.
every_client_mount_writes() { # TEXT
    local mount
    for mount in "${MOUNTS[@]}"; do
        echo "$1" >"$mount/word"
        assert_equal "$1" "$(<"$mount/word")"
    done
}

# Appends 1, 2, 3 and so on until there is a file "enough", and fails at the first error.
keep_writing() { # FILE
    local count=0 longest=0 began took
    until [ -e enough ]; do
        began=${EPOCHREALTIME//[.,]/}
        echo $((++count)) >>"$1"
        took=$((${EPOCHREALTIME//[.,]/} - began))
        longest=$((took > longest ? took : longest))
        sleep 0.02
    done
    assert_equal "$(seq $count)" "$(<"$1")"
    echo "the longest of $count appends through the failures took $((longest / 1000)) ms"
}

# It has a subtree of its own, and moves with the crowd.
add_writer() {
    add_key "$A/writer" writer
    start_client 20 writer "$(ports_of 1 2 3)"
    keep_writing "$(mount_of 20)/count" &
    WRITER=$!
}

rejoin() { # ID
    start_member "$1"
    favour "$(pid_of "$1")"
    eventually prints 1 status_of "$1" .survives
}

test_a_fleet_keeps_its_locks_through_the_death_of_the_leader_and_a_rolling_restart() {
    local id team
    MOUNTS=()
    three_mounts
    for id in 1 2 3; do favour "$(pid_of $id)"; done
    add_key "$A/real" real
    report_idle_cost 'with no client'
    add_client_mounts $((REAL < 20 ? REAL : 20))
    report_fan_out
    add_client_mounts "$REAL"
    [ "$REAL" -le 20 ] || report_fan_out
    report_idle_cost "with $REAL clients"
    add_simulated_clients
    report_idle_cost "with $((REAL + SIMULATED)) clients"
    assert_equal $((REAL + SIMULATED)) "$(status_of 1 .locks)" locks

    add_writer
    id=$(leader 1 2 3)
    kill_member "$id"
    every_client_mount_writes 'the leader is dead'
    rejoin "$id"
    for id in 1 2 3; do
        stop_member $id
        every_client_mount_writes "member $id has stopped"
        rejoin $id
    done
    touch enough
    wait $WRITER

    for team in "$A"/team*; do mkdir "$team/roll-call"; done
    eventually prints "$SIMULATED" answers_of_crowd kept
    for id in $(seq 21 $((20 + REAL))); do assert_status 1 flock -n "$A/real/$id" true; done
    assert_equal $((REAL + SIMULATED)) "$(status_of 1 .locks)" locks
    kill $CROWD
}

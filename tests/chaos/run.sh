# shellcheck shell=bash
# Clients work on real members while faults strike, and then a checker judges what they saw.
#   DURATION=SECONDS   how long faults go on
#   SEED=N             chooses the faults and the clients' moves, though not their timing
#   VOTERS=N OBSERVERS=N CLIENT_MOUNTS=N
#   FAULT='KIND...'    only these of the kinds in faults.bash
#   DAEMON_OPTIONS=... go to each member; with --stale-reads the run must fail
#   HISTORY=FILE       where the history is kept; the members' logs go to FILE.logs

# shellcheck source=tests/chaos/record.bash
source "$REPO/tests/chaos/record.bash"
# shellcheck source=tests/chaos/client_mounts.bash
source "$REPO/tests/chaos/client_mounts.bash"
# shellcheck source=tests/chaos/faults.bash
source "$REPO/tests/chaos/faults.bash"

: "${DURATION:=12}" "${SEED:=$RANDOM}" "${VOTERS:=3}" "${OBSERVERS:=0}" "${CLIENT_MOUNTS:=2}"
TIMEOUT=$((DURATION + DURATION / 10 + 180))
CLIENT=faults DOOR=-
COUNTERS=(version mkdir sequence flock fcntl command)

# Clients move on to a new register, set and log every few seconds, which keeps reads short and
# leaves each one's last value to be checked at the end.
export OBJECT_SECONDS=4
export OBJECT_COUNT=$((DURATION / OBJECT_SECONDS + 2)) SESSION_MS=2000 SEED

disk_of() { echo "$SCRATCH/disks/$1"; }
data_of() { echo "$(disk_of "$1")/data"; }

make_run_folder() {
    mkdir run
    mount -t tmpfs run run
    cd run || return
    mkdir progress output said value 'done' hit heard watchers
    mkfifo silence
    head -c 1048576 /dev/urandom >ballast
    echo nothing >newest
    : >history
}

start_hosts() {
    local id
    for id in $(seq $((VOTERS + OBSERVERS))); do
        mkdir -p "$(disk_of "$id")"
        mount -t tmpfs -o size=$DISK_SIZE disk "$(disk_of "$id")"
    done
    echo "tickTime=$((SESSION_MS / 2))" >"$SCRATCH/zoo.cfg"
    # shellcheck disable=SC2086 # a word for each option
    start_cluster $((VOTERS + OBSERVERS)) --hosts --relays --zk --observers "$OBSERVERS" \
        --session-timeout $SESSION_MS --config "$SCRATCH/zoo.cfg" ${DAEMON_OPTIONS:-}
}

make_objects() {
    local root object kind
    root=$(mount_of 1)/chaos
    umask 0
    mkdir "$root" "$root"/{register,set,log,queue,ids,watch,counter,new,probes}
    for ((object = 0; object < OBJECT_COUNT; object++)); do
        printf '0\n0\n' >"$root/register/$object"
        mkdir "$root/set/$object"
        touch "$root/log/$object"
    done
    for kind in "${COUNTERS[@]}"; do
        mkdir "$root/counter/$kind"
        echo 0 0 >"$root/counter/$kind/value"
    done
    mkdir "$root/counter/sequence/lock"
    touch "$root"/counter/{flock,fcntl,command}/lock "$root/exclusion"
}

# A session of its own gives each client its own share of a busy machine.
shell_client() { # NAME MEMBER MEAN-PAUSE-MS WORKLOAD [ARGUMENT]
    local pause=$(($3 * ${#MOUNTS[@]} / 3))
    setsid "$REPO/tests/chaos/shell-client" "$1$2" "$2" rounds $pause "${@:4}" &
    CLIENTS[$!]=$1$2
}

protocol_client() { # NAME WORKLOAD MEAN-PAUSE-MS
    # shellcheck disable=SC2086 # a word for each host
    setsid "$CHAOS_PROGRAMS/protocol" "$@" ${ZK_HOSTS//,/ } &
    CLIENTS[$!]=$1
}

start_clients() {
    local id kind
    for id in "${MOUNTS[@]}"; do
        shell_client r "$id" 500 register
        shell_client s "$id" 400 set
        shell_client q "$id" 1000 queue
        shell_client w "$id" 2500 watch
        shell_client x "$id" 2500 exclusion
        for kind in "${COUNTERS[@]}"; do shell_client "$kind" "$id" 3000 count "$kind"; done
    done
    protocol_client R1 register 50
    protocol_client R2 register 50
    protocol_client S set 100
    protocol_client Q queue 100
    protocol_client I ids 200
    protocol_client W watch 1500
    for kind in version mkdir sequence; do protocol_client "${kind^^}" $kind 700; done
}

start_watcher() { # ID
    WATCHER_STARTS=$((WATCHER_STARTS + 1))
    setsid "$REPO/tests/chaos/shell-client" "watcher$1.$WATCHER_STARTS" "$1" watcher &
    WATCHERS[$1]=$!
    eventually test -e "heard/$1.listening"
}

stop_watcher() { # ID
    [ -n "${WATCHERS[$1]:-}" ] || return 0
    rm "heard/$1.listening"
    kill "$(<"watchers/$1")" 2>/dev/null || true
    eventually has_ended "${WATCHERS[$1]}"
    unset "WATCHERS[$1]"
}

all_progressed() {
    local name
    for name in "${CLIENTS[@]}"; do
        [ -e "progress/$name" ] || { echo "client $name makes no progress" && return 1; }
    done
}

all_voters_count() {
    prints $(((VOTERS - 1) / 2)) status_of 1 .survives
}

# A flood is meant to cause this, but a leader that is short of room drops its log too.
note_reloads() {
    local id count
    for id in "${MOUNTS[@]}"; do
        if is_client_mount "$id"; then
            count=$(($(metric_of "$id" copies_total) - 1))
        else
            count=$(grep -c "with the leader's snapshot" "$(log_of "$id")" || true)
        fi
        [ "$count" = "${RELOADS[id]:-0}" ] || attempt "healing/all reloaded $id" true
        RELOADS[id]=$count
    done
}

# Every mount takes a write, every client succeeds again, and every watcher hears a marker.
settle() { # NUMBER
    local id
    for id in "${MOUNTS[@]}"; do
        eventually mkdir -p "$(root_of "$id")/probes/$1.$id"
        [ -n "${WATCHERS[id]:-}" ] || start_watcher "$id"
    done
    eventually all_voters_count
    note_reloads
    rm -f hit/* progress/*
    call 'healing/all settle'
    eventually all_progressed
    id=${MOUNTS[$1 % ${#MOUNTS[@]}]}
    CLIENT=marker DOOR=m$id attempt "watch/all add marker-$1" \
        mkdir "$(root_of "$id")/watch/marker-$1" || fail "no marker after healing: $SAID"
    for id in "${MOUNTS[@]}"; do WITHIN=60 eventually test -e "heard/$id.marker-$1"; done
    answer ok
}

# Takes the kinds in a shuffled order, so that even a short run has several.
strike_until() { # SECONDS-AT-THE-END
    local kinds=() round=0 pick
    while [ $SECONDS -lt "$1" ]; do
        [ ${#kinds[@]} -gt 0 ] || read -r -a kinds <<<"${FAULT:-${FAULTS[*]}}"
        pick=$((RANDOM % ${#kinds[@]}))
        choose_victim "${kinds[pick]}"
        echo "${EPOCHREALTIME/./} round $((++round)): ${kinds[pick]} $VICTIM" >>rounds
        stir
        "fault_${kinds[pick]#client_}"
        rm -f hurry
        linger
        mend
        settle $round
        kinds=("${kinds[@]:0:pick}" "${kinds[@]:pick+1}")
    done
}

stop_clients() {
    local job id
    : >stop
    for job in "${!CLIENTS[@]}"; do eventually has_ended "$job"; done
    await "${!CLIENTS[@]}"
    for id in "${MOUNTS[@]}"; do stop_watcher "$id"; done
}

read_what_is_left() {
    local root object kind task CLIENT=last DOOR=m1
    root=$(mount_of 1)/chaos
    for ((object = 0; object < OBJECT_COUNT; object++)); do
        read_register "$root" $object
        attempt "set/$object read" ls -U "$root/set/$object"
        attempt "log/$object read" cat "$root/log/$object"
    done
    for kind in "${COUNTERS[@]}"; do
        attempt "counter/$kind total" cat "$root/counter/$kind/value"
    done
    for task in $(shopt -s nullglob && cd "$root/queue" && echo *); do
        attempt "queue/all left ${task#task-} $(<"$root/queue/$task")" true
    done
}

has_no_ephemerals() {
    prints '' find "$(mount_of 1)"/chaos/{ids,counter/sequence/lock} -mindepth 1
}

keep_evidence() {
    cp history "$HISTORY"
    tail -n +1 rounds "$SCRATCH"/members/*/log >"$HISTORY.logs"
    echo "seed $SEED; the history is in $HISTORY, and the logs in $HISTORY.logs"
}

test_every_promise_holds_under_faults() {
    CLIENTS=() WATCHERS=() RELOADS=() WATCHER_STARTS=0 RANDOM=$SEED
    make_run_folder
    trap keep_evidence EXIT
    start_hosts
    make_objects
    start_client_mounts
    start_clients
    settle 0
    strike_until $((SECONDS + DURATION))
    stop_clients
    read_what_is_left
    eventually has_no_ephemerals
    eventually client_mounts_agree
    stop_client_mounts
    eventually digests_agree
    "$CHAOS_PROGRAMS/checker" history
}

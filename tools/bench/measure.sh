# shellcheck shell=bash
# Taking figures. Each is a line of $FIGURES, for the system named in $SYSTEM.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

# shellcheck disable=SC2034 # the test runner reads it
TIMEOUT=1800
SYSTEM=quorumfs
PATH=$REPO/build/bench:$PATH
RUN_MS=$(scaled 700 3000)
# The runs take turns among the three servers, so the median of one client's is a follower's.
RUNS=3

is_wanted() { # ROW
    [[ $1 =~ ${ROWS:-} ]]
}

record() { # ROW VALUE UNIT [P50 P99 CPU]
    is_wanted "$1" || return 0
    printf '%s\t%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$SYSTEM" "$2" "$3" "${4:-}" "${5:-}" "${6:-}" >>"$FIGURES"
}

# Records a load generator's line: its rate, its mean time, its longest, or the servers' load.
record_line() { # ROW (rate | mean | longest | load) LINE
    local rate mean p50 p99 longest cpu
    read -r rate mean p50 p99 longest cpu <<<"$3"
    case $2 in
    rate) record "$1" "$rate" /s "$p50" "$p99" "$cpu" ;;
    mean) record "$1" "$mean" us "$p50" "$p99" "$cpu" ;;
    longest) record "$1" "$longest" us ;;
    load) record "$1" "$(awk "BEGIN { print $rate * $cpu / 1e4 }")" '% of a core' "$p50" "$p99" "$cpu" ;;
    esac
}

server_pids() {
    local id
    for id in $(running_members); do printf '%s ' "$(pid_of "$id")"; done
}

measure_once() { # ROW FIGURE GENERATOR ARGUMENT...
    local line
    is_wanted "$1" || return 0
    line=$(SERVER_PIDS=$(server_pids) "${@:3}")
    record_line "$1" "$2" "$line"
}

measure() { # ROW FIGURE GENERATOR WORK PLACES [NAME=NUMBER...]
    local run
    for ((run = 0; run < RUNS; run++)); do
        measure_once "${@:1:5}" "ms=$RUN_MS" "server=$run" "${@:6}"
    done
}

now_us() {
    echo "${EPOCHREALTIME//[.,]/}"
}

# Records how long the command takes, divided among COUNT operations.
time_each() { # ROW COUNT COMMAND...
    local began
    began=$(now_us)
    "${@:3}" >/dev/null
    record "$1" "$(awk -v us=$(($(now_us) - began)) -v count="$2" 'BEGIN { print us / count }')" us
}

megabytes_of() { # PID
    awk '/^VmRSS/ { print $2 / 1024 }' "/proc/$1/status"
}

record_memory() { # ROW
    local pid
    for pid in $(server_pids); do record "$1" "$(megabytes_of "$pid")" MB; done
}

# Makes a directory, and prints its path on each member's mount, with commas between.
shared_directory() { # NAME
    local id paths=''
    mkdir "$(mount_of 1)/$1"
    for id in "${MEMBERS[@]}"; do
        paths+=${paths:+,}$(mount_of "$id")/$1
    done
    echo "$paths"
}

# These two mount the members' tree once more, under an ID that no member has.
port_mount() { # ID [OPTION...]
    chmod 777 "$(mount_of 1)"
    (umask 077 && echo 'bench:secret' >"$SCRATCH/credentials")
    mkdir "$(mount_of "$1")"
    launch "$1" quorumfs mount "$(mount_of "$1")" --foreground --connect "$ZK_HOSTS" \
        --credentials "$SCRATCH/credentials" "${@:2}"
    await_quorum "$1"
}

client_mount() { # ID MEMBER [OPTION...]
    add_key "$(mount_of 1)" "client-$1" >/dev/null
    start_client "$1" "client-$1" "$(ports_of "$2")" "${@:3}"
}

# A local directory of files of 100 bytes.
make_source() { # DIRECTORY COUNT
    local number
    mkdir "$1"
    for ((number = 0; number < $2; number++)); do printf '%0100d' 0 >"$1/$number"; done
}

grouped() { # NUMBER
    sed ':more; s/\([0-9]\)\([0-9]\{3\}\)\($\|,\)/\1,\2\3/; t more' <<<"$1"
}

# shellcheck shell=bash
# Taking figures. Each is a line of $FIGURES, for the system named in $SYSTEM.

# shellcheck disable=SC2034 # the test runner reads it
TIMEOUT=1800
SYSTEM=quorumfs
PATH=$REPO/build/bench:$PATH
RUN_MS=$(scaled 700 3000)
# The runs take turns among the three servers, so the median of one client's is a follower's.
RUNS=3

record() { # ROW VALUE UNIT [P50 P99 CPU]
    printf '%s\t%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$SYSTEM" "$2" "$3" "${4:-}" "${5:-}" "${6:-}" >>"$FIGURES"
}

# Records a load generator's line: its rate, its mean time, or its longest.
record_line() { # ROW (rate | mean | longest) LINE
    local rate mean p50 p99 longest cpu
    read -r rate mean p50 p99 longest cpu <<<"$3"
    case $2 in
    rate) record "$1" "$rate" /s "$p50" "$p99" "$cpu" ;;
    mean) record "$1" "$mean" us "$p50" "$p99" "$cpu" ;;
    longest) record "$1" "$longest" us ;;
    esac
}

server_pids() {
    local id
    for id in $(running_members); do printf '%s ' "$(pid_of "$id")"; done
}

measure_once() { # ROW FIGURE GENERATOR ARGUMENT...
    local line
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

record_memory() { # ROW
    local pid
    for pid in $(server_pids); do
        record "$1" "$(awk '/^VmRSS/ { print $2 / 1024 }' "/proc/$pid/status")" MB
    done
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

grouped() { # NUMBER
    sed ':more; s/\([0-9]\)\([0-9]\{3\}\)\($\|,\)/\1,\2\3/; t more' <<<"$1"
}

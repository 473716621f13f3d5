# shellcheck shell=bash
# What each common command asks of the kernel and of the cluster. Counts do not depend on the load,
# and on real links and disks they decide the time. libfuse's debug option logs each request.

# shellcheck source=tools/bench/commands.sh
source "$REPO/tools/bench/commands.sh"

# Of member 1, which is not the counted mount, so that asking is not counted.
records() {
    stat "$(mount_of 1)" >/dev/null # which has it apply what is committed
    metric_of 1 records_applied_total
}

# Leaves out the process that raises inotify events, and FORGET, for which nobody waits.
kernel_requests() { # ID FIRST-LINE
    tail -n "+$2" "$(log_of "$1")" |
        sed -nE "/FORGET|pid: $(pgrep -x -P "$(pid_of "$1")" quorumfs-replay)\$/d
            s/.*opcode: ([A-Z_0-9]+) .*/\1/p"
}

# A path through the mount's root would take a barrier itself.
barriers() {
    awk '/^quorumfs_(.*barriers_total|barrier_seconds_count) / { print $2 }' "/dev/fd/$CONTROL/metrics"
}

holds_in_tree() {
    echo "$(metric_of 1 ephemerals) $(metric_of 1 locks)"
}

count() { # ROW FILES COMMAND
    local records barriers holds first
    records=$(records) barriers=$(barriers) holds=$(holds_in_tree)
    first=$(($(wc -l <"$(log_of "$COUNTED")") + 1))
    eval "$3" >/dev/null
    eventually prints "$holds" holds_in_tree
    kernel_requests "$COUNTED" $first | sort | uniq -c | sort -k 1,1nr -k 2 >requests
    awk -v row="$1" -v files="$2" -v records=$(($(records) - records)) \
        -v barriers=$(($(barriers) - barriers)) '
        function each(count) { return int(count / files + 0.5) }
        { all += $1; if (each($1) > 0) kinds = kinds (kinds ? ", " : "") each($1) " " $2 }
        END { printf "| %s | %d | %d | %d | %s |\n", row, each(records), each(barriers), each(all), kinds }
        ' requests >>"$FIGURES"
}

count_all() { # ID HEADING
    COUNTED=$1
    exec {CONTROL}<"$(mount_of "$1")/.quorumfs"
    printf '\n| %s | Log records | Barriers | Kernel requests | Of these |\n|---|---|---|---|---|\n' \
        "$2" >>"$FIGURES"
    each_command "$(mount_of "$1")" count
}

test_1_member() {
    start_cluster 3 -o debug
    count_all 2 "On a member's mount"
}

test_2_client_mount() {
    start_cluster 3
    client_mount 4 2 -o debug
    count_all 4 'On a client mount'
}

test_3_connected_mount() {
    start_cluster 3 --zk
    port_mount 4 -o debug
    count_all 4 'Through the ZooKeeper port'
}

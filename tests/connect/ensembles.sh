# shellcheck shell=bash
# Starts each kind of ensemble once, and runs other files' tests, as they are, on mounts of it.
#   SUITES=GLOBS   run these files and nothing else
#   TESTS=REGEX    with SUITES, only these of their tests

# shellcheck source=tests/lib/apache.sh
source "$REPO/tests/lib/apache.sh"
# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

TIMEOUT=$(scaled 300 3600)
ALL_SUITES='tests/connect/suites/*.sh tests/mount/*.sh tests/cluster/*.sh tests/everyday/*.sh'

mount_client() { # ID HOSTS
    mkdir -p "$(mount_of "$1")"
    launch "$1" "$QUORUMFS" mount "$(mount_of "$1")" --foreground --connect "$2" --session-timeout 20000
    COMMAND=mount await_quorum "$1"
}

run_suites() { # GLOBS
    local file files=()
    for file in $(cd "$REPO" && eval "echo $1"); do
        files+=("${file#tests/}")
        mkdir -p "$(dirname "${files[-1]}")"
        {
            printf 'source %q\n' "$REPO/$file" "$REPO/tests/connect/mounts.bash"
            awk -v file="${files[-1]}" '$1 == file { print "unset -f", $2 }' \
                "$REPO/tests/connect/inapplicable"
        } >"${files[-1]}"
    done
    FULL='' VERBOSE='' JOBS=${SUITE_JOBS:-4} ONLY=${TESTS:-} "$REPO/tests/lib/run" "${files[@]}"
}

# All write the same numbers, so a write that is lost or doubled shows in the total. The only errors
# that a worker may see say that nothing was done: a lost race, or an election of over 2 s.
try() { # COMMAND...
    "$@" 2>"error.$ID" && return
    local said
    read -r said <"error.$ID"
    [[ $said =~ File\ exists|resource\ busy|Host\ is\ down ]] || fail "$*: $said"
    return 1
}
persist() { until try "$@"; do :; done; }
add_one() { echo $(($(<"$DIR/counter") + 1)) >"$DIR/counter${1:-}"; }
add_one_at_version() { add_one "@version=$(attribute version "$DIR/counter")"; }

# The lock ends with the job.
under_mkdir() {
    (
        until try mkdir "$DIR/lock@ephemeral"; do quorumfs wait --gone "$DIR/lock"; done
        persist add_one
    ) &
    wait $!
}
under_flock() (exec 9<"$DIR/counter" && persist flock 9 && persist add_one)
with_version() { persist add_one_at_version; }

count_while_servers_die() { # HOSTS COMMAND-THAT-RESTARTS-THE-SERVER-OF-AN-ADDRESS
    local count kills method round jobs
    count=$(scaled 30 300) kills=$(scaled 1 4)
    mkdir "$(mount_of 10)/counters"
    for ID in 11 12 13; do mount_client $ID "$1/counters"; done
    for method in under_mkdir under_flock with_version; do
        echo 0 >"$(mount_of 11)/counter"
        : >progress
        jobs=()
        for ID in 11 12 13; do
            DIR=$(mount_of $ID)
            for _ in $(seq "$count"); do $method && echo >>progress || exit; done &
            jobs+=($!)
        done
        for round in $(seq "$kills"); do
            WITHIN=$TIMEOUT eventually has_lines $((3 * count * round / (kills + 2))) progress
            COMMAND=mount eventually server_of $((11 + round % 3))
            "$2" "$(<server)"
        done
        await "${jobs[@]}"
        assert holds "$DIR/counter" $((3 * count))
        echo "$method: $((3 * count)), with servers killed: $kills"
    done
    grep -h '^quorumfs_replies_lost' "$SCRATCH"/mnt/1[123]/.quorumfs/metrics
    for ID in 11 12 13; do stop_member $ID; done
}

server_of() { status_of "$1" .server >server; }

check_ensemble() { # usual|raised HOSTS RESTART-COMMAND QUICK-SUITES
    export REQUEST_LIMIT=$1 ENSEMBLE=$2 ENSEMBLE_NETWORK=$SCRATCH/network ENSEMBLE_MOUNT
    ENSEMBLE_MOUNT=$(mount_of 10)
    touch network && mount --bind /proc/self/ns/net network
    mount_client 10 "$2"
    if [ -n "${SUITES:-}" ]; then
        run_suites "$SUITES"
        return
    fi
    count_while_servers_die "$2" "$3"
    run_suites "$(scaled "$4" "$ALL_SUITES")"
}

restart_apache() { # ADDRESS
    local id=${1//127.0.1./}
    kill_apache "${id%:*}"
    launch_apache "${id%:*}"
    await_apache "${APACHE_SERVERS[@]}"
}

test_three_apache_servers() {
    # Many tests of ordinary mounts copy a file of exactly 1 MiB, and one waits for a reaping.
    [ -z "${FULL:-}" ] || JAVA_OPTIONS+=(-Djute.maxbuffer=4194304 -Dznode.container.checkIntervalMs=500)
    start_apache 3 tickTime=500 initLimit=60 syncLimit=20 maxSessionTimeout=60000
    check_ensemble "$(scaled usual raised)" "$APACHE_HOSTS" restart_apache 'tests/connect/suites/*.sh'
    [ -n "${SUITES:-}" ] || run_suites tests/connect/locked_down.bash
}

restart_server() { # ADDRESS
    local id=${1//127.0.0./}
    restart_member "${id%:*}"
    await_quorum 1 2 3
}

test_a_quorumfs_cluster() {
    printf '%s\n' tickTime=500 maxSessionTimeout=60000 maxClientCnxns=0 >zoo.cfg
    start_cluster 3 --serve --zk --config "$SCRATCH/zoo.cfg"
    check_ensemble raised "$ZK_HOSTS" restart_server \
        'tests/cluster/races.sh tests/connect/suites/sizes.sh'
}

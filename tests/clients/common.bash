# shellcheck shell=bash
# Client mounts beside a cluster of tests/lib/cluster.sh. They are numbered from 21, and the
# functions there that take an ID work on them too.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

ports_of() { # ID...
    local id ports=''
    for id in "$@"; do ports+=${ports:+,}$(address_of "$id"):$PEER_PORT; done
    echo "$ports"
}

# Makes the directory if need be, and the key $SCRATCH/NAME.key.
add_key() { # DIR NAME [OPTION...]
    mkdir -p "$1"
    quorumfs key add "$1" "$2" "$SCRATCH/$2.key" "${@:3}"
}

launch_client() { # ID KEY-NAME PORTS [OPTION...]
    [ -d "$SCRATCH/members/$1" ] || mkdir -p "$(mount_of "$1")"
    launch "$1" "$QUORUMFS" mount "$(mount_of "$1")" --foreground --data "$(data_of "$1")" \
        --connect "$3" --key "$SCRATCH/$2.key" "${@:4}"
}

start_client() { # as launch_client
    launch_client "$@"
    await_quorum "$1"
}

# Three members, the directory $TEAM with the key "team", and a client of it at $X.
# shellcheck disable=SC2120 # most tests give no option
team_and_client() { # [CLIENT-OPTION...]
    three_mounts
    TEAM=$A/teams/a X=$(mount_of 21)
    add_key "$TEAM" team
    start_client 21 team "$(ports_of 1 2 3)" "$@"
}

member_behind() { # CLIENT-ID
    local server
    server=$(status_of "$1" .server)
    server=${server%:*}
    echo "${server##*.}"
}

metric_of() { # ID NAME
    sed -n "s/^quorumfs_$2 //p" "$(mount_of "$1")/.quorumfs/metrics"
}

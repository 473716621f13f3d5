# shellcheck shell=bash
# What the tests of this folder share. They get their mounts from one_mount and three_mounts only,
# and work in a directory of their own, so that they can run on other kinds of mount too.

# shellcheck disable=SC2034 # for the tests
SHELLS=(bash dash 'busybox sh')

in_shell() { # ONE-OF-SHELLS ARGUMENT...
    $1 "${@:2}"
}

# A copy, since another user may not be able to reach the checkout.
add_probe() {
    cp "$(dirname "$QUORUMFS")/tests/mount/probe" "$SCRATCH/bin/"
}

# Enters an empty directory, $A.
alone() {
    add_probe
    one_mount
    export A=$A/app
    mkdir "$A"
    cd "$A"
}

# The same, with that directory on the other mounts at $B and $C.
# shellcheck disable=SC2120 # most tests give no option
together() { # [OPTION...]
    add_probe
    three_mounts "$@"
    export A=$A/app B=$B/app C=$C/app
    mkdir "$A"
    cd "$A"
}

has_attribute() { # NAME PATH VALUE
    prints "$3" attribute "$1" "$2"
}

is_gone() { # PATH; an error other than its absence does not count
    local said
    ! said=$(stat "$1" 2>&1) && [[ $said == *'No such file'* ]]
}

as_user() { # UID COMMAND...
    setpriv --reuid "$1" --regid "$1" --groups "${IN_GROUP:-$1}" "${@:2}"
}

replayer_of() { # ID
    pgrep -P "$(pid_of "$1")"
}

kill_job() { # PID
    kill -KILL "$1"
    wait "$1" 2>/dev/null || true
}

# Held or awaited, in the whole tree.
has_locks() { # COUNT
    grep -x "quorumfs_locks $1" "$(mount_of 1)/.quorumfs/metrics"
}

# shellcheck shell=bash
# What the tests of three mounts share.

# Every name, type, mode and content below a directory.
describe_tree() { # DIR
    (cd "$1" && find . -mindepth 1 -printf '%p %y %m %l\n' | sort &&
        find . -type f -exec cksum {} + | sort -k 3)
}

assert_same_trees() { # DIR DIR...
    local first other
    first=$(describe_tree "$1")
    for other in "${@:2}"; do diff <(echo "$first") <(describe_tree "$other"); done
}

has_lines() { # COUNT FILE, at least
    [ "$(wc -l <"$2")" -ge "$1" ]
}

has_entries() { # COUNT DIR
    [ "$(find "$2" -mindepth 1 | wc -l)" = "$1" ]
}

share_directory() { # NAME
    mkdir -p "$A/$1"
}

# Is a process of this job asleep in flock? The kernel's stack tells that from a passing request.
waits_for_lock() { # PID
    local child
    grep -sq flock "/proc/$1/stack" && return
    for child in $(pgrep -P "$1"); do waits_for_lock "$child" && return; done
    return 1
}

# Has the process subscribed to changes, and is it waiting for one?
waits_for_change() { # PID
    find "/proc/$1/fd" -lname '*/.quorumfs/changes' | grep -q . &&
        grep -q 'fuse.*read' "/proc/$1/stack"
}

# A command that says that it has started, and runs until it is told to end.
HOLD=(sh -c 'echo $$ >"$0.started"; until [ -e "$0.end" ]; do sleep 0.02; done')

as_nobody() {
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# Only as_nobody can enter these, so the functions that ask a member for its role do not work.
# shellcheck disable=SC2120 # most tests give no option
three_mounts_of_nobody() { # [OPTION...]
    local id
    let_users_mount
    plan_cluster 3 "$@"
    chown nobody "$KEY"
    printf '#!/bin/sh\nexec setpriv --reuid 65534 --regid 65534 --clear-groups copy "$@"\n' >bin/nobodys
    chmod +x bin/nobodys
    for id in 1 2 3; do
        install -d -o nobody "$(mount_of $id)" "$(data_of $id)"
        QUORUMFS=$SCRATCH/bin/nobodys launch_member $id
    done
    for id in 1 2 3; do eventually as_nobody grep -E 'leader|follower|observer' "mnt/$id/.quorumfs/state"; done
}

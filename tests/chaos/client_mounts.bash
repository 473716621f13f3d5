# shellcheck shell=bash
# The client mounts of a chaos run, each on a host of its own. Their key is for /chaos, and they are
# mounted where a member shows that directory. CLIENT_IDS names them, and MOUNTS the members too.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

is_client_mount() { [ "$1" -gt 20 ]; }
root_of() { echo "$SCRATCH/mnt/$1/chaos"; }
mount_of() { if is_client_mount "$1"; then root_of "$1"; else echo "$SCRATCH/mnt/$1"; fi; }

launch_mount() { # ID
    if is_client_mount "$1"; then
        RELOADS[$1]=0
        launch_client "$1" chaos "$(ports_of "${MEMBERS[@]}")" --session-timeout "$SESSION_MS"
    else
        launch_member "$1"
    fi
}

start_client_mounts() {
    local id
    mapfile -t CLIENT_IDS < <(seq 21 $((20 + CLIENT_MOUNTS)))
    MOUNTS=("${MEMBERS[@]}" "${CLIENT_IDS[@]}")
    add_key "$(root_of 1)" chaos
    make_hosts "${CLIENT_IDS[@]}"
    for id in "${CLIENT_IDS[@]}"; do launch_mount "$id"; done
    await_quorum "${MOUNTS[@]}"
}

list_tree() { # ID
    find "$(root_of "$1")" -mindepth 1 -printf '%P %y %m %s %T@\n' | sort
    cat "$(root_of "$1")"/{register/*,log/*,counter/*/value}
}

client_mounts_agree() {
    local id
    for id in "${CLIENT_IDS[@]}"; do diff <(list_tree 1) <(list_tree "$id") || return; done
}

stop_client_mounts() {
    local id
    for id in "${CLIENT_IDS[@]}"; do stop_member "$id"; done
}

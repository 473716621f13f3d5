# shellcheck shell=bash
# Makes the mounts of tests/lib/cluster.sh client mounts of the subtree /teams/a. Host N also runs
# member N, known here as 1N, and whatever a test does to the host it does to both. A client uses
# any member that it can reach.

for name in plan_cluster kill_member stop_member freeze_member thaw_member running_members; do
    eval "usual_$(declare -f $name)"
done

running_members() { usual_running_members | grep -x '[1-9]' || true; }
# shellcheck disable=SC2046 # a list of ids
kill_member() { usual_kill_member "$@" $(usual_running_members | grep -x "1[$*]"); }
stop_member() { usual_stop_member "$1" && usual_stop_member "1$1"; }
freeze_member() { usual_freeze_member "$1" && usual_freeze_member "1$1"; }
thaw_member() { usual_thaw_member "1$1" && usual_thaw_member "$1"; }

# Prints, one a line, those of the options that are for the one or the other.
options_for() { # client|member OPTION...
    local side=$1 count
    shift
    for (( ; $# > 0; )); do
        count=2
        case $side:$1 in
        client:--stale-reads) echo "$1" && count=1 ;;
        *:--stale-reads) count=1 ;;
        *:--session-timeout | client:-o | member:--history | member:--config | member:--max-memory)
            printf '%s\n' "$1" "$2"
            ;;
        esac
        shift $count
    done
}

launch_server() { # ID [OPTION...]
    local options=() enter=()
    mapfile -t options < <(options_for member "${MEMBER_OPTIONS[@]}" "${@:2}")
    [ -z "$WITH_RELAYS" ] || options+=(--peer-listen "$(address_of "$1"):$RELAYED_PORT")
    [ -z "$WITH_ZK" ] || options+=(--zk-listen "$(zk_address_of "$1")")
    [ ! -e "/run/netns/host$1" ] || enter=(nsenter "--net=/run/netns/host$1")
    [ -d "$SCRATCH/members/1$1" ] || mkdir -p "$(mount_of "1$1")"
    launch "1$1" "${enter[@]}" "$SCRATCH/bin/quorumfs" mount "$(mount_of "1$1")" --foreground \
        --data "$(data_of "1$1")" --id "$1" --peers "$PEERS" --key "$KEY" "${options[@]}"
}

plan_cluster() { # COUNT [OPTION...]
    local id
    usual_plan_cluster "$@"
    PEERS=${PEERS:-1=$(address_of 1):$PEER_PORT} PORTS=''
    [ -e "$KEY" ] || "$QUORUMFS" keygen "$KEY"
    for id in "${MEMBERS[@]}"; do
        PORTS+=${PORTS:+,}$(address_of "$id"):$PEER_PORT
        launch_server "$id"
    done
    await_quorum "${MEMBERS[@]/#/1}"
    mkdir -p "$(mount_of 11)/teams/a"
    quorumfs key add "$(mount_of 11)/teams/a" team "$SCRATCH/team.key"
    chown nobody "$SCRATCH/team.key"
}

launch_member() { # ID [OPTION...]
    local options=()
    mapfile -t options < <(options_for client "${MEMBER_OPTIONS[@]}" "${@:2}")
    is_running "1$1" || launch_server "$@"
    [ -d "$SCRATCH/members/$1" ] || mkdir -p "$(mount_of "$1")"
    launch "$1" "$QUORUMFS" mount "$(mount_of "$1")" --foreground --data "$(data_of "$1")" \
        --connect "$PORTS" --key "$SCRATCH/team.key" "${options[@]}"
}

find_leader() {
    local id
    for id in $(named_or_running "$@"); do
        [ "$(role_of "1$id")" != leader ] || { FOUND_LEADER=$id && return; }
    done
    return 1
}

# Each client shows just what its host's member has in the subtree.
digests_agree() {
    local id list='%P %y %m %U %s %T@\n'
    for id in $(running_members); do
        diff <(find "$(mount_of "$id")" -mindepth 1 -printf "$list" | sort) \
            <(find "$(mount_of "1$id")/teams/a" -mindepth 1 -printf "$list" | sort) || return
    done
}

# Only a member's status lists sessions.
has_no_drafts() { status_of 11 '[.. | select(.kind? == "draft")] == []'; }
# shellcheck disable=SC2034 # for tests/cluster/manual.sh
STATUS_LINE='A client of .*'

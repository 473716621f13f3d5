# shellcheck shell=bash
# Makes the mounts of tests/lib/cluster.sh clients of the ensemble that ensembles.sh runs. Each test
# gets a chroot of its own. With --hosts each mount has a relay, and isolating it freezes that.

# shellcheck source=tests/lib/apache.sh
source "$REPO/tests/lib/apache.sh"

# shellcheck disable=SC2034
TIMEOUT=240 # they share the machine with the servers

# For tests/everyday/: a mode that an ACL can hold.
# shellcheck disable=SC2034
SAVED_MODE=600

near_ensemble() { nsenter "--net=$ENSEMBLE_NETWORK" "$@"; }
relay_of() { echo "$SCRATCH/relays/$1"; }

start_relay() { # ID
    local home servers
    home=$(relay_of "$1")
    IFS=, read -r -a servers <<<"$ENSEMBLE"
    mkdir -p "$home"
    (
        nsenter "--net=$ENSEMBLE_NETWORK" /usr/bin/python3 "$REPO/tests/connect/relay.py" \
            "${servers[$1 % ${#servers[@]}]}" "$home" &
        echo $! >"$home/pid"
    )
    eventually test -s "$home/port"
}

write_credentials() { # FILE USER:PASSWORD
    (umask 077 && echo "$2" >"$1")
}

# --anonymous mounts have no credentials.
plan_cluster() { # COUNT [OPTION...]
    local id credentials=(--credentials "$SCRATCH/credentials")
    COMMAND=mount MEMBER_OPTIONS=() CHROOT=/$(basename "$(dirname "$SCRATCH")")-${SCRATCH##*/}
    mapfile -t MEMBERS < <(seq "$1")
    while shift && [ $# -gt 0 ]; do
        case $1 in
        --hosts) for id in "${MEMBERS[@]}"; do start_relay "$id"; done ;;
        --anonymous) credentials=() ;;
        *) MEMBER_OPTIONS+=("$1") ;;
        esac
    done
    MEMBER_OPTIONS+=("${credentials[@]}")
    write_credentials "$SCRATCH/credentials" tester:secret
    mkdir -p "$ENSEMBLE_MOUNT$CHROOT"
}

launch_member() { # ID [OPTION...]
    local hosts=$ENSEMBLE
    [ ! -d "$(relay_of "$1")" ] || hosts=127.0.0.1:$(<"$(relay_of "$1")/port")
    [ -d "$SCRATCH/members/$1" ] || mkdir -p "$(mount_of "$1")"
    launch "$1" nsenter "--net=$ENSEMBLE_NETWORK" "$QUORUMFS" mount "$(mount_of "$1")" \
        --foreground --connect "$hosts$CHROOT" --data "$(data_of "$1")" "${MEMBER_OPTIONS[@]}" "${@:2}"
}

# No mount leads, so a test that kills the leader kills a mount.
leader() { echo 1; }

digests_agree() {
    local id mounts=()
    for id in $(running_members); do mounts+=("$(mount_of "$id")"); done
    assert_same_trees "${mounts[@]}"
}

isolate() { kill -STOP "$(<"$(relay_of "$1")/pid")"; }
cut_one_way() { isolate "$1"; }
heal() { cat "$SCRATCH"/relays/*/pid | xargs kill -CONT; }

# Runs Python with `zk`, a kazoo client in the test's chroot.
as_client() { # CODE [USER:PASSWORD]
    near_ensemble /usr/bin/python3 -c "
import sys
from kazoo.client import KazooClient
from kazoo.security import make_acl, make_digest_acl
zk = KazooClient('$ENSEMBLE$CHROOT', auth_data=[('digest', who) for who in sys.argv[2:]])
zk.start()
exec(sys.argv[1])
zk.stop()" "$@"
}

total_of() { sed -n "s/^quorumfs_$1_total //p" "$(mount_of 1)/.quorumfs/metrics"; }
reconnect() { rm "$(relay_of 1)/down"; }

# Runs the command on A, and loses what it sends about NAME or the reply. RIVAL runs in the gap.
with_loss() { # request|reply NAME COMMAND [RIVAL]
    local before status=0
    before=$(total_of replies_lost)
    echo "$2" >"$(relay_of 1)/lose-$1"
    (cd "$A" && eval "$3") &
    eventually test -e "$(relay_of 1)/down"
    (cd "$B" && eval "${4:-}")
    reconnect
    wait $! || status=$?
    assert_equal $((before + 1)) "$(total_of replies_lost)" 'replies lost'
    return $status
}

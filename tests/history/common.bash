# shellcheck shell=bash
# shellcheck source=tests/storage/common.bash
source "$REPO/tests/storage/common.bash"

as_user() { # UID COMMAND...
    setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}

# The last zxid that $A has applied.
zxid_now() {
    local zxid
    { echo 'node /' >&3 && read -r zxid _ <&3; } 3<>"$A/.quorumfs/changes"
    echo "$zxid"
}

# A new snapshot, which ends a stretch of history.
take_snapshot() { # MOUNT
    quorumfs backup "$1" "$SCRATCH/backup" >/dev/null
}

# Writes enough that the log before it is compacted at the next snapshot.
write_a_lot() { # MOUNT
    local i
    head -c 1M /dev/urandom >"$SCRATCH/filler"
    for i in {1..20}; do quorumfs txn "$1" <<<"load filler $SCRATCH/filler"; done
}

has_old_log() { # ID
    compgen -G "$(data_of "$1")/history-*-0*"
}

# The log as a line for each change, oldest first, with $A, $B and $C left out of paths.
changes() { # JQ-FIELDS LOG-ARGUMENT...
    ${AS_USER:+as_user "$AS_USER"} quorumfs log --json "${@:2}" |
        jq -rs "sort_by(.zxid)[] | [$1 | values] | join(\" \")" | sed -E "s|$SCRATCH/mnt/[0-9]+||g"
}

# Types, modes, owners, times, targets and contents.
describe() ( # DIRECTORY
    cd "$1" || exit
    find . -printf '%p %y %m %U:%G %T@ %l\n' | LC_ALL=C sort
    find . -type f -print0 | LC_ALL=C sort -z | xargs -0r grep -aH ''
)

# Runs Python with a ZooKeeper client of member 1 as `zk`.
client() { # STATEMENTS [CREDENTIALS]
    /usr/bin/python3 -c "
import os, sys
from kazoo.client import KazooClient
zk = KazooClient(sys.argv[1], timeout=1, auth_data=[('digest', c) for c in sys.argv[2:]])
zk.start()
$1
zk.stop()" "$(zk_address_of 1)" "${@:2}"
}

# shellcheck shell=bash

bulk() { # ID ACTION NODES [COUNT]
    "$(dirname "$QUORUMFS")/tests/storage/bulk" "$(address_of "$1")" "$ZK_PORT" "${@:2}"
}

flip_byte() { # FILE OFFSET
    local byte
    byte=$(od -An -tu1 -j "$2" -N 1 "$1")
    # shellcheck disable=SC2059 # the format is the byte
    printf "\\$(printf %o $((byte ^ 0x55)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

offset_of() { # FILE TEXT
    grep -aob -m 1 "$2" "$1" | sed -n '1s/:.*//p'
}

segment_with() { # DATA-DIRECTORY TEXT
    grep -al "$2" "$1"/log-* | sed -n '$p'
}

fingerprint() { # DIRECTORY
    (cd "$1" && find . -type f -print0 | sort -z | xargs -0 sha256sum)
}

# Makes $A/before, a snapshot on every member, and then $A/after.
write_around_a_snapshot() {
    local id
    echo first-value >"$A/before"
    for id in "${MEMBERS[@]}"; do quorumfs backup "$(mount_of "$id")" "backup$id"; done
    echo second-value >"$A/after"
}

holds_both_values() { # MOUNT
    holds "$1/before" first-value && holds "$1/after" second-value
}

# Stops member 1, and starts it alone on what FILE holds.
replace_with_backup() { # FILE [OPTION...]
    stop_member 1
    rm -r "$(data_of 1)"
    quorumfs restore "$1" --data "$(data_of 1)"
    one_mount "${@:2}"
}

# Prints all that can be seen of each node below the root.
describe_tree() ( # MOUNT
    cd "$1" || exit
    find . -mindepth 1 | LC_ALL=C sort | while read -r node; do
        stat -c '%n %F %a %u:%g %Y' "$node"
        if [ -L "$node" ]; then readlink "$node" && continue; fi
        if [ -f "$node" ]; then cat "$node"; fi
        getfattr --only-values -n user.zk.stat "$node"
        getfattr --only-values -n user.zk.acl "$node" && echo
    done
)

# Prints what `quorumfs log` knows of each change, but for what depends on the host that asks.
describe_history() { # MOUNT
    quorumfs log -p --json "$1/in-history" |
        jq -c --arg mount "$1" 'del(.user) | (.path, .from | strings) |= ltrimstr($mount)'
}

describe_quotas_and_keys() ( # MOUNT
    cd "$1" || exit
    getfattr -n user.zk.quota in-*
    getfattr -n user.zk.usage in-*
    quorumfs key list . | sed "s,$PWD,,"
)

# shellcheck shell=bash
# Tools on one host work while another host changes the same names.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

# Values of many lengths, each of which can be told from any part or mix of them.
value() { printf -v VALUE '<%s %*s %s>' "$1" $(($1 * 7919 % 9000)) '' "$1"; }

read_whole_values() { # COMMAND...
    local text
    until [ -e finished ]; do
        text=$("$@") || fail "status $? from $*"
        [[ $text =~ ^\<([0-9]+) ]] && value "${BASH_REMATCH[1]}"
        [ "$text" = "$VALUE" ] || fail "$* read ${#text} bytes: $(tr -s ' ' <<<"$text")"
        : >"has-read.$BASHPID"
    done
}

by_shell() { echo "$(<"$1")"; }

# As on any filesystem, cp gives up if the name is replaced between its stat and its open.
by_copy() {
    until cp "$1" "$B/copy" 2>complaint; do assert grep -q 'was replaced' complaint; done
    cat "$B/copy"
}

readers_survive() { # WRITER PATH
    local jobs=() round=0
    three_mounts
    share_directory d
    value 0 && "$1" 0
    for reader in by_shell cat by_copy 'grep .' 'perl -0777 -pe1' 'busybox cat'; do
        # shellcheck disable=SC2086 # a command and its arguments
        read_whole_values $reader "$B/d/$2" &
        jobs+=($!)
    done
    while [ $((++round)) -le "$(scaled 40 2000)" ]; do value $round && "$1" $round; done
    for job in "${jobs[@]}"; do eventually test -e "has-read.$job"; done
    touch finished
    await "${jobs[@]}"
}

test_readers_get_whole_values_while_a_file_is_overwritten() {
    overwrite() { echo "$VALUE" >"$A/d/f"; }
    readers_survive overwrite f
}

test_readers_get_whole_values_while_a_file_is_replaced() {
    replace() { echo "$VALUE" >"$A/d/new" && mv "$A/d/new" "$A/d/f"; }
    readers_survive replace f
}

test_readers_get_whole_values_while_a_link_is_swapped() {
    release() { mkdir "$A/d/$1" && echo "$VALUE" >"$A/d/$1/f" && ln -sfn "$1" "$A/d/current"; }
    readers_survive release current/f
}

test_no_line_is_lost_while_a_log_is_rotated() {
    three_mounts
    share_directory d
    count=$(scaled 100 3000) jobs=()
    for id in 1 2 3; do
        for line in $(seq "$count"); do echo "$id $line" >>"$(mount_of $id)/d/log"; done &
        jobs+=($!)
    done
    until has_ended $!; do [ ! -e "$A/d/log" ] || mv "$A/d/log" "$A/d/log-@seq"; done
    await "${jobs[@]}"
    diff <(for id in 1 2 3; do seq -f "$id %g" "$count"; done | sort) <(sort "$A"/d/log*)
}

test_writers_never_fail_while_their_file_is_deleted_or_replaced() {
    three_mounts
    share_directory d
    count=$(scaled 30 3000) jobs=()
    for mount in "$A" "$B"; do
        for round in $(seq "$count"); do
            echo "$round" >"$mount/d/f"
            mkdir -p "$mount/d/$round/below"
            /bin/echo "$round" >"$mount/d/f"
        done &
        jobs+=($!)
    done
    until has_ended $!; do
        rm -f "$C/d/f"
        echo other >"$C/d/new"
        mv "$C/d/new" "$C/d/f"
    done
    await "${jobs[@]}"
    assert_same_trees "$A" "$B" "$C"
}

shuffle() { # DIR CALLS anywhere|beside
    local names=(a b c a/a a/b b/a b/c c/a/b) one other
    cd "$1"
    umask 077 # over --connect mv copies, and other mounts would see its chmod late
    for _ in $(seq "$2"); do
        one=${names[RANDOM % 8]} other=${names[RANDOM % 8]}
        [ "$3" = anywhere ] || other=${one%?}${other: -1}
        case $((RANDOM % 8)) in
        0 | 1) mkdir -p "$one" ;;
        2) echo "$other" >"$one" ;;
        3 | 4) mv -T "$one" "$other" ;;
        5) rm -r "$one" ;;
        6) cat "$one" ;;
        7) ls -lR ;;
        esac || true
    done
}

# Two shufflers and a watcher on each mount. Sets CALLS, and STALE to how many got ESTALE.
shuffle_everywhere() { # anywhere|beside [COMMAND-PREFIX...]
    local id jobs=() each
    each=$(scaled 40 2500) CALLS=$((6 * each))
    "${@:2}" mkdir "$(mount_of 1)/$1"
    for id in 1 2 3; do
        "${@:2}" inotifywait -m "$(mount_of $id)/$1" >"$1.$id" 2>&1 &
        eventually grep -q 'Watches established' "$1.$id"
    done
    for id in 1 2 3 1 2 3; do
        "${@:2}" bash -ec "$(declare -f shuffle); shuffle mnt/$id/$1 $each $1" >/dev/null 2>>"$1" &
        jobs+=($!)
    done
    await "${jobs[@]}"
    "${@:2}" bash -ec "$(declare -f describe_tree assert_same_trees); assert_same_trees mnt/[123]"
    refute grep -E 'Input/output|timed out|Host is down|Transport' "$1"
    STALE=$(grep -c Stale "$1" || true)
    echo "moves $1: $STALE of $CALLS commands got ESTALE"
}

# ESTALE comes only from Linux's __d_unalias(), when another host has just moved a directory to
# another parent: see replay_delays in fs/replay/queue.c. So without such moves there is none.
test_all_hosts_can_shuffle_the_same_names() {
    three_mounts
    shuffle_everywhere beside
    assert_equal 0 "$STALE"
    shuffle_everywhere anywhere
    assert test "$STALE" -le $((1 + CALLS / 5000))
}

# The kernel checks no modes on these, so the mount has no request at which to wait for such a move.
test_all_hosts_can_shuffle_the_same_names_on_mounts_of_a_user() {
    three_mounts_of_nobody
    shuffle_everywhere beside as_nobody
    assert_equal 0 "$STALE"
    shuffle_everywhere anywhere as_nobody
    assert test "$STALE" -le $((3 + CALLS / 500))
}

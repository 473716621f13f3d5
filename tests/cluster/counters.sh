# shellcheck shell=bash
# Workers on three mounts add to one number, and the total is exact.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

TIMEOUT=$(scaled 120 1800)

# Each returns 0 once it has added 1, and may fail only for its own mount's death. One that fails
# after its write began cannot know the outcome, so the value also holds each worker's own count.
add() { # DIR ID NUMBER [TARGET]
    local counts
    read -r -a counts <"$1/counter" || return
    [ "${counts[$2]}" -lt "$3" ] || return 0
    counts[0]=$((counts[0] + 1))
    counts[$2]=$3
    echo "${counts[*]}" >"${4:-$1/counter}"
}

# A background job, so that the lock ends with an attempt that fails. A mkdir during which the mount
# died may have taken the lock, and to wait then would be to wait for oneself.
under_mkdir() {
    (
        until mkdir "$1/lock@ephemeral" 2>"error.$2"; do
            read -r complaint <"error.$2"
            [[ $complaint == *'File exists' ]] && quorumfs wait --gone "$1/lock" || exit
        done
        add "$@" && rmdir "$1/lock@ephemeral"
    ) &
    wait $!
}

under_noclobber() {
    until (set -o noclobber && echo $$ >"$1/lock@ephemeral"); do
        quorumfs wait --gone "$1/lock"
    done 2>/dev/null
    add "$@" && rm "$1/lock@ephemeral"
}

under_sudo() {
    until sudo sh -c "mkdir $1/lock@ephemeral"; do quorumfs wait --gone "$1/lock"; done 2>/dev/null
    add "$@" && rmdir "$1/lock@ephemeral"
}

# Each loser runs its trap too.
under_a_trap() {
    # shellcheck disable=SC2016 # for the inner shell
    until bash -c "$(declare -f add)"'
        trap "rmdir $1/lock@ephemeral" EXIT
        mkdir "$1/lock@ephemeral" || exit
        add "$@"' - "$@"; do
        quorumfs wait --gone "$1/lock"
    done 2>/dev/null
}

under_flock() (
    exec 9>>"$1/lock" && flock 9 && add "$@"
)

with_version() {
    local version complaint guard=${GUARD:-version}
    while version=$(attribute "$guard" "$1/counter"); do
        add "$@" "$1/counter@$guard=$version" 2>"error.$2" && return
        read -r complaint <"error.$2"
        [[ $complaint == *'resource busy' ]] || return
    done
    return 1
}

work() { # METHOD ID COUNT
    local number
    for number in $(seq "$3"); do
        until "$1" "$(mount_of "$2")/count" "$2" "$number" 2>>"errors.$2"; do
            [ -e "killed.$2" ] || fail "worker $2: $(cat "errors.$2" "error.$2")"
            sleep 0.05
        done
        echo >>progress
    done
}

count_exactly() { # METHOD KILLS
    local count jobs=() id round old
    count=$(scaled 20 1000)
    three_mounts
    share_directory count
    create_file "$A/count/counter" '0 0 0 0'
    for id in 1 2 3; do
        work "$1" $id "$count" &
        jobs+=($!)
    done
    for round in $(seq "$2"); do
        WITHIN=$TIMEOUT eventually has_lines $((3 * count * round / ($2 + 2))) progress
        old=$(leader)
        touch "killed.$old"
        restart_member "$old"
        await_quorum
    done
    await "${jobs[@]}"
    assert holds "$B/count/counter" "$((3 * count)) $count $count $count"
    assert_equal $((3 * count)) "$(attribute version "$B/count/counter")" versions
}

test_under_an_ephemeral_mkdir() { count_exactly under_mkdir 0; }
test_under_the_noclobber_idiom() { count_exactly under_noclobber 0; }
test_under_a_lock_taken_through_sudo() { know_own_name && count_exactly under_sudo 0; }
test_under_a_lock_whose_losers_run_their_trap() { count_exactly under_a_trap 0; }
test_with_mzxids() { GUARD=mzxid count_exactly with_version 0; }
test_under_flock() { count_exactly under_flock 0; }
test_with_versions() { count_exactly with_version 0; }
test_under_an_ephemeral_mkdir_while_leaders_die() { count_exactly under_mkdir "$(scaled 2 20)"; }
test_under_flock_while_leaders_die() { count_exactly under_flock "$(scaled 2 20)"; }
test_with_versions_while_leaders_die() { count_exactly with_version "$(scaled 2 20)"; }

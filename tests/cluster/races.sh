# shellcheck shell=bash
# Races have one winner, ephemerals end with their owners, and sequence numbers never repeat.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

# Three contenders a mount try each name in turn.
race() { # COMMAND...
    local rounds jobs=() contender
    rounds=$(scaled 12 200)
    share_directory race
    for contender in {0..8}; do
        (
            for round in $(seq "$rounds"); do
                if "$@" "$(mount_of $((contender % 3 + 1)))/race/$round" 2>>"errors.$contender"; then
                    echo "$round" >>winners
                fi
            done
            echo >>finished
            eventually has_lines 9 finished
        ) &
        jobs+=($!)
    done
    await "${jobs[@]}"
    assert_equal "$(seq "$rounds")" "$(sort -n winners)"
    refute grep -vE 'File exists|cannot overwrite existing' errors.*
}

test_one_mkdir_wins() {
    three_mounts
    race mkdir
}

test_one_exclusive_create_wins() {
    three_mounts
    set -o noclobber
    claim() { echo mine >"$1"; }
    race claim
}

test_one_write_of_an_ephemeral_wins() {
    three_mounts
    claim() { echo mine >"$1@ephemeral"; }
    race claim
}

start_holder() { # PATH
    bash -c 'mkdir "$0@ephemeral"; sleep 600 & wait' "$1" &
    eventually test -d "$B/${1##*/}" -a -d "$C/${1##*/}"
}

is_nowhere() { [ ! -e "$B/$1" ] && [ ! -e "$C/$1" ]; }

test_an_ephemeral_goes_when_its_script_dies() {
    three_mounts --session-timeout 60000
    start_holder "$A/l"
    kill -KILL $!
    eventually is_nowhere l
    eventually test ! -e "$A/l"
}

test_an_ephemeral_goes_when_its_mount_dies() {
    three_mounts --session-timeout 1500
    start_holder "$A/l"
    kill_member 1
    eventually is_nowhere l
}

test_sequence_numbers_never_repeat_or_restart() {
    three_mounts
    share_directory q
    count=$(scaled 15 300)
    take_numbers() {
        local jobs=() mount
        for mount in "$A" "$B" "$C"; do
            for _ in $(seq "$count"); do
                echo task >"$mount/q/t-@seq"
                readlink "$mount/q/t-@last"
            done >>numbers &
            jobs+=($!)
        done
        await "${jobs[@]}"
        rm "$A"/q/*
    }
    take_numbers
    kill_member 1 2 3
    start_members 1 2 3
    await_quorum
    take_numbers
    assert_equal "$(seq -f 't-%010g' 0 $((count * 6 - 1)))" "$(sort numbers)"
}

# shellcheck shell=bash
# What was acknowledged is kept, whoever dies; and a leader change is only a pause.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

# Overwrites one file, appends to another and makes new ones, noting each echo that exits 0. One
# that fails may leave its new file empty only if that could have been open for 100 ms.
write_until_told() { # ID
    local directory number=0 began
    directory=$(mount_of "$1")/$1
    until [ -e finished ]; do
        number=$((number + 1)) began=${EPOCHREALTIME/./}
        if echo $number >"$directory/new-$number"; then
            echo $number >>"made.$1"
        else
            ((${EPOCHREALTIME/./} - began < 99000)) || echo "$1/new-$number" >>slow
            sleep 0.02
        fi
        { echo $number >>"$directory/log" && echo $number >>"appended.$1"; } || true
        { echo $number >"$directory/value" && echo $number >"written.$1"; } || true
    done 2>/dev/null
}

nothing_is_lost() { # ID
    local number value
    while read -r number; do
        read -r value <"$A/$1/new-$number" && [ "$value" = "$number" ] || return
    done <"made.$1"
    sort -n -c -u "$A/$1/log" && prints '' comm -23 <(sort "appended.$1") <(sort "$A/$1/log") &&
        [ "$(<"$A/$1/value")" -ge "$(<"written.$1")" ]
}

survive_kills() { # COMMAND that prints whom to kill
    local jobs=() id victims before
    three_mounts
    : >slow
    for id in 1 2 3; do
        share_directory $id
        : >made.$id
        write_until_told $id &
        jobs+=($!)
    done
    for _ in $(seq "$(scaled 3 40)"); do
        for id in 1 2 3; do
            before=$(wc -l <made.$id)
            eventually has_lines $((before + 2)) made.$id
        done
        sleep "0.0$((RANDOM % 10))$((RANDOM % 10))" # the random moment
        mapfile -t victims < <("$@")
        kill_member "${victims[@]}"
        start_members "${victims[@]}"
    done
    touch finished
    await "${jobs[@]}"
    await_quorum
    for id in 1 2 3; do assert nothing_is_lost $id; done
    find "$A" -type f -empty -printf '%P\n' >empty
    refute grep -vxFf slow empty
    eventually digests_agree
}

test_no_echo_is_lost_when_its_own_mount_is_killed() { survive_kills shuf -n 1 -e 1 2 3; }
test_no_echo_is_lost_when_the_leader_is_killed() { survive_kills leader; }
test_no_echo_is_lost_when_all_are_killed() { survive_kills seq 3; }

# Notes the longest wait between two writes, in ms.
write_steadily() { # ID
    local number=0 longest=0 before=${EPOCHREALTIME/./} after mount
    mount=$(mount_of "$1")
    until [ -e finished ]; do
        number=$((number + 1))
        echo $number >"$mount/value-$1"
        echo $number >>"$mount/log-$1"
        after=${EPOCHREALTIME/./}
        longest=$((after - before > longest ? after - before : longest)) before=$after
        echo $number >>"written.$1"
    done
    assert_equal "$(<"written.$1")" "$(<"$mount/log-$1")"
    rm "$mount/log-$1"
    echo $((longest / 1000)) >>pauses
}

test_the_death_of_the_leader_is_a_pause_and_no_error() {
    three_mounts
    for _ in $(seq "$(scaled 2 20)"); do
        old=$(leader) jobs=()
        rm -f finished written.*
        for id in $(others "$old"); do
            write_steadily "$id" &
            jobs+=($!)
            eventually has_lines 3 "written.$id"
        done
        kill_member "$old"
        for id in $(others "$old"); do
            eventually has_lines $(($(wc -l <"written.$id") + 3)) "written.$id"
        done
        touch finished
        await "${jobs[@]}"
        start_member "$old"
        await_quorum
    done
    echo "pauses in ms: $(sort -n pauses | xargs)"
    # A time is judged only in the long run, which has the machine to itself.
    [ -z "${FULL:-}" ] || assert test "$(sort -n pauses | tail -n 1)" -lt 200
}

test_echo_fails_with_two_members_down_and_is_never_applied() {
    three_mounts
    echo before >"$A/f"
    kill_member 2 3
    eventually holds "$A/.quorumfs/state" looking
    jobs=()
    for attempt in 'echo after >f' 'echo after >>f' 'echo new >g' ': >f' 'mkdir d' 'rm f'; do
        assert_fails 'Host is down' env -C "$A" bash -c "$attempt" &
        jobs+=($!)
    done
    await "${jobs[@]}"
    start_members 2 3
    await_quorum
    assert_equal f "$(ls "$B")"
    assert holds "$B/f" before
}

test_a_member_that_was_away_past_compaction_catches_up() {
    three_mounts
    share_directory d
    echo old | tee "$A/d/changed" >"$A/d/deleted"
    assert holds "$C/d/deleted" old
    kill_member 3
    echo new >"$A/d/changed"
    rm "$A/d/deleted"
    head -c 1048576 /dev/urandom >random
    segments_it_needs=(members/[12]/data/log-*)
    assert ls "${segments_it_needs[@]}"
    while [ -n "$(ls "${segments_it_needs[@]}" 2>/dev/null)" ]; do
        for _ in {1..8}; do cp random "$A/d/blob"; done
    done
    start_member 3
    await_quorum
    assert_same_trees "$A" "$C"
    eventually digests_agree
    kill_member 1
    echo 'from the one that was away' >"$C/d/changed"
}

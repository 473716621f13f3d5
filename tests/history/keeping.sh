# shellcheck shell=bash
# What a member keeps, and what it says of what it lacks.
# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"

kept_at_most() { # ID BYTES
    [ "$(cat "$(data_of "$1")"/history-* | wc -c)" -le "$2" ]
}

test_a_member_says_how_far_its_history_reaches() {
    one_mount --history 12M
    echo first >"$A/f"
    local first reach
    first=$(zxid_now)
    write_a_lot "$A"
    take_snapshot "$A"
    echo second >"$A/f"
    write_a_lot "$A"
    take_snapshot "$A"
    eventually not quorumfs pull "$A/f" copy --at "$first"
    eventually kept_at_most 1 $((12 << 20))
    assert_fails 'reaches back only to zxid 0x' quorumfs watch --since "$first" "$A/f"
    assert_fails 'reaches back only to zxid 0x' quorumfs log --since 1h "$A/f"
    reach=$(quorumfs log "$A/f" 2>&1 | sed -En 's/.*reaches back only to zxid (0x[0-9a-f]+).*/\1/p')
    assert quorumfs pull "$A/f" copy --at "$reach"
    assert_fails 'reaches back' quorumfs pull "$A/f" copy --at "$reach^"

    echo "history = 0" >zoo.cfg
    MEMBER_OPTIONS=(--config "$SCRATCH/zoo.cfg")
    restart_member 1
    await_quorum
    eventually not compgen -G "$(data_of 1)/history-*"
    assert_fails 'keeps no history' quorumfs log "$A"
    quorumfs pull "$A/f" copy
    assert holds copy second
    assert_fails 'not a size' quorumfs serve --data other --history lots
}

test_a_member_that_caught_up_from_a_snapshot_tells_of_its_gap() {
    three_mounts
    echo before >"$A/f"
    local before missed
    before=$(A=$C zxid_now)
    stop_member 3
    echo missed >"$A/f"
    missed=$(zxid_now)
    quorumfs purge "$A"
    quorumfs purge "$B"
    start_member 3
    await_quorum 3
    echo after >"$C/f"
    eventually has_old_log 3
    assert prints $'"before\\n"\n"after\\n"' changes '(.new.value | select(. != "") | tojson)' -p "$C/f" 2>said
    assert grep -q 'lacks the changes after zxid' said
    assert_fails 'lacks the changes' quorumfs watch --since "$before" "$C/f"
    assert_fails 'lacks the changes' quorumfs pull "$C/f" copy --at "$missed^"
    quorumfs pull "$C/f" copy --at "$before"
    assert holds copy before
}

test_a_purge_leaves_no_old_value_on_the_disk() {
    one_mount
    echo leaked-password >"$A/f"
    write_a_lot "$A"
    take_snapshot "$A"
    echo leaked-again >"$A/f"
    echo harmless >"$A/f"
    quorumfs purge "$A"
    refute grep -r leaked "$(data_of 1)"
    echo later >"$A/f"
    quorumfs log -p "$A/f" >text
    assert grep -qx -e -harmless text
    refute grep leaked text
}

test_damaged_history_costs_only_its_own_stretch() {
    one_mount
    echo first-value >"$A/f"
    local first second file
    first=$(zxid_now)
    take_snapshot "$A"
    echo second-value >"$A/f"
    second=$(zxid_now)
    write_a_lot "$A"
    take_snapshot "$A"
    echo third-value >"$A/f"
    eventually has_old_log 1
    stop_member 1
    # With the old snapshot damaged, the log before it still leads there.
    flip_byte "$(data_of 1)"/history-*-snapshot 100
    start_member 1
    await_quorum
    quorumfs pull "$A/f" copy --at "$second"
    assert holds copy second-value

    file=$(grep -al second-value "$(data_of 1)"/history-*-0*)
    flip_byte "$file" "$(offset_of "$file" second-value)"
    mkdir "$(data_of 1)/history-0000000100000002-snapshot"
    restart_member 1
    await_quorum
    assert_fails 'lacks the changes' quorumfs pull "$A/f" copy --at "$second"
    quorumfs pull "$A/f" copy --at "$first"
    assert holds copy first-value
    assert grep -qx +third-value <(quorumfs log -p "$A/f")
    quorumfs purge "$A"
    echo fourth-value >"$A/f"
}

test_a_log_of_format_1_is_history_too() {
    mkdir -p "$(data_of 1)" "$(mount_of 1)"
    cp "$REPO"/tests/storage/fixtures/format-1/data/* "$(data_of 1)"
    one_mount
    assert prints $'created\ndeleted' changes '.event, .command' "$A/in-log/box/n-0000000000"
    quorumfs pull "$A/in-snapshot" copy --from "$REPO/tests/storage/fixtures/format-1/backup"
    assert holds copy/link $'one\ntwo'
}

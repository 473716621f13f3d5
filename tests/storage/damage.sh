# shellcheck shell=bash
# Damaged files under real daemons. tests/unit/store/test_damage.c tries every offset.
# shellcheck source=tests/storage/common.bash
source "$REPO/tests/storage/common.bash"

# Each takes FILE OFFSET.
cut_at() { truncate -s "$2" "$1"; }
zero_from() { dd if=/dev/zero of="$1" bs=512 count=1 seek="$2" oflag=seek_bytes conv=notrunc status=none; }

write_megabytes() { # COUNT
    for _ in $(seq "$1"); do dd if=/dev/zero of="$A/filler" bs=1M count=1 status=none; done
}

stopped_lone_host() {
    one_mount
    quorumfs backup "$A" nothing
    replace_with_backup nothing # its log does not go back to the start either
    write_around_a_snapshot
    stop_member 1
    DATA=$(data_of 1) LOG=$(segment_with "$DATA" second-value)
    rm "$DATA/reserve"
    cp -a "$DATA" pristine
}

put_back() {
    rm -r "$DATA"
    cp -a pristine "$DATA"
}

refuses_untouched() { # REGEX
    local before
    before=$(fingerprint "$DATA")
    assert_fails "$1.*restore a backup.*quorumfs recover" timeout 20 quorumfs serve --data "$DATA"
    assert_fails "$1" quorumfs verify "$DATA"
    assert_equal "$before" "$(fingerprint "$DATA")" "files after a refusal"
    put_back
}

test_a_lone_host_refuses_damage_naming_the_file_and_the_offset() {
    local file end step harm steps
    steps=$(scaled 2 40)
    stopped_lone_host
    for file in "$DATA/state" "$DATA/snapshot" "$LOG"; do
        end=$(stat -c %s "$file")
        [ "$file" != "$LOG" ] || end=$(offset_of "$LOG" second-value)
        for ((step = 0; step < steps; step++)); do
            for harm in cut_at zero_from; do
                $harm "$file" $((end * step / steps))
                refuses_untouched "$file is damaged at offset [0-9]+: "
            done
        done
    done
    flip_byte "$LOG" "$(offset_of "$LOG" second-value)"
    refuses_untouched "$LOG is damaged at offset [1-9][0-9]+: the checksum"
    flip_byte "$DATA/snapshot" "$(offset_of "$DATA/snapshot" first-value)"
    refuses_untouched "$DATA/snapshot is damaged at offset [1-9][0-9]+: the checksum"
}

test_a_lone_host_refuses_to_start_without_a_file() {
    stopped_lone_host
    for file in "$DATA/state" "$DATA/snapshot" "$LOG"; do
        rm "$file"
        refuses_untouched "$file is missing"
    done
}

test_files_that_a_crash_leaves_behind_do_no_harm() {
    stopped_lone_host
    : >"$DATA/mark"
    touch "$DATA"/{file.new,snapshot.new,snapshot.incoming,reserve}
    # The second sector of a batch whose first never reached the disk.
    echo torn | dd of="$LOG" bs=1 seek=16384 conv=notrunc status=none
    assert_matches "an unfinished write" "$(quorumfs verify "$DATA")"
    one_mount
    assert holds_both_values "$A"
    refute test -e "$DATA/snapshot.new"
    echo third >"$A/third"
    restart_member 1
    eventually holds "$A/third" third
}

# Harms the leader's files while it is down. Afterwards it must count towards a quorum again.
repairs_after() { # COMMAND...
    local victim other
    victim=$(leader) other=$(others "$victim" | sed -n 1p)
    eventually digests_agree
    kill_member "$victim"
    DATA=$(data_of "$victim")
    "$@"
    start_member "$victim"
    eventually holds_both_values "$(mount_of "$victim")"
    assert grep -q 'repairing the rest from other members' "$(log_of "$victim")"
    eventually status_of "$victim" '.survives == 1'
    kill_member "$other"
    eventually eval "echo again >$(mount_of "$victim")/again"
    start_member "$other"
    await_quorum
    eventually digests_agree
    stop_member "$victim"
    assert quorumfs verify "$DATA"
}

change_a_logged_value() {
    local log
    log=$(segment_with "$DATA" second-value)
    flip_byte "$log" "$(offset_of "$log" second-value)"
}

change_the_snapshot() { flip_byte "$DATA/snapshot" "$(offset_of "$DATA/snapshot" first-value)"; }
empty_the_state() { : >"$DATA/state"; }
empty_every_file() { find "$DATA" -type f -exec truncate -s 0 {} +; }

cluster_with_data() {
    three_mounts
    write_around_a_snapshot
}

test_a_member_repairs_its_log_from_its_peers() {
    cluster_with_data
    repairs_after change_a_logged_value
}

test_a_member_repairs_its_snapshot_from_its_peers() {
    three_mounts
    # Enough that the snapshot drops the start of the log, which could otherwise stand in for it.
    write_megabytes 18
    write_around_a_snapshot
    repairs_after change_the_snapshot
}

test_a_member_that_lost_its_promises_repairs_itself() {
    cluster_with_data
    repairs_after empty_the_state
}

test_a_member_with_only_empty_files_repairs_itself() {
    cluster_with_data
    repairs_after empty_every_file
}

test_a_leader_that_finds_its_log_damaged_still_brings_a_member_up_to_date() {
    local leading away
    three_mounts --session-timeout 30000 # so that a busy machine does not change the leader
    leading=$(leader) away=$(others "$leading" | sed -n 1p)
    A=$(mount_of "$leading") DATA=$(data_of "$leading")
    kill_member "$away"
    echo second-value >"$A/after"
    write_megabytes 3
    change_a_logged_value
    start_member "$away"
    eventually holds "$(mount_of "$away")/after" second-value
    assert grep -q 'is damaged at offset .*writing a snapshot' "$(log_of "$leading")"
    stop_member "$leading"
    assert quorumfs verify "$DATA"
}

is_traced() { # PID
    not grep -q '^TracerPid:.0$' "/proc/$1"/task/*/status
}

test_a_failed_sync_stops_the_member_and_acknowledges_nothing() {
    one_mount
    write_around_a_snapshot
    strace -f -qq -o /dev/null -e trace=fdatasync -e inject=fdatasync:error=EIO -p "$(pid_of 1)" &
    eventually is_traced "$(pid_of 1)"
    refute mkdir "$A/unacknowledged"
    await_exit 1
    assert holds "$SCRATCH/members/1/status" 1
    assert grep -q 'cannot be written: Input/output error; stopping' "$(log_of 1)"
    start_member 1
    eventually holds_both_values "$A"
}

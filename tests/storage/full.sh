# shellcheck shell=bash
# Data directories on small filesystems that really fill up.
# shellcheck source=tests/storage/common.bash
source "$REPO/tests/storage/common.bash"

small_disk() { # ID MEGABYTES
    mkdir -p "$(data_of "$1")" "$(mount_of "$1")"
    if [ "$(scaled tmpfs ext4)" = tmpfs ]; then
        mount -t tmpfs -o "size=$2m" small "$(data_of "$1")"
    else
        mkfs.ext4 -q -b 4096 "disk$1" "$(($2 + 6))M" # its journal and tables take the 6
        mount -o loop "disk$1" "$(data_of "$1")"
    fi
}

# Another program takes every free byte.
hog() { # ID
    refute cat /dev/zero >>"$(data_of "$1")/hog" 2>/dev/null
}

put() { # FILE
    dd if=value of="$1" bs=1M status=none
}

# Writes $A/file0 and up until the mount says that it is full, and sets WRITTEN.
fill() {
    head -c 200K /dev/urandom >value
    for ((WRITTEN = 0; WRITTEN < 1000; WRITTEN++)); do
        put "$A/file$WRITTEN" 2>refusal || break
    done
    assert grep -q 'No space left on device' refusal
    refute test -s "$A/file$WRITTEN"
}

all_are_there() { # MOUNT
    local i
    for ((i = 0; i < WRITTEN; i++)); do cmp value "$1/file$i" || return; done
}

test_a_full_disk_refuses_writes_and_deleting_makes_room() {
    small_disk 1 16
    one_mount
    fill
    assert test "$WRITTEN" -ge 10
    restart_member 1
    await_quorum
    assert all_are_there "$A"
    rm "$A"/file*
    eventually put "$A/again"
    stop_member 1
    assert quorumfs verify "$(data_of 1)"
}

test_a_small_disk_takes_many_times_its_size_in_rewrites() {
    small_disk 1 16
    one_mount
    head -c 200K /dev/urandom >value
    for _ in {1..300}; do put "$A/file"; done
    assert cmp value "$A/file"
}

test_a_disk_that_another_program_fills_keeps_room_for_deletes_and_restarts() {
    small_disk 1 32
    one_mount
    mkdir "$A/doomed"
    hog 1
    fill
    hog 1
    rmdir "$A/doomed"
    hog 1
    restart_member 1
    await_quorum
    refute test -e "$A/doomed"
    assert all_are_there "$A"
    hog 1
    quorumfs backup "$A" backup
    rm "$(data_of 1)/hog"
    eventually put "$A/again"
}

test_a_cluster_whose_disks_are_all_full_elects_a_leader_and_recovers() {
    local id leading
    for id in 1 2 3; do small_disk $id 16; done
    three_mounts
    for id in 1 2 3; do hog $id; done
    mkdir "$A/doomed"
    fill
    leading=$(leader)
    restart_member "$leading"
    await_quorum
    eventually rmdir "$B/doomed"
    for id in 1 2 3; do rm "$(data_of $id)/hog"; done
    eventually put "$C/again"
    eventually digests_agree
    assert all_are_there "$B"
}

test_one_full_follower_stops_nobody_and_catches_up_later() {
    local id leading full
    for id in 1 2 3; do small_disk $id 64; done
    three_mounts
    leading=$(leader) full=$(others "$leading" | sed -n 1p)
    hog "$full"
    head -c 1M /dev/urandom >value
    # An election may yet make the full one the leader, which refuses a write before it hands over.
    for id in {1..8}; do eventually put "$(mount_of "$leading")/file$id"; done
    rm "$(data_of "$full")/hog"
    eventually cmp value "$(mount_of "$full")/file8"
}

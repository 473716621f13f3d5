# shellcheck shell=bash
# The upgrade in docs/changelog.md from release 0.2.0 or 0.2.1, which is $PREVIOUS_QUORUMFS.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

# Every mount takes a lock, and writes in each way that has its own kind of record.
work_on_every_mount() { # ROUND
    local directory
    for directory in "$A/teams/a" "$B/teams/a" "$C/teams/a" "$X" "$(mount_of 22)"; do
        mkdir "$directory/turn@ephemeral"
        echo $(($(<"$directory/counter") + 1)) >"$directory/counter"
        echo "$1" >>"$directory/rounds"
        echo "$RANDOM" >source/file
        quorumfs push source "$directory/release" >/dev/null
        rmdir "$directory/turn@ephemeral"
    done
}

members_agree() {
    local digest
    digest=$(status_of 1 .digest)
    prints "$digest" status_of 2 .digest && prints "$digest" status_of 3 .digest
}

test_members_and_clients_upgrade_one_at_a_time_and_keep_their_locks() {
    local id
    QUORUMFS=$PREVIOUS_QUORUMFS team_and_client
    start_client 22 team "$(ports_of 1 2 3)"
    assert test "/proc/$(pid_of 1)/exe" -ef "$PREVIOUS_QUORUMFS"
    mkdir source "$X/held@ephemeral"
    echo 0 >"$X/counter"
    work_on_every_mount 0
    for id in 1 2 3; do
        stop_member $id
        start_member $id
        assert test "/proc/$(pid_of $id)/exe" -ef "$QUORUMFS"
        await_quorum 1 2 3 21 22
        work_on_every_mount $id
        eventually members_agree
    done
    assert holds "$B/teams/a/counter" 20
    assert prints 20 wc -l <"$C/teams/a/rounds"
    assert test -d "$A/teams/a/held"
}

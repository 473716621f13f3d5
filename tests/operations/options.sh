# shellcheck shell=bash
# A member that was meant to join a cluster never founds a tree because its options went missing.

# Installs the unit and its script, and sets START to its command for that mount point.
prepare_unit() { # DIR
    local file line word
    mkdir -p "$1" usr/{bin,libexec/quorumfs} etc
    ln -s "$QUORUMFS" usr/bin/quorumfs
    for file in start-mount quorumfs@.service; do
        sed "s|@PREFIX@|$SCRATCH/usr|; s|/etc/quorumfs|$SCRATCH/etc|" \
            "$REPO/tools/packaging/$file" | install /dev/stdin "usr/libexec/quorumfs/$file"
    done
    INSTANCE=$(systemd-escape --path "$1") START=()
    line=$(sed -n 's/^ExecStart=//p' usr/libexec/quorumfs/quorumfs@.service)
    for word in $line; do
        word=${word//%i/"$INSTANCE"}
        START+=("${word//%f/"$1"}")
    done
}

test_the_unit_takes_its_options_whatever_its_name() {
    plan_cluster 2
    start_member 2
    prepare_unit "$SCRATCH/mnt/my-q"
    printf '\xef\xbb\xbf# saved on Windows\r\n\r\n OPTIONS="--id 1 --peers %s \\\r\n  %s" # alpha' \
        "$PEERS" "--key $KEY --data '$SCRATCH/my data'" >"etc/$INSTANCE.conf"
    launch 1 "${START[@]}"
    eventually test -e mnt/my-q/.quorumfs
    assert_matches '2 of 2 voters' "$(quorumfs status mnt/my-q --wait 20)"
    assert test -d 'my data'
}

test_the_unit_does_not_start_without_options() {
    local text
    mount -t tmpfs own /var/lib
    prepare_unit "$SCRATCH/mnt/q"
    assert_fails 'cannot read .*\.conf' "${START[@]}"
    for text in '' '#OPTIONS=--id 1' 'OPTION=--id 1' $'OPTIONS=\n--id 1' 'OPTIONS="--id 1'; do
        echo "$text" >"etc/$INSTANCE.conf"
        assert_status 2 "${START[@]}"
    done
    refute test -e /var/lib/quorumfs
    echo OPTIONS= >"etc/$INSTANCE.conf"
    launch 1 "${START[@]}"
    eventually prints leader cat mnt/q/.quorumfs/state
}

test_a_member_that_waited_for_its_cluster_does_not_start_alone() {
    plan_cluster 3
    start_member 1
    stop_member 1
    assert_fails 'pass its --id, --peers' quorumfs mount "$(mount_of 1)" --data "$(data_of 1)"
    start_members 1 2 3
    await_quorum
}

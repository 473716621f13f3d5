# shellcheck shell=bash
# What `make run`, `make demo` and `make stop` do, and the files that `make install` adds.

export PLAYGROUND=${SCRATCH:-}/play

test_make_run_mounts_a_tree_whose_suggestions_work() {
    "$REPO/tools/run/one-host" >said
    "$REPO/tools/run/one-host" >/dev/null
    sed -n 's/^  //p' said >try.sh
    bash -e try.sh >tried
    assert grep -Eq '^t-[0-9]{10}$' tried
    assert grep -q 'Member 1 leads' tried
    "$REPO/tools/run/stop"
    refute findmnt --types fuse.quorumfs --mountpoint "$PLAYGROUND/tree"
    "$REPO/tools/run/one-host" >/dev/null
    assert holds play/tree/app/web.conf port=80
    "$REPO/tools/run/stop"
}

test_make_demo_shows_a_write_a_watch_a_lock_and_a_failover() {
    local said
    said=$("$REPO/tools/run/demo" 2>&1) || fail "$said"
    assert_matches $'\nport=80\n.*CLOSE_WRITE,CLOSE web.conf\n.*\nport=443\n' "$said"
    assert_matches $'File exists\nb must wait\n.*\nb has it\n' "$said"
    assert_matches $'2 of 3 voters are up.*\nport=8080\n' "$said"
    "$REPO/tools/run/stop"
    assert_equal members "$(ls play)"
}

install_privately() {
    (cd "$REPO" && VERSION=test DESTDIR='' PREFIX=$SCRATCH/usr HELPER_DIR=$SCRATCH/usr/sbin \
        tools/packaging/install "$@")
}

test_the_manual_and_the_unit_are_sound_and_uninstall_leaves_no_file() {
    install_privately
    local page
    for page in usr/share/man/man?/*; do assert_quiet groff -man -ww -z "$page"; done
    assert_matches 'quorumfs mount DIR.*--session-timeout MS' "$(man -l usr/share/man/man1/quorumfs.1)"
    assert_quiet systemd-analyze verify --man=no "$SCRATCH/usr/lib/systemd/system/quorumfs@.service:quorumfs@mnt-q.service"
    install_privately --remove
    assert_equal '' "$(find usr -type f)"
}

completions() { # WORD...
    # shellcheck disable=SC2034 # as bash sets them
    local COMP_WORDS=(quorumfs "$@") COMP_CWORD=$#
    _quorumfs quorumfs "${*: -1}"
    echo "${COMPREPLY[*]}"
}

test_bash_completes_commands_and_options() {
    # shellcheck source=tools/packaging/completion.bash
    source "$REPO/tools/packaging/completion.bash"
    assert prints 'mount member' completions m
    assert prints '--session-timeout --stale-reads --sasl' completions mount /mnt/q --s
    assert prints step-down completions member st
}

test_the_mount_helper_turns_fstab_options_into_arguments() {
    install_privately
    plan_cluster 2
    start_member 2
    mkdir m
    usr/sbin/mount.quorumfs "$SCRATCH/d" m -n \
        -o "rw,noexec,_netdev,x-systemd.requires=a,stale-reads,id=1,key=$KEY,peer=${PEERS/,/,peer=}"
    quorumfs status m --wait 20 >/dev/null
    assert_matches "^$SCRATCH/d .*noexec" "$(findmnt --noheadings --output SOURCE,OPTIONS m)"
    quorumfs key add m team team.key
    mkdir c
    usr/sbin/mount.quorumfs none c -n \
        -o "_netdev,key=$SCRATCH/team.key,connect=127.0.0.1:$PEER_PORT,connect=127.0.0.2:$PEER_PORT"
    assert_matches 'A client of' "$(quorumfs status c --wait 20)"
    assert_equal "127.0.0.1:$PEER_PORT,127.0.0.2:$PEER_PORT" "$(findmnt --noheadings --output SOURCE c)"
    eventually umount c
    eventually umount m
    assert_fails 'absolute path' usr/sbin/mount.quorumfs relative m
}

test_the_guard_keeps_root_off_the_bare_mount_point() {
    local guard=$REPO/tools/packaging/guard-mount-point point
    mount -t tmpfs records /var/lib
    # The flag goes with this filesystem, where it would otherwise block the clean-up.
    mkdir mnt/guarded
    mount -t tmpfs guarded mnt/guarded
    mkdir -p mnt/guarded/used/app
    for point in "$SCRATCH"/mnt/guarded/{new,used}; do
        "$guard" "$point"
        refute mkdir -p "$point/app/lock"
        launch 1 quorumfs mount "$point" --foreground --data "$SCRATCH/d"
        eventually mkdir -p "$point/app/lock"
        kill_member 1
        "$guard" "$point"
        launch 1 quorumfs mount "$point" --foreground --data "$SCRATCH/d"
        eventually rmdir "$point/app/lock"
        stop_member 1
        refute mkdir -p "$point/app/lock"
    done
}

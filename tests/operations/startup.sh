# shellcheck shell=bash
# Starting and stopping, and what is said when a start fails.

# One line that matches, the given status, and nothing left mounted at m.
assert_refused() { # STATUS REGEX ARGUMENT...
    local said status=0
    said=$(timeout 20 quorumfs "${@:3}" 2>&1) || status=$?
    assert_matches "^quorumfs: .*$2" "$said"
    assert_equal 1 "$(wc -l <<<"$said")" "lines in '$said'"
    assert_equal "$1" $status "status after '$said'"
    refute findmnt --mountpoint "$SCRATCH/m"
}

no_daemon_is_left() { ! pgrep -r R,S,D -x quorumfs; }

test_a_bad_option_is_one_line_that_quotes_it() {
    mkdir m
    local two=1=127.0.0.1:2888,2=127.0.0.2:2888
    assert_refused 2 "no command 'mont'" mont m
    assert_refused 2 "no option '--dta'.*mount --help" mount m --dta d
    assert_refused 2 "no option '-x'" mount m -x
    assert_refused 2 '--data needs a value' mount m --data
    assert_refused 2 '--stale-reads takes no value' mount m --stale-reads=no
    assert_refused 2 'too few arguments' mount
    assert_refused 2 "unexpected argument 'n'" mount m n
    assert_refused 2 'an argument of backup DIR FILE is empty' backup m ''
    assert_refused 2 "--id takes a number.*'one'" mount m --id one
    assert_refused 2 "--session-timeout takes a number.*'5s'" mount m --session-timeout 5s
    assert_refused 2 "--zk-listen: '70000'" mount m --zk-listen 70000
    assert_refused 2 "--peers: 'alpha'" mount m --id 1 --peers 1=alpha
    assert_refused 2 '--peers: the list is empty' mount m --id 1 --peers ''
    assert_refused 2 '--data: a path cannot be empty' mount m --data ''
    assert_refused 2 '--peers needs --id' mount m --peers $two
    assert_refused 2 'id, 3, is not among the peers' mount m --id 3 --peers $two
    assert_refused 2 '--key .* need --peers' mount m --key key
    assert_refused 2 "no option '-o'" serve -o ro
    assert_refused 1 nonsense mount m --data d -o nonsense
    assert_refused 2 "'evict' is not add" member evict m 1
    assert_refused 2 'needs ID=HOST:PORT' member add m
    assert_refused 2 'needs ID=HOST:PORT' member add m ' ,'
    assert_refused 1 'neither a quorumfs mount nor' status m
}

test_a_mount_that_another_covers_is_not_found() {
    one_mount
    mount -t tmpfs tmpfs mnt
    assert_refused 1 'mnt/1' status mnt/1
    mkdir mnt/1
    assert_refused 1 'neither a quorumfs mount nor' status mnt/1
    assert_refused 1 'not on a quorumfs mount' wait --exists mnt/1/file
    umount mnt
    assert quorumfs status mnt/1
}

test_a_missing_or_unsafe_key_is_refused() {
    mkdir m
    local member=(mount m --data d --id 1 --peers '1=127.0.0.1:2888,2=127.0.0.2:2888')
    assert_refused 1 'quorumfs keygen' "${member[@]}"
    assert_refused 1 'key: No such file.*keygen' "${member[@]}" --key key
    (umask 077 && echo secret >weak)
    assert_refused 1 'weak is not a key' "${member[@]}" --key weak
    quorumfs keygen key
    assert_equal 600 "$(stat -c %a key)"
    assert_refused 1 'key exists' keygen key
    quorumfs keygen other
    refute cmp -s key other
    chmod 644 key
    assert_refused 1 'chmod 600' "${member[@]}" --key key
    refute test -e d
}

test_what_is_busy_is_named_from_the_background_too() {
    start_cluster 2 --zk
    mkdir m
    assert_refused 1 "in use by pid $(pid_of 1)" mount m --data "$(data_of 1)"
    assert_refused 1 '127.0.0.1:2888: Address already in use; ' \
        mount m --data d --id 1 --peers "$PEERS" --key "$KEY"
    assert_refused 1 '127.0.0.1:2181: Address already in use; ' mount m --data e --zk-listen 2181
    assert_refused 1 'mnt/1.*mounted' mount "$(mount_of 1)" --data f
    assert_refused 1 'an address that this host has' \
        mount m --data g --id 1 --peers 1=192.0.2.1:2888 --key "$KEY"
    echo undisturbed >"$(mount_of 1)/f"
}

test_a_bad_place_is_named() {
    mkdir m
    touch file
    assert_refused 1 'absent' mount absent --data d
    assert_refused 1 'file.*directory' mount file --data d
    assert_refused 1 'file' mount m --data file
    assert_refused 1 'would hide its own data directory' mount m --data m/d
    refute test -e d
    mount -t tmpfs empty /dev
    mknod -m 666 /dev/null c 1 3
    assert_refused 1 '/dev/fuse' mount m --data d
    umount /dev
}

test_a_member_started_as_something_else_is_refused() {
    start_cluster 2 --serve
    stop_member 1
    stop_member 2
    assert_refused 1 '--peers' serve --data "$(data_of 1)"
    assert_refused 1 'member 1' serve --data "$(data_of 1)" --id 2 --peers "$PEERS" --key "$KEY"
}

test_one_host_needs_no_options_and_opens_no_port() {
    mount -t tmpfs state /var/lib
    mkdir -p a-b a/b
    assert_quiet quorumfs mount a-b
    assert_quiet quorumfs mount a/b/
    echo one >a-b/f
    echo two >a/b/f
    assert_equal '' "$(ss -Hltun)"
    for round in 1 2 3; do
        eventually umount a-b
        assert_quiet quorumfs mount a-b
        quorumfs status a-b --wait 20 >/dev/null
        assert holds a-b/f one
        echo "$round" >a-b/round
    done
    assert_equal $'700\n700' "$(stat -c %a /var/lib/quorumfs/mounts/*)"
    eventually umount a-b
    eventually umount a/b
    eventually no_daemon_is_left
}

test_the_background_daemon_keeps_nothing_of_its_callers() {
    mkdir m
    flock lock quorumfs mount m --data d <&-
    assert flock --nonblock lock true
    assert_equal / "$(readlink "/proc/$(pgrep -of 'quorumfs mount')/cwd")"
    eventually umount m
    eventually no_daemon_is_left
}

test_a_mount_without_a_quorum_returns_and_stops() {
    plan_cluster 3
    mkdir m
    quorumfs mount m --data d --id 1 --peers "$PEERS" --key "$KEY"
    assert holds m/.quorumfs/state looking
    assert_fails '^NO QUORUM' quorumfs status m --wait 0.1
    kill "$(pgrep -of 'quorumfs mount')"
    eventually no_daemon_is_left
    refute findmnt --mountpoint "$SCRATCH/m"
}

test_a_member_that_is_left_alone_stops_without_waiting_out_its_session() {
    three_mounts --session-timeout 60000
    echo written >"$A/f"
    freeze_member 2
    freeze_member 3
    eventually umount "$A"
    await_clean_exit 1
}

test_another_user_keeps_the_tree_under_their_home() {
    install -d -o nobody home
    cp "$QUORUMFS" public-quorumfs
    launch 1 setpriv --reuid nobody --regid nogroup --clear-groups \
        env -u XDG_STATE_HOME HOME="$SCRATCH/home" "$SCRATCH/public-quorumfs" serve
    assert quorumfs status home/.local/state/quorumfs/serve --wait 20
}

test_a_failed_restart_leaves_the_dead_mount_in_place() {
    one_mount
    echo kept >"$A/f"
    kill_member 1
    assert_fails 'has died' quorumfs status "$A"
    touch file
    refute quorumfs mount "$A" --data file
    assert_fails 'not connected' mkdir "$A/lock"
    start_member 1
    eventually holds "$A/f" kept
}

test_odd_and_long_paths_work() {
    local data point="$SCRATCH/a mount, with\\odd"
    data="$SCRATCH/da,ta \\ $(printf 'x%.0s' {1..150})"
    mkdir "$point"
    launch 1 quorumfs mount "$point" --foreground --data "$data"
    eventually mkdir "$point/.quorumfs/../app"
    assert_equal true "$(quorumfs status "$point/app" --json | jq 'has("session_list")')"
    assert quorumfs status "$data"
}

test_systemd_hears_when_the_mount_is_ready() {
    mkdir m
    /usr/bin/python3 -uc 'import os, socket
s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
s.bind("notify")
while True:
    print(s.recv(99).decode(), os.path.exists("m/.quorumfs/state"))' >heard &
    eventually test -S notify
    NOTIFY_SOCKET=$SCRATCH/notify launch 1 quorumfs mount "$SCRATCH/m" -f --data "$SCRATCH/d"
    eventually holds heard 'READY=1 True'
    stop_member 1
    eventually holds heard $'READY=1 True\nSTOPPING=1 False'
}

test_the_background_daemon_logs_to_syslog() {
    mkdir m
    plan_cluster 2
    mkdir own-dev
    mount -t tmpfs dev own-dev
    cp -a /dev/{null,fuse} own-dev
    mount --move own-dev /dev
    /usr/bin/python3 -uc 'import socket
s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
s.bind("/dev/log")
while True:
    print(s.recv(999).decode())' >heard &
    eventually test -S /dev/log
    quorumfs mount m --data d --id 1 --peers "$PEERS" --key "$KEY"
    eventually grep -E '^<28>.* quorumfs\[[0-9]+\]: cannot reach member 2 .*refused' heard
    eventually umount m
    eventually no_daemon_is_left
}

test_every_command_has_help() {
    assert_matches '^quorumfs [0-9]+\.[0-9]+\.[0-9]+$' "$(quorumfs --version)"
    local commands command option
    commands=$(quorumfs --help | sed -n 's/^  \([a-z-]*\) .*/\1/p')
    assert_matches 'mount.*serve.*status' "$commands"
    assert_equal '' "$(sort <<<"$commands" | uniq -d)"
    assert prints "$(quorumfs lock --help)" quorumfs help lock
    for command in $commands; do
        assert_matches "^Usage: quorumfs $command " "$(quorumfs "$command" --help)"
    done
    for option in $(quorumfs mount --help | grep -oE -- ' --[a-z-]+'); do
        assert grep -qe "$option" "$REPO/docs/commands.md"
    done
}

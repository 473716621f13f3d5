# shellcheck shell=bash
# `quorumfs wait`, `watch` and `register`, and the stream of changes under them.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

ends_after() { # 'COMMAND' WAIT-ARGUMENT...
    quorumfs wait "${@:2}" &
    eventually waits_for_change $!
    env -C "$A" sh -c "$1"
    await $!
}

test_wait_returns_when_its_condition_holds() {
    three_mounts
    ends_after 'mkdir -p a/b; echo create a/b/f 0 | quorumfs txn .' --exists "$B/a/b/f"
    assert holds "$B/a/b/f" 0
    ends_after 'echo 1 >a/b/f; echo 2 >a/b/f' --version-after 1 "$B/a/b/f"
    assert holds "$B/a/b/f" 2
    ends_after 'echo 3 >new; mv new a/b/f' --version-after 2 "$B/a/b/f"
    ends_after 'rm a/b/f; echo again >a/b/f' --gone "$B/a/b/f@ephemeral"
    assert_status 1 quorumfs wait -w 0 --gone "$C/a"
    assert_status 1 quorumfs wait -w 0.2 --gone "$C/a"
    assert_fails 'does not exist' quorumfs wait --version-after 0 "$C/none"
    assert_status 2 quorumfs wait --gone --exists "$C/a"
}

test_wait_follows_a_moved_directory_and_sees_a_dangling_link() {
    three_mounts
    mkdir -p "$A/a/b"
    echo 0 >"$A/a/b/f"
    ends_after 'mv a moved' --gone "$B/a/b/f"
    refute test -e "$B/a/b/f"
    ends_after 'mv moved a' --exists "$B/a/b/f"
    ln -s nowhere "$A/link"
    quorumfs wait -w 0 --exists "$C/link"
}

test_paths_elsewhere_are_refused() {
    assert_fails 'not on a quorumfs mount' quorumfs wait --gone f
    assert_fails 'not on a quorumfs mount' quorumfs watch .
    assert_fails 'not on a quorumfs mount' quorumfs register f data -- true
    assert_fails 'not on a quorumfs mount' quorumfs txn . <<<'mkdir d'
}

test_watch_prints_a_new_mode() {
    three_mounts
    share_directory d
    create_file "$A/d/f" 1
    quorumfs watch "$C/d" >seen &
    eventually test -s seen
    chmod 600 "$A/d/f"
    eventually has_lines 2 seen
    assert_equal "exists $C/d"$'\n'"attributes $C/d/f" "$(cut -d ' ' -f 2- seen)"
}

test_watch_prints_each_change_with_its_zxid() {
    three_mounts
    share_directory d
    quorumfs watch "$C/d" >shallow &
    quorumfs watch -r --json "$C/d" >deep &
    eventually test -s shallow -a -s deep
    (
        cd "$A/d"
        create_file f 1
        echo 2 >f
        mkdir sub
        mv f 'sub/"a b"@seq@'
        echo 3 >../outside
        rm -r sub
        echo end >.data
    )
    eventually has_lines 7 shallow
    diff <(cut -d ' ' -f 2- shallow) - <<END
exists $C/d
created $C/d/f
changed $C/d/f
created $C/d/sub
moved-from $C/d/f
deleted $C/d/sub
changed $C/d
END
    assert_equal "$(attribute mzxid "$C/d")" "$(tail -n 1 shallow | cut -d ' ' -f 1)"
    eventually has_lines 9 deep
    assert_equal "1 $C/d/sub/\"a b\"@seq@" \
        "$(jq -r 'select(.event == "moved-to") | "\(.version) \(.path)"' deep)"
}

test_watch_runs_its_command_first_and_never_misses_the_last_change() {
    three_mounts
    echo 0 >"$A/f"
    quorumfs watch "$C/f" -- sh -c 'value=$(cat "$0"); flock gate echo $value >>seen' "$C/f" &
    eventually holds seen 0
    exec 9<gate
    for burst in 1 2 3; do
        flock 9 # the command that the burst starts outlasts it
        for value in {1..30}; do echo "$burst.$value" >"$A/f"; done
        assert holds "$C/f" "$burst.30"
        flock -u 9
        eventually prints "$burst.30" tail -n 1 seen
    done
    refute has_lines 15 seen
    kill -TERM $!
    assert_status 143 wait $!
    assert_status 3 quorumfs watch "$C/f" -- sh -c 'exit 3'
}

test_watch_outlives_a_remount() {
    three_mounts
    echo old >"$A/f"
    quorumfs watch "$C/f" -- cp "$C/f" copy &
    watcher=$!
    eventually holds copy old
    for ending in kill_member stop_member; do
        eventually waits_for_change $watcher
        $ending 3
        echo "after $ending" >"$A/f"
        start_member 3
        eventually holds copy "after $ending"
    done
}

test_watch_tells_a_user_only_what_ls_would() {
    one_mount
    mkdir -p "$A"/d/{open,private/below,unlisted}
    chmod 700 "$A/d/private"
    chmod 711 "$A/d/unlisted"
    assert_fails 'Permission denied' as_nobody quorumfs wait --exists "$A/d/private/below"
    assert_fails 'Permission denied' as_nobody quorumfs watch "$A/d/unlisted"
    as_nobody quorumfs watch -r "$A/d" >seen &
    everything=$!
    eventually test -s seen
    touch "$A"/d/{private,private/below,unlisted}/secret
    mv "$A/d/private/secret" "$A/d/open/public"
    eventually grep -q public seen
    refute grep secret seen
    chmod 700 "$A/d"
    touch "$A/d/secret"
    assert_status 1 wait $everything
    refute grep secret seen
}

test_a_reader_that_falls_behind_is_told_of_the_gap() {
    one_mount
    name=$(printf 'n%.0s' {1..1000})
    mkdir "$A/d"
    exec 3<>"$A/.quorumfs/changes"
    echo 'tree /d' >&3
    for _ in {1..2000}; do echo "write $name x"; done | quorumfs txn "$A/d"
    cat <&3 >seen &
    eventually prints 2 grep -c ' exists ' seen
    assert test "$(wc -c <seen)" -lt 1100000
    rm "$A/d/$name"
    eventually grep -q " deleted - /d/$name" seen
}

test_register_lasts_as_long_as_its_command() {
    three_mounts
    assert_status 5 quorumfs register "$A/short" 'a b' -- sh -c 'cat "$0" >seen; exit 5' "$A/short"
    assert holds seen 'a b'
    for _ in {1..20}; do quorumfs register "$A/short" again -- true; done
    refute test -e "$B/short"
    quorumfs register "$A/web" host-a -- "${HOLD[@]}" web &
    eventually test -s web.started
    assert_fails 'File exists' quorumfs register "$B/web" host-b -- touch ran
    refute test -e ran
    rm "$B/web"
    eventually holds "$B/web" host-a
    kill -KILL $!
    eventually has_ended "$(<web.started)"
    eventually test ! -e "$C/web"
}

test_register_comes_back_after_an_expiry_and_a_remount() {
    three_mounts --session-timeout 1500
    quorumfs register "$A/web" host-a -- "${HOLD[@]}" web &
    eventually holds "$B/web" host-a
    for pair in freeze_member:thaw_member stop_member:start_member; do
        "${pair%:*}" 1
        eventually test ! -e "$B/web"
        "${pair#*:}" 1
        eventually holds "$B/web" host-a
    done
    touch web.end
    await $!
}

test_status_and_metrics_are_readable_and_unlisted() {
    three_mounts
    assert_equal '' "$(ls -A "$A")"
    assert_equal "$(<"$A/.quorumfs/state")" "$(as_nobody jq -r .role "$A/.quorumfs/status")"
    assert grep -q '^# TYPE quorumfs_' "$A/.quorumfs/metrics"
    read -r session left timeout <"$A/.quorumfs/lease"
    assert test $((session > 0 && left > 0 && left <= timeout && timeout == 5000)) = 1
}

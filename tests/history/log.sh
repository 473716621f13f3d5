# shellcheck shell=bash
# shellcheck disable=SC2016 # quoted commands are for other shells
# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"
# shellcheck source=tests/lib/manual.bash
source "$REPO/tests/lib/manual.bash"

start_named() { # ID HOST-NAME
    printf '#!/bin/sh\nexec unshare --uts sh -c '\''hostname %s && exec "$@"'\'' - %s "$@"\n' \
        "$2" "$QUORUMFS" >"as-$2"
    chmod +x "as-$2"
    QUORUMFS=$SCRATCH/as-$2 start_member "$1"
}

test_the_third_host_names_each_host_user_command_and_old_value() {
    plan_cluster 3 --zk
    start_named 1 alpha && start_named 2 beta && start_named 3 gamma
    await_quorum
    A=$(mount_of 1) B=$(mount_of 2) C=$(mount_of 3)
    mkdir -m 777 "$A/app" "$A/app/certs"
    echo port=80 >"$A/app/conf"
    echo pem >"$A/app/certs/key"
    chmod 666 "$A/app/conf"
    client 'zk.create("/app/flag", b"on")'
    local good expected
    good=$(zxid_now)

    as_user 1001 dash -c 'echo port=eighty >"$0"' "$A/app/conf"
    as_user 1002 rm -rf "$B/app/certs"
    client 'zk.set("/app/flag", b"off")' carol:hunter2
    expected='changed /app/conf alpha 1001 dash "port=80\n"
deleted /app/certs/key beta 1002 rm "pem\n"
deleted /app/certs beta 1002 rm ""
changed /app/flag 127.0.0.1 digest:carol "on"'
    local fields='.event, .path, .host, .uid, .command, .client,
        (.identities[]? | .scheme + ":" + .id), (.old.value | tojson)'
    assert prints "$expected" changes "$fields" -p --since "$good" "$C/app"

    write_a_lot "$A"
    take_snapshot "$C"
    eventually has_old_log 3
    restart_member 3
    await_quorum 3
    assert prints "$expected" changes "$fields" -p --since "$good" "$C/app"
    assert prints $'created\ndeleted' changes .event "$C/app/certs/key"
    quorumfs pull "$C/app" before --at "$good"
    assert prints $'pem\nport=80\non' cat before/{certs/key,conf,flag}

    quorumfs log -p "$C/app" >text
    assert_matches '^zxid 0x[0-9a-f]+
Author: client 127.0.0.1, digest:carol
Date:   [-0-9]+ [:0-9]+ .[0-9]{4}

    changed  [^ ]*/app/flag
@@ -1 \+1 @@
-on
' "$(<text)"
    assert grep -Eq '^Author: [^@]+@beta, rm \(pid [0-9]+\)$' text
    refute grep -F -e hunter2 -e "$(printf carol:hunter2 | openssl sha1 -binary | base64)" text
}

test_credentials_with_no_user_name_are_not_shown() {
    one_mount --zk
    client 'zk.create("/f", b"x")' only-a-secret
    assert prints 'created digest ' changes '.event, .identities[0].scheme, .identities[0].id' "$A/f"
}

test_it_says_who_took_and_lost_each_lock() {
    one_mount
    touch "$A/lock"
    local start waiter
    start=$(zxid_now)
    exec 5<"$A/lock"
    flock 5
    as_user 1001 flock -s "$A/lock" true 5<&- &
    waiter=$!
    eventually grep -qx 'quorumfs_locks 2' "$A/.quorumfs/metrics"
    exec 5<&-
    await $waiter
    eventually prints 'locked exclusive 0 flock
unlocked exclusive 0 flock
locked shared 1001 flock
unlocked shared 1001 flock' changes '.event, .lock, .uid, .command' --since "$start" "$A/lock"
}

last_reason() { # PATH
    changes '.event, .reason' "$1" | sed -n '$p'
}

test_it_says_why_an_ephemeral_ended() {
    three_mounts --zk --session-timeout 1000
    bash -c 'mkdir "$0@ephemeral" && true' "$A/exited"
    mkdir "$A/removed@ephemeral" "$B/stopped@ephemeral" "$C/expired@ephemeral" "$A/box@container"
    rmdir "$A/removed"
    touch "$A/brief@ttl=1" "$A/box/f" "$A/lock"
    rm "$A/box/f"
    client 'zk.create("/closed", ephemeral=True)'
    stop_member 2
    start_member 2
    await_quorum 2
    flock "$C/lock" sleep 60 &
    eventually prints locked last_reason "$A/lock"
    freeze_member 3
    local case
    for case in exited:owner-exited removed: stopped:mount-stopped expired:session-expired \
        closed:session-closed brief:ttl box:container-empty; do
        eventually prints "$(xargs <<<"deleted ${case#*:}")" last_reason "$A/${case%:*}"
    done
    assert prints 'unlocked session-expired' last_reason "$A/lock"
    thaw_member 3
}

test_it_follows_a_path_through_moves_and_editors() {
    one_mount
    mkdir -p "$A/v1/etc"
    create_file "$A/v1/etc/conf" one
    mv "$A/v1" "$A/live"
    sed -i s/one/two/ "$A/live/etc/conf"
    mv "$A/live" "$A/old"
    changes '.event, .from, .path, .old.value, "to", .new.value' -p "$A/live/etc/conf" |
        sed 's/sed....../TEMPORARY/' | xargs >seen
    assert holds seen 'moved /v1/etc/conf /live/etc/conf to one moved /live/etc/TEMPORARY /live/etc/conf one to two moved /live/etc/conf /old/etc/conf two to'
}

test_a_command_is_named_as_it_was_at_each_change() {
    one_mount
    touch "$A/f"
    dash -c 'echo x >"$0" && exec rm "$0"' "$A/f"
    assert prints $'changed dash\ndeleted rm' sed -n '/^changed\|^deleted/p' \
        <(changes '.event, .command' "$A/f")
}

test_names_and_values_stay_text() {
    one_mount
    local name=$'a "b" \\n $(c) \xe2\x80\xaeevil' program=$'bin/r\033[2J\n\xff'
    cp "$(command -v rm)" "$program"
    printf 'zxid 0x1\n\033[2J\xff\xc2\x9b\r\n' >"$A/$name"
    printf 'a\0b' >"$A/binary"
    (exec -a rm "$program" "$A/$name")
    quorumfs log -p "$A" >text
    assert iconv -f UTF-8 -t UTF-8 text >/dev/null
    refute env LC_ALL=C grep -P '[\x00-\x08\x0b-\x1f\x7f]|\xc2\x9b|\xe2\x80\xae' text
    refute grep -x 'zxid 0x1' text
    assert grep -Fx -e '-\x1b[2J\xff\xc2\x9b\x0d' text
    assert grep -F 'r\x1b[2J\x0a\xff (pid' text
    assert grep -Fx 'Binary values differ: 0 bytes before, 3 after' text

    quorumfs log -p --json "$A/$name" | sed -n 1p >line
    assert prints "$A/$name" jq -r .path line
    assert cmp <(jq -r .old.value_base64 line | base64 -d) \
        <(printf 'zxid 0x1\n\033[2J\xff\xc2\x9b\r\n')
    assert cmp <(quorumfs log -p --json "$A/binary" | sed -n 1p | jq -j .new.value) "$A/binary"
}

test_since_takes_a_time_and_bad_input_is_refused() {
    one_mount
    create_file "$A/f" old
    local between
    between=$(date +%FT%T.%N%:z)
    eventually is_past "$(now_ms)"
    create_file "$A/g" new
    assert prints /g changes .path --since "$between" "$A"
    assert prints /f changes .path --since 1h "$A/f"
    quorumfs pull "$A" copy --at "$between"
    assert prints $'f\nzookeeper' ls copy
    assert_fails 'not a zxid' quorumfs log --since yesterday "$A"
    assert_fails 'still to come' quorumfs log --since 0xfffffffffff "$A"
    assert_fails 'not on a quorumfs mount' quorumfs log "$SCRATCH/bin"
    assert grep -aq 'does not know this request' <({ echo rubbish >&3 && cat <&3; } 3<>"$A/.quorumfs/history")
}

is_past() { [ "$(now_ms)" -gt "$1" ]; }

test_the_history_page() {
    run_page history.md
    assert grep -qx -e '-port=80' printed
    assert holds "$A/app/server.conf" port=80
}

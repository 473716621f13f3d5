# shellcheck shell=bash
# `quorumfs push`, and the steps of `txn` for links and subtrees.

# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"

make_source() {
    mkdir -p src/{sub/deep,empty}
    echo one >src/a
    echo two >src/sub/b
    echo own >src/sub/.data
    echo odd >'src/odd@seq@'
    : >src/blank
    printf '#!/bin/sh\n' >src/sub/deep/run
    chmod 750 src/sub/deep/run
    ln -s sub/b src/link
    find src -exec touch -hd '2020-01-02 03:04:05.678' {} +
}

# Several pieces' worth.
make_large() { # DIRECTORY MEBIBYTES
    mkdir -p "$1"
    head -c "$2M" /dev/urandom | split -b 1M - "$1/part-"
}

# What is staged counts too.
mebibytes_on() { # ID
    awk '$1 == "quorumfs_data_bytes" { print int($2 / 1048576) }' "$(mount_of "$1")/.quorumfs/metrics"
}

# Starts a push that stops at its Nth write to the stage file, and sets PUSH and TRACER.
push_until() { # N ARGUMENT...
    strace -o trace -P "$A/.quorumfs/stage" -e trace=write -e "inject=write:signal=STOP:when=$1" \
        env ASAN_OPTIONS=detect_leaks=0 quorumfs push "${@:2}" >push.out 2>&1 &
    TRACER=$!
    eventually grep -qs 'stopped by SIGSTOP' trace
    PUSH=$(pgrep -P "$TRACER")
    rm trace
}

assert_push_is_refused() { # REGEX
    kill -CONT "$PUSH"
    refute wait "$TRACER"
    assert_matches "$1.*nothing was changed" "$(<push.out)"
}

test_push_makes_a_copy_at_one_zxid_and_then_writes_only_what_differs() {
    local zxid
    three_mounts
    make_source
    zxid=$(quorumfs push src "$A/app")
    quorumfs pull "$B/app" copy
    assert_equal "$(describe src)" "$(describe copy)"
    assert_equal "$zxid" "$(changes .zxid "$C/app" | uniq)"
    assert_equal "$zxid" "$(quorumfs push src "$B/app" --delete)" "a push of the same"

    echo new >src/a
    chmod 600 src/blank
    touch src/sub/b
    ln -sfn a src/link
    rm -r src/sub/deep
    assert_equal "write   $A/app/a
delete  $A/app/link
delete  $A/app/sub/deep/run
delete  $A/app/sub/deep
access  $A/app/blank
create  $A/app/link" "$(quorumfs push -n --delete src "$A/app")"
    assert holds "$A/app/a" one
    quorumfs push src "$A/app"
    assert_equal $'changed /app/a\ndeleted /app/link\naccess /app/blank\ncreated /app/link' \
        "$(changes '.event, .path' --since "$zxid" "$B/app")"
    quorumfs push --delete --times src "$A/app"
    assert diff -r --no-dereference src "$C/app"
    assert_equal "$(stat -c %Y src/sub/b)" "$(stat -c %Y "$C/app/sub/b")"
}

test_every_pulled_copy_is_exactly_one_release() {
    local round pusher watcher since rounds copies=0
    rounds=$(scaled 6 200)
    three_mounts
    mkdir r0
    seq 2000 | split -l 1 -a 4 -d - r0/f
    make_large r0 2
    cp -r r0 r1
    make_large r1 2
    echo other | tee r1/f00[0-4]0 r1/added >/dev/null
    rm r1/f1999
    since=$(quorumfs push r0 "$A/app")
    quorumfs watch -r --since "$since" "$C/app" >heard &
    watcher=$!
    for round in $(seq "$rounds"); do quorumfs push --delete "r$((round % 2))" "$A/app"; done >zxids &
    pusher=$!
    while ! has_ended $pusher || [ $copies = 0 ]; do
        quorumfs pull --replace "$B/app" copy >/dev/null
        diff -rq r0 copy >/dev/null || assert diff -rq r1 copy
        copies=$((copies + 1))
    done
    await $pusher
    eventually prints $((rounds * 9)) grep -c '' heard
    kill $watcher
    assert_equal "added f0000 f0010 f0020 f0030 f0040 f1999 part-aa part-ab" \
        "$(sed 's|.*/||' heard | sort -u | xargs)"
    assert_equal "$(<zxids)" "$(cut -d ' ' -f 1 heard | uniq)"
}

test_a_push_fails_rather_than_overwrite_a_change() {
    local meddling
    three_mounts
    make_source
    make_large src 2
    for meddling in 'echo x >a' 'echo x >blank' 'rm sub/b' 'touch sub/new' 'touch part-aa' \
        'chmod 700 sub/deep/run' 'mv sub moved; mv moved sub'; do
        rm -rf "$A/app" old
        cp -a src old
        rm old/part-*
        echo old >old/a
        chmod 755 old/sub/deep/run
        quorumfs push old "$A/app"
        push_until 3 --delete src "$A/app"
        (cd "$B/app" && eval "$meddling")
        describe "$B/app" >before
        assert_push_is_refused 'someone changed it during the push'
        assert_equal "$(<before)" "$(describe "$B/app")" "after $meddling"
        assert prints 0 mebibytes_on 2
    done
}

test_a_push_that_is_cut_short_leaves_nothing() {
    three_mounts
    make_large src 4
    push_until 5 src "$A/app"
    eventually prints 1 mebibytes_on 2
    kill -KILL "$PUSH"
    eventually prints 0 mebibytes_on 2
    push_until 5 src "$A/app"
    kill_member 1
    assert_push_is_refused 'the mount has stopped'
    start_member 1
    await_quorum
    eventually prints 0 mebibytes_on 2
    refute test -e "$B/app"
    eventually digests_agree
}

test_what_is_staged_survives_snapshots_and_elections() {
    three_mounts
    make_large src 4
    push_until 5 src "$A/app"
    take_snapshot "$B"
    take_snapshot "$C"
    kill_member 2 3
    start_members 2 3
    await_quorum
    kill -CONT "$PUSH"
    await "$TRACER"
    assert diff -r src "$B/app"
    eventually digests_agree
}

test_a_quota_judges_what_a_push_leaves() {
    one_mount
    make_large src/z 3
    quorumfs push src "$A/app"
    setfattr -n user.zk.quota -v bytes=4MiB "$A/app"
    mv src/z src/a
    assert_fails 'quota.*nothing was changed' quorumfs push src "$A/app"
    assert_equal z "$(ls "$A/app")"
    assert prints 3 mebibytes_on 1
    quorumfs push --delete src "$A/app"
    assert diff -r src "$A/app"
}

test_a_push_past_the_memory_limit_leaves_nothing() {
    one_mount --max-memory 16M
    make_large src 24
    assert_fails 'No space.*nothing was changed' quorumfs push src "$A/app"
    refute test -e "$A/app"
    eventually prints 0 mebibytes_on 1
}

test_ephemerals_and_locks_are_left_alone() {
    one_mount
    mkdir -p src "$A"/app/{live,old}
    echo held >"$A/app/lock"
    : >"$A/app/live/me@ephemeral"
    exec 3<"$A/app/lock"
    flock 3
    quorumfs push --delete src "$A/app" 2>warnings
    assert_equal "live live/me lock" "$(find "$A/app" -mindepth 1 -printf '%P\n' | sort | xargs)"
    assert grep -q 'lock stays: it is locked' warnings
    echo new >src/lock
    quorumfs push src "$A/app"
    refute flock -n "$A/app/lock" true
    : >src/live
    assert_fails 'holds an ephemeral or a lock' quorumfs push --delete src "$A/app"
}

test_a_user_pushes_within_their_rights() {
    one_mount
    make_source
    make_large src 2
    chmod -R a+rX,a-w src
    assert_fails 'app: permission denied; nothing was changed' as_user 1000 quorumfs push src "$A/app"
    mkdir -m 2777 "$A/home"
    as_user 1000 quorumfs push src "$A/home/app"
    assert_equal "1000 0 444" "$(stat -c '%u %g %a' "$A/home/app/sub/b")"
    echo new >src/sub/b
    rm src/sub/deep/run
    assert_fails 'permission denied' as_user 1001 quorumfs push src "$A/home/app"
    as_user 1000 quorumfs push --delete src "$A/home/app"
    assert diff -r --no-dereference src "$A/home/app"
    assert_equal "444 555" "$(stat -c %a "$A"/home/app/sub/{b,deep} | xargs)"
    assert_quiet as_user 1000 quorumfs push -n --delete src "$A/home/app"
}

test_a_push_leaves_a_clients_tree_writable_for_that_client() {
    one_mount --zk
    client 'zk.create("/configs/a", b"old", makepath=True)'
    make_source
    quorumfs push src "$A/configs"
    assert_quiet quorumfs push -n src "$A/configs"
    client 'zk.set("/configs/a", b"1"); zk.set("/configs/sub/b", b"2")'
}

test_push_says_what_it_cannot_take() {
    one_mount
    mkdir -p src "$A/app/dir/inner"
    ln -s app "$A/link"
    assert_fails 'missing: No such file' quorumfs push missing "$A/app"
    assert_fails 'the directory above it is missing' quorumfs push src "$A/no/app"
    assert_fails 'is a link' quorumfs push src "$A/link"
    : >src/dir
    assert_fails 'only one of' quorumfs push src/dir "$A/app"
    assert_fails 'pass --delete' quorumfs push src "$A/app"
    rm src/dir && mkfifo src/pipe
    assert_fails 'src/pipe: the tree holds only' quorumfs push src "$A/app"
    rm src/pipe && truncate -s 1048577 src/big
    assert_fails 'src/big: a file holds at most 1 MiB' quorumfs push src "$A/app"
    mv src/big src/job@ephemeral
    assert_fails 'means something else' quorumfs push src "$A/app"
    rm src/job@ephemeral
    quorumfs push --delete src "$A"
    refute test -e "$A/app"
    printf '\2garbage' | { exec 3<>"$A/.quorumfs/stage" && cat >&3 && head -n 1 <&3; } >answer
    assert_equal '71 0 0 0' "$(<answer)"
}

test_txn_makes_links_and_deletes_subtrees() {
    three_mounts
    mkdir -p "$A"/{v1/sub,v2} && touch "$A"/v1/sub/{1..20}
    quorumfs txn "$A" <<<'link current v1'
    chmod 777 "$A" "$A/v1"
    assert_fails 'Permission denied' as_user 1000 quorumfs txn "$A" <<<'rmtree v1'
    assert_fails 'line 2' quorumfs txn "$A" <<<$'rmtree v1\ncheck v1/sub'
    assert_fails 'a path is missing' quorumfs txn "$A" <<<'link other'
    assert_fails 'not permitted' quorumfs txn "$A" <<<'rmtree .'
    assert test -e "$B/v1/sub/20"
    quorumfs txn "$A" <<<$'link new "v2/a b"\nmv new current\nrmtree v1\nmkdir v3\nmkdir v3/x'
    assert_equal 'v2/a b' "$(readlink "$B/current")"
    refute test -e "$B/v1"
    eventually digests_agree
}

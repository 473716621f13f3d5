# shellcheck shell=bash
# `quorumfs revert`.

# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"

# As `describe`, with ACLs.
describe_all() { # DIRECTORY
    describe "$1"
    (cd "$1" && find . ! -type l -print0 | LC_ALL=C sort -z | xargs -0 getfattr -n user.zk.acl)
}

test_revert_undoes_an_echo_an_rm_and_a_clients_write_after_restarts() {
    local good zxid
    three_mounts --zk
    mkdir -p "$A"/app/{sub/deep,private}
    echo port=80 >"$A/app/server.conf"
    echo deep | tee "$A"/app/sub/deep/{a,b} "$A/app/sub/.data" >/dev/null
    ln -s deep/a "$A/app/sub/link"
    chown -h 1000:1001 "$A"/app/sub/{link,deep/a}
    chmod 4750 "$A/app/sub/deep/a"
    chmod 700 "$A/app/private"
    setfattr -n user.zk.acl -v world:anyone:cdrwa "$A/app"
    client 'zk.create("/app/flag", b"on"); zk.create("/app/blank")'
    touch "$A/app/sub"
    good=$(zxid_now)
    describe_all "$A/app" >before

    echo port=eighty >"$A/app/server.conf"
    rm -r "$B/app/sub"
    chmod 777 "$B/app/private"
    touch "$B/app/stray"
    client 'zk.set("/app/flag", b"off"); zk.set("/app/blank", b"x")'
    write_a_lot "$A"
    take_snapshot "$C"
    restart_member 3
    await_quorum
    assert_matches "write   $C/app/server.conf" "$(quorumfs revert -n "$C/app" --to "$good")"
    assert test -e "$A/app/stray"
    zxid=$(quorumfs revert "$C/app" --to "$good")
    assert_equal "$(<before)" "$(describe_all "$A/app")"
    assert_equal "$zxid" "$(changes .zxid --since "$zxid^" "$A/app" | uniq)"
    assert_quiet quorumfs revert -n "$C/app" --to "$good"
    quorumfs revert "$A/app" --to "$zxid^"
    assert holds "$B/app/server.conf" port=eighty
    eventually digests_agree
}

test_versions_and_sequence_numbers_only_grow() {
    local good version
    one_mount
    mkdir -p "$A/app/queue"
    echo 1 >"$A/app/file"
    echo job >"$A/app/queue/j-@seq"
    good=$(zxid_now)
    echo 2 >"$A/app/file"
    echo 3 >"$A/app/file"
    echo job >"$A/app/queue/j-@seq"
    echo job >"$A/app/queue/j-@seq"
    version=$(attribute version "$A/app/file")
    rm -r "$A/app"
    quorumfs revert "$A/app" --to "$good"
    assert holds "$A/app/file" 1
    assert test "$(attribute version "$A/app/file")" -gt "$version"
    assert_equal j-0000000003 "$(quorumfs txn "$A/app" <<<'create queue/j-@seq')"
}

test_a_backup_brings_back_acls_ttls_and_counters() {
    local zxid
    one_mount
    mkdir -p "$A"/app/{queue,box@container}
    : >"$A/app/brief@ttl=3600"
    : >"$A/app/live@ephemeral"
    printf 'create queue/j-@seq\n%.0s' {1..5} | quorumfs txn "$A/app"
    rm "$A"/app/queue/j-*[1-4]
    setfattr -n user.zk.acl -v digest:team:S5mJmQ8P8V0ZKz1GQ0mGZ3VdQzo=:cdrwa "$A/app/queue"
    take_snapshot "$A"
    getfattr -n user.zk.acl "$A/app/queue" >acl
    rm -r "$A/app"
    echo kept >"$A/other"
    assert_fails 'there was no' quorumfs revert "$A/other" --from "$SCRATCH/backup"
    zxid=$(quorumfs revert "$A/app" --from "$SCRATCH/backup")
    assert_equal "box brief queue" "$(cd "$A/app" && echo *)"
    assert_equal "$(<acl)" "$(getfattr -n user.zk.acl "$A/app/queue")"
    assert_equal $'/app\ncontainer /app/box\nttl /app/brief\n/app/queue\n/app/queue/j-0000000000' \
        "$(changes '.life, .path' --since "$zxid^" "$A/app" | sort -u -t / -k 2)"
    assert_equal j-0000000005 "$(quorumfs txn "$A/app" <<<'create queue/j-@seq')"
    assert holds "$A/other" kept
}

test_a_user_reverts_within_their_rights() {
    local good
    one_mount
    mkdir -m 777 "$A/team"
    echo root >"$A/fixed"
    echo secret >"$A/team/secret"
    as_user 1001 sh -c "mkdir -m 777 $A/team/d && echo x >$A/team/d/tool && chmod 4755 $A/team/d/tool"
    as_user 1000 sh -c "mkdir $A/team/d/mine && echo x >$A/team/d/mine/f && chmod -R a-w $A/team/d/mine"
    good=$(zxid_now)
    echo changed >"$A/fixed"
    chmod 600 "$A/team/secret"
    rm -r "$A"/team/{d,secret}
    assert_fails 'permission denied; nothing was changed' as_user 1000 quorumfs revert "$A/fixed" --to "$good"
    assert_fails 'may not read' as_user 1000 quorumfs revert "$A/team" --to "$good"
    as_user 1000 quorumfs revert "$A/team/d" --to "$good" 2>warning
    assert grep -q '2 nodes come back as yours' warning
    assert_equal "1000 755 1000 555 1000 444" "$(stat -c '%u %a' "$A"/team/d/{tool,mine,mine/f} | xargs)"
    assert_quiet as_user 1000 quorumfs revert -n "$A/team/d" --to "$good"
}

test_revert_says_what_is_wrong() {
    one_mount
    assert_status 2 quorumfs revert "$A"
    assert_status 2 quorumfs revert "$A" --to 1m --from file
    assert_fails 'there was no' quorumfs revert "$A/typo" --to "$(zxid_now)"
    assert_fails 'still to come' quorumfs revert "$A" --to 0xffffffffff
}

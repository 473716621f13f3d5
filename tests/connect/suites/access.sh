# shellcheck shell=bash
# Credentials, ACLs and modes.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

lock_away() { as_client "zk.set_acls('$1', [make_digest_acl('alice', 'hers', all=True)])" tester:secret; }
is_denied() { [[ $("$@" 2>&1) == *'Permission denied'* ]]; }

test_nodes_that_it_may_not_read_give_eacces() {
    plan_cluster 1
    as_client '
hers = [make_digest_acl("alice", "hers", all=True)]
zk.create("/file", b"secret", hers)
zk.create("/directory", None, hers)
zk.create("/directory/below", b"secret")
zk.create("/open", b"1")' alice:hers
    start_member 1
    A=$(mount_of 1)
    assert_equal 'directory file open' "$(cd "$A" && echo *)"
    assert is_denied cat "$A/file"
    assert is_denied ls "$A/directory"
    assert is_denied cat "$A/directory/below"
    assert is_denied touch "$A/directory/new"
    refute sh -c "echo mine >$A/file"
    assert holds "$A/open" 1

    # No event tells of any of these.
    lock_away /open
    as_client 'zk.set_acls("/directory", [make_acl("world", "anyone", all=True)])
zk.create("/late", b"secret", [make_digest_acl("alice", "hers", all=True)])' alice:hers
    assert_fails 'File exists' mkdir "$A/late"
    eventually is_denied cat "$A/open"
    eventually holds "$A/directory/below" secret
    assert is_denied cat "$A/late"
}

test_modes_are_kept_as_far_as_an_acl_can_say() {
    three_mounts
    chmod 755 "$A"
    cd "$A"
    echo 1 | tee public >closed
    (umask 077 && mkdir private && echo 1 >secret)
    echo 1 >private/inside
    chmod 600 closed
    assert_quiet sed -i s/1/2/ public closed
    eventually prints '600 700 600 644 600' sh -c "cd $B && stat -c %a closed private private/* public secret | xargs"
    assert_equal 'digest:tester:cdrwa,world:anyone:r' "$(attribute acl public | cut -d: -f1,2,4-)"
    assert is_denied as_nobody cat secret
    for path in secret closed private/inside; do assert_fails NoAuth as_client "zk.get('/$path')"; done
    as_client 'zk.get("/public")'
    mv secret public
    assert_fails NoAuth as_client 'zk.get("/public")'
}

test_a_client_can_write_what_the_shell_copied_into_its_tree() {
    local path
    one_mount
    mkdir -p source/folder && echo 1 | tee source/file >source/folder/file
    as_client 'zk.create("/app", None)'
    cp -r source "$A/app/copied"
    cp -a source/file "$A/app/kept"
    install -m 644 source/file "$A/app/installed"
    echo 1 >"$A/app/echoed"
    for path in copied/file copied/folder/file kept installed echoed; do
        as_client "zk.set('/app/$path', b'2')"
        assert_equal 2 "$(<"$A/app/$path")"
    done
    as_client 'zk.create("/app/copied/folder/new")'
    # The right to change the ACL would show the hash of the mount's password.
    as_nobody touch "$A/app/of-a-user"
    for path in echoed of-a-user; do
        assert_equal 'digest:tester:cdrwa,world:anyone:cdrw' "$(attribute acl "$A/app/$path" | cut -d: -f1,2,4-)"
    done

    (umask 077 && echo 1 >"$A/app/private")
    assert_fails NoAuth as_client 'zk.get("/app/private")'
    chmod 644 "$A/app/echoed"
    assert_fails NoAuth as_client 'zk.set("/app/echoed", b"3")'

    # A private directory hides nothing from a client that knows a path, so it lends no rights.
    mkdir -m 700 "$A/app/closed"
    install -m 644 source/file "$A/app/closed/file"
    assert_fails NoAuth as_client 'zk.set("/app/closed/file", b"2")'
}

test_only_the_team_can_read_a_secret_that_was_written_with_echo() {
    one_mount
    as_client 'zk.create("/team", None, [make_digest_acl("tester", "secret", all=True),
    make_digest_acl("team", "theirs", read=True)])'
    echo secret >"$A/team/password"
    as_client 'assert zk.get("/team/password")[0] == b"secret\n"' team:theirs
    assert_fails NoAuth as_client 'zk.get("/team/password")'
    assert is_denied as_nobody cat "$A/team/password"
}

test_moving_a_private_file_over_ones_own_does_not_reveal_it() {
    one_mount
    cd "$A"
    (umask 077 && echo secret >private)
    as_client 'zk.create("/mine", b"x", [make_acl("ip", "0.0.0.0/0", all=True)])'
    as_nobody mkdir own
    assert is_denied as_nobody mv -T private own/.data
    as_nobody mv -f private mine
    assert_fails NoAuth as_client 'zk.get("/mine")'
    assert holds mine secret
}

test_without_credentials_no_mode_is_pretended() {
    one_mount --anonymous
    echo 1 >"$A/f"
    assert_equal 666 "$(stat -c %a "$A/f")"
    assert_fails 'not permitted' chmod 600 "$A/f"
    setfattr -n user.zk.acl -v world:anyone:r "$A/f"
    assert_equal 644 "$(stat -c %a "$A/f")"
    assert is_denied sh -c "echo 2 | tee $A/f"
}

test_a_mount_that_cannot_work_says_why_and_fails() {
    plan_cluster 1
    mkdir point
    connect() { near_ensemble quorumfs mount point --connect "$ENSEMBLE$CHROOT$1" "${@:2}"; }
    assert_fails "has no node $CHROOT/none" connect /none
    lock_away /
    assert_fails 'does not let us read.*--credentials' connect ''
    for text in 'alice:hers\n' '\xef\xbb\xbf# ours\r\n\r\n  bob:his \r\nalice:hers'; do
        (umask 077 && printf %b "$text" >alice)
        connect '' --credentials alice
        assert_matches 'A client of 127' "$(quorumfs status point)"
        eventually umount point
    done
}

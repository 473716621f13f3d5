# shellcheck shell=bash
# What a key gives, and what it does not.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

test_a_client_shows_its_subtree_and_is_named_with_its_key() {
    team_and_client
    echo secret >"$A/teams/b"
    echo one >"$TEAM/file"
    assert prints file ls "$X"
    echo two >"$X/file"
    assert holds "$C/teams/a/file" two
    assert_equal "$(stat -c %i "$C/teams/a/file")" "$(stat -c %i "$X/file")" 'inode number'

    exec 9<"$X/file" && flock 9
    refute flock -n "$TEAM/file" true
    assert_matches "mount +[123] +5000 +$HOSTNAME +team" "$(quorumfs status "$A")"
    assert_matches "exclusive +0x[0-9a-f]+ +$HOSTNAME +[0-9]+ +/teams/a/file" "$(quorumfs status "$A")"
    assert_matches "root@$HOSTNAME with key team.*pid $$" "$(quorumfs log "$TEAM/file")"
    assert_matches '"key": ?"team"' "$(quorumfs log --json "$X/file")"
    assert_matches 'team +read-write +1 +/teams/a' "$(quorumfs key list "$A")"
    assert_matches 'A client of 127.*team' "$(quorumfs status "$X")"
}

test_mistakes_with_keys_are_explained() {
    team_and_client
    touch "$A/file"
    mkdir new
    assert_fails 'has a key of this name already' quorumfs key add "$TEAM" team second.key
    assert_fails 'no such directory' quorumfs key add "$A/none" name second.key
    assert_fails 'not a directory' quorumfs key add "$A/file" name second.key
    refute test -e second.key
    assert_fails 'exists and may be in use' quorumfs key add "$TEAM" other team.key
    assert_fails 'letters, digits' quorumfs key add "$TEAM" 'two words' second.key
    assert_fails 'no place for a secret' quorumfs key add "$TEAM" other "$A/second.key"
    assert_fails 'run this on a member' quorumfs key add "$X" other second.key
    assert_fails 'no key of this name' quorumfs key revoke "$TEAM" other
    assert_fails 'is not a client key' quorumfs mount new --connect "$(ports_of 1)" --key "$KEY"
    assert_fails 'no /CHROOT' quorumfs mount new --connect "$(ports_of 1)/a" --key team.key
    assert_fails 'name each member' quorumfs mount new --connect 127.0.0.1 --key team.key

    (umask 077 && awk -F: -v OFS=: '{ $3 = $2 $2 $2 $2; print }' team.key >forged.key)
    assert_fails 'do not take the key' quorumfs mount new --connect "$(ports_of 1)" --key forged.key
    (umask 077 && printf '\xef\xbb\xbf\r\n %s \r\n\r\n' "$(<team.key)" >saved.key)
    start_client 22 saved "$(ports_of 1)"
}

test_revoking_ends_the_sessions_of_that_key_alone() {
    team_and_client
    add_key "$TEAM" other
    start_client 22 other "$(ports_of 1 2 3)"
    mkdir "$X/mine@ephemeral" "$(mount_of 22)/theirs@ephemeral"
    quorumfs key revoke "$TEAM" team
    assert prints theirs ls "$TEAM"
    assert_fails 'Host is down' ls "$X"
    assert_matches 'key was revoked' "$(quorumfs log "$TEAM/mine")"
    eventually grep -q 'refuse the key team' "$(log_of 21)"
    mkdir new
    assert_fails 'do not take the key' quorumfs mount new --connect "$(ports_of 1 2)" --key team.key
    assert prints theirs ls "$(mount_of 22)"
}

test_a_key_follows_its_directory_and_ends_with_it() {
    team_and_client
    mv "$TEAM" "$A/moved"
    mkdir "$TEAM"
    echo stranger >"$TEAM/secret"
    echo mine >"$X/file"
    assert holds "$A/moved/file" mine
    assert prints file ls "$X"
    refute grep -E 'secret|moved|teams' <(quorumfs log -p "$X")
    assert grep -q mine <(quorumfs log -p "$X")

    rm -r "$A/moved"
    mkdir "$A/moved"
    assert_quiet quorumfs key list "$A"
    assert_fails 'Host is down' ls "$X"
}

test_what_moves_across_the_edge_comes_and_goes() {
    team_and_client
    mkdir -p "$X/leaving/deep" "$A/hidden/coming/deep"
    echo before >"$X/leaving/deep/file"
    echo old | tee "$A/hidden/coming/deep/file" >/dev/null
    echo new >"$A/hidden/coming/deep/file"
    exec 8>>"$X/leaving/deep/file"
    mv "$TEAM/leaving" "$A/hidden/gone"
    mv "$A/hidden/coming" "$TEAM/came"
    echo after >"$A/hidden/gone/deep/file"
    echo intrusion >&8 || true
    exec 8>&-
    assert holds "$A/hidden/gone/deep/file" after
    assert_same_trees "$TEAM" "$X"
    quorumfs log -p "$X" >shown
    assert grep -q came shown
    refute grep -wE 'hidden|gone|coming|after|old|before' shown
}

test_a_read_only_key_changes_nothing_whatever_its_file_says() {
    three_mounts
    add_key "$A/app" reader --read-only
    echo value >"$A/app/file"
    (umask 077 && sed s/:ro:/:rw:/ reader.key >liar.key)
    start_client 21 reader "$(ports_of 1)"
    start_client 22 liar "$(ports_of 1)"
    assert holds "$(mount_of 21)/file" value
    assert_fails 'Read-only file system' mkdir "$(mount_of 21)/new"
    assert_fails 'Permission denied' mkdir "$(mount_of 22)/new"
    refute rm "$(mount_of 22)/file"
    refute flock -s "$(mount_of 22)/file" true
    assert prints file ls "$A/app"
}

test_keys_survive_a_restore_under_a_new_cluster_key_and_stay_secret() {
    local secret
    team_and_client
    echo value >"$X/file"
    secret=$(cut -d: -f3 team.key)
    refute grep -rqi "$secret" "$A" "$A/zookeeper" <(quorumfs log -p "$A") <(quorumfs status --json "$A")
    quorumfs backup "$A" backup
    echo later >"$X/file"
    for id in 1 2 3; do stop_member $id && rm -r "$(data_of $id)"; done
    rm "$KEY" && quorumfs keygen "$KEY"
    quorumfs restore backup --data "$(data_of 1)"
    start_members 1 2 3
    eventually holds "$X/file" value
}

test_a_client_sees_its_quotas_and_cannot_lift_them() {
    team_and_client
    mkdir "$X/sub"
    setfattr -n user.zk.quota -v nodes=4,bytes=10K "$TEAM"
    setfattr -n user.zk.quota -v nodes=1 "$TEAM/sub"
    start_client 22 team "$(ports_of 1)"
    for mount in "$X" "$(mount_of 22)"; do
        assert prints nodes=4,bytes=10240 attribute quota "$mount"
        assert_equal '10 4 2' "$(df -k --output=size,itotal,iused "$mount" | tail -n 1 | xargs)"
    done
    mv "$X/sub" "$X/moved"
    assert prints nodes=1 attribute quota "$X/moved"
    assert_fails 'Disk quota exceeded' mkdir "$X/moved/more"
    assert_fails 'not supported' setfattr -n user.zk.quota -v nodes=9 "$X"
    assert_fails 'not supported' setfattr -x user.zk.quota "$X/moved"
    setfattr -x user.zk.quota "$TEAM/moved"
    assert_fails 'No such attribute' attribute quota "$X/moved"
}

test_a_client_pushes_reverts_and_pulls_within_its_subtree() {
    local zxid
    team_and_client
    mkdir -p source/sub
    echo one >source/sub/file
    quorumfs push source "$X/app"
    zxid=$(attribute mzxid "$X/app/sub/file")
    echo two >"$X/app/sub/file"
    quorumfs revert "$X/app" --to "$zxid"
    assert holds "$TEAM/app/sub/file" one
    quorumfs pull "$X" copy
    assert_same_trees copy/app source
}

# shellcheck shell=bash
# shellcheck disable=SC2016 # quoted commands are for other shells
# Directories that the shell's users share with protocol clients.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"
# shellcheck source=tests/lib/manual.bash
source "$REPO/tests/lib/manual.bash"

# shellcheck disable=SC2034 # the runner reads it
TIMEOUT=$(scaled 120 900)

start_one() {
    start_ports 1
    A=$(mount_of 1)
    cd "$A" || exit
}

as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

# Runs Python with a kazoo client, zk.
client() { # CODE [USER:PASSWORD]
    /usr/bin/python3 -B -c 'import sys
from kazoo.client import KazooClient
zk = KazooClient(sys.argv[1], auth_data=[("digest", each) for each in sys.argv[3:]])
zk.start()
try:
    exec(sys.argv[2])
finally:
    zk.stop()' "$ZK_HOSTS" "$@"
}

# Puts a file f into the directory, in a subdirectory for each common way.
copy_in_every_way() { # DIRECTORY
    local from=$SCRATCH/from
    mkdir -p "$from" "$1"/{echo,mv,sed,install,txn,link}
    echo secret | tee "$from/f" "$1/sed/f" "$1/mv/temporary" >"$1/echo/f"
    cp -r "$from" "$1/cp-r"
    cp -a "$from" "$1/cp-a"
    tar -C "$SCRATCH" -c from | tar -C "$1" -x
    install -m 644 "$from/f" "$1/install"
    mv "$1"/mv/{temporary,f}
    sed -i s/x/y/ "$1/sed/f"
    ln -s secret "$1/link/f"
    quorumfs txn "$1/txn" <<<'create f secret'
}
EACH_COPY='assert len(zk.get_children(top)) == 9
for f in (f"{top}/{way}/f" for way in zk.get_children(top)):'

test_every_door_agrees_with_a_model_of_access() {
    start_one
    drive access agree_with_the_model "$A" "${SEEDS:-$(seq "$(scaled 3 60)")}" 120
}

test_a_client_can_write_what_the_shell_copied_into_its_tree() {
    start_one
    client 'zk.create("/configs")'
    copy_in_every_way configs
    client "top = '/configs'; $EACH_COPY zk.set(f, b'new'); zk.delete(f); zk.create(f)"
    (umask 077 && echo secret >configs/private)
    assert_fails NoAuth client 'zk.get("/configs/private")'
}

test_only_the_team_reads_its_secrets() {
    start_one
    mkdir team
    setfattr -n user.zk.acl -v "uid:0:cdrwa,$(quorumfs digest team <<<password):r" team
    copy_in_every_way team
    (umask 077 && echo secret >team/private)
    echo secret >team/db
    ln -s secret team/current
    client "top = '/team'; assert zk.get('/team/private')[0] == zk.get('/team/db')[0] == b'secret\n'
for way in set(zk.get_children(top)) - {'private', 'db', 'current'}:
    assert zk.get(f'/team/{way}/f')[0].startswith(b'secret')" team:password
    local path
    for path in db current cp-a/f; do
        assert_fails NoAuth client "zk.get('/team/$path')" team:wrong
    done
    assert_fails NoAuth client 'zk.exists("/team/db")'
    assert_fails denied as_nobody cat team/db
    assert_fails denied as_nobody readlink -v team/current
    assert_fails denied setpriv --reuid 65534 --regid 0 --clear-groups cat team/db
    assert_quiet find team -mindepth 1 ! -type l -perm /077
}

test_the_recipe_for_a_teams_secrets() {
    run_page access.md
    assert_matches '^uid:0:cdrwa,gid:0:,digest:team:[^,]*:r$' "$(<printed)"
}

test_an_edit_keeps_a_files_own_readers() {
    start_one
    mkdir team
    setfattr -n user.zk.acl -v digest:team:hash:r team
    echo 1 >team/f
    setfattr -n user.zk.acl -v uid:0:cdrwa,gid:0:,digest:lead:hash:r team/f
    sed -i s/1/2/ team/f
    assert prints uid:0:cdrwa,gid:0:,digest:lead:hash:r attribute acl team/f
}

test_nobody_replaces_anothers_directory_in_an_open_root() {
    start_one
    mkdir app
    assert_fails 'not permitted' as_nobody mv app old
    assert_fails denied as_nobody quorumfs txn . <<<'mv app old'
    assert_fails NoAuth client 'zk.delete("/app")'
    client 'zk.create("/theirs")'
    assert_fails denied as_nobody quorumfs txn . <<<'rmdir theirs'
    client 'zk.delete("/theirs")'
    as_nobody sh -c 'mkdir mine && rmdir mine'
}

test_anothers_write_clears_setuid_and_setgid() {
    start_one
    local way
    for way in 'echo x >f' 'echo x >>f' 'echo x | dd of=f conv=notrunc status=none' \
        'truncate -s 0 f' 'perl -e "truncate q(f), 0 or die"' 'echo write f x | quorumfs txn .'; do
        install -m 6777 <(echo old) f
        echo by root >f
        assert prints 6777 stat -c %a f
        as_nobody sh -c "$way"
        eventually prints 777 stat -c %a f
    done
}

test_truncating_data_needs_the_right_to_write_it() {
    start_one
    mkdir d
    echo kept >d/.data
    setfattr -n user.zk.acl -v world:anyone:cdr d
    assert_fails denied as_nobody perl -e 'truncate "d/.data", 0 or die $!'
    assert holds d/.data kept
}

test_copies_with_attributes_are_quiet_and_keep_acls() {
    three_mounts
    cd "$A" || exit
    mkdir -m 777 from from/team
    setfattr -n user.zk.acl -v uid:0:cdrwa,gid:0:,digest:team:hash:r from/team
    echo x | tee from/plain >from/team/secret
    assert_quiet rsync -aX from/ "$B/rsync"
    assert_quiet cp -a from "$B/cp"
    mkdir "$B/tar"
    assert_quiet sh -c 'tar --xattrs -C from -c . | tar --xattrs -C "$0" -x' "$B/tar"
    local copy
    for copy in rsync cp tar; do
        assert_equal "$(cd from && getfattr -n user.zk.acl . plain team team/secret)" \
            "$(cd $copy && getfattr -n user.zk.acl . plain team team/secret)" $copy
        echo x >$copy/new
        assert prints 644 stat -c %a $copy/new
    done
}

test_a_backup_of_a_part_is_refused() {
    one_mount
    mkdir "$A/team" bound
    assert_fails "name $A\$" quorumfs backup "$A/team" file
    mount --bind "$A/team" bound
    assert_fails 'whole mount' quorumfs backup bound file
    umount bound
    refute test -e file
}

test_a_digest_is_made_from_a_password_however_it_was_saved() {
    local text
    for text in test 'test\n' '\xef\xbb\xbf\r\n test \r\n\r\n'; do
        assert prints "digest:$SUPER_DIGEST" quorumfs digest super < <(printf %b "$text")
    done
    assert_fails 'one line' quorumfs digest super </dev/null
    assert_fails 'one line' quorumfs digest super <<<$'two\nlines'
    assert_status 2 quorumfs digest super:test </dev/null
}

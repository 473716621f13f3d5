# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119 # quoted commands are for other shells; options are optional
# Modes, ACLs, other users, and mounting without being root.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

# Prints what the user can do in the directory, which holds a file f.
abilities() { # UID DIRECTORY
    as_user "$1" sh -c 'cd "$0" || exit 0
        ls >/dev/null && echo list; stat f >/dev/null && echo stat; cat f >/dev/null && echo read
        (echo x >>f) && echo write; touch -c f && echo touch; chmod u+r f && echo chmod
        mkdir n && rmdir n && echo create; mv f g && mv g f && echo rename; :' "$2" 2>/dev/null
}

test_a_second_user_can_do_exactly_what_tmpfs_allows() {
    together
    mkdir "$SCRATCH/local"
    mount -t tmpfs local "$SCRATCH/local"
    local modes top user
    for modes in 755:644 700:666 711:640 750:660 770:600 1777:644 777:000 766:666 733:622 705:606; do
        for top in "$A" "$SCRATCH/local"; do
            install -d -o 1001 -g 2000 -m "${modes%:*}" "$top/$modes"
            install -o 1001 -g 2000 -m "${modes#*:}" /dev/null "$top/$modes/f"
        done
        for user in 1001:1001 1002:2000 1003:1003; do
            cat "$B/$modes/f" >/dev/null # what root has cached gives nobody anything
            assert_equal "$(IN_GROUP=${user#*:} abilities "${user%:*}" "$SCRATCH/local/$modes")" \
                "$(IN_GROUP=${user#*:} abilities "${user%:*}" "$B/$modes")" "$user in $modes"
        done
    done
}

test_a_chmod_elsewhere_closes_what_was_cached() {
    together
    mkdir -p d/inner
    echo secret | tee f >d/inner/f
    stat "$B/f" "$B/d/inner/f" >/dev/null
    as_user 1002 cat "$B/f" "$B/d/inner/f"
    chmod 600 f
    chmod 700 d
    assert_fails denied as_user 1002 cat "$B/f"
    assert_fails denied as_user 1002 stat "$B/d/inner/f"
    assert_fails denied as_user 1002 inotifywait -t 1 "$B/d/inner"
}

test_moving_a_private_file_onto_data_does_not_reveal_it() {
    alone
    chmod 777 .
    install -m 600 <(echo secret) private
    as_user 1002 mkdir mine
    assert_fails denied as_user 1002 mv -T private mine/.data
    assert is_gone mine/.data
    assert holds private secret
    as_user 1002 sh -c 'echo own >own && mv -T own mine/.data'
    assert holds mine/.data own
}

test_new_nodes_take_their_makers_identity() {
    alone
    install -d -m 2777 -g 2000 shared
    as_user 1001 sh -c 'umask 027; cd shared; echo x >f; mkdir d; umask 222; echo read-only >r; cp r c'
    assert prints $'640 1001 2000\n2750 1001 2000\n444 1001 2000' stat -c '%a %u %g' shared/{f,d,c}
    assert holds shared/c read-only
    assert_fails 'not permitted' as_user 1001 chown 1002 shared/f
    assert_fails 'denied' as_user 1001 mkdir beside
}

test_the_mode_is_a_view_of_the_acl() {
    alone
    echo x >f
    chown 1001:2000 f
    chmod 640 f
    assert_matches '^uid:1001:[cd]*rwa,gid:2000:r(,world:anyone:)?$' "$(attribute acl f)"
    setfattr -n user.zk.acl -v uid:1001:rwa,world:anyone:r,digest:app:c2VjcmV0:rw f
    assert prints '1001' stat -c %u f
    assert_matches digest:app:x: "$(as_user 1002 getfattr --only-values -n user.zk.acl f)"
    chmod 600 f
    assert_matches digest:app:c2VjcmV0:rw "$(attribute acl f)"
    assert_fails denied as_user 1002 cat f
    assert_fails 'Invalid argument' setfattr -n user.zk.acl -v nonsense f
    assert_fails 'not permitted' as_user 1001 setfattr -n user.zk.acl -v uid:1002:rwa f
}

# fusermount3 wants a user who has a name.
MOUNTER=$(id -u nobody)

start_as_user() { # [OPTION...]
    launch 1 setpriv --reuid "$MOUNTER" --regid "$MOUNTER" --clear-groups \
        "$SCRATCH/bin/copy" mount "$SCRATCH/home/mnt" --foreground --data "$SCRATCH/home/data" "$@"
    eventually as_user "$MOUNTER" cat home/mnt/.quorumfs/state
}

test_a_user_who_mounts_is_the_superuser() {
    let_users_mount
    start_as_user
    as_user "$MOUNTER" bash -ec 'cd home/mnt; mkdir app; cd app; echo x >f; chown 7:7 f .; chmod 0 f .
        echo y >f; flock f true'
    assert_fails denied as_user 1002 ls home/mnt
    kill_member 1
    start_as_user
    eventually prints y as_user "$MOUNTER" cat home/mnt/app/f
    as_user "$MOUNTER" inotifywait -m -e delete home/mnt/app >events 2>&1 &
    eventually grep established events
    as_user "$MOUNTER" sh -c 'mkdir home/mnt/app/lock@ephemeral; exit'
    eventually grep 'DELETE,ISDIR lock' events
    eventually as_user "$MOUNTER" fusermount3 -u home/mnt
    await_clean_exit 1
}

test_a_users_shared_mount_raises_events_in_private_directories() {
    let_users_mount
    echo user_allow_other >/run/fuse.conf
    mount --bind /run/fuse.conf /etc/fuse.conf
    start_as_user -o allow_other
    install -d -m 700 -o 1002 home/mnt/private
    record_events events -e create home/mnt/private
    as_user 1002 mkdir home/mnt/private/d@ephemeral=mount
    eventually grep -x 'CREATE,ISDIR d' events
    assert_fails denied as_user 1003 ls home/mnt/private
}

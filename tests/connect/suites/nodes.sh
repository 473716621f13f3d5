# shellcheck shell=bash
# What a mount's files are to the ensemble's other clients, and theirs to it.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

heard() { grep -qx "$1" events; }

test_changes_by_zkcli_raise_events() {
    one_mount
    record_events events -e create,close_write,delete "$A"
    coproc near_ensemble bash -c "$(declare -p JAVA_OPTIONS APACHE_JARS && declare -f zkcli); zkcli $ENSEMBLE$CHROOT" >said 2>&1
    exec 8>&"${COPROC[1]}"
    echo 'create /conf one' >&8
    WITHIN=50 eventually heard 'CLOSE_WRITE,CLOSE conf'
    assert holds "$A/conf" one
    echo 'set /conf two' >&8
    eventually prints 2 grep -c CLOSE_WRITE events
    assert holds "$A/conf" two
    echo 'create /jobs' >&8
    eventually heard 'CREATE,ISDIR jobs'
    echo 'delete /conf' >&8
    eventually heard 'DELETE conf'
    echo quit >&8
}

test_types_look_the_same_on_every_host_and_after_a_restart() {
    three_mounts
    cd "$A"
    mkdir directory emptied described held@ephemeral=mount
    touch file taken@ephemeral=mount
    echo 1 | tee blanked promoted emptied/.data >described/.data
    : >blanked
    : >emptied/.data
    mkdir promoted@dir
    expected='blanked f described d directory d emptied d file f held d promoted d taken f'
    restart_member 3
    for mount in "$A" "$B" "$C"; do
        assert_equal "$expected" "$(find "$mount"/* -maxdepth 0 -printf '%f %y\n' | xargs)"
        assert_equal '1 1' "$(cat "$mount"/{described,promoted}/.data | xargs)"
        assert_equal 0 "$(attribute version "$mount/file")"
    done
}

test_clients_see_only_what_was_written_and_the_same_stat() {
    one_mount --anonymous
    mkdir "$A/app"
    echo 'port=80' >"$A/app/conf"
    assert_quiet sed -i s/80/81/ "$A/app/conf"
    echo more >>"$A/app/conf"
    flock "$A/app/conf" true
    eventually prints "['app'] ['conf']" as_client 'print(zk.get_children("/"), zk.get_children("/app"))'
    assert_equal "b'port=81\\nmore\\n'" "$(as_client 'print(zk.get("/app/conf")[0])')"
    for path in app app/conf; do
        assert_equal "$(as_client "print(*zk.exists('/$path')[:7])")" "$(
            for name in czxid mzxid ctime mtime version cversion aversion; do
                echo $(($(attribute $name "$A/$path")))
            done | xargs
        )"
    done
}

test_a_mount_that_only_reads_makes_no_node() {
    three_mounts
    echo 1 >"$A/f"
    assert holds "$B/f" 1
    own_nodes() {
        CHROOT='' as_client "print(sum('$(status_of "$1" .session | cut -c3-)' in name
            for name in zk.get_children('/zookeeper')))"
    }
    assert_equal '1 0' "$(own_nodes 1) $(own_nodes 2)"
}

test_each_write_of_a_shell_is_stored_at_once() {
    three_mounts
    create_file "$A/f" old
    exec 7>"$A/f" 8>"$A/t-@seq" 9>"$A/f@version=0"
    assert holds "$B/f" old
    for line in one two; do echo $line >&7 && echo $line >&8; done
    assert_fails busy bash -c 'echo late >&9'
    kill_member 1
    assert_equal 'f t-0000000001' "$(cd "$B" && echo *)"
    assert_equal 'one two one two' "$(cat "$B"/* | xargs)"
    printf '%s\n' three four >"$B/f@version=2"
    assert holds "$B/f" $'three\nfour'
}

# Each rival comes after the last call that could have told the writer of its loss.
test_an_ephemeral_is_taken_before_its_maker_is_told_so() {
    three_mounts
    exec 9>"$A/opened@ephemeral"
    assert_fails 'File exists' bash -c ": >$B/opened@ephemeral"
    perl -e 'open LOCK, ">", "$ARGV[0]/written\@ephemeral" and syswrite LOCK, "mine" or die $!;
        mkdir "$ARGV[1]/written" and die "two winners";
        close LOCK or die $!' "$A" "$B"
}

test_an_ephemeral_that_is_moved_into_place_appears_with_its_value() {
    three_mounts
    echo mine >"$A/new"
    echo theirs >"$B/late"
    mv "$A/new" "$A/master@ephemeral"
    assert_fails 'File exists' mv "$B/late" "$B/master@ephemeral"
    assert holds "$A/master" mine
    assert prints 0 attribute version "$A/master"
    assert prints "$HOSTNAME $BASHPID" attribute holder "$A/master"
}

test_a_killed_writer_leaves_no_ephemeral() {
    one_mount
    assert_status 137 perl -e 'open LOCK, ">", "$ARGV[0]/lock\@ephemeral=mount" and syswrite LOCK, "mine" or die $!;
        kill 9, $$' "$A"
    refute test -e "$A/lock"
}

test_what_zookeeper_cannot_do_is_refused_as_tools_expect() {
    one_mount
    cd "$A"
    mkdir -p old/below
    echo 1 >old/below/f
    assert_fails 'cross-device' /usr/bin/python3 -c 'import os; os.rename("old", "new")'
    assert_quiet mv old new
    assert holds new/below/f 1
    for refused in 'ln -s new link' 'chown 12 new' 'chmod +x new/below/f' 'mkdir .quorumfs-x'; do
        assert_fails 'not permitted' sh -c "$refused"
    done
    assert_equal new "$(ls -A)"
}

test_an_open_file_follows_its_rename() {
    one_mount
    echo one >"$A/f"
    exec 9>>"$A/f"
    mv "$A/f" "$A/g"
    echo two >&9
    assert holds "$A/g" $'one\ntwo'
    refute test -e "$A/f"
}

test_a_rename_is_heard_as_a_move_and_a_copy_is_not() {
    three_mounts
    mkdir "$A/d"
    printf 'create d/%s same\n' a b c | quorumfs txn "$A"
    record_events events -e create,close_write,move,delete "$B/d"
    mv "$A/d/a" "$A/d/new"
    eventually heard 'MOVED_TO new'
    mv "$A/d/new" "$A/d/b"
    eventually heard 'MOVED_TO b'
    cp "$A/d/c" "$A/d/copy" && rm "$A/d/c"
    eventually heard 'DELETE c'
    assert_equal 'MOVED_FROM a MOVED_TO new MOVED_FROM new MOVED_TO b' "$(grep MOVED events | xargs)"
    assert_equal "$(cd "$A" && getfattr -d d d/*)" "$(cd "$B" && getfattr -d d d/*)"
}

test_git_works() {
    three_mounts
    git=(git -c user.name=test -c user.email=test@localhost -c init.defaultBranch=main)
    assert_quiet "${git[@]}" init -q "$A/work"
    echo 1 >"$A/work/f"
    assert_quiet "${git[@]}" -C "$A/work" add f
    assert_quiet "${git[@]}" -C "$A/work" commit -qm first
    assert_quiet "${git[@]}" -C "$B/work" fsck --strict
    assert_quiet "${git[@]}" -C "$B/work" status --short
}

test_a_transaction_is_all_or_nothing() {
    three_mounts
    printf 'create %s 1\n' conf log old | quorumfs txn "$A"
    names=$(printf '%s\n' 'absent lock' 'write conf@version=0 2' 'append log 2' 'mkdir jobs' \
        'create jobs/t-@seq first' 'mv old jobs/t-@seq' | quorumfs txn "$B")
    assert_equal 't-0000000000 t-0000000001' "$(xargs <<<"$names")"
    assert_fails 'line 2.*version' quorumfs txn "$C" <<<$'rm log\nwrite conf@version=0 3'
    assert_equal '2 1 2 first 1' "$(cat "$C"/{conf,log,jobs/*} | xargs)"
}

# The slow mount's readings find values that are newer than their events.
test_changes_are_never_seen_out_of_order() {
    one_mount --hosts --anonymous
    echo 0 | tee "$A/data" >"$A/flag"
    echo 0.002 >"$(relay_of 1)/slow"
    as_client '
import time
for number in range(1, 151):
    for path in "/data", "/flag":
        zk.set_async(path, b"%d\n" % number)
    time.sleep(0.03 if number % 3 == 0 else 0.001)
zk.sync("/")' &
    flag=0
    while [ "$flag" -lt 150 ]; do
        read -r before <"$A/data" && read -r flag <"$A/flag" && read -r after <"$A/data"
        assert test "$flag" -le "$after" -a "$flag" -ge $((before - 1))
    done
}

test_exclusive_creation_has_one_winner() {
    three_mounts
    local round mount racers
    for round in {1..10}; do
        racers=()
        for mount in "$A" "$B" "$C"; do
            if (set -o noclobber && echo "$mount" >"$mount/$round") 2>/dev/null; then
                echo "$mount" >>"winners.$round"
            fi &
            racers+=($!)
        done
        await "${racers[@]}"
        assert cmp "winners.$round" "$A/$round"
    done
}

# shellcheck shell=bash
# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"

# Tries one change, of one transaction. Those that the tree refuses count too.
random_change() {
    local nodes directories
    mapfile -t nodes < <(find . | sort)
    mapfile -t directories < <(find . -type d | sort)
    local path=${nodes[RANDOM % ${#nodes[@]}]}
    local other=${directories[RANDOM % ${#directories[@]}]}/$((RANDOM % 5))
    case $((RANDOM % 12)) in
    0 | 1) mkdir "$other" ;;
    2 | 3) quorumfs txn . <<<"write $other $step" ;;
    4) quorumfs txn . <<<"write $other $step"$'\n'"append $path $step" ;;
    5 | 6) mv -T "$path" "$other" ;;
    7) rm -d "$path" ;;
    8) chmod "7$((RANDOM % 8))$((RANDOM % 8))" "$path" ;;
    9) setfattr -n user.zk.acl -v "uid:$((RANDOM % 3)):cdrwa,ip:10.0.0.1:r" "$path" ;;
    10) ln -sT "nowhere/$RANDOM" "$other" ;;
    11) touch -ch -d "@$RANDOM.25" "$path" ;;
    esac
}

test_a_pull_equals_a_recorded_copy_at_every_zxid() {
    one_mount
    mkdir "$A/app" recorded
    local seed=${SEED:-1} step zxid first last latest
    first=$(zxid_now)
    describe "$A/app" >"recorded/$((first))"
    RANDOM=$seed
    for ((step = 1; step <= $(scaled 60 1500); step++)); do
        cd "$A/app"
        random_change 2>/dev/null || true
        cd "$SCRATCH"
        zxid=$(zxid_now)
        [ -e "recorded/$((zxid))" ] || describe "$A/app" >"recorded/$((zxid))"
        ((step % 20)) || take_snapshot "$A"
    done
    last=$(zxid_now)
    assert test $((last - first)) -ge 25
    write_a_lot "$A"
    take_snapshot "$A"
    eventually has_old_log 1
    restart_member 1
    await_quorum
    for ((zxid = first; zxid <= last; zxid++)); do
        [ ! -e "recorded/$zxid" ] || latest=$zxid
        quorumfs pull "$A/app" "copy$zxid" --at "$(printf 0x%x $zxid)" >/dev/null
        diff "recorded/$latest" <(describe "copy$zxid") || fail "seed $seed, zxid $zxid"
    done
}

fill() {
    mkdir -p "$A/app/sub" "$A/app/name@seq@"
    echo text >"$A/app/sub/file"
    echo own >"$A/app/sub/.data"
    head -c 1M /dev/urandom >"$A/app/large"
    ln -s sub/file "$A/app/link"
    chown 1234:99 "$A/app/sub/file"
    chmod 2750 "$A/app/sub/file"
    touch -d 1960-02-03T04:05:06.5Z "$A/app/large"
    chmod 555 "$A/app/sub" "$A/app"
}

test_a_pull_is_what_the_mount_or_a_backup_holds() {
    one_mount
    fill
    describe "$A/app" >expected
    assert prints "$(zxid_now)" quorumfs pull "$A/app" now
    assert cmp expected <(describe now)
    quorumfs pull "$A/app/sub/file" file
    assert holds file text
    take_snapshot "$A"
    rm -r "$A/app"
    assert_fails 'there was no .*/app at zxid' quorumfs pull "$A/app" gone
    quorumfs pull "$A/app" from-backup --from backup
    assert cmp expected <(describe from-backup)
    stop_member 1
    quorumfs pull /app with-no-mount --from backup
    assert cmp expected <(describe with-no-mount)
    assert_fails 'not a quorumfs backup' quorumfs pull /app bad --from expected
}

test_a_failure_leaves_the_destination_as_it_was() {
    one_mount
    fill
    mkdir disk
    mount -t tmpfs -o size=512k small disk
    mkdir disk/copy
    echo mine >disk/copy/precious
    assert_fails 'in the way' quorumfs pull "$A/app" disk/copy
    assert_fails 'in the way' quorumfs pull "$A/app/link" disk/copy
    assert_fails 'cannot be' quorumfs pull "$A/app" disk/. --replace
    assert_fails 'No space left.*nothing was changed' quorumfs pull "$A/app" disk/copy --replace
    assert prints $'disk\ndisk/copy\ndisk/copy/precious' find disk

    # Directories that their owner may not write to are replaced too, and leave nothing behind.
    rm "$A/app/large"
    chmod 644 "$A/app/sub/file"
    chown -R 1001 disk
    as_user 1001 quorumfs pull "$A/app" disk/copy --replace
    as_user 1001 quorumfs pull "$A/app" disk/copy/ --replace
    assert diff -r "$A/app" disk/copy
    assert prints copy ls -A disk
}

test_every_copy_is_of_one_instant() {
    three_mounts
    mkdir "$A/app"
    local round writer
    seq -f 'write f%g 0' 200 | quorumfs txn "$A/app"
    for ((round = 1; ; round++)); do
        seq -f "write f%g $round" 200 | quorumfs txn "$A/app"
        [ ! -e enough ] || break
    done &
    writer=$!
    for ((round = 0; round < $(scaled 10 200); round++)); do
        quorumfs pull "$B/app" "copy$round" >/dev/null
        assert prints 200 awk '{ print $1 }' <(cat "copy$round"/* | uniq -c)
    done
    touch enough
    await $writer
}

test_a_tree_deeper_than_a_local_path_may_be() {
    one_mount
    local path=d i
    for i in {1..300}; do
        echo "mkdir $path"
        path+=/directory-number-$i
    done | quorumfs txn "$A"
    ulimit -n 64
    quorumfs pull "$A/d" copy
    quorumfs pull "$A/d" copy --replace
    assert prints 300 wc -l < <(find copy -printf '\n')
    refute compgen -G '.quorumfs-pull-*'
}

test_progress_shows_on_a_terminal_and_a_signal_leaves_nothing() {
    one_mount
    mkdir "$A/app"
    seq -f 'create %g x' 1500 | quorumfs txn "$A/app"
    assert grep -q 'pulling: 1000 nodes' <(script -qec "quorumfs pull $A/app shown" /dev/null)
    assert_status $((128 + 15)) strace -o /dev/null -e trace=fchmod \
        -e inject=fchmod:signal=TERM:when=100 quorumfs pull "$A/app" stopped
    refute test -e stopped
    refute compgen -G '.quorumfs-pull-*'
}

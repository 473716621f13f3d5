# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119 # quoted commands are for other shells; options are optional
# The kernel never shows the past once a change has returned, and no caller hears of that as ESTALE.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

# With the replay stopped, nothing but a lookup drops what the kernel knows of a name.
test_a_change_that_returns_has_flushed_the_past() {
    together
    mkdir deleted replaced to_directory to_file renamed open changed
    touch {deleted,replaced,to_directory,renamed,open,changed}/n
    mkdir to_file/n
    cd "$B"
    stat ./*/n >/dev/null
    kill -STOP "$(replayer_of 2)"
    after() { # CASE COMMAND
        stat "$1/n" >/dev/null
        (cd "$A/$1" && eval "$2")
    }
    after deleted 'rm n'
    assert is_gone deleted/n
    after replaced 'echo new >m; mv m n'
    assert holds replaced/n new
    after to_directory 'rm n; mkdir n; touch n/child'
    assert test -e to_directory/n/child
    after to_file 'rmdir n'
    echo file >to_file/n
    after renamed 'mv n m'
    echo separate >renamed/n
    assert holds renamed/m ''
    exec 3<open/n
    after open 'rm n'
    assert is_gone open/n
    assert prints 0 stat -L -c %h /dev/fd/3
    after changed 'echo longer >n'
    assert prints 7 stat -c %s changed/n
    kill -CONT "$(replayer_of 2)"
}

test_a_new_mode_shows_before_its_event() {
    together
    touch n
    stat "$B/n" >/dev/null
    kill -STOP "$(replayer_of 2)"
    chmod 600 n
    assert prints 600 stat -c %a "$B/n"
    kill -CONT "$(replayer_of 2)"
}

test_a_reader_never_fails_while_its_file_is_replaced() {
    together
    echo 0 >f
    stat "$B/f" >/dev/null
    for value in {1..150}; do echo "$value" >new && mv new f; done &
    local writer=$! last=0 now
    until [ "$last" = 150 ]; do
        now=$(cat "$B/f")
        assert test "$now" -ge "$last"
        last=$now
    done
    await $writer
}

test_a_working_directory_follows_a_rename_on_another_host() {
    together
    mkdir -p from/d to
    cd "$B/from/d"
    mv "$A/from/d" "$A/to/e"
    eventually prints "$B/to/e" /bin/pwd -P
    echo x >f
    assert holds "$A/to/e/f" x
}

test_reads_fail_without_a_quorum() {
    together
    echo x >f
    exec 3<f
    stat f >/dev/null
    kill_member 2 3
    eventually not stat f
    assert_fails 'Host is down' cat f
    assert_fails 'Host is down' ls "$A"
    assert_fails 'Host is down' cat <&3
    assert_fails 'Host is down' sh -c ": >'$A/f'"
    assert_fails 'Host is down' stat - <&3
    start_member 2
    eventually holds "$A/f" x
}

test_control_files_and_unmounting_need_no_quorum() {
    three_mounts
    kill_member 2 3
    eventually holds "$A/.quorumfs/state" looking
    assert_fails 'Host is down' ls "$A"
    assert_matches metrics "$(ls "$A/.quorumfs")"
    assert prints looking jq -r .role "$A/.quorumfs/status"
    assert grep -q ^quorumfs_ "$A/.quorumfs/metrics"
    eventually umount "$A"
    await_clean_exit 1
}

test_read_only_mode_of_the_port_does_not_let_the_mount_lag() {
    echo readonlymode.enabled=true >zoo.cfg
    three_mounts --config "$SCRATCH/zoo.cfg"
    kill_member 2 3
    eventually holds "$A/.quorumfs/state" looking
    assert_fails 'Host is down' ls "$A"
}

test_stale_reads_go_on_without_a_quorum() {
    together --session-timeout 1000 --stale-reads
    echo x >f
    kill_member 2 3
    eventually grep -q ' 0 ' ../.quorumfs/lease
    assert holds f x
    assert_fails 'Host is down' sh -c ': >f'
    assert holds f x
}

test_a_working_directory_that_another_host_deletes_is_simply_empty() {
    together
    mkdir d
    cd "$B/d"
    stat "$B/d" >/dev/null
    kill -STOP "$(replayer_of 2)"
    stat "$B/d" >/dev/null
    rmdir "$A/d"
    for round in {1..5}; do assert_fails 'No such file' mkdir -p "$round/child"; done
    kill -CONT "$(replayer_of 2)"
}

# No mkdir takes @version, so the directory stays empty.
test_many_in_a_directory_that_another_host_deletes_hear_only_that_it_is_gone() {
    together
    local round rounds names jobs
    rounds=$(seq "$(scaled 5 100)")
    for round in $rounds; do mkdir -p "$round/d"; done
    stat "$B"/*/d >/dev/null
    for round in $rounds; do
        names=({"$B/$round/d",.}/{1..10}@version=1) jobs=()
        : >"$SCRATCH/errors"
        for _ in 1 2 3 4; do
            cd "$B/$round/d"
            while [ -d "$B/$round/d" ]; do mkdir "${names[@]}" || true; done 2>>"$SCRATCH/errors" &
            jobs+=($!)
        done
        eventually grep -q Invalid "$SCRATCH/errors"
        rmdir "$A/$round/d"
        await "${jobs[@]}"
        refute grep -a Stale "$SCRATCH/errors"
    done
}

# The replay shows the directory at its old name, while the reader wants it at the new one.
test_a_directory_that_was_never_looked_up_arrives_without_an_error() {
    together
    local round rounds jobs=()
    rounds=$(seq "$(scaled 100 3000)")
    mkdir from to
    for round in $rounds; do mkdir "from/$round"; done
    for round in $rounds; do
        until cd "$B/to/$round"; do :; done
        for _ in {1..20}; do cd "$B/to/$round" || true; done
    done 2>"$SCRATCH/errors" &
    jobs+=($!)
    for round in $rounds; do mv "from/$round" to; done
    await "${jobs[@]}"
    refute grep Stale "$SCRATCH/errors"
}

test_writers_that_retry_together_reach_the_files_that_replaced_theirs() {
    together
    local cached file name jobs
    mkdir -p {old,both}/new
    touch {old,both}/{.,new}/{a..h}{1..6}
    stat "$B/both/new/h6" >/dev/null
    for cached in old both; do
        kill -STOP "$(replayer_of 2)"
        stat "$B/$cached"/{a..h}{1..6} >/dev/null
        [ $cached = old ] || stat "$B/$cached"/new/* >/dev/null
        mv "$cached"/new/* "$cached"
        jobs=()
        for name in {a..h}; do
            for file in "$B/$cached/$name"{1..6}; do true >>"$file" || exit; done &
            jobs+=($!)
        done
        await "${jobs[@]}"
        kill -CONT "$(replayer_of 2)"
    done
}

# O_PATH holds the lookup's result, so that the kernel's one retry cannot hide a stale handle.
test_a_guarded_write_loses_if_its_file_goes_between_its_lookup_and_its_open() {
    together
    local change call
    for change in 'mv new f' 'rm f'; do
        for call in 'os.open(found, os.O_WRONLY | os.O_TRUNC)' 'os.truncate(found, 1)'; do
            echo old | tee f >new
            assert_fails 'resource busy' python3 -c "import os, sys
found = '/proc/self/fd/%d' % os.open(sys.argv[1], os.O_PATH)
os.system('$change')
$call" "$B/f@version=$(attribute version f)"
        done
    done
}

test_a_chmod_reaches_the_file_that_replaced_an_open_one() {
    together
    touch f new
    exec 7<"$B/f"
    kill -STOP "$(replayer_of 2)"
    stat "$B/f" >/dev/null
    mv new f
    eventually prints 0 stat -L -c %h /dev/fd/7
    chmod 600 "$B/f"
    kill -CONT "$(replayer_of 2)"
    assert prints 600 stat -c %a f
}

# So does one that is replaced between getxattr's lookup and its question, here or on another host.
test_a_replaced_file_still_shows_its_last_version() {
    local replacer version
    three_mounts
    create_file "$A/file" first
    for replacer in "$B" "$A"; do
        version=$(attribute version "$A/file")
        exec 3<"$A/file"
        create_file "$replacer/new" next
        mv "$replacer/new" "$replacer/file"
        assert_equal $((version + 1)) "$(attribute version "$A/file")"
        assert_equal "$version" "$(attribute version /dev/fd/3)"
        assert_matches "dataVersion = $version" "$(attribute stat /dev/fd/3)"
    done
}

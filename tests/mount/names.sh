# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119 # quoted commands are for other shells; options are optional
# Flags, quoted and long names, .data, and the user.zk.* attributes.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

test_only_exact_words_are_flags() {
    alone
    touch me@host a@ a@seq@ a@seq@@ .data@ a@version a@Seq
    assert prints $'.data@\na@\na@Seq\na@seq@\na@seq@@\na@version\nme@host' ls -A
    local bad
    for bad in a@version=x a@ttl=0 a@seq@seq a@ephemeral@container a@ephemeral=0 @ephemeral a@last \
        $'new\nline' $'\xff'; do
        assert_fails 'Invalid argument' mkdir "$bad"
    done
}

test_long_names_and_deep_paths_work_and_raise_events() {
    together
    local name deep
    name=$(printf 'n%.0s' {1..1000})
    deep=$name/$name/$name
    mkdir -p "$deep"
    (cd "$deep" && mkdir -p "$deep")
    (cd "$B/$deep" && record_events "$SCRATCH/events" -e close_write "$deep")
    (cd "$deep" && echo x >"$deep/$name")
    eventually holds "$SCRATCH/events" "CLOSE_WRITE,CLOSE $name"
    assert_equal 8 "$(find "$B" | wc -l)"
}

test_every_way_of_making_takes_the_next_number() {
    alone
    echo 0 >t-@seq
    assert prints t-0000000000 readlink t-@last
    mkdir t-@seq
    touch t-@seq
    assert prints t-0000000002 readlink t-@last
    : >t-@seq
    assert prints t-0000000003 readlink t-@last
    cp t-0000000000 t-@seq
    assert has_attribute version t-@last 0
    assert_equal 0 "$(cat <t-@last)"
    rm t-@last
    assert is_gone t-0000000004
    assert_status 1 sh -c 'readlink t-@last; exit $?'
}

test_a_failed_write_leaves_no_last_number() {
    alone
    assert_fails 'too large' sh -c 'echo 1 >u@seq; head -c 2000000 /dev/zero >u@seq || readlink u@last'
}

test_each_script_has_its_own_last() {
    alone
    local script scripts=()
    for script in 1 2 3 4; do
        sh -c 'for i in $(seq 15); do echo $$ $i >t@seq; [ "$(cat t@last)" = "$$ $i" ] || exit; done' &
        scripts[script]=$!
    done
    await "${scripts[@]}"
}

test_a_moved_file_does_not_linger_under_a_flagged_name() {
    alone
    echo first >draft
    echo guarded >other
    create_file f zero
    stat draft other >/dev/null
    mv draft t-@seq
    echo second >t-@seq
    assert prints $'first\nsecond' cat t-*
    mv other f@version=0
    assert_fails busy sh -c 'echo lost >f@version=0'
    assert holds f guarded
}

test_version_guards_every_change() {
    alone
    create_file f zero
    echo one >f@version=0
    local shell
    for shell in "${SHELLS[@]}"; do
        refute in_shell "$shell" -c 'echo no >f@version=0'
        refute in_shell "$shell" -c 'echo no >f@version=2'
        refute in_shell "$shell" -c 'echo no >>f@version=2'
        refute in_shell "$shell" -c 'echo no >absent@version=0'
    done
    probe fails EBUSY open f@version=2 wt
    probe open f@version=1 wt write two fsync seek 0 write TWO close
    echo new >draft
    assert_fails busy mv draft f@version=2
    assert_fails busy mv draft@version=1 f
    assert_fails busy rm f@version=2
    assert holds f TWO
    rm f@version=3
    mkdir d
    echo data >d/.data
    assert_fails busy sh -c '/bin/echo no >d/.data@version=0'
    rm d/.data
    assert_fails busy rmdir d@version=0
    rmdir d@version=2
    assert prints draft ls
}

test_ttl_and_container_nodes_end_by_themselves() {
    alone
    echo x >short@ttl=1
    echo x >long@ttl=1000
    mkdir box@container box@container/child unused@container
    assert prints child ls box
    rmdir box/child
    eventually prints $'long\nunused' ls
}

test_a_directory_keeps_its_own_data() {
    alone
    mkdir d
    assert prints '' ls -A d
    echo own >d/.data
    touch d/child
    assert prints $'.data\nchild' ls -A d
    assert has_attribute data_length d 4
    assert_quiet cp -a d copy
    mkdir unpacked
    tar -c d | assert_quiet tar -x -C unpacked
    assert_quiet sed -i s/own/edited/ d/.data
    assert prints $'edited\nown\nown' cat {d,copy,unpacked/d}/.data
    rm d/child
    assert_fails 'not empty' rmdir d
    rm -r d

    echo was a file >f
    mkdir f@dir
    assert holds f/.data 'was a file'
    assert_fails 'No such file' mkdir absent@dir
}

test_a_flagged_directory_is_the_same_directory() {
    alone
    mkdir box@container
    assert_equal "$(stat -c %i box)" "$(stat -c %i box@container)"
    cd box
    ls ../box@container
    assert prints "$A/box" pwd -P
}

test_an_acl_that_only_shows_a_mode_is_not_listed() {
    alone
    create_file f abc
    assert_equal 12 "$(getfattr -d f 2>&1 | grep -c '^user\.zk\.')"
}

test_attributes_show_the_stat() {
    alone
    create_file f abc
    echo defg >f
    assert has_attribute version f 1
    assert has_attribute data_length f 5
    assert has_attribute num_children . 1
    assert has_attribute ephemeral_owner f 0x0
    assert has_attribute pzxid . "$(attribute czxid f)"
    assert_matches '^cZxid = 0x[0-9a-f]+.ctime = [A-Z].*dataVersion = 1.*numChildren = 0$' \
        "$(attribute stat f)"
    setfattr -n user.zk.version -v 9 f # as rsync -X does
    assert has_attribute version f 1
    assert_fails 'not supported' setfattr -n user.other -v 9 f
    assert_fails 'No such attribute' attribute nothing f
    assert_quiet cp -a f g
}

test_the_reserved_directories_are_reachable_but_unlisted() {
    alone
    assert prints app ls -A ..
    assert test -d ../zookeeper
    assert_matches state "$(ls ../.quorumfs)"
    assert_fails 'not permitted' touch ../.quorumfs/new
    assert_fails 'not permitted' rm ../.quorumfs/state
    mkdir ../.quorumfs@ .quorumfs
    assert prints $'.quorumfs@\napp' ls -A ..
}

test_a_listing_survives_changes_to_its_directory() {
    alone
    local count
    count=$(scaled 600 100000)
    seq -f 'create entry-with-a-longish-name-%.0f x' "$count" |
        split -l 5000 --filter 'quorumfs txn .'
    assert_equal "$count" "$(find . -type f -size -2 | wc -l)"
    assert_equal "$count" "$(find . -type f -print -delete | wc -l)"
    assert prints '' ls
}

test_spellings_with_a_version_do_not_pile_up() {
    alone
    create_file f 0
    exec 3<f@version=0
    local version
    for version in {0..80}; do echo x >"f@version=$version"; done
    eventually prints "$A/f@version=0 (deleted)" readlink /proc/$$/fd/3
}

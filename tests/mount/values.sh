# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119 # quoted commands are for other shells; options are optional
# When a written value appears, and which value a reader gets.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

test_a_programs_write_is_one_version_at_its_close() {
    alone
    probe open f wct write one write two size 6 close
    assert holds f onetwo
    assert has_attribute version f 0
    probe open f wt write three size 5 sh '[ "$(cat f)" = onetwo ] && [ "$(stat -c %s f)" = 6 ]' close
    assert holds f three
    assert has_attribute version f 1
    probe open f b seek 1 write X seek 0 read 9 tXree fsync sh '[ "$(cat f)" = tXree ]' close
    assert has_attribute version f 2
}

test_a_redirection_is_one_version_in_every_shell() {
    alone
    local shell version=0
    create_file f old
    for shell in "${SHELLS[@]}"; do
        $shell -c '{ echo a; /bin/echo b; echo aside >&2; x=$(cat f); echo "$x"; } >f' 2>/dev/null
        assert has_attribute version f $((++version))
        assert holds f $'a\nb\nold'
        $shell -c '/bin/echo old >f'
        assert has_attribute version f $((++version))
    done
}

test_a_bare_truncation_is_seen_at_once_on_its_own_mount() {
    alone
    local round
    for round in {1..30}; do
        echo text >f
        : >f
        assert test ! -s f
        : >"new$round"
        assert test -e "new$round"
    done
    echo text >f
    probe open f wt dup sh '[ -s f ]' close
    assert holds f ''
}

test_a_late_truncation_blanks_no_later_write() {
    alone
    echo old >f
    exec 3>f
    echo new >f
    exec 3>&-
    assert holds f new
    (echo appended >&4) 3>f 4>>f
    assert holds f appended
    { echo direct >/dev/stdout; } >g
    assert holds g direct
}

test_a_shell_publishes_although_it_has_the_file_open_again() {
    together
    echo old >f
    exec 8<f
    exec 9>f
    echo new >f
    assert holds "$B/f" new
}

test_a_new_file_keeps_its_inode_number() {
    alone
    exec 3>f
    local before
    before=$(stat -L -c %i /dev/fd/3)
    echo x >&3
    exec 4</dev/fd/3 3>&-
    assert holds f x
    assert prints "$before" stat -c %i f
    assert prints "$before" find . -name f -printf %i
}

test_a_new_file_appears_with_its_value_or_after_staying_open() {
    together
    probe open f wc write value sh '! ls "$B" | grep -q f' close
    assert has_attribute version f 0
    probe open exclusive wcx sh '[ -e "$B/exclusive" ]' close
    exec 3>log 4>task@seq
    eventually test -e "$B/log"
    assert prints $'exclusive\nf\nlog' ls "$B"
    echo work >&4
    exec 3>&- 4>&-
    assert holds task@last work
}

test_an_early_creation_keeps_another_hosts_value() {
    together
    probe open f wct sh 'echo theirs >"$B/f"; sleep 0.2' close
    assert holds f theirs
}

test_a_failed_redirection_discards_the_whole_value() {
    alone
    echo kept >f
    assert_fails 'too large' sh -c 'head -c 1048577 /dev/zero >f'
    assert_fails 'too large' sh -c 'head -c 1048577 /dev/zero >new'
    assert holds f kept
    assert test ! -s new
}

test_a_failed_write_discards_the_whole_value() {
    alone
    echo kept >f
    probe open f wt write a seek 1048576 fails EFBIG write b seek 1 fails EFBIG write c fails EFBIG close
    assert holds f kept
    head -c 1048576 /dev/urandom | tee "$SCRATCH/big" >f
    assert cmp f "$SCRATCH/big"
    assert_fails 'too large' sh -c '/bin/echo >>f'
    assert_fails 'too large' truncate -s 1048577 f
    assert cmp f "$SCRATCH/big"
}

test_one_pass_reads_one_version() {
    alone
    printf abcdef >f
    probe open f r read 3 abc sh 'printf 123456789 >f' read 9 def read 9 '' seek 0 read 9 123456789
    probe open f r read 20 123456789 read 9 '' sh 'printf more >>f' read 9 more
    # What a program that trusts fstat asks for is still a whole value.
    printf short >f
    probe open f r size 5 sh 'printf "much longer" >f' read 5 short
    probe open f r sh 'printf newest >f' read 99 newest
}

test_appends_from_every_host_arrive_and_tail_shows_them() {
    together
    : >log
    tail -n +1 -s 0.05 -f "$C/log" >"$SCRATCH/tailed" &
    local mount writers=()
    for mount in "$A" "$B" "$C"; do
        for line in {1..20}; do echo "$mount $line" >>"$mount/log"; done &
        writers+=($!)
    done
    await "${writers[@]}"
    sync log
    assert_equal 60 "$(sort -u log | wc -l)"
    eventually cmp log "$SCRATCH/tailed"
}

test_an_open_file_outlives_its_name() {
    together
    printf value >f
    probe open f b unlink f size 5 read 9 value write more fsync seek 0 read 20 valuemore close
    probe open g bc write text unlink g seek 0 read 9 text close
    printf value >h
    probe open h r sh 'rm "$B/h"' size 5 read 9 value
    assert prints '' ls
}

test_a_file_renamed_before_its_close_has_its_value() {
    alone
    echo old >f
    probe open new wct write first rename new f sh '[ "$(cat f)" = first ]' write ' and more' close
    assert holds f 'first and more'
    probe open new wcx write second rename new f sh '[ "$(cat f)" = second ]' close
}

test_a_write_whose_open_missed_a_deletion_is_stored() {
    together
    echo old >f
    probe open f wt sh 'rm "$B/f"' write new close
    assert holds f new
}

test_a_child_that_inherits_a_file_stores_what_it_writes() {
    alone
    mkfifo "$SCRATCH/go"
    probe open f wct sh '(read -r _ <"$SCRATCH/go"; echo late >&3) &' close 3>&-
    echo >"$SCRATCH/go"
    eventually holds f late
}

test_a_program_may_exec_with_a_file_open() {
    alone
    probe open f wcte exec true
    probe open g@ephemeral=mount wcte write x exec true
    assert prints $'f\ng' ls
}

test_a_file_can_be_lengthened_but_has_no_second_name() {
    together
    printf abc >f
    truncate -s 5 f
    assert cmp "$B/f" <(printf 'abc\0\0')
    assert_fails 'not permitted' ln f hard
    assert_fails 'not permitted' mkfifo fifo
}

test_times_and_links_can_be_set() {
    together
    printf abc >f
    touch -d '2001-02-03 04:05:06.789 UTC' f
    cp -p f g
    ln -s g link
    mkdir d
    touch -d '1969-01-01 UTC' d
    assert prints 981173106.789 stat -c %.3Y "$B/g"
    assert prints -31536000 stat -c %Y "$B/d"
    assert holds "$B/link" abc
    touch d/child
    assert test d -nt g
}

test_an_append_keeps_what_followed_a_pending_truncation() {
    together
    echo old >f
    exec 9>f
    echo from-b >>"$B/f"
    echo from-a >>f
    assert grep from-b f
}

test_a_redirection_is_one_version_while_a_child_writes() {
    alone
    create_file f old
    {
        (for line in {1..100}; do echo "$line"; done) &
        for _ in {1..100}; do : >&2; done
        wait $!
    } >f
    assert has_attribute version f 1
}

test_an_empty_copy_keeps_its_time() {
    alone
    echo old >f
    touch -d @1000 "$SCRATCH/empty"
    cp -p "$SCRATCH/empty" f
    assert prints '0 1000' stat -c '%s %Y' f
}

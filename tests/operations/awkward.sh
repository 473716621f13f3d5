# shellcheck shell=bash
# Awkward arguments, input and descriptors, given to the commands that work on a running member.

with_output_closed() { "$@" >&-; }

test_output_that_cannot_be_written_is_an_error_that_says_what_was_done() {
    one_mount
    assert_fails 'standard output: Bad file' with_output_closed quorumfs lock --help
    assert_fails 'standard output: Bad file' with_output_closed quorumfs watch "$A"
    assert_fails 'changes were made' with_output_closed quorumfs txn "$A" <<<'create t-@seq'
    assert compgen -G "$A/t-*"
    assert with_output_closed quorumfs lock "$A/lock" -- test ! -e /proc/self/fd/1
}

test_a_registration_may_hold_any_text() {
    one_mount
    local text
    for text in -5 --help ''; do
        assert prints "$text" quorumfs register "$A/r" "$text" -- cat "$A/r"
    done
    assert_fails 'is the mount point' quorumfs register "$A" x -- true
}

test_an_illegal_name_is_explained() {
    one_mount
    local name=$A/$'a\nb'
    assert_fails 'a\\x0ab: .*control characters' quorumfs wait --exists "$name"
    assert_fails 'a\\x0ab: .*control characters' quorumfs lock "$name" -- true
    assert_fails 'a\\x0ab: .*control characters' quorumfs register "$name" x -- true
    assert_fails 'only double quotes' quorumfs txn "$A" <<<"write 'a b' x"
    assert_fails "'rm (é)+': No such" quorumfs txn "$A" <<<"rm $(printf 'é%.0s' {1..40})"
}

test_a_lock_behind_a_dangling_link_is_guarded_by_the_mount_that_it_is_on() {
    one_mount
    mkdir other
    launch 2 quorumfs mount "$SCRATCH/other" -f --data "$SCRATCH/data" --session-timeout 2000
    quorumfs status other --wait 20 >/dev/null
    ln -s "$SCRATCH/other/lock" "$A/link"
    # shellcheck disable=SC2016 # for the inner shell
    assert_status 75 quorumfs lock "$A/link" -- sh -c 'kill -STOP "$0"; sleep 20' "$(pid_of 2)"
    kill -CONT "$(pid_of 2)"
    ln -s "$SCRATCH/plain" "$A/outward"
    assert_fails 'not on a quorumfs mount' quorumfs lock "$A/outward" -- true
}

test_a_time_limit_holds_when_the_caller_blocks_its_signal() {
    one_mount
    assert_status 1 timeout 20 env --block-signal=ALRM quorumfs wait -w 0.1 --exists "$A/never"
}

test_a_backup_takes_any_data_directory_and_spares_its_files() {
    local data=$SCRATCH/$'d\xe4ta'
    launch 1 quorumfs serve --data "$data"
    quorumfs status "$data" --wait 20 >/dev/null
    assert_quiet quorumfs backup "$data" "$data/backup"
    assert quorumfs verify "$data/backup"
    assert_fails 'own files' env -C "$data" quorumfs backup . state
}

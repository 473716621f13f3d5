# shellcheck shell=bash
# What must come out the same on each version of Linux and libfuse. `make test-libraries` and
# `make test-guest` run these on others than this machine's.
# shellcheck disable=SC2016 # the probe's shell expands these

# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

name_of_length() { # BYTES
    printf "%0$1d" 0
}

test_statfs_gives_the_longest_name_that_the_kernel_takes() {
    alone
    local limit
    limit=$(stat -f -c %l .)
    assert_matches '^(1024|4095)$' "$limit"
    echo kept >"$(name_of_length "$limit")"
    assert holds "$(name_of_length "$limit")" kept
    assert_fails 'too long' touch "$(name_of_length $((limit + 1)))"
}

test_a_name_too_long_for_the_kernel_leaves_the_others_listed() {
    alone
    local long expected=(a z)
    long=$(name_of_length 1025)
    printf 'create %s\n' a "$long" z | quorumfs txn .
    [ "$(stat -f -c %l .)" = 1024 ] || expected=("$long" a z)
    assert prints "$(printf '%s\n' "${expected[@]}")" ls
    quorumfs txn . <<<"rm $long"
    assert prints $'a\nz' ls
}

test_statx_is_answered_when_it_asks_for_more_than_stat_does() {
    alone
    echo value >f
    assert_matches '^6 ' "$(timeout -s KILL 10 stat -c '%s %w' f)"
}

test_closing_a_read_only_descriptor_keeps_the_lock_of_another() {
    together
    touch f
    probe open f b fcntl x 0 0 open f r close sh 'probe open "$B/f" b fails EAGAIN fcntl x 0 0'
}

test_a_kernel_that_is_too_old_is_refused() {
    mkdir old
    assert_fails 'needs Linux 5.14 or later, and this host runs 2.6' \
        setarch --uname-2.6 quorumfs mount old --data data
    refute test -e data
}

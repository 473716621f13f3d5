# shellcheck shell=bash
# Sequential names in a directory whose names are ahead of the ensemble's counter.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

name_of() { printf 'j-%010d' "$1"; }
make_queue() { # DIRECTORY NUMBER
    mkdir "$1" && echo copied >"$1/$(name_of "$2")"
}

test_every_way_to_take_a_number_goes_on_above_the_names() {
    three_mounts
    local way number=0
    mkdir "$A/q"
    for way in 'echo >j-@seq' 'echo | tee j-@seq' 'mkdir j-@seq@ephemeral=mount' \
        'echo >new && mv new j-@seq' 'echo create j-@seq | quorumfs txn .'; do
        number=$((number + 10))
        echo >"$A/new" && mv "$A/new" "$A/q/$(name_of $number)"
        env -C "$B/q" sh -c "$way" >/dev/null
        assert test -e "$C/q/$(name_of $((number + 1)))"
    done
    assert has_entries 10 "$C/q"
}

test_clients_and_an_emptied_queue_go_on_above_a_large_gap() {
    local gap=5000
    one_mount --anonymous
    make_queue "$A/q" "$gap"
    echo >"$A/q/j-@seq"
    assert prints "$(name_of $((gap + 1)))" readlink "$A/q/j-@last"
    assert prints "/q/$(name_of $((gap + 2)))" as_client 'print(zk.create("/q/j-", sequence=True))'
    rm "$A"/q/*
    restart_member 1
    echo >"$A/q/j-@seq"
    assert prints "['$(name_of $((gap + 3)))']" as_client 'print(zk.get_children("/q"))'
}

test_a_huge_gap_is_refused_until_its_names_have_gone() {
    one_mount
    cd "$A"
    make_queue q 100001
    echo >"q/$(name_of 7)"
    echo >"q/$(name_of 999999999)"
    assert_fails 'too large' bash -c 'echo >q/j-@seq'
    assert_fails 'too large' mkdir q/j-@seq
    assert prints 1 grep -c "refused in $CHROOT/q: .* is 3, .* name j-0999999999" "$(log_of 1)"
    assert prints 3 attribute cversion q

    # As the log advises.
    mkdir new
    for name in q/j-0[09][09][09][19]*; do mv "$name" new/j-@seq; done
    assert_equal 'new/j-0000000000 new/j-0000000001' "$(echo new/*)"
    echo >q/j-@seq
    assert prints "$(name_of 8)" readlink q/j-@last
}

test_racing_mounts_get_numbers_in_the_order_of_their_commits() {
    three_mounts
    local mount racers=()
    make_queue "$A/q" 4000
    for mount in "$A" "$B" "$C"; do
        for _ in {1..10}; do mkdir "$mount/q/j-@seq"; done &
        racers+=($!)
    done
    await "${racers[@]}"
    assert has_entries 31 "$A/q"
    getfattr --absolute-names -n user.zk.czxid "$A"/q/* | grep -o '0x[0-9a-f]*' | xargs printf '%d\n' >zxids
    assert has_lines 31 zxids
    assert sort -nuc zxids
}

test_a_mount_that_lags_numbers_above_what_it_has_yet_to_see() {
    three_mounts --hosts --stale-reads --session-timeout 20000
    mkdir "$A/q" && sync "$B"
    isolate 1
    echo >"$B/q/$(name_of 50)"
    mkdir "$A/q/j-@seq" &
    eventually grep -q fuse "/proc/$!/stack"
    heal
    await $!
    assert test -d "$A/q/$(name_of 51)"
}

test_a_reply_that_is_lost_while_the_counter_is_raised_makes_no_second_node() {
    three_mounts --hosts --session-timeout 20000
    make_queue "$A/q" 50
    with_loss reply quorumfs-passing 'mkdir q/j-@seq'
    assert_equal 'j-0000000050 j-0000000051' "$(cd "$B/q" && echo *)"
}

test_a_transaction_numbers_above_the_names_that_it_makes() {
    one_mount
    cd "$A"
    steps() { printf '%s\n' "$@" | quorumfs txn .; }
    assert prints j-0000000001 steps 'mkdir q' 'create q/j-0000000000' 'create q/j-@seq'
    assert prints j-0000000010 steps 'create q/j-0000000009' 'create q/j-@seq'
    assert_fails 'line 3' steps 'mkdir new' 'create new/j-0000000009' 'create new/j-@seq'
    refute test -e new
}

test_a_user_who_may_not_create_does_not_raise_the_counter() {
    one_mount
    make_queue "$A/q" 50
    chmod 755 "$A/q"
    assert_fails denied as_nobody quorumfs txn "$A/q" <<<'create j-@seq'
    assert prints 1 attribute cversion "$A/q"
}

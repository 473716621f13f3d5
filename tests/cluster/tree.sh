# shellcheck shell=bash
# Three mounts show one tree, and keep it.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

build_tree() {
    head -c 1048576 /dev/urandom >random
    share_directory app/old/deep
    create_file "$A/app/web.conf" port=80
    cp random "$B/app/blob"
    echo gone >"$C/app/old/deep/file"
    mv "$B/app/web.conf" "$B/app/www.conf"
    rm -r "$A/app/old"
    echo about >"$C/app/.data"
    echo 'port=81' >"$C/app/www.conf"
}

check_tree() {
    local mount
    for mount in "$A" "$B" "$C"; do
        assert_equal '.data blob www.conf' "$(shopt -s dotglob && cd "$mount/app" && echo *)"
        assert holds "$mount/app/www.conf" port=81
        assert holds "$mount/app/.data" about
        cmp random "$mount/app/blob"
        assert_equal "$(cd "$A" && getfattr -d app/*)" "$(cd "$mount" && getfattr -d app/*)"
    done
    assert_matches 'user.zk.version="1"' "$(cd "$B" && getfattr -d app/www.conf)"
    assert_equal 1048576 "$(attribute data_length "$C/app/blob")"
}

test_one_tree_everywhere_and_after_all_are_killed() {
    three_mounts
    build_tree
    check_tree
    kill_member 1 2 3
    start_members 1 2 3
    await_quorum
    check_tree
    eventually digests_agree
}

test_tree_survives_a_clean_stop_of_all() {
    three_mounts
    build_tree
    for id in 1 2 3; do stop_member $id; done
    start_members 1 2 3
    await_quorum
    check_tree
}

test_a_change_shows_its_maker_all_earlier_changes() {
    three_mounts
    share_directory d
    for round in $(seq "$(scaled 60 2000)"); do
        echo "$round" >"$A/d/value"
        mkdir "$A/d/made-$round"
        [ "$round" = 1 ] || rmdir "$A/d/made-$((round - 1))"
        echo x >"$B/d/unrelated"
        read -r seen <"$B/d/value"
        assert_equal "$round" "$seen"
        assert test -d "$B/d/made-$round"
        refute test -e "$B/d/made-$((round - 1))"
    done
}

test_appends_from_all_hosts_arrive_and_tail_shows_them() {
    three_mounts
    count=$(scaled 50 1000) jobs=()
    : >"$A/log"
    tail -n +1 -s 0.1 -f "$C/log" >followed &
    for id in 1 2 3; do
        for line in $(seq "$count"); do echo "$id $line" >>"$(mount_of $id)/log"; done &
        jobs+=($!)
    done
    await "${jobs[@]}"
    for id in 1 2 3; do assert_equal "$(seq "$count")" "$(sed -n "s/^$id //p" "$A/log")"; done
    eventually cmp "$A/log" followed
}

rewrite_with_builtins() { for line in {1..20}; do echo "round $1 line $line"; done >"$A/file"; }
rewrite_with_printf() { printf "round $1 line %s\n" {1..20} >"$A/file"; }
rewrite_with_a_child() {
    {
        printf "round $1 line %s\n" {1..9}
        /bin/echo "round $1 line 10"
        printf "round $1 line %s\n" {11..20}
    } >"$A/file"
}

test_a_reader_never_sees_an_empty_or_partial_value() {
    three_mounts
    rewrite_with_printf 0
    first=$(attribute version "$A/file")
    readers=()
    for mount in "$A" "$B"; do
        (
            last=0 changes=0
            until [ -e finished ]; do
                mapfile -t lines <"$mount/file"
                read -r _ round _ <<<"${lines[0]:-}"
                printf -v whole "round $round line %s " {1..20}
                assert_equal "$whole" "${lines[*]} "
                assert test "$round" -ge "$last"
                changes=$((changes + (round > last))) last=$round
            done
            assert test "$changes" -gt 1
        ) &
        readers+=($!)
    done
    ways=(rewrite_with_builtins rewrite_with_printf rewrite_with_a_child)
    rounds=$(scaled 45 3000)
    for round in $(seq "$rounds"); do "${ways[round % 3]}" "$round"; done
    touch finished
    await "${readers[@]}"
    assert_equal $((first + rounds)) "$(attribute version "$A/file")"
}

# shellcheck shell=bash
# Changing who is in the cluster, and what `status` shows of it.

# shellcheck disable=SC2034 # for the runner
TIMEOUT=300

# The election timeout grows with this, so a busy machine does not change the leader.
STEADY=(--session-timeout 60000)

peer_of() { echo "$1=$(address_of "$1"):$PEER_PORT"; }

peers_of() { # ID...
    local id list=''
    for id in "$@"; do list+=${list:+,}$(peer_of "$id"); done
    echo "$list"
}

voters_are() { # ID JSON
    prints "$2" status_of "$1" '[.members[] | select(.counts) | .id] | tojson'
}

status_matches() { # REGEX DIR
    local said
    said=$(quorumfs status "$2") || true
    [[ $said =~ $1 ]] || { echo "$said" && false; }
}

is_not_leader() { [ "$(leader)" != "$1" ]; }

# Appends numbered lines through one mount, and keeps a copy of those acknowledged.
start_writer() { # ID
    local file count
    file=$(mount_of "$1")/app/from-$1
    touch "written.$1"
    count=$(count_written "$1")
    rm -f "stop.$1"
    (
        while [ ! -e "stop.$1" ]; do
            /bin/echo $((++count)) >>"$file"
            echo $count >>"written.$1"
            sleep 0.01
        done
    ) &
    WRITERS[$1]=$!
}

stop_writer() { # ID
    touch "stop.$1"
    await "${WRITERS[$1]}"
    unset "WRITERS[$1]"
}

count_written() { wc -l <"written.$1"; }
has_written_past() { [ "$(count_written "$1")" -gt "$2" ]; }

await_more_writes() {
    local id goals=()
    for id in "${!WRITERS[@]}"; do goals[id]=$(($(count_written "$id") + $(scaled 3 50))); done
    for id in "${!goals[@]}"; do eventually has_written_past "$id" "${goals[id]}"; done
}

join() { # ID THROUGH
    start_member "$1"
    quorumfs member add "$(mount_of "$2")" "$(peer_of "$1")"
    await_quorum "$1"
    start_writer "$1"
    await_more_writes
}

leave() { # ID THROUGH
    stop_writer "$1"
    quorumfs member remove "$(mount_of "$2")" "$1"
    stop_member "$1"
    await_more_writes
}

test_one_host_grows_to_five_and_back_to_three_under_steady_writes() {
    local id
    plan_cluster 5 --hosts "${STEADY[@]}"
    PEERS='' start_member 1
    mkdir "$(mount_of 1)/app"
    echo 'from before' >"$(mount_of 1)/app/first"
    stop_member 1
    PEERS=$(peers_of 1) start_member 1
    await_quorum 1
    start_writer 1

    PEERS=$(peers_of 1 2 3)
    join 2 1
    join 3 2
    assert voters_are 1 '[1,2,3]'
    PEERS=$(peers_of 1 2 3 4 5)
    join 4 3
    join 5 1
    assert voters_are 1 '[1,2,3,4,5]'
    eventually status_matches '5 of 5 voters are up.* survives 2 more' "$(mount_of 1)"

    assert_equal 1 "$(leader)"
    leave 1 4
    leave 2 2
    eventually voters_are 3 '[3,4,5]'

    PEERS=$(peers_of 3 4 5)
    for id in 3 4 5; do
        stop_writer $id
        stop_member $id
        await_more_writes
        start_member $id
        await_quorum $id
        start_writer $id
        await_more_writes
    done

    for id in 3 4 5; do stop_writer $id; done
    eventually digests_agree
    assert holds "$(mount_of 5)/app/first" 'from before'
    for id in 1 2 3 4 5; do
        assert cmp written.$id "$(mount_of 5)/app/from-$id"
    done
    echo "acknowledged writes: $(cat written.? | wc -l)"
}

test_an_even_number_of_voters_gets_a_warning() {
    three_mounts
    assert_matches 'warning: 2 voters' "$(quorumfs member remove "$A" 3 2>&1)"
    assert_quiet quorumfs member add "$A" "$(peer_of 3)"
    assert voters_are 1 '[1,2,3]'
}

test_a_change_that_would_lose_the_quorum_is_refused() {
    three_mounts
    kill_member 3
    assert_fails quorum quorumfs member remove "$A" 2
    assert_fails 'member 7' quorumfs member remove "$A" 7
    assert_fails "'nowhere'" quorumfs member add "$A" 4=nowhere
    assert voters_are 1 '[1,2,3]'
    echo still >"$B/f"
}

test_a_new_voter_does_not_count_until_it_has_caught_up() {
    three_mounts
    kill_member 3
    assert_matches 'warning: .*member 4' "$(quorumfs member add "$A" "$(peer_of 4)" 2>&1)"
    assert voters_are 1 '[1,2,3]'
    echo still >"$B/f"
    eventually status_matches '2 of 3 voters.*4 +down .*no vote until' "$A"
    PEERS+=,$(peer_of 4) start_member 4
    eventually voters_are 1 '[1,2,3,4]'
}

test_step_down_moves_the_leadership() {
    three_mounts "${STEADY[@]}"
    local old
    old=$(leader)
    assert_quiet quorumfs member step-down "$(mount_of "$(others "$old" | head -n 1)")"
    eventually is_not_leader "$old"
    echo after >"$(mount_of "$old")/f"
}

test_an_observer_joins_and_is_promoted() {
    start_cluster 2 --serve
    PEERS+=,$(peer_of 3):observer
    quorumfs member add "$(data_of 1)" "$(peer_of 3):observer"
    start_member 3
    eventually prints observer role_of 3
    quorumfs member add "$(data_of 3)" "$(peer_of 3)"
    eventually prints follower role_of 3
    kill_member 1
    eventually find_leader 2 3
}

test_a_dead_host_is_replaced_at_a_new_address() {
    three_mounts
    echo kept >"$A/f"
    kill_member 3
    rm -r "$(data_of 3)"
    PEERS=$(peers_of 1 2),3=127.0.0.33:$PEER_PORT start_member 3
    quorumfs member add "$A" "3=127.0.0.33:$PEER_PORT"
    eventually holds "$C/f" kept
    eventually status_matches '3 of 3 voters' "$A"
    eventually status_matches '3 of 3 voters' "$C"
    kill_member 1
    echo again >"$C/f"
}

test_a_name_is_resolved_again_on_reconnecting() {
    printf '127.0.0.%s\n' '1 alpha' '2 beta' >hosts
    mount --bind hosts /etc/hosts
    plan_cluster 2 --serve
    PEERS=1=alpha:$PEER_PORT,2=beta:$PEER_PORT
    start_members 1 2
    await_quorum
    stop_member 2
    eventually prints looking role_of 1
    printf '127.0.0.%s\n' '1 alpha' '22 beta' >hosts
    # Member 2 cannot dial, so it is member 1 that must find it.
    nft -f - <<END
table ip test { chain in { type filter hook input priority 0; ip daddr 127.0.0.1 tcp dport $PEER_PORT drop; }; }
END
    start_member 2
    await_quorum
}

test_a_hosts_own_name_for_loopback_does_not_hide_it() {
    echo '127.0.1.1 alpha' >hosts
    mount --bind hosts /etc/hosts
    quorumfs keygen key
    launch 1 quorumfs serve --data "$SCRATCH/d" --id 1 --peers 1=alpha:2888 --key "$SCRATCH/key"
    quorumfs status d --wait 20 >/dev/null
    assert_matches '0\.0\.0\.0:2888' "$(ss -Hltn)"
}

test_a_member_behind_nat_listens_where_it_is_told() {
    plan_cluster 2 --serve
    PEERS=$(peer_of 1),2=192.0.2.2:$PEER_PORT
    start_member 1
    start_member 2 --peer-listen 127.0.0.2:3000
    await_quorum
    assert_matches '127\.0\.0\.2:3000' "$(ss -Hltn)"
}

test_a_silent_link_is_dropped_and_made_again() {
    three_mounts --hosts --session-timeout 3000
    cut_link 1 2
    eventually grep 'lost the link to member 2: it fell silent' "$(log_of 1)"
    heal
    eventually grep 'linked to member 2' "$(log_of 1)"
}

test_status_shows_who_leads_who_is_down_and_who_holds_what() {
    three_mounts "${STEADY[@]}"
    local first follower holder
    first=$(leader)
    follower=$(others "$first" | head -n 1)
    eventually status_matches "^Member $first leads. 3 of 3 voters are up.* survives 1 more failure\." \
        "$(mount_of "$follower")"

    mkdir -m 700 "$A/private"
    flock --no-fork "$A/private/deploy" sleep infinity &
    holder=$!
    eventually status_matches "exclusive +0x[0-9a-f]+ +$HOSTNAME +$holder +/private/deploy" "$B"
    kill $holder

    kill_member "$follower"
    eventually status_matches "survives no more failures.*"$'\n'"$follower +down" "$(mount_of "$first")"
    kill_member "$(others "$first" | tail -n 1)"
    eventually status_matches '^NO QUORUM.* 2 of 3 voters' "$(mount_of "$first")"
    assert_status 1 quorumfs status "$(mount_of "$first")" --json
}

test_other_users_see_the_status_but_no_paths_and_change_nothing() {
    three_mounts
    cp "$QUORUMFS" public-quorumfs
    local as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups ./public-quorumfs)
    mkdir -m 700 "$A/private"
    mkdir "$A/private/hidden@ephemeral"
    assert_matches hidden "$(quorumfs status "$A")"
    "${as_nobody[@]}" status "$A" >public
    assert grep -q leads public
    refute grep hidden public
    assert_fails 'only root' "${as_nobody[@]}" member remove "$A" 3
}

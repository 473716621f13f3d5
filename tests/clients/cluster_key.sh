# shellcheck shell=bash
# Changing the cluster's key while members and client mounts work.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

# Each member gets a key file of its own, ID.keys, which holds the key "old".
members_with_own_key_files() {
    local id
    plan_cluster 3
    cp "$KEY" old
    quorumfs keygen new
    for id in 1 2 3; do
        cp old $id.keys
        KEY=$PWD/$id.keys launch_member $id
    done
    await_quorum 1 2 3
    OLD=$(status_of 1 '.keys[0]')
}

reloads_of() { grep -c "this member's keys are\|keeping the old keys" "$(log_of "$1")" || true; }

reload() { # ID
    local before
    before=$(reloads_of "$1")
    kill -HUP "$(pid_of "$1")"
    eventually prints $((before + 1)) reloads_of "$1"
}

give_keys() { # ID FILE...
    cat "${@:2}" >"$1.keys"
    reload "$1"
}

keys_of() { status_of "$1" '.keys | join(" ")'; }
link_keys_of() { status_of "$1" '[.members[].link_key | values] | join(" ")'; }
sessions() { status_of 1 '[.session_list[].id] | sort'; }

# Keeps the time that each round took, in milliseconds, in the file "rounds".
append_until_stopped() { # FILE
    local number=0 began
    until [ -e stop ]; do
        began=${EPOCHREALTIME/./}
        echo $((++number)) >>"$1"
        echo $(((${EPOCHREALTIME/./} - began) / 1000)) >>rounds
        assert_equal $number "$(tail -n 1 "$1")"
    done
}

grows() { # FILE
    eventually has_lines $(($(wc -l <"$1") + 3)) "$1"
}

test_the_key_changes_under_load_with_no_error_and_no_lost_lock() {
    local id round fingerprint lock writers=() dirs=() before
    members_with_own_key_files
    add_key "$(mount_of 1)/app" team
    start_client 21 team "$(ports_of 1 2 3)"
    for id in 1 2 3 21; do
        dirs[id]=$(mount_of $id)/app
        [ $id != 21 ] || dirs[id]=$(mount_of $id)
        exec {lock}>"${dirs[id]}/lock$id" && flock "$lock"
        touch "${dirs[id]}/lines$id"
        append_until_stopped "${dirs[id]}/lines$id" &
        writers+=($!)
    done
    before=$(sessions)
    for round in $(seq "$(scaled 2 20)"); do
        for id in 1 2 3; do give_keys $id old new; done
        fingerprint=$(status_of 1 '.keys[1]')
        # The leader goes first in one round, and in the next all go at once.
        for id in $(leader 1 2 3) 1 2 3; do
            give_keys "$id" new
            ((round % 2 == 0)) || eventually prints "$fingerprint $fingerprint" link_keys_of "$id"
        done
        for id in 1 2 3; do eventually prints "$fingerprint $fingerprint" link_keys_of $id; done
        for id in 1 2 3 21; do grows "${dirs[id]}/lines$id"; done
        mv new old && quorumfs keygen new
    done
    touch stop
    await "${writers[@]}"
    for id in 1 2 3 21; do
        diff "${dirs[1]}/lines$id" <(seq "$(wc -l <"${dirs[1]}/lines$id")")
        refute flock -n "${dirs[1]}/lock$id" true
    done
    assert_equal "$before" "$(sessions)"
    start_client 22 team "$(ports_of 1 2 3)"
    echo "the slowest of $(wc -l <rounds) appends took $(sort -n rounds | tail -n 1) ms"
}

test_a_member_with_only_a_removed_key_is_cut_off_until_it_gets_the_new_one() {
    members_with_own_key_files
    give_keys 1 old new
    give_keys 2 old new
    eventually prints "$OLD $OLD" link_keys_of 1
    assert_matches "CLUSTER_KEY +LINKS_TO.$OLD +2,3.[0-9A-F]{8} +-" "$(quorumfs status "$(mount_of 1)")"
    give_keys 1 new
    give_keys 2 new
    eventually prints '' link_keys_of 3
    eventually mkdir "$(mount_of 1)/without"
    eventually grep -q "lacks this member's key" "$(log_of 1)"
    give_keys 3 new
    eventually test -d "$(mount_of 3)/without"
}

# Each member's newest key is one that the others lack.
test_members_find_the_key_that_they_share() {
    local id
    members_with_own_key_files
    kill_member 1 2 3
    for id in 1 2 3; do
        quorumfs keygen "own$id"
        cat old "own$id" >$id.keys
        KEY=$PWD/$id.keys start_member $id
    done
    for id in 1 2 3; do eventually prints "$OLD $OLD" link_keys_of $id; done
}

assert_keeps_keys() { # REGEX
    reload 1
    assert_matches "keeping the old keys: $1" "$(grep 'keeping the' "$(log_of 1)" | tail -n 1)"
    assert_equal "$OLD" "$(keys_of 1)"
}

test_a_bad_key_file_changes_nothing_and_is_logged() {
    local number
    members_with_own_key_files
    { cat new && head -c 40 old; } >1.keys
    assert_keeps_keys 'line 2 of .*1.keys is not a key'
    echo '# nothing' >1.keys
    assert_keeps_keys '.*holds no key'
    for number in $(seq 9); do quorumfs keygen "spare$number"; done
    cat spare* >1.keys
    assert_keeps_keys '.*more than 8 keys'
    cp new 1.keys && chmod 644 1.keys
    assert_keeps_keys '.*chmod'
    rm 1.keys
    assert_keeps_keys '.*No such file'
    eventually prints "$OLD $OLD" link_keys_of 1

    umask 077
    printf '\xef\xbb\xbf# the old one\r\n %s \r\n\r\n%s\r\n%s' "$(<old)" "$(<old)" "$(<new)" >1.keys
    reload 1
    assert_matches "^$OLD [0-9A-F]{8}$" "$(keys_of 1)"
}

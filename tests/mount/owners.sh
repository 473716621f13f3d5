# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119 # quoted commands are for other shells; options are optional
# Which process an ephemeral ends with.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

owner_of() { # PATH
    local holder
    holder=$(attribute holder "$1")
    echo "${holder##* }"
}

# Runs the commands as a script, which then stays. Its pid is in $script.
start_script() { # SHELL COMMANDS
    rm -f "$SCRATCH/ready"
    printf 'set -e\n%s\n: >"$SCRATCH/ready"\nsleep 600\nexit\n' "$2" >"$SCRATCH/script"
    $1 "$SCRATCH/script" &
    script=$!
    eventually test -e "$SCRATCH/ready"
}

test_what_tools_and_redirections_make_ends_with_the_script() {
    alone
    local shell node
    for shell in "${SHELLS[@]}"; do
        start_script "$shell" '
            mkdir by-mkdir@ephemeral
            touch by-touch@ephemeral
            echo x | tee by-tee@ephemeral >/dev/null
            cp /etc/passwd by-cp@ephemeral
            echo x >draft; mv draft by-mv@ephemeral
            busybox mkdir by-busybox@ephemeral
            env timeout 20 nice mkdir by-wrappers@ephemeral
            echo x >by-echo@ephemeral
            : >by-nothing@ephemeral
            hostname >by-hostname@ephemeral
            /bin/true >by-true@ephemeral
            /bin/echo x >>by-append@ephemeral
            x=$(mkdir by-substitution@ephemeral; echo)
            x=$(echo x >by-substituted-echo@ephemeral; echo)
            x=$(y=$(/bin/echo x >by-nested@ephemeral; echo); echo)'
        assert_equal 15 "$(find . -name 'by-*' | wc -l)" "$shell"
        for node in by-*; do
            assert_equal "$script" "$(owner_of "$node")" "$shell $node"
        done
        kill_job "$script"
        eventually prints '' ls
    done
}

test_an_ephemeral_link_ends_with_the_script() {
    alone
    start_script bash 'ln -s x link@ephemeral'
    assert test -L link
    kill_job "$script"
    eventually prints '' ls
}

test_what_a_background_job_makes_ends_with_the_job() {
    alone
    local shell
    for shell in "${SHELLS[@]}"; do
        start_script "$shell" '
            (mkdir gone@ephemeral; echo x >gone-too@ephemeral; :) & wait
            (mkdir a@ephemeral; echo x >b@ephemeral; hostname >c@ephemeral; sleep 600; :) &
            echo $! >"$SCRATCH/subshell"'
        eventually prints $'a\nb\nc' ls
        kill_job "$script"
        assert_equal "$(cat "$SCRATCH/subshell")" "$(for n in a b c; do owner_of $n; done | uniq)"
        kill -KILL "$(cat "$SCRATCH/subshell")"
        eventually prints '' ls
    done
}

test_what_a_program_makes_ends_with_the_program() {
    alone
    probe mkdir d@ephemeral open f@ephemeral wc write x close stay "$SCRATCH/ready" &
    eventually test -e "$SCRATCH/ready"
    assert has_attribute holder d "$(hostname) $!"
    assert_equal $! "$(owner_of f)"
    assert_fails 'not permitted' touch d/child
    kill_job $!
    eventually prints '' ls
}

test_the_name_may_choose_the_owner() {
    alone
    sleep 600 &
    local chosen=$!
    sh -c "mkdir a@ephemeral=$chosen b@ephemeral=mount; exit"
    assert_fails 'No such process' mkdir c@ephemeral=99999
    # There the sleep is pid 2.
    unshare --pid --fork sh -c 'sleep 600 & mkdir c@ephemeral=$!; wait' &
    eventually test -d c
    eventually prints sleep cat "/proc/$(owner_of c)/comm"
    kill -KILL $chosen "$(owner_of c)"
    eventually prints b ls
    cd "$SCRATCH"
    stop_member 1
    start_member 1
    eventually prints '' ls "$A"
}

test_a_caller_that_the_mount_cannot_see_must_name_the_mount() {
    mkdir mnt/1
    launch 1 unshare --pid --fork --kill-child sh -c \
        'exec "$QUORUMFS" mount "$SCRATCH/mnt/1" --foreground --data "$SCRATCH/data"'
    eventually test -e mnt/1/.quorumfs
    mkdir mnt/1/app
    assert_fails 'not permitted' mkdir mnt/1/app/a@ephemeral
    mkdir mnt/1/app/b@ephemeral=mount
    { echo a; /bin/echo b; echo c; } >mnt/1/app/f
    assert holds mnt/1/app/f $'a\nb\nc'
    assert has_attribute version mnt/1/app/f 0
    eventually umount mnt/1
    await_clean_exit 1
}

test_only_its_owner_writes_an_ephemeral_through_the_flag() {
    together
    echo mine >master@ephemeral
    hostname >master@ephemeral
    echo again >master@ephemeral
    touch master@ephemeral
    local shell mount attempt
    for shell in "${SHELLS[@]}"; do
        for mount in "$A" "$B"; do
            for attempt in 'echo x >' 'hostname >' 'touch ' 'mkdir ' 'echo x >>'; do
                assert_fails 'File exists' in_shell "$shell" -c "$attempt'$mount/master@ephemeral'; exit \$?"
            done
        done
    done
    assert holds master again
    echo plain >persistent
    assert_fails 'File exists' sh -c 'echo x >persistent@ephemeral'
}

test_a_restarted_mount_keeps_the_holds_of_the_living() {
    together
    touch locked freed
    probe mkdir lives@ephemeral open locked r flock x stay "$SCRATCH/1" &
    local lives=$!
    probe mkdir dies@ephemeral open freed r flock x stay "$SCRATCH/2" &
    eventually test -e "$SCRATCH/1" -a -e "$SCRATCH/2"
    mkdir mounts@ephemeral=mount
    cd "$SCRATCH"
    kill_member 1
    kill_job $!
    start_member 1
    eventually prints $'freed\nlives\nlocked\nmounts' ls "$B"
    assert flock -w 10 "$B/freed" true
    refute flock -n "$B/locked" true
    kill_job $lives
    eventually prints $'freed\nlocked\nmounts' ls "$B"
    assert flock -w 10 "$B/locked" true
}

test_a_shells_draft_survives_its_mount() {
    together
    echo old >f
    echo old >overwritten
    echo old >bare
    exec 3>f 4>overwritten 5>bare
    echo drafted >&3
    echo drafted >&4
    cd "$SCRATCH"
    kill_member 1
    echo newer >"$B/overwritten"
    assert holds "$B/f" old
    start_member 1
    eventually holds "$B/f" drafted
    assert prints $'newer\nold' cat "$B/overwritten" "$B/bare"
}

test_a_bare_redirection_has_one_winner() {
    together
    exec 9>master@ephemeral
    assert_fails 'File exists' bash -c ': >"$B/master@ephemeral"'
}

test_the_flagged_name_removes_only_the_callers_own() {
    together
    local attempt
    start_script bash 'mkdir theirs@ephemeral; touch file@ephemeral'
    mkdir persistent mounts@ephemeral=mount
    for attempt in 'rmdir theirs@ephemeral' 'rm file@ephemeral' 'mv theirs@ephemeral moved' \
        "rmdir theirs@ephemeral=$$" 'rmdir persistent@ephemeral' 'rmdir mounts@ephemeral'; do
        assert_fails busy env -C "$A" sh -c "$attempt"
        assert_fails busy env -C "$B" sh -c "$attempt"
    done
    assert_fails busy rmdir "$B/mounts@ephemeral=mount"
    mkdir mine@ephemeral
    sh -c 'rmdir mine@ephemeral; exit'
    rmdir "theirs@ephemeral=$script" mounts@ephemeral=mount
    rm "$B/file"
    assert prints persistent ls
}

test_a_transaction_names_a_bounded_number_of_owners() {
    alone
    local steps=()
    for _ in $(seq 33); do
        sleep 600 &
        steps+=("create of-$!@ephemeral=$!")
    done
    printf '%s\n' "${steps[@]}" | assert_fails 'too many ephemerals or owners' quorumfs txn .
    printf '%s\n' "${steps[@]:1}" 'create mine@ephemeral' | quorumfs txn .
    assert_equal $! "$(owner_of "of-$!")"
    assert_equal $$ "$(owner_of mine)"
}

# The daemon's reads, which count those of /proc.
reads_so_far() {
    sed -n 's/^syscr: //p' "/proc/$(pid_of 1)/io"
}

test_the_owner_is_found_once_for_a_whole_transaction() {
    alone
    local before
    before=$(reads_so_far)
    seq -f 'create e%g@ephemeral' 5000 >"$SCRATCH/steps"
    assert_fails denied as_user 65534 quorumfs txn . <"$SCRATCH/steps"
    assert test $(($(reads_so_far) - before)) -lt 1000
}

# A FIFO that nobody writes stands in for a file of /proc whose process holds the lock it needs.
test_a_read_of_proc_that_is_stuck_holds_up_only_its_own_request() {
    alone
    sleep 60 &
    local owner=$!
    mkfifo "$SCRATCH/stuck"
    mount --bind "$SCRATCH/stuck" "/proc/$owner/stat"
    assert_fails 'temporarily unavailable' mkdir "stuck@ephemeral=$owner"
    assert mkdir other@ephemeral
    assert prints other ls
    umount "/proc/$owner/stat" --lazy
    assert mkdir "stuck@ephemeral=$owner"
}

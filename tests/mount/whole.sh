# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119 # quoted commands are for other shells; options are optional
# Whole values: killed writers, exclusive and conditional writes, and writes in place.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

has_no_drafts() {
    status_of 1 '[.. | select(.kind? == "draft")] == []'
}

# Runs the command in the background, and kills the process whose id it leaves in $PID.
kill_once_ready() { # SIGNAL COMMAND...
    export PID=$SCRATCH/pid
    rm -f "$PID"
    env --default-signal "${@:2}" &
    eventually test -s "$PID"
    kill "-$1" "$(cat "$PID")"
    wait $! || true
}

test_a_killed_redirection_leaves_the_old_value_or_no_file() {
    alone
    create_file f old
    local signal shell name
    export HALF='echo half; echo $$ >"$PID"; exec sleep 60'
    for signal in KILL INT; do
        for name in f new; do
            for shell in "${SHELLS[@]}"; do
                # shellcheck disable=SC2086 # one is two words
                kill_once_ready $signal $shell -c 'sh -c "$HALF" >$0; :' $name
            done
            kill_once_ready $signal bash -c '{ echo half; echo $$ >"$PID"; read -r _ <&3; } >$0' \
                $name 3< <(sleep 60)
            assert holds f old
            assert prints f ls
        done
    done
    { echo text && refute has_no_drafts >/dev/null; } >finished
    eventually has_no_drafts
}

test_a_killed_program_leaves_the_old_value_or_no_file() {
    alone
    create_file f old
    local way
    for way in 'f wt' 'f b' 'f@version=0 wt' 'new wct' 'new wcx'; do
        # shellcheck disable=SC2086 # a name and its letters
        kill_once_ready TERM probe open $way write half exec 'echo $$ >"$PID"; exec sleep 60'
    done
    kill_once_ready KILL python3 -c 'if True:
        import os, threading, time
        threading.Thread(target=time.sleep, args=(60,)).start()
        os.write(os.open("f", os.O_WRONLY | os.O_TRUNC), b"half")
        with open(os.environ["PID"], "w") as ready:
            print(os.getpid(), file=ready)
        time.sleep(60)'
    assert holds f old
    assert prints f ls
    eventually has_no_drafts
}

test_a_command_that_is_killed_before_its_output_truncates_nothing() {
    alone
    create_file f old
    local shell
    for shell in "${SHELLS[@]}"; do
        # shellcheck disable=SC2086 # one is two words
        kill_once_ready KILL $shell -c 'sh -c "echo \$\$ >\$PID; exec sleep 60" >f; :'
        assert holds f old
    done
    dash -c '{ yes | head -n 1 >/dev/null; } >f 2>&1'
    assert holds f ''
}

test_a_writer_that_exits_or_appends_keeps_what_it_wrote() {
    alone
    refute sh -c 'echo failed >f; exec >g; echo failed; exit 3'
    assert prints $'failed\nfailed' cat f g
    python3 -c 'if True:
        import os, threading, time
        for _ in range(8):
            threading.Thread(target=time.sleep, args=(60,)).start()
        os.write(os.open("f", os.O_WRONLY | os.O_TRUNC), b"threads")
        os._exit(0)'
    assert holds f threads
    kill_once_ready KILL sh -c 'exec >>log; echo line; echo $$ >"$PID"; exec sleep 60'
    assert holds log line
}

test_a_slow_new_file_goes_again_when_its_writer_is_killed() {
    alone
    kill_once_ready KILL sh -c 'exec >new
        until ls | grep -q new; do sleep 0.01; done
        echo half; echo $$ >"$PID"; exec sleep 60'
    assert is_gone new
}

test_a_silent_commands_new_file_goes_again_when_it_is_killed() {
    alone
    export SILENT='until ls | grep -q new; do sleep 0.01; done; echo $$ >"$PID"; exec sleep 60'
    local shell
    for shell in "${SHELLS[@]}"; do
        # shellcheck disable=SC2086 # one is two words
        kill_once_ready KILL $shell -c 'sh -c "$SILENT" >new; :'
        assert is_gone new
    done
    # Others may have this one open, to lock it.
    kill_once_ready KILL sh -c "exec 9>new; $SILENT"
    assert holds new ''
}

test_a_copy_onto_a_new_name_is_one_version() {
    together
    echo value >"$SCRATCH/source"
    cp "$SCRATCH/source" copied
    install -m 640 "$SCRATCH/source" installed
    (set -o noclobber && echo value >redirected)
    mv "$SCRATCH/source" moved
    local name
    for name in copied installed redirected moved; do
        assert holds "$B/$name" value
        assert has_attribute version "$B/$name" 0
    done
}

test_a_claimed_name_is_never_missing_or_free() {
    together
    probe open lock wcx sh 'test -e "$B/lock"' close
    probe open held wcx write pid sh 'probe fails EEXIST open "$B/held" wcx && test -e "$C/held"' \
        close
    assert holds "$B/held" pid
    probe open dropped wcx write x unlink dropped sh 'probe open "$B/dropped" wcx close' close
    assert holds dropped ''
    probe open again wcx open again wt write second close close
    assert holds again second
    eventually has_no_drafts
}

test_exclusive_creation_has_one_winner_whose_value_all_see() {
    together
    local round mount racers
    for round in $(seq "$(scaled 20 1000)"); do
        racers=()
        for mount in "$A" "$A" "$B" "$C"; do
            (
                if (set -o noclobber && echo "$BASHPID" >"$mount/$round") 2>/dev/null; then
                    echo >>"$SCRATCH/winners.$round"
                fi
                test -s "$mount/$round"
            ) &
            racers+=($!)
        done
        # Nor is a plain write refused because the name is claimed.
        echo plain >"$B/mixed.$round" &
        racers+=($!)
        (set -o noclobber && echo exclusive >"mixed.$round") 2>/dev/null || true
        await "${racers[@]}"
        assert_equal 1 "$(wc -l <"$SCRATCH/winners.$round")"
    done
}

test_a_conditional_write_that_loses_fails_at_the_write() {
    together
    create_file f old
    probe open f@version=0 wt sh 'echo theirs >"$B/f"' fails EBUSY write mine
    assert holds f theirs
}

test_the_first_conditional_write_excludes_its_rivals() {
    together
    create_file f old
    probe open f@version=0 wt write mine \
        sh 'probe open "$B/f@version=0" wt fails EBUSY write theirs' close
    assert holds "$B/f" mine
    probe open e@ephemeral=mount wct write mine \
        sh 'probe fails EEXIST open "$B/e@ephemeral=mount" wct' close
    assert holds "$B/e" mine
}

test_a_write_in_place_undoes_no_other() {
    together
    printf aaaa >f
    probe open f b write X sh 'printf bbbbbb >"$B/f"' close
    assert holds f Xbbbbb
    { printf Y && printf cccc >"$B/f" && printf Z; } 1<>f
    assert holds f YZcc
    local at writers=() mounts=("$A" "$B" "$C")
    for at in {0..11}; do
        probe open "${mounts[at % 3]}/shared" bc seek "$at" write x close &
        writers+=($!)
    done
    await "${writers[@]}"
    assert holds shared xxxxxxxxxxxx
}

test_a_value_that_was_refused_is_not_renamed() {
    alone
    create_file good kept
    create_file tmp ''
    probe open tmp@version=0 wt write new sh 'echo other >tmp' fails EBUSY rename tmp@version=0 good
    probe open tmp wt seek 1048576 fails EFBIG write x fails EFBIG rename tmp good
    probe open fresh wcx seek 1048576 fails EFBIG write x fails EFBIG rename fresh good
    assert holds good kept
}

test_fallocate_only_lengthens() {
    alone
    printf value >f
    python3 -c 'if True:
        import os
        file = os.open("f", os.O_WRONLY)
        os.posix_fallocate(file, 0, 3)
        os.close(file)'
    assert has_attribute version f 0
    fallocate --length 7 f
    assert cmp f <(printf 'value\0\0')
    assert_fails 'too large' fallocate --length 2M f
    refute fallocate --punch-hole --length 1 f
}

commits() {
    echo $(($(status_of 1 .zxid)))
}

test_a_copy_with_its_attributes_costs_two_commits() {
    alone
    local source=$SCRATCH/source before name
    mkdir "$source"
    echo value >"$source/full"
    : >"$source/empty"
    chown 7:8 "$source"/*
    chmod 640 "$source"/*
    touch -d @1000 "$source"/*
    tar -C "$source" -cf "$SCRATCH/both.tar" full empty
    mkdir copied unpacked
    before=$(commits)
    cp -a "$source"/* copied
    assert_equal 4 $(($(commits) - before)) 'commits of cp'
    tar -C unpacked -xf "$SCRATCH/both.tar"
    assert_equal 8 $(($(commits) - before)) 'commits of cp and tar'
    for name in {copied,unpacked}/{full,empty}; do
        assert prints '640 7:8 1000' stat -c '%a %u:%g %Y' "$name"
    done
}

test_a_write_that_follows_the_mount_at_once_is_stored() {
    local round
    for round in 1 2 3 4; do
        mkdir "mount$round"
        quorumfs mount "mount$round" --data "data$round"
        echo first >"mount$round/f"
        assert holds "mount$round/f" first
        eventually umount "mount$round"
    done
}

# Runs Python with `view`, a shared mapping of the file.
with_mapping() { # FILE READ|WRITE CODE
    python3 -I -c "import mmap, os
file = os.open('$1', os.O_RDONLY if '$2' == 'READ' else os.O_RDWR | os.O_CREAT)
if os.fstat(file).st_size == 0:
    os.ftruncate(file, 5)
view = mmap.mmap(file, 0, access=mmap.ACCESS_$2)
$3"
}

test_a_shared_mapping_works_from_linux_6_6_and_undoes_no_write() {
    together
    printf value >f
    if ! printf '%s\n' 6.6 "$(uname -r)" | sort --version-sort --check=quiet; then
        assert_fails 'No such device' with_mapping f READ pass
        return
    fi
    assert prints value with_mapping f READ 'print(view[:].decode())'
    printf other >"$B/f"
    assert prints other with_mapping f READ 'print(view[:].decode())'
    with_mapping f WRITE 'view[0:1] = b"O"; view.flush(); view[1:2] = b"T"'
    assert holds "$B/f" OTher
    with_mapping new WRITE 'view[:] = b"fresh"; view.flush(); view[0:1] = b"F"; view.flush()'
    assert holds "$B/new" Fresh
    assert_fails busy with_mapping f WRITE \
        'view[:]; os.system("printf newer >$B/f"); view[0:1] = b"X"; view.flush()'
    assert holds f newer
}

# shellcheck shell=bash
# shellcheck disable=SC2119 # options are optional
# The replay: which inotify events each change raises, and that nothing but events comes of it.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

EVENTS=(-e 'create,modify,close_write,attrib,move,move_self,delete,delete_self')

# The events so far are exactly these. They are then forgotten.
expect_events() { # FILE EVENT...
    eventually prints "$(printf '%s\n' "${@:2}")" tail -n "+$((${heard:-0} + 1))" "$SCRATCH/$1"
    heard=$((${heard:-0} + $# - 1))
}

test_each_change_raises_its_events_on_another_host() {
    together
    record_events "$SCRATCH/events" "${EVENTS[@]}" "$B"
    create_file f x
    expect_events events 'CREATE f' 'CLOSE_WRITE,CLOSE f'
    echo y >f
    expect_events events 'MODIFY f' 'CLOSE_WRITE,CLOSE f'
    mv f g
    expect_events events 'MOVED_FROM f' 'MOVED_TO g'
    mkdir d@ephemeral
    rmdir d
    echo own >.data
    expect_events events 'CREATE,ISDIR d' 'DELETE,ISDIR d' 'MODIFY .data' 'CLOSE_WRITE,CLOSE .data'
    assert prints $'.data\ng' ls -A "$B"
}

test_modes_links_and_new_types_raise_their_events_on_another_host() {
    together
    create_file g x
    echo y >g
    assert holds "$B/g" y
    record_events "$SCRATCH/events" "${EVENTS[@]}" "$B"
    chmod 600 g
    ln -s g l
    expect_events events 'ATTRIB g' 'CREATE l'
    mkdir g@dir
    rm l
    expect_events events 'DELETE g' 'CREATE,ISDIR g' 'DELETE l'
    assert prints g ls -A "$B"
    assert holds "$B/g/.data" y
    assert has_attribute version "$B/g" 1
}

test_a_watched_file_hears_of_itself() {
    together
    mkdir d
    echo x >d/f
    record_events "$SCRATCH/events" -e close_write,move_self,delete_self "$B/d/f"
    echo y >d/f
    mv d/f g
    echo z >g
    echo new >h
    mv h g
    expect_events events 'CLOSE_WRITE,CLOSE ' 'MOVE_SELF ' 'CLOSE_WRITE,CLOSE ' 'DELETE_SELF '
}

test_a_watched_file_is_heard_after_its_directory_has_moved() {
    together
    mkdir d
    echo x >d/f
    record_events "$SCRATCH/events" -e close_write,move_self "$B/d/f"
    mv d e
    echo y >e/f
    mv e/f g
    expect_events events 'CLOSE_WRITE,CLOSE ' 'MOVE_SELF '
}

test_a_flagged_name_can_be_watched() {
    together
    mkdir lock@ephemeral
    record_events "$SCRATCH/self" -e delete_self "$B/lock@ephemeral"
    record_events "$SCRATCH/events" "${EVENTS[@]}" "$B"
    rmdir lock@ephemeral
    touch end
    eventually holds "$SCRATCH/self" 'DELETE_SELF '
    expect_events events 'DELETE,ISDIR lock' 'CREATE end' 'CLOSE_WRITE,CLOSE end'
}

# The replay looks up the directories on its way, which must not hide a later watch from the mount.
test_watches_work_after_the_kernel_has_dropped_names() {
    together
    mkdir -p outer/inner
    echo 1 >outer/inner/file
    record_events "$SCRATCH/file" -e close_write "$B/outer/inner/file"
    until [ -e "$SCRATCH/enough" ]; do echo again >outer/inner/file && sleep 0.002; done &
    local writer=$!
    WITHIN=50 eventually awk 'END { exit NR < 140 }' "$SCRATCH/file"
    ln -s "$B" "$SCRATCH/busy" # so that record_events does not wait for a lull
    record_events "$SCRATCH/events" -e create "$SCRATCH/busy/outer/inner"
    touch "$SCRATCH/enough"
    await $writer
    mkdir outer/inner/end
    expect_events events 'CREATE,ISDIR end'
}

test_a_new_file_keeps_its_number_through_many_replays() {
    alone
    echo x >f
    local number
    number=$(stat -c %i f)
    record_events "$SCRATCH/events" -e create .
    seq -f 'mkdir %.0f' 600 | quorumfs txn .
    eventually grep -x 'CREATE,ISDIR 600' "$SCRATCH/events"
    assert prints "$number" stat -c %i f
}

test_a_new_parent_can_be_watched_from_inside() {
    together
    mkdir -p old/moving far/new
    stat "$B/far/new" >/dev/null
    cd "$B/old/moving"
    record_events "$SCRATCH/self" -e move_self .
    kill -STOP "$(replayer_of 2)"
    seq -f 'mkdir %.0f' 300 | quorumfs txn "$A" # meanwhile the kernel drops far/new
    mv "$A/old/moving" "$A/far/new/"
    eventually digests_agree
    kill -CONT "$(replayer_of 2)"
    eventually holds "$SCRATCH/self" 'MOVE_SELF '
    record_events "$SCRATCH/events" -e create ..
    mkdir "$A/far/new/end"
    expect_events events 'CREATE,ISDIR end'
}

# A loser that is slow to take its lookup's answer meets the replay of the winner's rmdir.
test_the_losers_of_a_flagged_mkdir_hear_only_that_it_exists() {
    together
    mkdir box@container box/kept
    local place jobs=()
    for place in {"$A","$B","$C"}/{.,box@container}; do
        nice -n 19 probe contend "$place/lock@ephemeral" "$(scaled 600 20000)" &
        jobs+=($!)
    done
    await "${jobs[@]}"
}

test_the_writing_mount_hears_real_names_and_readable_values() {
    alone
    record_events "$SCRATCH/events" -e create,modify,delete .
    mkdir d@ephemeral
    expect_events events 'CREATE,ISDIR d@ephemeral' 'CREATE,ISDIR d'
    rmdir d
    expect_events events 'DELETE,ISDIR d'
    probe open f wc write x sh "until grep -q 'MODIFY f' '$SCRATCH/events'; do :; done" close
    expect_events events 'CREATE f' 'MODIFY f' 'MODIFY f'
}

test_a_replay_that_lags_harms_no_name_that_was_made_again() {
    together
    mkdir d
    record_events "$SCRATCH/events" -e create,delete "$B"
    kill -STOP "$(replayer_of 2)"
    rmdir d
    mkdir "$B/d"
    cd "$B/d"
    kill -CONT "$(replayer_of 2)"
    expect_events events 'CREATE,ISDIR d' 'DELETE,ISDIR d' 'CREATE,ISDIR d'
    echo alive >f
    assert holds "$B/d/f" alive
}

test_a_backlog_merges_but_keeps_the_last_event() {
    together
    touch busy
    record_events "$SCRATCH/events" -e close_write "$B"
    kill -STOP "$(replayer_of 2)"
    touch other
    for _ in {1..1000}; do echo 'write busy x'; done | quorumfs txn .
    assert holds "$B/busy" x
    kill -CONT "$(replayer_of 2)"
    touch end
    eventually prints 'CLOSE_WRITE,CLOSE end' tail -n 1 "$SCRATCH/events"
    assert prints 'CLOSE_WRITE,CLOSE busy' sed -n 'x;$p' "$SCRATCH/events"
}

test_a_flood_of_new_nodes_is_announced_in_full() {
    alone
    mkdir aside
    record_events "$SCRATCH/aside" -e delete aside
    record_events "$SCRATCH/events" -e create .
    kill -STOP "$(replayer_of 1)"
    seq -f 'mkdir %.0f' 16500 | split -l 5000 --filter 'quorumfs txn .'
    printf 'rmdir 16499\nwrite 16499 again\nwrite end x\n' | quorumfs txn .
    mkdir aside/own
    kill -CONT "$(replayer_of 1)"
    WITHIN=50 eventually grep -x 'CREATE,ISDIR 9000' "$SCRATCH/events"
    quorumfs txn . <<<'rmdir aside/own'
    WITHIN=50 eventually holds "$SCRATCH/aside" 'DELETE,ISDIR own'
    WITHIN=50 eventually prints 'CREATE end' tail -n 1 "$SCRATCH/events"
    assert_equal 16501 "$(cut -d ' ' -f 2 "$SCRATCH/events" | sort -u | wc -l)"
    assert grep -x 'CREATE 16499' "$SCRATCH/events"
}

# The replay stands still, with so many jobs that the next changes in `flood` go into a backlog.
begin_flood() { # INOTIFYWAIT-EVENTS
    mkdir flood
    record_events "$SCRATCH/events" -e "$1" flood
    kill -STOP "$(replayer_of 1)"
    seq -f 'mkdir flood/first%g' 600 | quorumfs txn .
}

end_flood() {
    quorumfs txn flood <<<'create end'
    kill -CONT "$(replayer_of 1)"
    WITHIN=50 eventually grep -qx 'CREATE end' "$SCRATCH/events"
}

test_names_that_come_and_go_in_a_flood_raise_their_events_in_order() {
    alone
    begin_flood create,delete
    printf '%s\n' 'create a' 'create b' 'mkdir c' 'create d' 'rm a' 'write b x' 'create e' \
        'rmdir c' 'mv e f' 'create g' 'rm g' 'create g' 'rm g' | quorumfs txn flood
    stat flood/d >/dev/null
    quorumfs txn flood <<<'rm d'
    end_flood
    heard=600 expect_events events 'CREATE a' 'CREATE b' 'CREATE,ISDIR c' 'CREATE d' 'DELETE a' \
        'CREATE e' 'DELETE,ISDIR c' 'DELETE e' 'CREATE f' 'CREATE g' 'DELETE g' 'DELETE d' 'CREATE end'
}

test_a_watcher_is_told_when_a_flood_has_too_many_names_that_come_and_go() {
    local long
    long=$(printf '%0900d' 0)
    alone
    begin_flood create,delete
    seq 1500 | sed "s/.*/create &-$long\\nrm &-$long/" | quorumfs txn flood
    end_flood
    assert prints $'CREATE overflow@seq\nDELETE overflow@seq\nCREATE end' tail -n 3 "$SCRATCH/events"
    assert_matches '^1[01][0-9]{2}$' "$(grep -c "^DELETE .*-$long" "$SCRATCH/events")"
    assert_equal 601 "$(find flood -mindepth 1 | wc -l)"
}

# What a watcher believes to exist after these events.
names_after() { # EVENTS
    awk '/CREATE|MOVED_TO/ { there[$2] } /DELETE|MOVED_FROM/ { delete there[$2] }
        END { for (name in there) print name }' "$1" | sort
}

test_a_flood_leads_a_watcher_to_the_last_state_and_lets_other_directories_pass() {
    alone
    mkdir flood aside
    record_events "$SCRATCH/aside" -e create aside
    record_events "$SCRATCH/events" -e create,delete,move flood
    kill -STOP "$(replayer_of 1)"
    seq -f 'create %g' 4000 | quorumfs txn flood
    stat flood/{1,2,3999} >/dev/null
    awk 'BEGIN { srand(1)
        for (i = 1; i <= 4000; i++) there[i]
        for (step = 0; step < 30000; step++) {
            a = int(rand() * 5000); b = int(rand() * 5000); dice = rand()
            if (!(a in there)) { print "create " a; there[a] }
            else if (dice < 0.2) print "write " a " x"
            else if (dice < 0.4) { print "rm " a; delete there[a] }
            else if (a != b) { print "mv " a " " b; delete there[a]; there[b] }
        } }' | quorumfs txn flood
    quorumfs txn . <<<$'create flood/end\ncreate aside/passes'
    kill -CONT "$(replayer_of 1)"
    eventually holds "$SCRATCH/aside" 'CREATE passes'
    WITHIN=50 eventually prints 'CREATE end' tail -n 1 "$SCRATCH/events"
    assert_equal "$(find flood -type f -printf '%f\n' | sort)" "$(names_after "$SCRATCH/events")"
    assert test "$(wc -l <"$SCRATCH/events")" -lt 12000
}

test_a_flooded_directory_hears_of_its_names_before_its_own_end() {
    alone
    { echo 'mkdir flood' && seq -f 'create flood/%g' 3000; } | quorumfs txn .
    record_events "$SCRATCH/events" -e delete,delete_self flood
    { seq -f 'rm flood/%g' 3000 && echo 'rmdir flood'; } | quorumfs txn .
    WITHIN=50 eventually grep DELETE_SELF "$SCRATCH/events"
    assert_equal "$(seq -f 'DELETE %g' 3000)" "$(sed '$d' "$SCRATCH/events")"
}

test_events_go_on_after_the_replay_process_is_killed() {
    together
    record_events "$SCRATCH/events" -e create "$B"
    kill -KILL "$(replayer_of 2)"
    mkdir d
    expect_events events 'CREATE,ISDIR d'
}

test_the_state_file_tells_of_a_new_role() {
    together
    local old watcher
    old=$(leader)
    watcher=$(others "$old" | head -n 1)
    record_events "$SCRATCH/events" -e close_write "$(mount_of "$watcher")/.quorumfs/state"
    cd "$SCRATCH"
    kill_member "$old"
    eventually test -s events
}

test_a_read_only_mount_hears_events_and_changes_nothing() {
    together
    echo x >f
    stop_member 2
    start_member 2 -o ro
    eventually holds "$B/f" x
    record_events "$SCRATCH/events" -e close_write "$B"
    echo y >f
    expect_events events 'CLOSE_WRITE,CLOSE f'
    local change
    for change in 'echo z >f' ': >g' 'mkdir d' 'rm f' 'mv f g' 'chmod 0 f' 'touch f'; do
        assert_fails 'Read-only file system' sh -c "cd '$B' && $change"
    done
    assert holds "$B/f" y
}

test_catching_up_from_a_snapshot_raises_the_missed_events() {
    together --hosts --session-timeout 30000
    mkdir removed
    touch changed removed/child moved retyped same lock
    exec 9<lock
    flock 9
    flock "$C/lock" touch "$SCRATCH/granted" 9<&- &
    eventually has_locks 2
    record_events "$SCRATCH/events" -e create,close_write,delete "$C"
    head -c 1048576 /dev/zero >"$SCRATCH/filler"
    fill() { for _ in {1..8}; do cp "$SCRATCH/filler" ../filler; done; }
    isolate 3
    fill # or TCP would deliver the next changes after all
    echo new >changed
    rm -r removed
    mv moved arrived
    mkdir retyped@dir
    flock -u 9
    local needed=("$SCRATCH"/members/[12]/data/log-*)
    while [ -n "$(ls "${needed[@]}" 2>/dev/null)" ]; do fill; done
    heal
    eventually prints "$(printf '%s\n' 'CLOSE_WRITE,CLOSE '{arrived,changed} 'CREATE arrived' \
        'CREATE,ISDIR retyped' 'DELETE '{moved,retyped} 'DELETE,ISDIR removed')" \
        sh -c "LC_ALL=C sort '$SCRATCH/events'"
    assert holds "$C/changed" new
    eventually test -e "$SCRATCH/granted"
}

test_a_fanotify_listener_can_open_what_another_host_makes() {
    together
    probe listen "$B" "$SCRATCH/listening" &
    eventually test -e "$SCRATCH/listening"
    echo x >f
    await $!
    assert holds "$B/f" x
}

# shellcheck shell=bash
# The recipes of tools/examples, run across three mounts.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

PATH=$REPO/tools/examples:$PATH

prepare() {
    three_mounts "$@"
    share_directory r
}

started() { find . -maxdepth 1 -name '*.started' -printf '%f\n' | cut -d . -f 1 | sort | xargs; }

test_config_centre_reloads_on_every_host() {
    prepare
    echo v1 >"$A/r/web.conf"
    for id in 2 3; do
        config-centre "$(mount_of $id)/r/web.conf" copy.$id cp copy.$id loaded.$id &
        eventually holds loaded.$id v1
    done
    sed -i s/v1/v2/ "$A/r/web.conf"
    for id in 2 3; do eventually holds loaded.$id v2; done
    rm "$A/r/web.conf"
    echo v3 >"$A/r/web.conf"
    for id in 2 3; do eventually holds loaded.$id v3; done
}

test_service_registry_follows_providers() {
    prepare
    one='dubbo://10.0.0.1:20880/demo.Greeter?version=1&side=provider' two=${one/0.1:/0.2:}
    service-registry "$C/r" monitor >monitored &
    eventually test -s monitored
    service-registry "$C/r" consume demo.Greeter consumer://10.0.0.3/demo.Greeter >providers &
    service-registry "$B/r" provide demo.Greeter "$two" sleep 600 &
    service-registry "$A/r" provide demo.Greeter "$one" sleep 600 &
    eventually prints "$one $two" tail -n 1 providers
    eventually test -e "$A/r/demo.Greeter/consumers/consumer%3A%2F%2F10.0.0.3%2Fdemo.Greeter"
    kill -KILL $!
    eventually prints "$two" tail -n 1 providers
    eventually grep -q 'deleted .*/providers/dubbo%3A%2F%2F10.0.0.1' monitored
}

test_master_election_has_one_master_and_takes_over() {
    prepare --session-timeout 2000
    for id in 1 2 3; do
        master-election "$(mount_of $id)/r" "host-$id" "${HOLD[@]}" $id &
        if [ $id = 1 ]; then eventually test -s 1.started; else eventually waits_for_lock $!; fi
    done
    eventually holds "$C/r/master" host-1
    assert prints 1 started
    kill_member 1
    eventually test -s 2.started
    assert has_ended "$(<1.started)"
    eventually holds "$C/r/master" host-2
    kill -KILL "$(<2.started)"
    eventually holds "$B/r/master" host-3
}

test_daily_job_succeeds_once_a_day() {
    prepare
    everywhere() {
        local jobs=() mount
        for mount in "$A" "$B" "$C"; do
            daily-job "$mount/r" sh -c 'echo ran >>runs' &
            jobs+=($!)
        done
        await "${jobs[@]}"
    }
    # A fixed date, so that midnight cannot fall inside the test.
    today() { printf '#!/bin/sh\necho %s\n' "$1" >bin/date && chmod +x bin/date; }
    today 2030-01-01
    assert_status 1 daily-job "$A/r" false
    everywhere
    everywhere
    assert holds runs ran
    today 2030-01-02
    everywhere
    assert holds runs $'ran\nran'
}

on_each_mount() { # TIMES RECIPE PATH ARGUMENT...
    local jobs=() mount
    for mount in "$A" "$B" "$C"; do
        for _ in $(seq "$1"); do "$2" "$mount/$3" "${@:4}"; done &
        jobs+=($!)
    done
    await "${jobs[@]}"
}

test_unique_id_never_repeats() {
    prepare
    on_each_mount 10 unique-id r >>ids
    assert_equal 30 "$(grep -xE '[0-9]{10}' ids | sort -u | wc -l)"
    eventually has_entries 0 "$A/r"
}

# mkdir on the local disk fails if two are ever inside at once.
ALONE=(sh -ec 'mkdir inside; sleep 0.01; echo >>turns; rmdir inside')

test_exclusive_lock_admits_one_at_a_time() {
    prepare
    on_each_mount "$(scaled 4 100)" exclusive-lock r/lock "${ALONE[@]}"
    assert_equal "$(scaled 12 300)" "$(wc -l <turns)"
    assert_fails 'No such file' exclusive-lock "$A/none/lock" true
}

# Starts a contender, and returns once it holds the lock or stands in line.
contend() { # NAME RECIPE DIR [KIND]
    "${@:2}" "${HOLD[@]}" "$1" &
    eventually has_arrived "$1" $!
    quorumfs txn "${3%/*}" <<<'absent nothing' # its request, which went first, is now committed
}

has_arrived() { [ -s "$1.started" ] || waits_for_lock "$2" || pgrep -P "$2" -x quorumfs; }

serve_in_order() { # RECIPE
    prepare
    contend a "$1" "$A/r"
    contend b "$1" "$B/r"
    contend c "$1" "$C/r"
    quitter=$!
    contend d "$1" "$A/r"
    contend e "$1" "$B/r"
    eventually test -s a.started
    assert prints a started
    kill -KILL $quitter
    touch a.end
    eventually prints 'a b' started
    touch b.end
    eventually prints 'a b d' started
    touch d.end e.end
    eventually prints 'a b d e' started
    on_each_mount "$(scaled 2 100)" "$1" r "${ALONE[@]}"
}

test_fair_lock_serves_in_order() { serve_in_order fair-lock; }
test_fair_flock_serves_in_order() { serve_in_order fair-flock; }

share_among_readers() { # RECIPE
    prepare
    contend a "$1" "$A/r" read
    contend b "$1" "$B/r" read
    contend c "$1" "$C/r" write
    contend d "$1" "$A/r" read
    contend e "$1" "$B/r" read
    eventually test -s a.started -a -s b.started
    touch b.end
    eventually has_ended "$(<b.started)"
    assert prints 'a b' started
    touch a.end
    eventually prints 'a b c' started
    touch c.end
    eventually prints 'a b c d e' started
    touch d.end e.end
    on_each_mount "$(scaled 2 100)" "$1" r write "${ALONE[@]}"
}

test_read_write_lock_shares_among_readers() { share_among_readers read-write-lock; }
test_read_write_flock_shares_among_readers() { share_among_readers read-write-flock; }

test_work_queue_runs_each_task_once_and_outlives_a_worker() {
    prepare
    count=$(scaled 12 300)
    work-queue "$A/r" put 0
    work-queue "$A/r" work "${HOLD[@]}" doomed &
    doomed=$!
    eventually test -s doomed.started
    for mount in "$B" "$C"; do work-queue "$mount/r" work sh -c 'grep -v bad >>finished' & done
    for task in bad $(seq "$count"); do work-queue "$A/r" put "$task"; done
    WITHIN=50 eventually has_lines "$count" finished
    kill -TERM $doomed
    eventually has_entries 0 "$A/r/tasks"
    assert_equal "$(seq 0 "$count")" "$(sort -n finished)"
    assert_equal bad "$(cat "$A"/r/failed/*)"
}

test_barrier_opens_for_the_last_to_arrive() {
    prepare
    barrier "$A/r" 3 &
    eventually has_entries 1 "$C/r/waiting"
    kill -KILL $!
    eventually has_entries 0 "$C/r/waiting"
    jobs=()
    for mount in "$A" "$B"; do
        barrier "$mount/r" 3 &
        jobs+=($!)
        eventually pgrep -P $! -x quorumfs
    done
    refute test -e "$B/r/open"
    barrier "$C/r" 3
    await "${jobs[@]}"
}

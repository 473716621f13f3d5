# shellcheck shell=bash
# Changes on one host raise inotify events on another.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

heard() { grep -qx "$1" events; }

test_each_kind_of_change_has_its_events_in_order() {
    three_mounts
    share_directory d
    record_events events -e create,modify,close_write,move,delete,attrib "$C/d"
    create_file "$A/d/f" one
    eventually heard 'CLOSE_WRITE,CLOSE f'
    echo two >"$A/d/f"
    eventually prints 2 grep -c CLOSE_WRITE events
    mv "$A/d/f" "$A/d/g"
    eventually heard 'MOVED_TO g'
    rm "$A/d/g"
    mkdir "$A/d/sub"
    rmdir "$A/d/sub"
    eventually heard 'DELETE,ISDIR sub'
    # Whether a new file's first value also counts as a modification is left open.
    diff <(sed '2{/MODIFY/d}' events) - <<END
CREATE f
CLOSE_WRITE,CLOSE f
MODIFY f
CLOSE_WRITE,CLOSE f
MOVED_FROM f
MOVED_TO g
DELETE g
CREATE,ISDIR sub
DELETE,ISDIR sub
END
}

test_a_new_mode_has_its_event_in_order() {
    three_mounts
    share_directory d
    create_file "$A/d/f" one
    record_events events -e close_write,delete,attrib "$C/d"
    chmod 600 "$A/d/f"
    eventually heard 'ATTRIB f'
    rm "$A/d/f"
    eventually holds events $'ATTRIB f\nDELETE f'
}

test_a_read_after_each_event_has_the_new_value() {
    three_mounts
    share_directory d
    coproc inotifywait -m -e close_write,moved_to,delete --format '%e %f' "$C/d" 2>&1
    await_event() {
        local line=
        until [ "$line" = "$1" ]; do read -r -t 20 -u "${COPROC[0]}" line || fail "no $1"; done
    }
    await_event 'Watches established.'
    for round in $(seq "$(scaled 30 1000)"); do
        if ((round % 2)); then
            create_file "$A/d/f" "written $round"
        else
            echo "written $round" >"$A/d/f"
        fi
        await_event 'CLOSE_WRITE,CLOSE f'
        assert_equal "written $round" "$(<"$C/d/f")"
        echo "moved $round" >"$A/d/new"
        mv "$A/d/new" "$A/d/f"
        await_event 'MOVED_TO f'
        assert_equal "moved $round" "$(<"$C/d/f")"
        refute test -e "$C/d/new"
        [ $((round % 2)) = 0 ] || continue
        rm "$A/d/f"
        await_event 'DELETE f'
        refute test -e "$C/d/f"
    done
}

test_the_last_change_to_each_name_is_heard_after_a_flood() {
    three_mounts
    share_directory d
    record_events events -e close_write,delete "$C/d"
    for round in $(seq "$(scaled 10 200)"); do
        for name in {1..20}; do echo "$round" >"$A/d/$name"; done
        rm "$A"/d/{1..10}
    done
    echo >"$A/d/end"
    eventually heard 'CLOSE_WRITE,CLOSE end'
    for name in {1..20}; do
        [ "$name" -le 10 ] && last=DELETE || last=CLOSE_WRITE,CLOSE
        assert_equal "$last $name" "$(grep " $name\$" events | tail -n 1)"
    done
}

test_state_raises_an_event_when_the_quorum_goes() {
    three_mounts
    record_events events -e close_write "$C/.quorumfs/state"
    kill_member 1 2
    eventually grep -q CLOSE_WRITE events
    eventually holds "$C/.quorumfs/state" looking
}

# shellcheck shell=bash
# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"

has_heard() { # FILE NAME
    grep -q "/$2\$" "$1"
}

watch_live() { # OUTPUT WATCH-ARGUMENT...
    quorumfs watch "${@:2}" >"$1" &
    eventually test -s "$1"
}

test_history_tells_a_watcher_just_what_it_would_have_heard() {
    one_mount
    mkdir "$A/top" "$A/top/app" "$A/other"
    local start scope
    start=$(zxid_now)
    watch_live live--json --json "$A/top/app"
    watch_live live-r -r "$A/top/app"
    cd "$A/top/app"
    mkdir -p d/e
    echo x | tee f d/e/g "$A/other/h"
    chmod 600 f
    touch -d 2001-01-01 d
    mv f d/f
    mv "$A/other/h" h
    mv d/e "$A/other"
    sed -i s/x/y/ h
    cd "$SCRATCH"
    mv "$A/top" "$A/away"
    mv "$A/away" "$A/top"
    rm -r "$A/top/app"
    mkdir "$A/top/app" "$A/top/app/end"
    for scope in --json -r; do
        eventually grep -q /end "live$scope"
        quorumfs watch "$scope" --since "$start" "$A/top/app" >"past$scope" &
        eventually grep -q /end "past$scope"
        assert diff <(sed 1d "live$scope") "past$scope"
    done
}

test_a_watcher_that_resumes_after_each_kill_hears_every_change_once() {
    three_mounts
    mkdir "$A/app"
    local start round writer watcher
    start=$(zxid_now)
    watch_live live -r "$A/app"
    for ((round = 0; ; round++)); do
        printf 'create new%d x\nmv new%d f%d\nwrite counter x\n' $round $round $round |
            quorumfs txn "$A/app"
        [ ! -e enough ] || break
    done &
    writer=$!
    echo "$start" >heard
    for ((round = 1; round <= $(scaled 12 200); round++)); do
        quorumfs watch -r --since "$(last_zxid_heard)" "$B/app" >>heard &
        watcher=$!
        eventually has_more_than "$(wc -l <heard)"
        # Its member goes too, now and then, unless that would cost an election.
        if ((round % 4 == 0)) && [ "$(role_of 2)" != leader ]; then
            restart_member 2
            eventually has_more_than "$(wc -l <heard)"
        fi
        ((round % 5)) || take_snapshot "$B"
        kill -KILL $watcher
        wait $watcher 2>/dev/null || true
    done
    touch enough
    await $writer
    mkdir "$A/app/end"
    quorumfs watch -r --since "$(last_zxid_heard)" "$B/app" >>heard &
    eventually has_heard heard end
    eventually has_heard live end
    assert diff <(sed 1d live) <(sed -e 1d -e "s|$B|$A|" heard)
}

last_zxid_heard() { tail -n 1 heard | cut -d ' ' -f 1; }
has_more_than() { [ "$(wc -l <heard)" -gt "$1" ]; }

test_a_watcher_that_falls_behind_within_a_transaction_misses_nothing() {
    one_mount
    mkdir "$A/app"
    local long start
    start=$(zxid_now)
    long=$(printf %0200d 0)
    quorumfs watch --since "$start" "$A/app" >heard &
    mkdir "$A/app/start"
    eventually has_heard heard start
    seq -f "create $long%g x" 8000 | quorumfs txn "$A/app"
    mkdir "$A/app/end"
    eventually has_heard heard end
    assert diff <(echo start && seq -f "$long%g" 8000 && echo end) <(sed 's|.*/||' heard)
}

test_a_resumed_watcher_stays_with_the_place_that_a_link_led_to() {
    one_mount
    mkdir "$A/blue" "$A/green"
    ln -s blue "$A/current"
    local start
    start=$(zxid_now)
    mkdir "$A/blue/before"
    quorumfs watch --since "$start" "$A/current/" >heard &
    eventually has_heard heard before
    ln -sfn green "$A/current"
    mkdir "$A/green/other" "$A/blue/after"
    eventually has_heard heard after
    assert prints "$A/blue/before $A/blue/after" xargs < <(cut -d ' ' -f 3 heard)
}

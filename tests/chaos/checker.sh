# shellcheck shell=bash
# The checker accepts what is promised, and rejects the smallest departure from it.

# Reads two histories at once, without times: a line that starts with "good" or "bad" is in that one
# only. The first must pass, and the second fail with a message that matches. "+N" passes N seconds.
tells_apart() { # REGEX
    local line kind seconds=1
    rm -f good bad
    while read -r line; do
        case $line in
        +*) seconds=$((seconds + ${line#+})) && continue ;;
        'good '* | 'bad '*) echo "${seconds}000000 ${line#* }" >>"${line%% *}" ;;
        *) for kind in good bad; do echo "${seconds}000000 $line" >>$kind; done ;;
        esac
    done < <(sed -E 's/^ *((good|bad) +)?([^ ]+) (.*) -> (.*)/\1\3 \4\n\1\3 \5/; s/ +/ /g')
    "$CHAOS_PROGRAMS/checker" good >verdict || fail "a good history was rejected: $(cat verdict)"
    assert_status 1 "$CHAOS_PROGRAMS/checker" bad >verdict
    assert_matches "VIOLATION: [^"$'\n'"]*$1" "$(cat verdict)"
}

test_hangs_and_errors_without_a_cause() {
    tells_apart hung <<END
a m1 tree/all sync
good a ok
END
    tells_apart hung <<END
a m1 tree/all sync
good a ok
+61
bad a ok
END
    tells_apart 'no fault had hit' <<END
good f - fault/kill hits 1 -> ok
bad f - fault/kill hits 2 -> ok
a m1 tree/all sync -> failed
f - healing/all settle -> ok
END
    tells_apart 'no fault had hit' <<END
f - fault/kill hits 1 -> ok
good a m1 tree/all sync -> unknown
f - healing/all settle -> ok
bad a m1 tree/all sync -> unknown
END
    tells_apart 'no fault had hit' <<END
f - fault/kill hits 1 -> ok
good a p1 tree/all give-up -> ok
a p2 tree/all sync -> unknown
f - healing/all settle -> ok
END
    tells_apart 'no fault should cause' <<END
f - fault/kill hits 1 -> ok
good a m1 tree/all sync -> unknown
bad a m1 tree/all sync -> wrong Input/output error
f - healing/all settle -> ok
END
    tells_apart 'no progress' <<END
f - fault/kill hits 1 -> ok
good f - healing/all settle -> ok
END
}

test_what_a_member_does_while_it_is_cut_off() {
    local end='f - healing/all mend 2000 -> ok
f - healing/all settle -> ok'
    tells_apart 'confirmed a change' <<END
good a m1 set/0 add x
f - fault/cut-off hits 1 -> ok
bad a m1 set/0 add x
a ok
$end
END
    local call
    for call in 'p1 tree/all sync' 'm1 '{set/0\ read,queue/all\ list,log/0\ size,tree/all\ version}; do
        tells_apart 'too late' <<END
f - fault/cut-off hits 1 -> ok
good a $call -> ok
+1
bad a $call -> ok
$end
END
    done
    tells_apart 'too late' <<END
f - fault/cut-off hits 1 -> ok
+1
good a p1 set/0 read -> ok
+2
bad a p1 set/0 read -> ok
$end
END
}

test_a_history_that_says_nothing_does_not_pass() {
    : >empty
    assert_status 2 "$CHAOS_PROGRAMS/checker" empty
    printf '1 a m1 regster/0 read\n2 a ok 0\n' >misspelt
    assert_status 2 "$CHAOS_PROGRAMS/checker" misspelt
}

test_stale_reads_of_a_register() {
    tells_apart 'no order fits' <<END
a p1 register/0 write x -> ok 1
good b p2 register/0 read -> ok 0 0
bad b m2 register/0 read -> ok 0
END
    tells_apart 'no order fits' <<END
a m1 register/0 write x
b p2 register/0 read -> ok x 1
good c p3 register/0 read -> ok 0 0
bad c m3 register/0 read -> ok 0
a ok
END
    tells_apart 'no order fits' <<END
a m1 register/0 write x -> ok
good c p2 tree/all sync -> ok
bad b p2 tree/all sync -> ok
b p2 register/0 read -> ok 0 0
END
    tells_apart 'no order fits' <<END
good b p2 set/0 add e -> ok
a m1 register/0 write x -> ok
bad b p2 set/0 add e -> ok
b p2 register/0 read -> ok 0 0
END
    tells_apart 'what one view showed' <<END
a p1 register/0 write x -> ok 1
good b p1 register/0 read -> ok 0 0
bad a p2 register/0 read -> ok 0 0
END
    tells_apart 'no order fits' <<END
a m1 register/0 write x
b m2 register/0 write y
a ok
b ok
c p3 register/0 read -> ok x
c p3 register/0 read -> ok y
good d p4 register/0 read -> ok x
d p4 register/0 read -> ok y
bad d p4 register/0 read -> ok x
END
}

test_values_that_a_register_never_had() {
    tells_apart 'had failed' <<END
f - fault/partition hits 1 -> ok
good a m1 register/0 write x -> unknown
bad a m1 register/0 write x -> failed
b m2 register/0 write y -> ok
b m2 register/0 read -> ok x
f - healing/all settle -> ok
END
    tells_apart 'nobody had written' <<END
good a m1 register/0 write x -> ok
b m2 register/0 read -> ok x
bad a m1 register/0 write x -> ok
END
    tells_apart 'part of a value' <<END
f - fault/kill hits 1 -> ok
good a m1 register/0 echo-lines x -> unknown
bad a m1 register/0 echo-lines x -> ok
b m2 register/0 read -> ok x torn
f - healing/all settle -> ok
END
}

test_versions_and_swaps() {
    tells_apart 'two swaps won' <<END
a m1 register/0 echo-swap x 0
b m2 register/0 echo-swap y 0
a ok
good b refused
bad b ok
END
    tells_apart 'two writes have one version' <<END
good a p1 register/0 write x -> ok 1
bad a m1 register/0 swap x 0 -> ok
good b p2 register/0 write y -> ok 2
bad b p2 register/0 write y -> ok 1
END
    tells_apart 'their versions' <<END
a p1 register/0 write x -> ok 1
good b m2 register/0 echo-swap y 1 -> ok
bad b m2 register/0 echo-swap y 0 -> ok
END
    tells_apart 'two versions' <<END
a m1 register/0 write w -> ok
a p1 register/0 write x -> ok 2
good b p2 register/0 read -> ok x 2
bad b p2 register/0 read -> ok x 1
END
    tells_apart 'more versions than writes' <<END
a m1 register/0 write x -> ok
good b p2 register/0 read -> ok x 1
bad b p2 register/0 read -> ok x 2
END
    tells_apart 'refused at the right version' <<END
good b p2 register/0 write y -> ok 1
a m1 register/0 swap x 0 -> refused
bad b p2 register/0 write y -> ok 1
END
}

test_only_a_live_claim_excuses_a_refused_swap() {
    local verb
    for verb in echo-swap dd-swap; do
        tells_apart 'refused at the right version' <<END
good c m3 register/0 $verb z 0
bad c m3 register/0 swap z 0
a m1 register/0 swap x 0 -> refused
b p2 register/0 write y -> ok 1
c refused
END
        tells_apart 'refused at the right version' <<END
c m3 register/0 $verb z 0
a m1 register/0 $verb x 0 -> refused
bad c refused
b p2 register/0 write y -> ok 1
good c refused
END
    done
}

test_every_kind_of_read_on_a_mount_is_current() {
    tells_apart 'committed element is missing' <<END
a p1 set/0 add x -> ok
good b m2 set/0 read -> ok x
bad b m2 set/0 read -> ok
END
    tells_apart 'committed element is missing' <<END
a m1 set/0 add x
good c m3 set/0 stat x -> refused
b m2 set/0 stat x -> ok 7
bad c m3 set/0 stat x -> refused
a ok
END
    tells_apart 'nobody had written' <<END
good b m2 set/0 stat x -> refused
bad b m2 set/0 stat x -> ok 7
END
    local log='a m1 log/0 add x -> ok
a m1 log/0 add yy -> ok
a m1 log/0 read -> ok x yy'
    tells_apart 'committed element is missing' <<END
b m2 log/0 size -> ok 0
$log
good b m2 log/0 size -> ok 5
bad b m2 log/0 size -> ok 2
END
    tells_apart 'end of a line' <<END
b m2 log/0 size
$log
good b ok 2
bad b ok 3
END
    local change
    for change in 'p1 register/0 write x -> ok 1' 'm1 register/0 swap x 0 -> ok'; do
        tells_apart 'lower than' <<END
a $change
good b m2 register/0 version -> ok 1
bad b m2 register/0 version -> ok 0
END
    done
    tells_apart 'lower than' <<END
a m1 register/0 write x
b p2 register/0 read -> ok x 1
good c m3 register/0 version -> ok 1
bad c m3 register/0 version -> ok 0
a ok
END
    tells_apart 'lower than' <<END
a m1 counter/flock write a 1 -> ok
good b p2 counter/flock read -> ok 0 0
bad b m2 counter/flock read -> ok 0 0
c m1 counter/flock total -> ok 1 a
END
    tells_apart 'listing lacks' <<END
a p1 queue/all put x -> ok
good b m2 queue/all list -> ok task-1
bad b m2 queue/all list -> ok
c m3 queue/all take 1 x -> ok
END
    tells_apart 'listing shows' <<END
a p1 queue/all put x -> ok
c m3 queue/all take 1 x -> ok
good b m2 queue/all list -> ok
bad b m2 queue/all list -> ok task-1
END
    tells_apart 'missed a change' <<END
w m2 watch/all listen -> ok
a m1 watch/all write x 1 -> ok
a m1 watch/all write x 2 -> ok
good w m2 watch/all event x CREATE -> ok 2
bad w m2 watch/all event x CREATE -> ok 1
END
}

test_a_draft_may_be_late_but_not_lost_or_on_top() {
    local fault='f - fault/kill hits 1
a m1 register/0 echo x -> ok
f ok'
    tells_apart 'no order fits' <<END
good f - fault/kill hits 1
bad f - fault/partition hits 1
a m1 register/0 echo x -> ok
f ok
b m2 register/0 read -> ok 0
f - healing/all settle -> ok
END
    tells_apart 'no order fits' <<END
$fault
f - healing/all settle -> ok
good b m2 register/0 read -> ok x
bad b m2 register/0 read -> ok 0
END
    tells_apart 'no order fits' <<END
$fault
b m2 register/0 swap y 0 -> ok
f - healing/all settle -> ok
good b m2 register/0 read -> ok y
bad b m2 register/0 read -> ok x
END
}

test_sets_and_logs() {
    tells_apart 'committed element is missing' <<END
a m1 set/0 add x -> ok
bad b p2 tree/all sync -> ok
b p2 set/0 read -> ok
END
    tells_apart 'back in time' <<END
a m1 set/0 add x
b p2 set/0 read -> ok x
good c p2 set/0 read -> ok
bad b p2 set/0 read -> ok
a ok
END
    tells_apart 'had failed' <<END
f - fault/fill hits 1 -> ok
good a m1 set/0 add x -> unknown
bad a m1 set/0 add x -> failed
f - healing/all settle -> ok
b m2 set/0 read -> ok x
END
    tells_apart 'new name was refused' <<END
good a m1 set/0 add x -> ok
bad a m1 set/0 add x -> refused
END
    tells_apart twice <<END
a m1 log/0 add x -> ok
good b m2 log/0 read -> ok x
bad b m2 log/0 read -> ok x x
END
    tells_apart 'disagree on the order' <<END
a m1 log/0 add x
b m2 log/0 add y -> ok
a ok
a m1 log/0 read -> ok y x
good b m2 log/0 read -> ok y x
bad b m2 log/0 read -> ok x y
END
    tells_apart 'began later' <<END
a m1 log/0 add x -> ok
b m2 log/0 add y -> ok
good b m2 log/0 read -> ok x y
bad b m2 log/0 read -> ok y x
END
}

test_queues_and_ids() {
    tells_apart 'one number' <<END
a m1 ids/all next -> ok 0000000008
good b p2 ids/all next -> ok 0000000009
bad b p2 ids/all next -> ok 0000000008
END
    tells_apart 'began later' <<END
a m1 ids/all next
bad a ok 0000000008
b p2 ids/all next -> ok 0000000007
good a ok 0000000008
END
    local put='a m1 queue/all echo x -> ok'
    tells_apart 'taken twice' <<END
$put
b m2 queue/all take 1 x -> ok
good c m3 queue/all take 1 x -> refused
bad c m3 queue/all take 1 x -> ok
END
    tells_apart 'was lost' <<END
$put
good b m2 queue/all left 1 x -> ok
END
    tells_apart 'two tasks' <<END
$put
b m2 queue/all left 1 x -> ok
bad b m2 queue/all left 2 x -> ok
END
    tells_apart 'still there' <<END
$put
b m2 queue/all take 1 x -> ok
bad b m2 queue/all left 1 x -> ok
END
    tells_apart 'nobody had taken' <<END
$put
bad b m2 queue/all take 1 x -> refused
c m3 queue/all take 1 x -> ok
END
    tells_apart 'nobody had written' <<END
$put
good b m2 queue/all take 1 x -> ok
bad b m2 queue/all take 1 -> ok
END
}

test_counters_and_locks() {
    tells_apart 'one number' <<END
a m1 counter/flock echo a 1 -> ok
good b m2 counter/flock write b 2 -> ok
good c m1 counter/flock total -> ok 2 b
bad b m2 counter/flock write b 1 -> ok
bad c m1 counter/flock total -> ok 1 b
END
    tells_apart 'lacks an increment' <<END
a m1 counter/flock echo a 1 -> ok
good c m1 counter/flock total -> ok 1 a
bad c m1 counter/flock total -> ok 0 0
END
    tells_apart 'had failed' <<END
f - fault/freeze hits 1 -> ok
a m1 counter/flock write a 1
good a killed
bad a failed No locks available
f - healing/all settle -> ok
c m1 counter/flock total -> ok 1 a
END
    tells_apart 'ran on' <<END
a m1 exclusion/all shared 5 -> ok
good b m2 exclusion/all shared 6 -> ok
bad b m2 exclusion/all exclusive 6 -> ok
a m1 exclusion/all shared 5 -> ok
END
    tells_apart 'ran on' <<END
a m1 exclusion/all exclusive 5 -> ok
b m2 exclusion/all shared 6 -> ok
bad a m1 exclusion/all exclusive 5 -> ok
END
    tells_apart 'one token' <<END
a m1 exclusion/all exclusive 5 -> ok
good b m2 exclusion/all exclusive 6 -> ok
bad b m2 exclusion/all exclusive 5 -> ok
END
}

test_watchers() {
    local start='w m2 watch/all listen -> ok
a m1 watch/all write x 1 -> ok'
    local end='f m1 watch/all add marker -> ok
w m2 watch/all event marker CREATE -> ok'
    tells_apart 'never heard' <<END
$start
w m2 watch/all event x CREATE -> ok 1
a m1 watch/all write x 2 -> ok
good w m2 watch/all event x CLOSE_WRITE -> ok 2
bad w m2 watch/all event x CLOSE_WRITE -> ok 1
$end
END
    tells_apart 'never heard' <<END
f - healing/all reloaded 2 -> ok
f - healing/all settle -> ok
$start
a m1 watch/all remove x 3 -> ok
good f - healing/all reloaded 2 -> ok
bad f - healing/all reloaded 1 -> ok
$end
f - healing/all settle -> ok
END
    tells_apart 'older value' <<END
w m2 watch/all listen -> ok
a m1 watch/all write x 1
w m2 watch/all event x CREATE -> ok 0
bad a ok
+1
good a ok
END
    tells_apart 'older value' <<END
$start
a m1 watch/all remove x 3 -> ok
good w m2 watch/all event x DELETE -> ok 3
bad w m2 watch/all event x DELETE -> ok 1
END
    tells_apart 'nobody had written' <<END
$start
good w m2 watch/all event x CREATE -> ok 1
bad w m2 watch/all event x CREATE -> ok 3
END
    tells_apart 'began later' <<END
$start
b m3 watch/all write y 1 -> ok
good w m2 watch/all event x CREATE -> ok 1
w m2 watch/all event y CREATE -> ok 1
bad w m2 watch/all event x CREATE -> ok 1
END
    tells_apart twice <<END
$start
w m2 watch/all event x CREATE -> ok 1
bad w m2 watch/all event x CREATE -> ok 1
END
}

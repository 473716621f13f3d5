# shellcheck shell=bash
# A test calls `move_in`, misbehaves below /bad, and calls `nobody_noticed`. In between, a bystander
# on each of three mounts holds a lock, writes, and times the events of the next one's writes. The
# daemons have the default timeouts and a cap on their memory.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

MEMORY_CAP=${MEMORY_CAP:-$(scaled 1000000000 3000000000)}
EVENT_MS=1000
TURN_CPU_MS=150 # half the election timeout; the aim is 50, and each run prints what it saw

# 4 s is ZooKeeper's shortest default timeout for a session. SESSION_MS overrides it.
crowd() { # STEP...
    "$CROWD" "${SESSION_MS:-4000}" "$ZK_HOSTS" "$@"
}

metric() { # ID NAME
    awk -v name="quorumfs_$2" '$1 == name { print $2 }' "$(mount_of "$1")/.quorumfs/metrics"
}

assert_refusal_counted() { # ID CAUSE
    assert grep -q "^quorumfs_refusals_by_cause_total{cause=\"$2\"" "$(mount_of "$1")/.quorumfs/metrics"
}

# The command fails within a second, says why, and leaves /bad as it was.
assert_refused() { # REGEX COMMAND...
    local before began
    before=$(describe_tree "$A/bad")
    began=$(now_ms)
    assert_fails "$@"
    assert test $(($(now_ms) - began)) -lt 1000
    assert_equal "$before" "$(describe_tree "$A/bad")" "the tree after a refusal"
}

# Each name says when it was made, and only a successful write is counted.
keep_writing() { # ID
    local directory
    directory=$(mount_of "$1")/bystanders/$1
    until [ -e "$SCRATCH/leave" ]; do
        mkdir "$directory/${EPOCHREALTIME//[.,]/}"
        echo >>"$SCRATCH/written.$1"
        sleep 0.1
    done
}

time_events() { # each line of input is a name from keep_writing
    local made
    while read -r made; do echo $(((${EPOCHREALTIME//[.,]/} - made) / 1000)); done
}

stand_by() { # ID
    local home
    home=$(mount_of "$1")/bystanders
    quorumfs lock "$home/lock$1" -- "${HOLD[@]}" "$SCRATCH/holder$1" &
    BYSTANDERS+=($!)
    inotifywait -m -e create --format %f "$home/$(($1 % 3 + 1))" 2>"watching.$1" |
        time_events >"heard.$(($1 % 3 + 1))" &
    eventually grep -q 'Watches established' "watching.$1"
    eventually test -s "holder$1.started"
}

# Sets A, B, C, LEADER and FOLLOWER. Anyone may write to $A/bad. The ZooKeeper ports are open.
# shellcheck disable=SC2120 # most tests pass nothing
move_in() { # [OPTION of three_mounts...]
    local id
    three_mounts --zk "$@"
    mkdir -m 777 "$A/bad"
    mkdir -p "$A"/bystanders/{1,2,3}
    touch "$A"/bystanders/lock{1,2,3}
    LEADER=$(leader)
    # shellcheck disable=SC2034 # for the tests
    FOLLOWER=$(others "$LEADER" | tail -n 1)
    EPOCH=$(status_of "$LEADER" .epoch)
    BYSTANDERS=()
    for id in "${MEMBERS[@]}"; do
        # A sanitizer reserves far more than it uses.
        [ -n "${VARIANT:-}" ] || prlimit --pid "$(pid_of "$id")" --data="$MEMORY_CAP"
        stat "$(mount_of "$id")/bystanders/lock3" >/dev/null
        eventually has_raised_all_events "$id"
        stand_by "$id"
    done
    for id in "${MEMBERS[@]}"; do
        keep_writing "$id" &
        BYSTANDERS+=($!)
    done
    for id in "${MEMBERS[@]}"; do eventually test -s "heard.$id"; done
}

# A member on a slow link keeps its lock and gives no error, but it writes and hears late.
# shellcheck disable=SC2120
nobody_noticed() { # [ID of such a member]
    local id slowest=() turn=()
    touch leave holder{1,2,3}.end
    await "${BYSTANDERS[@]}"
    for id in "${MEMBERS[@]}"; do
        eventually has_lines "$(wc -l <"written.$id")" "heard.$id"
        slowest[id]=$(sort -n "heard.$id" | tail -n 1)
        turn[id]=$(metric "$id" longest_turn_cpu_seconds | awk '{ print $1 * 1000 }')
        echo "member $id: heard within ${slowest[id]} ms; longest turn ${turn[id]} ms of CPU"
    done
    for id in "${MEMBERS[@]}"; do
        assert_equal "$EPOCH" "$(status_of "$id" .epoch)" "epoch of member $id"
        [ -z "${VARIANT:-}" ] || continue
        assert test "${turn[id]}" -le $TURN_CPU_MS
        # The member before this one listens to its writes.
        [[ ${1:-} = "$id" || ${1:-} = $(((id + 1) % 3 + 1)) ]] ||
            assert test "${slowest[id]}" -le $EVENT_MS
    done
    eventually digests_agree
}

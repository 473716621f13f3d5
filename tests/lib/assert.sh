# shellcheck shell=bash
# Assertions. A failed one ends the test, or the subshell that it is in. Beware that `! command`
# and `a && b` never fail a test under `set -e`: use `refute` and `assert`.

show_callers() {
    local frame
    for ((frame = 1; frame < ${#BASH_SOURCE[@]}; frame++)); do
        [[ ${BASH_SOURCE[frame]} == */tests/lib/* ]] ||
            echo "  at ${BASH_SOURCE[frame]#"$REPO"/}:${BASH_LINENO[frame - 1]}" >&2
    done
}

fail() { # MESSAGE
    echo "FAILED: $*" >&2
    show_callers
    exit 1
}

assert() { # COMMAND...
    "$@" || fail "status $? from: $*"
}

refute() { # COMMAND...
    if "$@"; then fail "should not succeed: $*"; fi
}

assert_equal() { # EXPECTED ACTUAL [WHAT]
    [ "$1" = "$2" ] || fail "${3:+$3: }expected '$1', got '$2'"
}

assert_matches() { # REGEX TEXT
    [[ $2 =~ $1 ]] || fail "expected a match of /$1/, got '$2'"
}

assert_status() { # STATUS COMMAND...
    local status_seen=0
    "${@:2}" || status_seen=$?
    assert_equal "$1" $status_seen "status of ${*:2}"
}

# The command fails, and what it says matches.
assert_fails() { # REGEX COMMAND...
    local said
    if said=$("${@:2}" 2>&1); then fail "should not succeed: ${*:2}"; fi
    assert_matches "$1" "$said"
}

# The command succeeds, and prints nothing at all.
assert_quiet() { # COMMAND...
    local said
    said=$("$@" 2>&1) || fail "status $? from: $*: $said"
    assert_equal "" "$said" "output of $*"
}

# Conditions, for `assert`, `refute` and `eventually`. Final newlines do not count.
prints() { # TEXT COMMAND...
    local said
    said=$("${@:2}") || return
    [ "$said" = "$1" ] || { echo "expected '$1', got '$said'" >&2 && return 1; }
}

holds() { # FILE TEXT
    prints "$2" cat "$1"
}

not() { # COMMAND...
    ! "$@"
}

has_ended() { # PID
    ! grep -sq '^State:.[^Z]' "/proc/$1/status"
}

now_ms() {
    echo $((${EPOCHREALTIME//[.,]/} / 1000))
}

# Tries the command until it succeeds, for WITHIN seconds (20). Its arguments are expanded only
# once, so give it a condition such as `holds`, not "$(cat file)".
eventually() { # COMMAND...
    local give_up=$((SECONDS + ${WITHIN:-20})) pause_ms=5 last_try=$SCRATCH/tmp/eventually.$BASHPID
    until "$@" >|"$last_try" 2>&1; do
        [ $SECONDS -le $give_up ] || fail "not within ${WITHIN:-20} s: $*: $(cat "$last_try")"
        sleep "0.$((pause_ms / 100))$((pause_ms / 10 % 10))$((pause_ms % 10))"
        pause_ms=$((pause_ms < 100 ? pause_ms * 3 / 2 : 150))
    done
}

# Waits for each background job, and fails if one did.
await() { # PID...
    local job
    for job in "$@"; do
        wait "$job" || fail "background job $job ended with status $?"
    done
}

# Prints QUICK, or FULL when the environment has FULL=1.
scaled() { # QUICK FULL
    if [ -n "${FULL:-}" ]; then echo "$2"; else echo "$1"; fi
}

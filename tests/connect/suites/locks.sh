# shellcheck shell=bash
# Locks on files, as contender nodes beside them.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

test_locks_share_exclude_and_keep_their_order() {
    three_mounts
    : >"$A/l"
    flock -s "$A/l" "${HOLD[@]}" reader &
    eventually test -e reader.started
    flock -s -n "$B/l" true
    refute flock -n "$B/l" true
    refute flock -w 0.2 "$C/l" true
    assert_matches "$HOSTNAME" "$(attribute holder "$B/l")"
    sync "$B" "$C" "$A" # so that none of those contender nodes is counted below
    flock "$B/l" sh -c 'echo writer >>order' &
    eventually prints 2 status_of 3 .locks
    flock -s "$C/l" sh -c 'echo reader >>order' &
    eventually prints 3 status_of 1 .locks
    assert_equal l "$(ls -A "$B")"
    touch reader.end
    await $!
    assert holds order $'writer\nreader'
}

test_a_lock_is_known_to_a_late_mount_and_outlasts_a_replacement() {
    three_mounts
    echo 1 >"$A/l"
    exec 9<"$A/l"
    flock 9
    restart_member 2
    refute flock -n "$B/l" true
    sed -i s/1/2/ "$A/l"
    sed -i s/2/3/ "$B/l"
    for mount in "$A" "$B" "$C"; do refute flock -n "$mount/l" true; done
    exec 9<&-
    flock -w 10 "$C/l" true
}

test_a_conversion_never_lets_go() {
    three_mounts
    : >"$A/l"
    /usr/bin/python3 - "$A/l" "$B/l" <<'END'
import errno, sys
from fcntl import lockf, LOCK_EX, LOCK_NB, LOCK_SH, LOCK_UN
here, there = (open(path, "r+") for path in sys.argv[1:])
def gets(file, mode):
    try:
        lockf(file, mode | LOCK_NB)
    except OSError as error:
        assert error.errno == errno.EAGAIN, error
        return False
    return True
assert gets(here, LOCK_EX) and not gets(there, LOCK_SH)
assert gets(here, LOCK_SH) and gets(there, LOCK_SH)
assert not gets(here, LOCK_EX) and not gets(there, LOCK_EX)
lockf(there, LOCK_UN)
assert gets(here, LOCK_EX) and not gets(there, LOCK_SH)
assert gets(here, LOCK_SH) and not gets(there, LOCK_EX) and gets(there, LOCK_SH)
END
}

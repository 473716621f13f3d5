# shellcheck shell=bash
# shellcheck disable=SC2016,SC2119 # quoted commands are for other shells; options are optional
# Files that are shared before their close: opened twice, inherited, or replaced.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

in_python() { # CODE
    python3 -I -c "import fcntl, os, subprocess, sys, time
from os import O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY
if True:
$1"
}

test_a_lock_through_a_second_descriptor_of_a_new_file_excludes_others() {
    alone
    in_python '
    for name, text in ("unwritten", b""), ("written", b"x"):
        first = os.open(name, O_CREAT | O_RDWR)
        os.write(first, text)
        fcntl.flock(os.open(name, O_RDONLY), fcntl.LOCK_EX)
        try:
            fcntl.flock(first, fcntl.LOCK_EX | fcntl.LOCK_NB)
            sys.exit(f"{name}: both descriptors have the lock")
        except BlockingIOError:
            pass'
}

test_a_new_file_that_was_replaced_does_not_overwrite_its_successor() {
    alone
    in_python '
    for name, how in ("plain", O_TRUNC), ("exclusive", O_EXCL):
        with open("other", "w") as other:
            other.write("kept")
        file = os.open(name, O_CREAT | O_WRONLY | how)
        os.rename("other", name)
        os.close(file)
        assert open(name).read() == "kept", name'
}

test_an_ephemeral_that_stays_open_appears() {
    alone
    exec 3>lock@ephemeral
    echo $$ >&3
    eventually prints lock ls
    assert has_attribute holder lock "$HOSTNAME $BASHPID"
    exec 3>&-
    assert holds lock $$
    probe open other@ephemeral wct write pid sh 'test -e other' close
}

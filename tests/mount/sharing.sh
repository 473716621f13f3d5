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

test_a_child_stores_what_it_wrote_before_its_exit_ends_its_lock() {
    alone
    printf 0 >counter
    in_python '
    file = os.open("counter", O_RDWR)
    if os.fork() == 0:
        fcntl.lockf(file, fcntl.LOCK_EX)
        os.pwrite(file, b"1", 0)
        os._exit(0)
    os.wait()
    following = os.open("counter", O_RDWR)
    fcntl.lockf(following, fcntl.LOCK_EX)
    assert os.read(following, 9) == b"1"'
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

test_a_second_descriptor_of_a_new_file_cannot_read_anothers_file() {
    alone
    chmod 777 .
    mkfifo -m 666 "$SCRATCH/opened" "$SCRATCH/made"
    as_user 1000 /usr/bin/python3 -I -c 'if True:
        import contextlib, os, sys
        writer = os.open("drop", os.O_CREAT | os.O_WRONLY)
        os.write(writer, b"x")
        reader = os.open("drop", os.O_RDONLY)
        open(sys.argv[1] + "/opened", "w").close()
        open(sys.argv[1] + "/made").read()
        with contextlib.suppress(PermissionError):
            os.fsync(writer)
        print(os.read(reader, 99))' "$SCRATCH" >"$SCRATCH/seen" &
    cat "$SCRATCH/opened"
    (umask 044 && echo 'a secret' >drop)
    : >"$SCRATCH/made"
    await $!
    refute grep secret "$SCRATCH/seen"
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

test_a_truncation_is_stored_by_its_close_although_the_program_has_an_older_child() {
    together
    in_python '
    child = subprocess.Popen(["sleep", "60"])
    for number in range(200):
        os.close(os.open(str(number), O_CREAT | O_WRONLY | O_TRUNC))
        os.stat(os.environ["B"] + f"/{number}")
    child.kill()'
}

test_cp_can_preserve_the_attributes_of_a_file() {
    alone
    echo value >f
    assert_quiet cp --preserve=xattr f copy
    assert holds copy value
}

test_a_read_that_is_no_part_of_a_pass_sees_the_latest_value() {
    alone
    printf aaaaaaaa >f
    in_python '
    file = os.open("f", O_RDONLY)
    for offset, letter in (2, "b"), (2, "c"), (6, "d"), (1, "e"):
        with open("f", "w") as other:
            other.write(letter * 8)
        assert os.pread(file, 1, offset).decode() == letter, letter'
}

test_what_a_writer_appends_by_another_descriptor_outlasts_its_close() {
    alone
    local shell line
    for shell in "${SHELLS[@]}"; do
        for line in 'sh -c "echo a; echo b >&2" >f 2>>f' '{ echo a; echo b >>/dev/stdout; } >f' \
            '{ echo a; echo b >>f; } >f' '{ echo a; sh -c "echo b >>f"; } >f'; do
            rm -f f
            in_shell "$shell" -c "$line"
            assert_equal $'a\nb' "$(cat f)" "$shell, a new file: $line"
            in_shell "$shell" -c "$line"
            assert_equal $'a\nb' "$(cat f)" "$shell: $line"
        done
    done
}

# shellcheck shell=bash
# shellcheck disable=SC2016 # quoted commands are for other shells
# However a lock is spelled, it lasts exactly as long as the owners table in docs/locks.md says.
# shellcheck source=tests/mount/common.bash
source "$REPO/tests/mount/common.bash"

# Each line takes the lock $L, and the script that runs it must be the owner.
of_the_script() {
    cat <<'END'
mkdir $L
touch $L
echo x >$L
: >$L
hostname >$L
acquire
x=$(acquire)
x=$( (mkdir $L && echo y) 2>&1 )
x=$(y=$(/bin/echo x >$L; echo); echo)
x=$(exec >/dev/null; mkdir $L; :)
( mkdir $L )
( mkdir $L; : )
( ( acquire; : ); : )
( set -C; echo $$ >$L )
if ( set -o noclobber; echo $$ >"$L" ) 2>/dev/null; then :; else exit 1; fi
acquire | tee log
acquire >/dev/null | cat
echo x | tee $L
echo $L | { read -r name; mkdir "$name"; :; }
echo $L | xargs mkdir
find . -maxdepth 0 -exec mkdir $L \;
env timeout 20 nice nohup mkdir $L
setsid -w mkdir $L
setsid -fw mkdir $L
flock guard mkdir $L
flock guard -c "mkdir $L"
sh -c "mkdir $L"
sh -c 'mkdir "$1"' - $L
sh -ec "  LC_ALL=C mkdir '$L' 2>&1; # takes the lock"
sh -c 'echo "a; b && $(echo c | cat)" >$L'
sh -c "sh -c 'mkdir $L'"
bash -o pipefail -c "hostname >$L"
busybox sh -c "echo x >$L"
sudo mkdir $L
sudo sh -c "mkdir $L"
sudo sh -c "echo x >$L"
su -c "mkdir $L"
busybox mkdir $L
$SCRATCH/renamed/gnumkdir $L
$SCRATCH/links/mkdir $L
$SCRATCH/links/touch $L
$SCRATCH/toolbox/mkdir $L
echo "create $L" | quorumfs txn .
sh $SCRATCH/helper $L $$
END
}

# So must it be of these, which give themselves the marks of a background job.
of_the_script_in_spite_of_marks() {
    cat <<'END'
( trap '' QUIT; mkdir $L; : )
( trap '' HUP INT QUIT TERM; mkdir $L; : )
x=$(trap '' INT QUIT; mkdir $L; :)
( mkdir $L; : ) </dev/null
acquire </dev/null | tee log
acquire </dev/null >/dev/null | true | cat
acquire </dev/null | cat >/dev/null | cat
( sleep 0.05; mkdir $L; : ) </dev/null | { sleep 0.2; cat; }
x=$(acquire </dev/null >/dev/null)
( hostname >$L </dev/null; : )
( trap '' INT QUIT; mkdir $L; : ) </etc/passwd
echo | ( trap '' INT QUIT; mkdir $L; : ) | cat
echo | while read -r _; do ( trap '' QUIT; mkdir $L; : ); done
( trap '' INT QUIT; mkdir $L; : ) </dev/null
( sleep 0 & mkdir $L; : ) </dev/null
sleep 1 & ( trap '' INT QUIT; mkdir $L; : ) </dev/null
sleep 1 & ( trap '' INT QUIT; mkdir $L; : ) </dev/null | cat
( trap '' INT QUIT; mkdir $L; : ) </dev/null | ( trap '' INT QUIT; cat; : ) | cat
( trap '' INT QUIT; mkdir $L; : ) </dev/null >/dev/null | cat
( mkdir $L; : ) </dev/null | cat >/dev/null | sleep 0.1 </dev/null
( trap '' INT QUIT; mkdir $L; : ) </dev/null >/dev/null | sleep 0.1 </dev/null
END
}

# Each line takes $L in another process, which must be the owner. That process then runs $STAY.
of_another() {
    cat <<'END'
( mkdir $L; $STAY; : ) &
( echo x >$L; $STAY; : ) &
( hostname >$L; $STAY; : ) &
( ( mkdir $L; : ); x=$(touch $L); $STAY; : ) &
( trap : EXIT INT TERM; sh -c "mkdir $L"; $STAY; : ) &
( ( mkdir $L; $STAY; : ) ) &
( hostname >$L </dev/null; $STAY; : ) &
work &
sh -c 'mkdir $L && $STAY; :' &
sh -c 'eval "mkdir $L; $STAY; :"' &
sh -c '. $SCRATCH/worker' &
bash -c 'work() { mkdir $L; $STAY; :; }; export -f work; bash -c work; :' &
sh $SCRATCH/worker &
make -sf $SCRATCH/Makefile &
perl -e 'mkdir $ENV{L} or die; system $ENV{STAY}' &
perl -e 'system "mkdir \"\$L\""; system $ENV{STAY}' &
/usr/bin/python3 -c 'import os; os.system("mkdir $L"); os.spawnl(os.P_WAIT, *[os.getenv("STAY")] * 2)' &
END
}

# These differ from the foreground only in ways that a script in the background hides.
of_a_job_with_input() {
    cat <<'END'
( mkdir $L; $STAY; : ) </etc/passwd &
work | cat &
echo | { while read -r _; do :; done; work; } &
while read -r _; do work & done <$SCRATCH/worker
{ work & until [ -s $SCRATCH/owners/${L%@*} ]; do sleep 0.02; done; } </etc/passwd
work & until [ -s $SCRATCH/owners/${L%@*} ]; do :; done
END
}

prepare() {
    alone
    export STAY=$SCRATCH/stay
    cd "$SCRATCH"
    mkdir renamed links toolbox
    cp "$(command -v mkdir)" renamed/gnumkdir
    cp "$(command -v touch)" renamed/any-name
    ln -s ../renamed/gnumkdir links/mkdir
    ln -s ../renamed/any-name links/touch
    ln -s "$(command -v busybox)" toolbox/mkdir
    echo 'mkdir "$1=$2"' >helper
    echo 'mkdir $L; $STAY; :' >worker
    printf 'all:\n\tmkdir "$$L"\n\t$(STAY)\n' >Makefile
    printf '#!/bin/sh\necho $PPID >"$SCRATCH/owners/${L%%@*}"\nexec sleep 600\n' >stay
    chmod +x stay
    know_own_name
    cd "$A"
}

# Writes a script in which each line of the input has a lock of its own, n1 and so on.
write_script() {
    rm -rf "$SCRATCH/owners"
    mkdir "$SCRATCH/owners"
    tee "$SCRATCH/lines" | awk '
        BEGIN { print "cd \"$A\"; acquire() { mkdir $L && echo taken; }"
                print "work() { mkdir $L; $STAY; :; }" }
        { print "export L=n" NR "@ephemeral"; print }
        END { print "export L=script; $STAY; exit" }' >"$SCRATCH/script"
}

assert_owner() { # NUMBER PID WHAT
    assert_equal "$HOSTNAME $2" "$(attribute holder "n$1")" "$3: $(sed -n "$1p" "$SCRATCH/lines")"
}

has_no_locks() {
    ! compgen -G 'n[0-9]*'
}

check_script() { # COMMAND...: runs the script
    local script number
    { of_the_script && of_the_script_in_spite_of_marks; } | write_script
    "$@" >/dev/null &
    eventually test -s "$SCRATCH/owners/script"
    script=$(<"$SCRATCH/owners/script")
    number=$(wc -l <"$SCRATCH/lines")
    seq -f 'n%g' "$number" | xargs getfattr -n user.zk.holder >"$SCRATCH/holders" || true
    [ "$(grep -c " $script\"" "$SCRATCH/holders")" = "$number" ] ||
        for number in $(seq "$number"); do assert_owner "$number" "$script" "$*"; done
    kill -KILL "$script"
    eventually has_no_locks
}

# Half of the locks must end before the script does, and the rest outlast it.
check_others() { # COMMAND...
    local number count
    count=$(wc -l <"$SCRATCH/lines")
    "$@" >/dev/null &
    for number in script $(seq -f 'n%g' "$count"); do
        eventually test -s "$SCRATCH/owners/$number"
    done
    for number in $(seq "$count"); do
        if [ "$number" = $((count / 2 + 1)) ]; then
            kill -KILL "$(<"$SCRATCH/owners/script")"
            eventually has_ended "$(<"$SCRATCH/owners/script")"
        fi
        assert_owner "$number" "$(<"$SCRATCH/owners/n$number")" "$*"
        kill -KILL "$(<"$SCRATCH/owners/n$number")"
        eventually is_gone "n$number"
    done
}

test_in_a_script() {
    prepare
    local shell shells=("${SHELLS[@]}")
    [ -z "${FULL:-}" ] || shells+=(zsh mksh)
    for shell in "${shells[@]}"; do
        check_script in_shell "env --default-signal $shell" "$SCRATCH/script"
        { of_another && of_a_job_with_input; } | write_script
        check_others in_shell "env --default-signal $shell" "$SCRATCH/script"
    done
}

# This bash hides its $!, as every bash does from a user's mount where Yama is on.
test_in_a_script_of_a_bash_that_cannot_be_asked() {
    prepare
    LC_ALL=C sed 's/last_asynchronous_pid/last_asynchronous_pie/' "$BASH" >"$SCRATCH/renamed/bash"
    chmod +x "$SCRATCH/renamed/bash"
    check_script env --default-signal "$SCRATCH/renamed/bash" "$SCRATCH/script"
    { of_another && of_a_job_with_input; } | write_script
    check_others env --default-signal "$SCRATCH/renamed/bash" "$SCRATCH/script"
}

test_in_a_script_that_is_in_the_background_itself() {
    prepare
    local shell
    for shell in "${SHELLS[@]:0:$(scaled 1 3)}"; do
        check_script in_shell "env --ignore-signal=INT,QUIT $shell" "$SCRATCH/script"
        of_another | write_script
        check_others in_shell "env --ignore-signal=INT,QUIT $shell" "$SCRATCH/script"
    done
}

# The jobs ignore the hangup, as those that are meant to outlast a terminal do.
at_terminal() { # SHELL
    sleep 600 | env --default-signal --ignore-signal=HUP HISTFILE= script -qc "$1 -ic '. $SCRATCH/script'" /dev/null
}

test_at_a_terminal() {
    prepare
    local shell
    for shell in 'bash --norc' ${FULL:+dash}; do
        check_script at_terminal "$shell"
        { of_another && of_a_job_with_input; } | write_script
        check_others at_terminal "$shell"
    done
}

# While a shell is in `wait`, its latest job looks most like a subshell in the foreground.
test_a_job_that_its_script_waits_for_gives_up_its_lock_when_it_ends() {
    prepare
    cat >"$SCRATCH/script" <<'END'
set -e
work() { mkdir job@ephemeral; :; }
for round in 1 2; do
    ( work; : ) & wait
    while [ -e job ]; do :; done
    work & wait $!
    while [ -e job ]; do :; done
    ( work & wait; while [ -e job ]; do :; done ) & wait
done
END
    local shell signals
    for shell in "${SHELLS[@]}" ${FULL:+zsh}; do
        for signals in --default-signal --ignore-signal=INT,QUIT; do
            assert in_shell "timeout 10 env $signals $shell" "$SCRATCH/script"
        done
    done
}

test_a_job_that_cannot_be_told_from_the_foreground_keeps_its_lock_past_the_script() {
    prepare
    echo '( mkdir $L; $STAY; : ) </etc/passwd &' | write_script
    env --ignore-signal=INT,QUIT bash "$SCRATCH/script" &
    eventually test -s "$SCRATCH/owners/n1" -a -s "$SCRATCH/owners/script"
    kill_job $!
    cd "$SCRATCH"
    restart_member 1
    await_quorum
    mkdir "$A/after-the-restart"
    assert test -d "$A/n1"
    kill -KILL "$(<"$SCRATCH/owners/n1")"
    eventually is_gone "$A/n1"
}

test_a_tool_that_nothing_waits_for_is_refused() {
    alone
    local spelling reaper='import ctypes, os, sys
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
os.spawnvp(os.P_WAIT, sys.argv[1], sys.argv[1:])
while True: os.wait()'
    # It becomes the tool only once its parent is gone.
    echo 'while kill -0 $1 2>/dev/null; do sleep 0.01; done; exec mkdir lock@ephemeral' >"$SCRATCH/late"
    for spelling in 'setsid -f mkdir lock@ephemeral' 'setsid -f sh -c "mkdir lock@ephemeral"' \
        'sh $SCRATCH/late $$ &' 'setsid sh $SCRATCH/late $$ &'; do
        assert_matches 'Owner died' "$(env --default-signal sh -c "$spelling" 2>&1)"
        assert_matches 'Owner died' \
            "$(env --default-signal /usr/bin/python3 -c "$reaper" sh -c "$spelling" 2>&1 || true)"
        assert is_gone lock
    done
    # As systemd runs ExecStartPre=.
    cp "$(command -v perl)" "$SCRATCH/systemd"
    assert_fails 'Owner died' "$SCRATCH/systemd" -e 'exit !!system "mkdir lock\@ephemeral"'
    setsid -f mkdir lock@ephemeral=mount
    eventually test -d lock
}

test_a_script_that_is_pid_1_of_a_container_owns_its_own_locks() {
    prepare
    unshare --pid --fork sh -c 'mkdir lock@ephemeral && sleep 600; :' &
    eventually test -d lock
    assert has_attribute holder lock "$HOSTNAME $(pgrep -P $!)"
    # The orphan that it adopts is no sign that it has gone on.
    unshare --pid --fork dash -c '( (sleep 600 &); mkdir next@ephemeral; : ) </dev/null
        touch done; sleep 600; :' </etc/passwd &
    eventually test -f 'done'
    assert has_attribute holder next "$HOSTNAME $(pgrep -P $!)"
}

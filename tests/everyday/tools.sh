# shellcheck shell=bash
# Everyday tools work on the mount without a warning, and another host hears of each save.

# shellcheck source=tests/cluster/common.bash
source "$REPO/tests/cluster/common.bash"

export HOME=$PWD
SAVED_MODE=640 # not what a temporary or a new file has

# Leaves the test in a directory on A that holds `f`, and listens to that directory on C.
prepare() {
    three_mounts
    share_directory d
    cd "$A/d"
    echo old >f
    chmod "$SAVED_MODE" f
    record_events "$SCRATCH/events" -e close_write,moved_to "$C/d"
}

saves_heard() { grep -c ' f$' "$SCRATCH/events" || true; }
heard_more_than() { [ "$(saves_heard)" -gt "$1" ]; }

saves() { # TEXT COMMAND...
    local before
    before=$(saves_heard)
    assert_quiet "${@:2}"
    assert holds f "$1"
    eventually heard_more_than "$before"
    eventually holds "$C/d/f" "$1"
    assert_equal "f $SAVED_MODE" "$(find . -mindepth 1 -printf '%P %m')" "after $2"
    # So that no event of this save can count for the next.
    touch "mark-$before" && rm "mark-$before"
    eventually grep -q "mark-$before" "$SCRATCH/events"
}

in_vim() { # TEXT SETTINGS
    script -qec "vim -N -u NONE -c 'set $2' -c 'call setline(1, \"$1\")' -c wq f" /dev/null |
        grep -aE 'E[0-9]+:|WARNING|Warning' || [ "${PIPESTATUS[0]}" = 0 ]
}

in_nano() { # TEXT
    rm -f "$SCRATCH/screen"
    {
        eventually grep -q 'Read 1 line' "$SCRATCH/screen"
        printf '\013%s\023' "$1"
        eventually grep -q 'Wrote 1 line' "$SCRATCH/screen"
        printf '\030'
    } | script -qfec 'nano --ignorercfiles --locking f' "$SCRATCH/screen" >/dev/null
}

test_editors() {
    prepare
    export TERM=xterm
    saves renamed in_vim renamed 'writebackup backupskip= backupcopy=no'
    saves copied in_vim copied 'writebackup backupskip= backupcopy=yes'
    saves chosen in_vim chosen 'writebackup backupskip= backupcopy=auto'
    saves typed in_nano typed
}

test_filters_in_place() {
    prepare
    saves sed sed -i s/old/sed/ f
    saves perl perl -pi -e s/sed/perl/ f
    saves busy busybox sed -i s/perl/busy/ f
    saves busy sort -o f f
    saves tee sh -c 'echo tee | tee f >/dev/null'
    saves Tee sh -c 'printf T | dd of=f conv=notrunc,fsync status=none'
    saves Te truncate -s 2 f
    echo installed >"$SCRATCH/new"
    saves installed install -m "$SAVED_MODE" "$SCRATCH/new" f
    saves patched sh -c 'echo patched | diff -u f - | patch -s f'
}

make_sample() {
    mkdir -p sample/{empty,'a space'/deep}
    head -c 1048576 /dev/urandom >sample/random
    : >sample/nothing
    echo '#!/bin/sh' >sample/script
    echo secret >'sample/a space/deep/é @home'
    echo about >'sample/a space/.data'
    ln -s random sample/link
    ln -s nowhere sample/dangling
    chmod 755 sample/script
    chmod 444 sample/random
    chmod 700 'sample/a space/deep'
    chown -R 1000:1001 'sample/a space/deep'
    find sample -exec touch -h -d '2020-02-02 02:02:02' {} +
}

with_owners_and_times() {
    describe_tree "$1"
    find "$1" -mindepth 1 -printf '%P %U:%G %Ts\n' | sort
}

assert_copied() { # DIR
    diff <(with_owners_and_times sample) <(with_owners_and_times "$1")
}

test_copies_and_archives() {
    three_mounts
    make_sample
    assert_quiet cp -a sample "$A/copied"
    assert_copied "$A/copied"
    assert_quiet cp -a "$B/copied" "$B/again"
    assert_quiet cp -a "$B/again" back
    assert_copied back

    assert_quiet tar -C "$C/copied" -cf sample.tar .
    mkdir "$A/untarred"
    assert_quiet tar -C "$A/untarred" -xf sample.tar
    assert_quiet tar -C "$A/untarred" --compare -f sample.tar
    assert_quiet mv back "$A/moved-in"
    assert_copied "$C/untarred"
    assert_copied "$C/moved-in"

    assert_quiet env -C "$C/copied" zip -qry "$SCRATCH/sample.zip" .
    assert_quiet unzip -q sample.zip -d "$A/unzipped"
    assert_same_trees sample "$A/unzipped"
    assert_quiet gzip "$A/copied/script"
    assert_quiet gunzip "$A/copied/script.gz"
    assert_quiet diff -r --no-dereference sample "$A/copied"
    assert_quiet rm -rf "${A:?}"/*
    assert_equal '' "$(ls -A "$A")"
}

test_rsync() {
    prepare
    for way in --whole-file --inplace --no-whole-file --delay-updates; do
        echo "by rsync$way" >"$SCRATCH/f"
        chmod "$SAVED_MODE" "$SCRATCH/f"
        saves "by rsync$way" rsync -a --ignore-times "$way" "$SCRATCH/f" .
    done
    cd "$SCRATCH"
    make_sample
    assert_quiet rsync -aAX sample/ "$A/synced"
    assert_copied "$B/synced"
    assert_quiet rsync -a --itemize-changes sample/ "$B/synced"
    rm -r sample/script sample/empty
    mkdir sample/script
    echo file >sample/empty
    assert_quiet rsync -a --delete sample/ "$B/synced"
    assert_quiet rsync -a --checksum --delete --itemize-changes "$C/synced/" sample
}

test_git() {
    prepare
    git config --global user.name test
    git config --global user.email test@localhost
    git config --global init.defaultBranch main
    assert_quiet git init -q "$A/work"
    cp -a "$REPO/tools/examples" "$A/work"
    assert_quiet git -C "$A/work" add .
    assert_quiet git -C "$A/work" commit -qm first
    assert_quiet git -C "$B/work" status --short
    assert_quiet git -C "$B/work" checkout -qb other
    assert_quiet git -C "$B/work" mv examples recipes
    echo more >>"$B/work/recipes/barrier"
    assert_quiet git -C "$B/work" commit -qam second
    assert_quiet git -C "$B/work" gc -q
    assert_quiet git -C "$C/work" checkout -q main
    assert_quiet git -C "$C/work" merge -q other
    assert_quiet git clone -q "$C/work" "$C/clone"
    assert_quiet git -C "$A/clone" fsck --strict
    assert_quiet diff -r "$A"/{work,clone}/recipes

    export GIT_DIR=$SCRATCH/outside GIT_WORK_TREE=$A/d
    git init -q && git add f && git commit -qm old
    saves new sed -i s/old/new/ f
    umask 027
    saves old git checkout -q f
}

test_python() {
    prepare
    saves python /usr/bin/python3 -W error "$REPO/tests/everyday/file_calls.py" "$C/d"
}

test_node() {
    prepare
    saves node node "$REPO/tests/everyday/file_calls.js" "$C/d"
}

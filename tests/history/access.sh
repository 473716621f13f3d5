# shellcheck shell=bash
# A user sees of the past only what they could read both then and now.
# shellcheck source=tests/history/common.bash
source "$REPO/tests/history/common.bash"

WRITES=()
put() { # PATH VALUE
    echo "$2" >"$1"
    WRITES+=("$(zxid_now) $(realpath "$1")")
}

# All that user 1002 can get out of history: the log of each path, and for each `put` a pull of that
# file and of its directory.
pry() { # PATH...
    local path write
    install -d -o 1002 loot
    for path in "$@"; do as_user 1002 quorumfs log -p --json "$A/$path" 2>&1 || true; done
    for write in "${WRITES[@]}"; do
        for path in "${write#* }" "$(dirname "${write#* }")"; do
            as_user 1002 quorumfs pull "$path" loot/copy --at "${write%% *}" --replace 2>&1 || continue
            grep -r '' loot/copy || true
        done
    done
}

test_no_old_value_shows_that_is_or_was_closed() {
    one_mount
    cd "$A"
    mkdir open vault closed-later closed-and-gone
    chmod 700 vault
    put open/public public-old && put open/public public-new
    put open/gone public-gone && rm open/gone
    put open/chmod secret-1 && chmod 600 open/chmod
    put open/chmod-rm secret-2 && chmod 600 open/chmod-rm && rm open/chmod-rm
    put open/moved secret-3 && mv open/moved vault/
    put open/moved-rm secret-4 && mv open/moved-rm vault/ && rm vault/moved-rm
    put open/saved secret-5 && sed -i s/x/y/ open/saved && chmod 600 open/saved && rm open/saved
    put open/remade secret-6 && rm open/remade && install -m 600 /dev/null open/remade
    put closed-later/f secret-7 && rm closed-later/f && chmod 700 closed-later
    put closed-and-gone/f secret-8 && rm closed-and-gone/f && chmod 700 closed-and-gone
    rmdir closed-and-gone
    install -m 600 /dev/null open/opened
    put open/opened secret-9 && put open/opened public-opened && chmod 644 open/opened
    put vault/out secret-10 && quorumfs txn . <<<$'mv vault/out open/out\nwrite open/out public-out'
    take_snapshot "$A"
    chmod 600 open/out && chmod 644 open/out
    cd "$SCRATCH"
    pry . open open/{public,gone,chmod,chmod-rm,moved,moved-rm,saved,remade,opened} vault/out \
        closed-later/f closed-and-gone/f >seen
    refute grep secret seen
    assert grep -qx public-old seen
    assert grep -qx public-gone seen
    assert grep -q '"old":{"value":"public-old' seen
    assert prints 10 wc -l < <(quorumfs log -p "$A" | grep -o 'secret-[0-9]*' | sort -u)
}

test_nothing_shows_that_was_closed_in_the_step_that_wrote_it() {
    one_mount
    local start
    mkdir -p release/folder "$A/open"
    mkdir -m 700 "$A/vault"
    echo public | tee release/file release/folder/file >"$A/open/moved"
    start=$(quorumfs push release "$A/app")
    echo secret-1 >release/file && chmod 600 release/file
    echo secret-2 | tee release/folder/file >release/folder/secret-name && chmod 700 release/folder
    quorumfs push release "$A/app"
    quorumfs revert "$A/app" --to "$start"
    quorumfs txn "$A" <<<$'write open/moved secret-3\nmv open/moved vault/moved'
    echo public >"$A/vault/moved" && mv "$A/vault/moved" "$A/open/"
    mkdir "$A/end"
    as_user 1002 quorumfs watch -r --since "$start" "$A" >heard &
    eventually grep -q '/end$' heard
    pry . app open >seen
    refute grep secret seen heard
    assert grep -q '"new":{"value":"public' seen
    assert prints 3 wc -l < <(quorumfs log -p "$A" | grep -o 'secret-[0-9]' | sort -u)
}

test_a_watcher_hears_no_name_from_a_push_that_closes_its_directory() {
    one_mount
    mkdir -p release/folder
    quorumfs push release "$A/app"
    as_user 1002 quorumfs watch -r "$A" >heard &
    eventually test -s heard
    touch release/folder/secret-name && chmod 700 release/folder
    quorumfs push release "$A/app"
    mkdir "$A/end"
    eventually grep -q '/end$' heard
    refute grep secret heard
    assert test -e "$A/app/folder/secret-name"
}

test_no_name_shows_that_cannot_be_listed() {
    one_mount
    local start
    start=$(zxid_now)
    mkdir -m 711 "$A/blind"
    mkdir "$A/later"
    put "$A/blind/known" for-those-who-know
    touch "$A"/{blind,later}/secret-name "$A/blind/secret-origin"
    put "$A/later/known" secret-value
    mv "$A/blind/secret-origin" "$A/arrived"
    chmod 700 "$A/later"
    mkdir "$A/end"
    as_user 1002 quorumfs watch -r --since "$start" "$A" >heard &
    eventually grep -q '/end$' heard
    pry . blind later arrived >seen
    refute grep secret seen heard
    assert grep -q "moved-to $A/arrived" heard
    assert grep -qx for-those-who-know seen
    assert_fails 'may not read' as_user 1002 quorumfs log "$A/later"
}

test_digests_stay_hidden() {
    one_mount
    echo x >"$A/f"
    setfattr -n user.zk.acl -v 'digest:user:c2VjcmV0:cdrwa,world:anyone:r' "$A/f"
    as_user 1002 quorumfs log -p "$A/f" >seen
    assert grep -q 'digest:user:x:cdrwa' seen
    refute grep c2VjcmV0 seen
}

queries_running() { pgrep -cx quorumfs-query || true; }

test_a_user_who_reads_no_answers_holds_up_nobody_else() {
    one_mount
    write_a_lot "$A"
    head -c 1M /dev/zero >"$A/zeros"
    # shellcheck disable=SC2016 # for the inner shell
    as_user 1001 bash -c 'for i in {1..8}; do
            exec {file}<>"$0/.quorumfs/history" && printf "\1\0\6/zeros\0\0\0\0\0" >&$file
        done
        cat <&$file && exec sleep infinity' "$A" >refusal &
    eventually grep -aq 'too many other queries' refusal
    eventually prints 4 queries_running
    assert as_user 1002 quorumfs log "$A/zeros" >/dev/null
    echo still >"$A/works"
    kill "$(pgrep -u 1001 -x sleep)"
    eventually prints 0 queries_running
    assert_fails 'root|superuser|owner|denied' as_user 1001 quorumfs purge "$A"

    # Nor does an unread answer keep the member from stopping.
    exec 5<>"$A/.quorumfs/history"
    printf '\1\0\6/zeros\0\0\0\0\0' >&5
    eventually prints 1 queries_running
    stop_member 1
}

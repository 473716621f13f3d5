# shellcheck shell=bash
# A neighbour that keeps very many drafts: a shell's redirections that are written and not closed.

# shellcheck source=tests/neighbours/common.bash
source "$REPO/tests/neighbours/common.bash"

# Leaves shells of the user nobody with 50 drafts of the file each, and their pids in `drafters`.
keep_drafts() { # FILE SHELLS
    for _ in $(seq "$2"); do
        # shellcheck disable=SC2016 # for the inner shell
        as_nobody bash -c 'for _ in {1..50}; do exec {file}>"$0" && echo x >&$file; done
            echo $$ && exec sleep infinity' "$1" >>drafters || true &
    done 2>/dev/null
    WITHIN=$(scaled 30 120) eventually has_lines "$2" drafters
}

test_appends_to_a_file_with_very_many_drafts() {
    local large
    large=$(printf '%070000d' 0)
    move_in
    as_nobody touch "$A/bad/file"
    keep_drafts "$A/bad/file" "$(scaled 20 200)"
    assert_refused 'No space left' as_nobody quorumfs txn "$B/bad" <<<"append file $large"
    assert_refused 'No space left' as_nobody quorumfs txn "$B/bad" \
        <<<"mv file moved"$'\n'"append moved $large"
    assert_refused 'too (big|large)' as_nobody quorumfs txn "$B/bad" \
        < <(echo mv file moved && printf 'append moved x\n%.0s' {1..1100})
    assert_refusal_counted "$LEADER" draft_copies
    assert test "$(metric "$LEADER" memory_bytes)" -lt 20000000

    # Other files take large appends. This one takes small ones, and the most steps of other kinds.
    quorumfs txn "$C/bad" <<<"create new"$'\n'"mv new other"$'\n'"append other $large"
    echo small >>"$C/bad/file"
    printf 'append file x\n%.0s' $(seq "$(scaled 1000 100)") | quorumfs txn "$C/bad"
    printf 'write file x\n%.0s' {1..65536} | quorumfs txn "$C/bad"
    xargs kill -KILL <drafters
    nobody_noticed
}

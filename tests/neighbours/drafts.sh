# shellcheck shell=bash
# A neighbour that keeps very many drafts: a shell's redirections that are written and not closed.

# shellcheck source=tests/neighbours/common.bash
source "$REPO/tests/neighbours/common.bash"

COPIES=262144
COPIED_BYTES=$((64 * 1024 * 1024))

repeat() { seq "$1" | sed "c $2"; } # COUNT LINE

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
    local large drafts
    drafts=$(scaled 1000 10000)
    large=$(printf '%070000d' 0)
    move_in
    as_nobody touch "$A/bad/file"
    keep_drafts "$A/bad/file" $((drafts / 50))
    assert_refused 'No space left' as_nobody quorumfs txn "$B/bad" <<<"append file $large"
    assert_refused 'No space left' as_nobody quorumfs txn "$B/bad" \
        <<<"mv file moved"$'\n'"append moved $large"
    assert_refused 'too (big|large)' as_nobody quorumfs txn "$B/bad" \
        < <(echo mv file moved && repeat $((COPIES / drafts + 1)) 'append moved x')
    assert_refusal_counted "$LEADER" draft_copies
    assert test "$(metric "$LEADER" memory_bytes)" -lt 20000000

    # Other files take large appends. This one takes them up to the limits, and any other steps.
    quorumfs txn "$C/bad" <<<"create new"$'\n'"mv new other"$'\n'"append other $large"
    echo small >>"$C/bad/file"
    echo small >>"$A/bad/file"
    repeat $((COPIES / drafts)) 'append file x' | quorumfs txn "$C/bad"
    quorumfs txn "$C/bad" <<<"append file ${large:0:COPIED_BYTES / drafts - 1}"
    repeat 65536 'write file x' | quorumfs txn "$C/bad"
    xargs kill -KILL <drafters
    nobody_noticed
}

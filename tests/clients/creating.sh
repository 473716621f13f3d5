# shellcheck shell=bash
# A client mount has no read lease, so its barriers show which requests can fail for want of a quorum.

# shellcheck source=tests/clients/common.bash
source "$REPO/tests/clients/common.bash"

barriers_of() { # COMMAND...
    local before
    before=$(metric_of 21 barriers_total)
    "$@"
    echo $(($(metric_of 21 barriers_total) - before))
}

make_by_open() { : >"$1"; }

# mkdir has the same path to walk, and asks for nothing once it has made its change.
test_an_open_needs_no_quorum_after_it_has_made_its_file() {
    team_and_client
    mkdir "$X/queue"
    assert_equal "$(barriers_of mkdir "$X/queue/task-@seq")" \
        "$(barriers_of make_by_open "$X/queue/task-@seq")"
}

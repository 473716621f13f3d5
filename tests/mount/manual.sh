# shellcheck shell=bash
# The commands on the pages about the filesystem run as they are written.

# shellcheck source=tests/lib/manual.bash
source "$REPO/tests/lib/manual.bash"

test_the_filesystem_page() {
    run_page filesystem.md
    assert grep -x t-0000000001 printed
    assert grep -x 'dataVersion = 1' printed
}

test_the_locks_page() {
    run_page locks.md
    assert_matches "^$(hostname) [0-9]+.alone.0x[0-9a-f]+$" "$(cat printed)"
}

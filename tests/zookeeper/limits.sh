# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# A client that misbehaves costs only itself, and many that behave cost little.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

TIMEOUT=120

# A sanitizer's own memory would drown the figure.
assert_peak_below() { # MEGABYTES
    local peak
    peak=$(awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$(pid_of 1)/status")
    echo "peak resident memory: $peak MB"
    grep -q 'lib[at]san' "/proc/$(pid_of 1)/maps" || assert [ "$peak" -lt "$1" ]
}

test_bad_frames_and_floods_of_connections_cost_only_their_sender() {
    start_ports 1 --serve
    drive limits bad_frames
    drive limits flood_of_connections
    assert_peak_below 40
}

test_a_reader_that_stalls_is_slowed_and_loses_nothing() {
    start_ports 1 --serve
    drive limits stalled_reader
    assert_peak_below 50
}

test_a_watcher_that_stalls_is_closed() {
    start_ports 1 --serve
    drive limits stalled_watcher
    assert grep -q 'does not read what it is sent' "$(log_of 1)"
    assert_peak_below 250
}

# It fills the half gigabyte that all clients together may hold.
if [ -n "${FULL:-}" ]; then
    test_a_flood_of_watches_closes_the_client_that_holds_the_most() {
        start_ports 1 --serve
        drive limits flood_of_watches
        assert_peak_below 600
    }
fi

test_a_flood_of_listings_keeps_nobody_waiting() {
    start_ports 1 --serve
    drive limits flood_of_listings
}

test_a_crowd_of_clients_hears_every_event() {
    SETTINGS=(maxClientCnxns=0)
    start_ports 1 --serve
    drive limits crowd "$(scaled 1000 10000)" 10
    assert_peak_below 80
}

# shellcheck shell=bash
# The folder that `make run` and `make demo` work in. Mount NAME is $PLAYGROUND/NAME, and its data,
# log and pid are in $PLAYGROUND/members/NAME. It is outside the checkout, where `make clean` or
# `git clean` would reach into a mount.

PLAYGROUND=$(realpath -ms "${PLAYGROUND:-/tmp/quorumfs-$EUID}")
QUORUMFS=$(realpath -m "${QUORUMFS:-build/quorumfs}")

die() {
    echo "$*" >&2
    exit 1
}

mkdir -p "$PLAYGROUND"
[[ -O $PLAYGROUND && ! -L $PLAYGROUND ]] ||
    die "$PLAYGROUND is not a folder of yours; choose another with PLAYGROUND=DIR"

pid_of() { cat "$PLAYGROUND/members/$1/pid"; }

is_running() { # NAME
    local pid
    pid=$(pid_of "$1" 2>/dev/null) && grep -sqzxF "$PLAYGROUND/$1" "/proc/$pid/cmdline"
}

# Returns once it is mounted.
start() { # NAME [OPTION...]
    local home=$PLAYGROUND/members/$1
    [ -d "$home" ] || mkdir -p "$home" "$PLAYGROUND/$1"
    setsid "$QUORUMFS" mount "$PLAYGROUND/$1" --foreground --data "$home/data" "${@:2}" \
        </dev/null >>"$home/log" 2>&1 &
    local pid=$!
    disown
    echo $pid >"$home/pid"
    until cat "$PLAYGROUND/$1/.quorumfs/state" >/dev/null 2>&1; do
        kill -0 $pid 2>/dev/null || die "$(tail -n 1 "$home/log")"
        sleep 0.01
    done
}

await_quorum() { # NAME
    "$QUORUMFS" status "$PLAYGROUND/$1" --wait 10 >/dev/null ||
        die "$1 found no quorum; see $PLAYGROUND/members/$1/log"
}

stop() { # NAME
    if is_running "$1"; then kill "$(pid_of "$1")"; fi
    while is_running "$1"; do sleep 0.01; done
    # One that was killed is still mounted.
    fusermount3 -quz "$PLAYGROUND/$1" || true
}

discard_demo() {
    local name
    for name in a b c; do
        [ -d "$PLAYGROUND/members/$name" ] || continue
        stop $name
        rm -r "$PLAYGROUND/members/$name"
        rmdir "$PLAYGROUND/$name"
    done
    rm -f "$PLAYGROUND/demo.key"
}

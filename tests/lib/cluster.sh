# shellcheck shell=bash
# Clusters of real daemons. Members are numbered from 1. What changes about them is kept in
# $SCRATCH/members/ID/, so background jobs may kill and start them too.

PEER_PORT=2888
RELAYED_PORT=2889
ZK_PORT=2181

mount_of() { echo "$SCRATCH/mnt/$1"; }
data_of() { echo "$SCRATCH/members/$1/data"; }
log_of() { echo "$SCRATCH/members/$1/log"; }
pid_of() { cat "$SCRATCH/members/$1/pid"; }
address_of() { echo "${NETWORK:-127.0.0}.$1"; }
zk_address_of() { echo "$(address_of "$1"):$ZK_PORT"; }

# What `quorumfs status` and the like take as DIR.
dir_of() {
    if [ "$COMMAND" = mount ]; then mount_of "$1"; else data_of "$1"; fi
}

# Chooses what start_member runs, and sets MEMBERS (the ids), PEERS, KEY and ZK_HOSTS.
#   --serve        no mounts
#   --zk           each member has a ZooKeeper port
#   --hosts        each member has a network namespace: see hosts.sh
#   --relays       the members reach each other through relays: see slow_links
#   --observers N  the last N members are observers
# Any other option goes to each daemon. A cluster of one has no peer options.
plan_cluster() { # COUNT [OPTION...]
    local count=$1 observers=0 id
    COMMAND=mount WITH_ZK='' WITH_RELAYS='' PEERS='' ZK_HOSTS='' KEY=$SCRATCH/key MEMBER_OPTIONS=()
    mapfile -t MEMBERS < <(seq "$count")
    while shift && [ $# -gt 0 ]; do
        case $1 in
        --serve) COMMAND=serve ;;
        --zk) WITH_ZK=1 ;;
        --relays) WITH_RELAYS=1 ;;
        --hosts) make_hosts "${MEMBERS[@]}" ;;
        --observers) observers=$2 && shift ;;
        *) MEMBER_OPTIONS+=("$1") ;;
        esac
    done
    for id in "${MEMBERS[@]}"; do
        ZK_HOSTS+=${ZK_HOSTS:+,}$(zk_address_of "$id")
        [ "$count" = 1 ] || PEERS+=${PEERS:+,}$id=$(address_of "$id"):$PEER_PORT
        [ "$id" -le $((count - observers)) ] || PEERS+=:observer
    done
    [ "$count" = 1 ] || [ -e "$KEY" ] || "$QUORUMFS" keygen "$KEY" >/dev/null
    [ -z "$WITH_RELAYS" ] || start_relays
}

# Runs the command in the member's network namespace, if it has one.
beside_member() { # ID COMMAND...
    if [ -e "/run/netns/host$1" ]; then on_host "$@"; else "${@:2}"; fi
}

# Each member gets a relay on its peer port. The test's target must depend on $(BUILD)/tests/lib/relay.
start_relays() {
    local id
    slow_links 0 0
    for id in "${MEMBERS[@]}"; do
        (beside_member "$id" "$(dirname "$QUORUMFS")/tests/lib/relay" "$(address_of "$id")" \
            $PEER_PORT $RELAYED_PORT "$SCRATCH/links" &)
    done
}

# Delays each direction of every link, and limits its rate; 0 is none. With an ID, which needs
# --hosts, only that member's links are slow.
slow_links() { # DELAY-MS BYTES-PER-SECOND [ID]
    echo "$1 $2${3:+ $(address_of "$3")}" >"$SCRATCH/links.new"
    mv "$SCRATCH/links.new" "$SCRATCH/links"
}

start_cluster() { # as plan_cluster
    plan_cluster "$@"
    start_members "${MEMBERS[@]}"
    await_quorum "${MEMBERS[@]}"
}

# Three mounts of one tree, at $A, $B and $C. To run tests on mounts of another kind, source their
# file and define this again.
three_mounts() { # [OPTION...]
    start_cluster 3 "$@"
    A=$(mount_of 1) B=$(mount_of 2) C=$(mount_of 3)
}

one_mount() { # [OPTION...]
    start_cluster 1 "$@"
    A=$(mount_of 1)
}

# The test's mount namespace gets a /dev/fuse that anyone may open, as most systems have. The user
# nobody gets the folders home and home/mnt, and the binary as bin/copy.
let_users_mount() {
    mknod -m 666 /run/fuse c 10 229
    mount --bind /run/fuse /dev/fuse
    cp "$QUORUMFS" bin/copy
    install -d -o nobody home home/mnt
}

# Runs any command as member ID's daemon: logged, watched for crashes, and known to the functions
# below. It is no child of the test, and gets none of the test's descriptors or signal settings.
launch() { # ID COMMAND...
    local home=$SCRATCH/members/$1
    mkdir -p "$home"
    rm -f "$home"/{pid,status,frozen}
    (watch_over "$@" </dev/null >>"$home/log" 2>&1 &)
    eventually test -s "$home/pid"
}

watch_over() { # ID COMMAND...
    local home=$SCRATCH/members/$1 enter=() descriptor status=0
    cd /
    for descriptor in "/proc/$BASHPID/fd"/*; do
        descriptor=${descriptor##*/}
        [ "$descriptor" -le 2 ] || exec {descriptor}>&-
    done
    [ ! -e "/run/netns/host$1" ] || enter=(nsenter "--net=/run/netns/host$1")
    "${enter[@]}" env --default-signal setsid "${@:2}" &
    echo $! >"$home/pid"
    wait $! 2>/dev/null || status=$?
    [ $status -le 128 ] || [ $status = $((128 + 9)) ] ||
        echo "member $1 died of signal $(kill -l $status)" >>"$home/crashes"
    echo $status >"$home/status"
}

# Starts a member of the planned cluster, again or for the first time, without waiting.
launch_member() { # ID [OPTION...]
    local arguments=("$COMMAND")
    if [ "$COMMAND" = mount ]; then
        [ -d "$SCRATCH/members/$1" ] || mkdir -p "$(mount_of "$1")"
        arguments+=("$(mount_of "$1")" --foreground)
    fi
    arguments+=(--data "$(data_of "$1")")
    [ -z "$PEERS" ] || arguments+=(--id "$1" --peers "$PEERS" --key "$KEY")
    [ -z "$WITH_RELAYS" ] || arguments+=(--peer-listen "$(address_of "$1"):$RELAYED_PORT")
    [ -z "$WITH_ZK" ] || arguments+=(--zk-listen "$(zk_address_of "$1")")
    launch "$1" "$QUORUMFS" "${arguments[@]}" "${MEMBER_OPTIONS[@]}" "${@:2}"
}

# These two return once the members answer, with a quorum or not.
start_member() { # ID [OPTION...]
    launch_member "$@"
    eventually answers "$1"
}

start_members() { # ID...
    local id
    for id in "$@"; do launch_member "$id"; done
    for id in "$@"; do eventually answers "$id"; done
}

is_running() { [ -s "$SCRATCH/members/$1/pid" ] && [ ! -s "$SCRATCH/members/$1/status" ]; }

running_members() {
    local home
    for home in "$SCRATCH"/members/*; do
        if is_running "${home##*/}"; then echo "${home##*/}"; fi
    done
}

named_or_running() {
    if [ $# -gt 0 ]; then echo "$@"; else running_members; fi
}

# leader, follower, observer or looking. Fails for a member that is down or frozen.
role_of() { # ID
    is_running "$1" && [ ! -e "$SCRATCH/members/$1/frozen" ] || return
    if [ "$COMMAND" = mount ]; then
        timeout -s KILL 5 cat "$(mount_of "$1")/.quorumfs/state"
    else
        status_of "$1" .role
    fi
}

status_of() { # ID JQ-FILTER
    local json
    json=$(timeout -s KILL 5 "$QUORUMFS" status "$(dir_of "$1")" --json) || [ -n "$json" ] || return
    jq -er "$2" <<<"$json"
}

answers() { # ID
    is_running "$1" || fail "member $1 has exited" 2>>"$(log_of "$1")"
    role_of "$1"
}

has_quorum() { # ID
    [[ $(role_of "$1") =~ ^(leader|follower|observer)$ ]]
}

await_quorum() { # [ID...], or all that run
    local id
    for id in $(named_or_running "$@"); do eventually has_quorum "$id"; done
}

find_leader() {
    local id
    for id in $(named_or_running "$@"); do
        [ "$(role_of "$id")" != leader ] || { FOUND_LEADER=$id && return; }
    done
    return 1
}

# Prints the leader's id, once there is one.
leader() { # [ID...], or among all that run
    eventually find_leader "$@"
    echo "$FOUND_LEADER"
}

# Prints the other members' ids, one a line.
others() { # ID
    printf '%s\n' "${MEMBERS[@]}" | grep -vx "$1"
}

# Do all running members hold the same tree?
digests_agree() {
    local id digests=()
    for id in $(running_members); do digests+=("$(status_of "$id" .digest)") || return; done
    printf '%s\n' "${digests[@]}" | prints "${digests[0]}" sort -u
}

await_exit() { # ID; then its exit status is in $SCRATCH/members/ID/status
    eventually not is_running "$1"
}

await_clean_exit() { # ID
    await_exit "$1"
    assert_equal 0 "$(cat "$SCRATCH/members/$1/status")" "exit status of member $1"
}

# kill -9, all at the same moment. Their mounts stay, failing, until they are started again.
kill_member() { # ID...
    local id pids=()
    for id in "$@"; do pids+=("$(pid_of "$id")"); done
    kill -KILL "${pids[@]}"
    for id in "$@"; do await_exit "$id"; done
}

stop_member() { # ID
    kill -TERM "$(pid_of "$1")"
    await_clean_exit "$1"
}

restart_member() { # ID [OPTION...]
    kill_member "$1"
    start_member "$@"
}

freeze_member() { # ID
    touch "$SCRATCH/members/$1/frozen"
    kill -STOP "$(pid_of "$1")"
    eventually grep -q '^State:.T' "/proc/$(pid_of "$1")/status"
}

thaw_member() { # ID
    kill -CONT "$(pid_of "$1")"
    rm "$SCRATCH/members/$1/frozen"
}

attribute() { # NAME PATH
    getfattr --absolute-names --only-values -n "user.zk.$1" "$2"
}

# For a test that counts a new file's versions or events. With `echo`, a busy machine can put 100 ms
# between the open and the write, and the file then appears empty first.
create_file() { # PATH LINE
    quorumfs txn "$(dirname "$1")" <<<"create ${1##*/} $2"
}

# Its replay process waits for an order, and a call to the daemon does not bring one.
has_raised_all_events() { # ID
    local replayer switches
    replayer=/proc/$(pgrep -x -P "$(pid_of "$1")" quorumfs-replay)
    switches=$(grep ctxt_switches "$replayer/status") && grep -q '^unix_' "$replayer/wchan" &&
        cat "$(mount_of "$1")/.quorumfs/state" && grep -q '^unix_' "$replayer/wchan" &&
        prints "$switches" grep ctxt_switches "$replayer/status"
}

# Runs inotifywait -m in the background, and returns once it listens. It hears nothing of the changes
# that had returned before. Lines are "EVENTS NAME".
record_events() { # OUTPUT [INOTIFYWAIT-OPTION...] PATH
    local path=${*: -1}
    [[ $path = /* ]] || path=$PWD/$path
    if [[ $path =~ ^"$SCRATCH"/mnt/([0-9]+) ]]; then
        stat "$(mount_of "${BASH_REMATCH[1]}")" >/dev/null # which has it apply what is committed
        eventually has_raised_all_events "${BASH_REMATCH[1]}"
    fi
    inotifywait -m --format '%e %f' "${@:2}" >"$1" 2>"$1.errors" &
    eventually grep -q 'Watches established' "$1.errors"
}

# sudo looks up the host's name, and a test has no network.
know_own_name() {
    echo "127.0.0.1 localhost $HOSTNAME" >"$SCRATCH/hosts"
    mount --bind "$SCRATCH/hosts" /etc/hosts
}

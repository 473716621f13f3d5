# shellcheck shell=bash
# The faults of a chaos run. A fault_* function strikes and returns; `mend` undoes them all. Each
# names the mounts whose users may see errors, and the checker allows errors nowhere else. So a
# client mount must hide the loss of any one member. client_KIND is KIND with a client mount as victim.

FAULTS=(kill kill_all stop freeze isolate deafen mute cut_link slow storm two wipe fill flood rekey)
[ "${CLIENT_MOUNTS:-}" = 0 ] ||
    FAULTS+=(client_{kill,stop,freeze,isolate,deafen,mute,lose_member,slow,flood})
DISK_SIZE=160m

hits() { # KIND 'MEMBER...' COMMAND...
    local id
    for id in $2; do : >"hit/$id"; done
    call "fault/$1 hits $2"
    "${@:3}"
    answer ok
}

# Sets VICTIM. A member is the leader half of the time.
choose_victim() { # KIND
    VICTIM=${MEMBERS[RANDOM % ${#MEMBERS[@]}]}
    if [[ $1 = client_* ]]; then
        VICTIM=${CLIENT_IDS[RANDOM % ${#CLIENT_IDS[@]}]}
    elif ((RANDOM % 2)) && find_leader "${MEMBERS[@]}" 2>/dev/null; then
        VICTIM=$FOUND_LEADER
    fi
}

# Short enough for a session to survive, or long enough for it to expire.
linger() {
    sleep "$((RANDOM % 2 ? RANDOM % (SESSION_MS / 2) : SESSION_MS + RANDOM % SESSION_MS))e-3"
}

# Clients are at their busiest when a fault strikes.
stir() {
    : >hurry
    sleep 0.3
}

is_frozen() { [ -e "$SCRATCH/members/$1/frozen" ]; }

fault_kill() { hits kill "$VICTIM" kill_member "$VICTIM"; }
fault_kill_all() { hits kill "${MOUNTS[*]}" kill_member "${MEMBERS[@]}"; }
fault_stop() { hits stop "$VICTIM" stop_member "$VICTIM"; }
fault_freeze() { hits freeze "$VICTIM" freeze_member "$VICTIM"; }
fault_isolate() { hits cut-off "$VICTIM" isolate "$VICTIM"; }

# Cuts one direction between the victim and each of the others.
cut_all() { # SED-REPLACEMENT, in which & is the other
    local pairs
    read -r -d '' -a pairs < <(others "$VICTIM" | sed "s/.*/$1/") || true
    hits cut-off "$VICTIM" cut_one_way "${pairs[@]}"
}

fault_deafen() { cut_all "& $VICTIM"; }
fault_mute() { cut_all "$VICTIM &"; }

# Both ends still reach the rest.
fault_cut_link() {
    local other=$(((VICTIM + RANDOM % (${#MEMBERS[@]} - 1)) % ${#MEMBERS[@]} + 1))
    hits partition "$VICTIM $other" cut_link "$VICTIM" $other
}

# A client mount is cut off from the member that serves it, and nobody may notice.
fault_lose_member() {
    hits partition '' cut_link "$VICTIM" "$(member_behind "$VICTIM")"
}

# The victim's links, or all of them. The delays reach from short read leases through the longest to
# none, and stay below what would keep a leader from being elected.
fault_slow() {
    local rate=$((RANDOM % 2 ? 0 : 100000))
    if ((RANDOM % 3)); then
        hits slow "$VICTIM ${CLIENT_IDS[*]}" slow_links $((5 + RANDOM % 80)) $rate "$VICTIM"
    else
        hits slow "${MOUNTS[*]}" slow_links $((5 + RANDOM % 30)) $rate
    fi
}

any_simple_fault() {
    local kinds=(kill kill freeze isolate deafen mute cut_link slow slow)
    if is_running "$VICTIM" && ! is_frozen "$VICTIM"; then
        "fault_${kinds[RANDOM % ${#kinds[@]}]}"
    fi
}

fault_two() {
    hits overlap "${MOUNTS[*]}" true
    any_simple_fault
    linger
    choose_victim two
    ((RANDOM % 3)) || VICTIM=${MOUNTS[RANDOM % ${#MOUNTS[@]}]}
    any_simple_fault
}

# Faults that land in the elections and recoveries of the ones before.
fault_storm() {
    hits overlap "${MOUNTS[*]}" true
    for _ in $(seq $((3 + RANDOM % 5))); do
        any_simple_fault
        sleep "$((RANDOM % 500))e-3"
        ((RANDOM % 3 == 0)) || mend
        VICTIM=${MOUNTS[RANDOM % ${#MOUNTS[@]}]}
    done
}

fault_wipe() {
    fault_kill
    find "$(data_of "$VICTIM")" -mindepth 1 -delete
}

# Writes so many megabytes through another member, whatever comes of it.
write_ballast() { # MEGABYTES
    local writer=$((VICTIM % ${#MEMBERS[@]} + 1))
    rm hurry
    for _ in $(seq "$1"); do
        cp ballast "$(mount_of $writer)/chaos/ballast" 2>/dev/null || break
    done
}

resize_disk() { # ID SIZE
    mount -o "remount,size=$2" "$(disk_of "$1")"
}

# Shrinking it to what is in use is quicker than writing to it, but fails if that has just grown.
fill_disk() { # ID
    resize_disk "$1" $(($(stat -f -c '(%b - %f) * %S' "$(disk_of "$1")")))
}

# One disk, or all of them. A leader that has no room refuses everyone's writes.
fault_fill() {
    local id ids=("$VICTIM")
    ((RANDOM % 3)) || ids=("${MEMBERS[@]}")
    for id in "${ids[@]}"; do hits fill "${MOUNTS[*]}" eventually fill_disk "$id"; done
    write_ballast $((RANDOM % 8))
}

# The others compact their logs while the victim is away.
fault_flood() {
    if ((RANDOM % 2)); then fault_kill; else fault_isolate; fi
    write_ballast 48
}

reload_keys() { # JQ-CONDITION that each member's status then meets
    local id
    for id in "${MEMBERS[@]}"; do kill -HUP "$(pid_of "$id")"; done
    for id in "${MEMBERS[@]}"; do eventually status_of "$id" "$1"; done
}

change_key() {
    quorumfs keygen new.key
    cat new.key >>"$KEY"
    reload_keys '.keys | length == 2'
    mv new.key "$KEY"
    reload_keys '([.members[].link_key | values] | unique) == .keys and (.keys | length == 1)'
}

# All members change the cluster's key at once, and nobody may notice.
fault_rekey() { hits rekey '' change_key; }

mend() {
    local id down=()
    slow_links 0 0
    attempt "healing/all mend $SESSION_MS" heal
    for id in "${MEMBERS[@]}"; do resize_disk "$id" $DISK_SIZE; done
    for id in "${MOUNTS[@]}"; do
        if is_frozen "$id"; then thaw_member "$id"; fi
        is_running "$id" || down+=("$id")
    done
    for id in "${down[@]}"; do stop_watcher "$id"; done
    for id in "${down[@]}"; do launch_mount "$id"; done
    for id in "${down[@]}"; do eventually answers "$id"; done
}

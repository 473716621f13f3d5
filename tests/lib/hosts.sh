# shellcheck shell=bash
# Hosts in network namespaces, on one bridge, with links that can be cut. The test itself is at
# $NETWORK.254 and always reaches every host. All hosts share the test's mounts and processes.

make_hosts() { # ID...
    local id
    if [ -z "${NETWORK:-}" ]; then
        NETWORK=10.77.0
        ip link add switch up type bridge
        ip address add $NETWORK.254/24 dev switch
        nft -f - <<END
table bridge faults {
    set cut { type ipv4_addr . ipv4_addr; }
    chain forward { type filter hook forward priority 0; ip saddr . ip daddr @cut drop; }
}
END
    fi
    for id in "$@"; do
        ip netns add "host$id"
        ip link add "port$id" master switch up type veth peer name eth0 netns "host$id"
        on_host "$id" ip -batch - <<END
link set lo up
link set eth0 up
address add $NETWORK.$id/24 dev eth0
END
    done
}

on_host() { # ID COMMAND...
    nsenter "--net=/run/netns/host$1" "${@:2}"
}

# Drops packets without a word to the sender. All the pairs are cut at one instant.
cut_one_way() { # FROM TO [FROM TO]...
    nft add element bridge faults cut "{ $(printf "$NETWORK.%s . $NETWORK.%s, " "$@") }"
}

cut_link() { # ID ID
    cut_one_way "$1" "$2" "$2" "$1"
}

isolate() { # ID
    local other pairs=()
    for other in $(others "$1"); do pairs+=("$1" "$other" "$other" "$1"); done
    cut_one_way "${pairs[@]}"
}

heal() {
    nft flush set bridge faults cut
}

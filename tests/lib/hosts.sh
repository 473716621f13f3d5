# shellcheck shell=bash
# Hosts in network namespaces, on one bridge, with links that can be cut. The test itself is at
# $NETWORK.254 and always reaches every host. All hosts share the test's mounts and processes.

make_hosts() { # ID...
    local id
    if [ -z "${NETWORK:-}" ]; then
        NETWORK=10.77.0
        ip link add switch up type bridge
        ip address add $NETWORK.254/24 dev switch
    fi
    for id in "$@"; do
        ip netns add "host$id"
        ip link add "port$id" master switch up type veth peer name eth0 netns "host$id"
        on_host "$id" ip -batch - <<END
link set lo up
link set eth0 up
address add $NETWORK.$id/24 dev eth0
END
        on_host "$id" nft -f - <<END
table ip faults {
    set unheard { type ipv4_addr; }
    chain input { type filter hook input priority 0; ip saddr @unheard drop; }
}
END
    done
}

on_host() { # ID COMMAND...
    nsenter "--net=/run/netns/host$1" "${@:2}"
}

# Packets are dropped without a word to the sender.
cut_one_way() { # FROM TO
    on_host "$2" nft add element ip faults unheard "{ $NETWORK.$1 }"
}

cut_link() { # ID ID
    cut_one_way "$1" "$2"
    cut_one_way "$2" "$1"
}

isolate() { # ID
    local other
    for other in $(others "$1"); do cut_link "$1" "$other"; done
}

heal() {
    local host
    for host in /run/netns/host*; do on_host "${host##*host}" nft flush set ip faults unheard; done
}

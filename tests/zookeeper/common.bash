# shellcheck shell=bash
# What the tests of the ZooKeeper port share.

# shellcheck source=tests/lib/apache.sh
source "$REPO/tests/lib/apache.sh"

HERE=$REPO/tests/zookeeper
# shellcheck disable=SC2034 # for the tests
PROGRAMS=$(dirname "$QUORUMFS")/tests/zookeeper

# A cluster with ZooKeeper ports, the superuser super:test, and the zoo.cfg lines in SETTINGS.
SETTINGS=()
start_ports() { # as start_cluster
    printf '%s\n' "DigestAuthenticationProvider.superDigest=$SUPER_DIGEST" "${SETTINGS[@]}" >zoo.cfg
    start_cluster "$@" --zk --config "$SCRATCH/zoo.cfg"
}

a_follower() { zk_address_of "$(others "$(leader)" | sed -n 1p)"; }

# Calls one function of a module in drivers/. They find the ports in ZK_HOSTS.
drive() { # MODULE FUNCTION [ARGUMENT...]
    ZK_HOSTS=$ZK_HOSTS PYTHONPATH=$HERE/drivers /usr/bin/python3 -B -c \
        "import sys, $1; $1.$2(*sys.argv[1:])" "${@:3}"
}

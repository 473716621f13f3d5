# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# Apache's own clients, through the death of the leader that they are connected to.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

TIMEOUT=120

run_and_lose_the_leader() { # COMMAND..., which gets the hosts, leader first, and the leader's pid
    local old hosts id
    start_ports 3 --serve
    old=$(leader)
    hosts=$(zk_address_of "$old")
    for id in $(others "$old"); do hosts+=,$(zk_address_of "$id"); done
    "$@" "$hosts" "$(pid_of "$old")"
    await_exit "$old"
}

test_curators_recipes_outlive_the_leader() {
    local jars
    jars=$(printf '/usr/share/java/%s.jar:' curator-{client,framework,recipes} guava slf4j-nop zookeeper)
    run_and_lose_the_leader java "${JAVA_OPTIONS[@]}" -cp "$jars" "$HERE/drivers/Recipes.java"
}

test_the_c_client_outlives_the_leader() {
    run_and_lose_the_leader "$PROGRAMS/drivers/c_client"
}

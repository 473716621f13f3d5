# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# Apache Solr, from the folder $SOLR_DIR, with its cluster state on the members.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

TIMEOUT=400

# What the ZooKeeper status page shows: its colour, and how many complaints.
page() {
    curl -sSf --noproxy '*' http://127.0.0.1:8983/solr/admin/zookeeper/status |
        tee status.json | jq -r '.zkStatus | "\(.status) \(.errors | length)"'
}

test_solrs_status_page_is_green_and_yellow_with_a_member_down() {
    SETTINGS=('4lw.commands.whitelist=mntr,conf,ruok')
    start_ports 3 --serve
    mkdir home logs
    SOLR_HOME=$SCRATCH/home SOLR_LOGS_DIR=$SCRATCH/logs SOLR_PID_DIR=$SCRATCH ZK_HOST=$ZK_HOSTS \
        SOLR_HOST=127.0.0.1 SOLR_ULIMIT_CHECKS=false GC_TUNE=${JAVA_OPTIONS[*]} \
        "$SOLR_DIR/bin/solr" start -f --force >solr.log 2>&1 &
    WITHIN=300 eventually page
    assert prints 'green 0' page
    kill_member "$(others "$(leader)" | sed -n 1p)"
    eventually prints 'yellow 1' page
}

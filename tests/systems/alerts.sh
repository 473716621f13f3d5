# shellcheck shell=bash
# The alerting rules, the table in docs/operations.md and the daemon name the same metrics.

metrics_in() { # FILE
    grep -ohE '\bquorumfs_[a-z_]+' "$1" | sort -u
}

test_each_metric_that_an_alert_names_exists() {
    one_mount
    local names name
    names=$(metrics_in "$REPO/tools/packaging/alerts.yml")
    for name in $names; do assert grep -q "^${name}[ {]" "$A/.quorumfs/metrics"; done
}

test_each_metric_in_the_table_has_an_alert() {
    local names name
    names=$(metrics_in <(grep '^| `quorumfs_' "$REPO/docs/operations.md"))
    for name in $names; do assert grep -q "$name" "$REPO/tools/packaging/alerts.yml"; done
}

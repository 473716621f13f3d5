# shellcheck shell=bash
# A client finds an imported tree the same as the ensemble's.

# shellcheck source=tests/lib/apache.sh
source "$REPO/tests/lib/apache.sh"

TIMEOUT=$(scaled 120 1800)

trees() { /usr/bin/python3 "$REPO/tests/connect/trees.py" "$@"; }

test_an_import_keeps_data_acls_versions_and_counters() {
    start_apache "$(scaled 1 3)"
    trees fill "$APACHE_HOSTS" "$(scaled 1000 100000)"
    (umask 077 && echo super:test >super)
    time quorumfs import --from "$APACHE_HOSTS" --credentials super --data "$(data_of 1)"
    echo "DigestAuthenticationProvider.superDigest=$SUPER_DIGEST" >zoo.cfg
    start_cluster 1 --serve --zk --config "$SCRATCH/zoo.cfg"
    trees compare "$APACHE_HOSTS" "$ZK_HOSTS"
}

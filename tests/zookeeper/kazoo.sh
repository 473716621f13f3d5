# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# Debian's kazoo suite, unedited. Its harness starts three servers by running `java`.

TIMEOUT=$(scaled 120 1200)

run_kazoo() { # LEAST-PASSED PYTEST-ARGUMENT...
    mkdir members/kazoo
    quorumfs keygen key >/dev/null
    KEY=$SCRATCH/key PATH=$REPO/tests/zookeeper/stand-in:$PATH PYTHONDONTWRITEBYTECODE=1 \
        ZOOKEEPER_PATH=/usr/share/java ZOOKEEPER_VERSION=3.8.0 \
        /usr/bin/python3 -m pytest -q -rsf -p no:cacheprovider --disable-warnings --tb=short \
        --pyargs "${@:2}" 2>>members/kazoo/log | tee results
    assert [ "$(sed -nE '$s/^([0-9]+) passed.*/\1/p' results)" -ge "$1" ]
}

if [ -n "${FULL:-}" ]; then
    # Apache ZooKeeper 3.8 passes 475: it fails test_read_only.
    test_the_whole_suite_passes() {
        run_kazoo 476 kazoo.tests
    }
else
    test_the_client_and_sasl_tests_pass() {
        run_kazoo 100 kazoo.tests.test_client kazoo.tests.test_sasl
    }
fi

# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# zkCli's quotas are those of Apache ZooKeeper, and those of the mounts.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

TIMEOUT=120

as_super() { # HOSTS, and commands on standard input
    { echo 'addauth digest super:test' && cat; } | zkcli "$1" 2>errors |
        grep -v '^$\|^WATCHER\|^WatchedEvent\|^Connecting to' || true
    cat errors
}

commands() {
    printf '%s\n' 'create /a 12345' 'create /a/x 123' 'create /soft' 'listquota /a' \
        'setquota -N 3 /a' 'setquota -B 10 /a' 'listquota /a' 'create /a/y 123' 'create /a/y 12' \
        'create /a/z' 'set /a/x 1234' 'set /a/x 1' 'listquota /a' 'setquota -n 1 /a/x' \
        'delquota -N /a' 'create /a/z' 'listquota /a' 'deleteall /a' 'listquota /a' \
        'create /a 12345678901' 'create /a 1' 'get /zookeeper/quota/a/zookeeper_limits' \
        'setquota -n 1 /soft' 'setquota -b 1 /soft' 'create /soft/x 123' 'listquota /soft' \
        'delquota /soft' 'listquota /soft' 'setquota -n 1 /absent' 'ls -R /zookeeper/quota'
}

test_zkcli_agrees_with_apache_and_import_keeps_the_quotas() {
    plan_apache 1 forceSync=no enforceQuota=true
    launch_apache 1
    start_ports 1
    await_apache 1
    commands | as_super "$APACHE_HOSTS" >expected
    commands | as_super "$ZK_HOSTS" >actual
    assert diff -u expected actual
    assert_equal 4 "$(grep -c 'Quota has exceeded' actual)"
    assert grep -q '/soft is over its soft quota' "$(log_of 1)"

    A=$(mount_of 1)
    assert_equal bytes=10 "$(attribute quota "$A/a")"
    setfattr -n user.zk.quota -v nodes=7,soft_bytes=1K "$A/soft"
    printf '%s\n' 'listquota /soft' 'delquota /soft' | zkcli "$ZK_HOSTS" >anonymous 2>&1 || true
    assert grep -q 'count=-1,bytes=1024=;byteHardLimit=-1;countHardLimit=7' anonymous
    assert grep -q 'stat for /soft count=2,bytes=3' anonymous
    assert grep -q 'Insufficient permission' anonymous

    local chroot
    for chroot in '' /a; do
        stop_member 1
        rm -r "$(data_of 1)"
        quorumfs import --from "$APACHE_HOSTS$chroot" --data "$(data_of 1)"
        one_mount
        [ -n "$chroot" ] || A=$A/a
        assert_equal bytes=10 "$(attribute quota "$A")"
        assert_fails 'Disk quota exceeded' bash -c "echo 1234567890 > ${A}${chroot:+/f}"
    done
}

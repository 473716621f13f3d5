# shellcheck shell=bash
# Each limit that users can reach holds exactly: the most is taken, and one more is refused and
# changes nothing. The ZooKeeper port's own limits are tested with the port.

MEBIBYTE=1048576

test_a_value() {
    one_mount
    head -c $MEBIBYTE /dev/urandom >most
    cp most "$A/file"
    cat most - <<<'' >larger
    assert_fails 'File too large' cp larger "$A/file"
    assert_fails 'File too large' tee -a "$A/file" <<<''
    assert_fails 'File too large' truncate -s $((MEBIBYTE + 1)) "$A/file"
    cmp most "$A/file"
}

# Through a transaction, since the kernel may stop at a shorter name.
test_a_name() {
    one_mount
    quorumfs txn "$A" <<<"mkdir $(printf 'n%.0s' $(seq 4095))"
    assert_fails 'too long' quorumfs txn "$A" <<<"mkdir $(printf 'n%.0s' $(seq 4096))"
}

test_the_depth() {
    local path=d
    one_mount
    for _ in $(seq 8); do
        for _ in $(seq 512); do echo "mkdir $path" && path+=/d; done >steps
        quorumfs txn "$A" <steps
    done
    assert_fails 'too (long|deep)' quorumfs txn "$A" <<<"mkdir $path"
}

test_an_acl() {
    local most
    one_mount
    mkdir "$A/dir"
    most=$(seq -f 'ip:10.0.0.%g:r' -s , 0 255)
    setfattr -n user.zk.acl -v "$most" "$A/dir"
    assert_fails 'Invalid argument' setfattr -n user.zk.acl -v "$most,ip:10.0.1.0:r" "$A/dir"
    assert prints "$most,uid:0:cdrwa" getfattr --absolute-names --only-values -n user.zk.acl "$A/dir"
}

test_a_transaction() {
    one_mount
    mkdir "$A/dir"
    seq -f 'absent %g' 65536 | quorumfs txn "$A/dir"
    assert_fails 65536 quorumfs txn "$A/dir" < <(seq -f 'mkdir %g' 65537)
    head -c $((MEBIBYTE - 1024)) /dev/zero >value
    assert_fails 4194304 quorumfs txn "$A/dir" < <(seq -f 'load %g value' 5)
    assert prints '' ls "$A/dir"
    seq -f 'load %g value' 4 | quorumfs txn "$A/dir"
    assert_fails 'too (big|large)' quorumfs txn "$A/dir" < <(seq -f 'append 1 %g' 65)
    cmp value "$A/dir/1"
    seq -f 'append 1 %g' 64 | quorumfs txn "$A/dir"
}

test_a_ttl() {
    one_mount
    mkdir "$A/most@ttl=1099511627"
    assert_fails 'Invalid argument' mkdir "$A/more@ttl=1099511628"
}

test_the_members_and_the_session_timeout() {
    plan_cluster 33 --serve
    assert_fails 32 quorumfs serve --data data --id 1 --peers "$PEERS" --key "$KEY"
    assert_fails 100 quorumfs serve --data data --session-timeout 99
    assert_fails 3600000 quorumfs serve --data data --session-timeout 3600001
    plan_cluster 32 --serve --session-timeout 3600000
    start_member 1
}

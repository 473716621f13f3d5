# shellcheck shell=bash
# What needs no ensemble.

test_bad_options_are_refused_by_name() {
    mkdir point
    connect() { quorumfs mount point --connect "$@"; }
    assert_fails 'names no server' connect /app
    assert_fails 'not HOST:PORT' connect one:2181,two:http
    assert_fails 'not the path of a node' connect one/a//b
    assert_fails '--zk-listen is for a member' connect one --zk-listen 2181
    assert_fails '--credentials needs --connect' quorumfs mount point --credentials login
    assert_fails 'login.*No such file' connect one --credentials login
    echo alice:secret >login
    assert_fails 'open to every user' connect one --credentials login
    chmod 600 login
    printf '\nsecret\n' >login
    assert_fails '^quorumfs: line 2 of login is not USER:PASSWORD$' connect one --credentials login
    assert_fails '--from must name' quorumfs import --data new
}

test_with_no_server_it_mounts_and_waits_for_one() {
    mkdir point
    assert_fails 'cannot read the ensemble.*refused' quorumfs import --from 127.0.0.1 --data new
    launch 9 quorumfs mount "$SCRATCH/point" --foreground --connect localhost
    eventually holds point/.quorumfs/state looking
    assert_fails 'NOT CONNECTED' quorumfs status point
    assert_fails 'Host is down' ls point
    one_mount --zk
    mkdir "$A/directory" && touch "$A/file"
    quorumfs status point --wait 20
    mkdir point/made && touch point/touched
    for mount in "$A" point; do
        assert_equal 'd f d f' "$(find "$mount"/* -maxdepth 0 -printf '%y\n' | xargs)"
    done
}

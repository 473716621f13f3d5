# shellcheck shell=bash disable=SC2034 # the runner reads TIMEOUT
# Mounting and importing from servers that require TLS, a client certificate and SASL.

# shellcheck source=tests/lib/apache.sh
source "$REPO/tests/lib/apache.sh"
# shellcheck source=tests/lib/certificates.sh
source "$REPO/tests/lib/certificates.sh"

TIMEOUT=240

# The servers' certificate names 127.0.1.1 to 127.0.1.3 and localhost, but not 127.0.0.1.
make_secrets() {
    make_certificate authority
    make_certificate stranger
    NAMES=IP:127.0.1.1,IP:127.0.1.2,IP:127.0.1.3,DNS:localhost issue_certificate server
    issue_certificate client
    openssl pkcs12 -export -in client.pem -out client.p12 -passout pass:opens
    echo 'Server { org.apache.zookeeper.server.auth.DigestLoginModule required
        user_app="a: b" user_other="c"; };' >jaas.conf
    (umask 077 && echo 'app:a: b' >app && echo other:c >other && echo app:c >wrong &&
        printf 'opens\r\n' >password)
    SECURITY=("ssl.keyStore.location=$SCRATCH/server.pem" sessionRequireClientSASLAuth=true
        "ssl.trustStore.location=$SCRATCH/authority.crt" ssl.trustStore.type=PEM
        authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider)
    TLS=(--tls-ca "$SCRATCH/authority.crt" --tls-cert "$SCRATCH/client.pem")
}

assert_turned_away() { # REGEX HOSTS OPTION...
    assert_fails "$1" timeout 60 quorumfs mount point --foreground --data state --connect "${@:2}"
    assert_fails "$1" quorumfs import --data refused --from "${@:2}"
}

# Server 1 must also be at port 2281 of 127.0.0.1.
check_refusals() { # HOSTS
    local mine=(--tls-ca authority.crt --sasl app)
    assert_turned_away 'certificate is refused' "$1" --tls-ca stranger.crt --tls-cert client.pem
    assert_turned_away 'certificate is refused' "$1" --tls
    assert_turned_away 'IP address mismatch' 127.0.0.1:2281 "${TLS[@]}" --sasl app
    assert_turned_away 'hostname mismatch' other.test:2281 "${TLS[@]}" --sasl app
    assert_turned_away 'TLS failed' "$1" "${mine[@]}"
    assert_turned_away 'TLS failed' "$1" "${mine[@]}" --tls-cert stranger.pem
    assert_turned_away 'refuses the SASL user or password' "$1" "${TLS[@]}" --sasl wrong
    assert_turned_away 'requires SASL; pass --sasl' "$1" "${TLS[@]}"
}

# RESTART breaks the mount's connection.
check_secured() { # HOSTS RESTART...
    mkdir point
    printf '127.0.0.1 localhost other.test\n' >hosts
    mount --bind hosts /etc/hosts
    launch 9 quorumfs mount "$SCRATCH/point" --foreground --data "$SCRATCH/mounted" \
        --connect "$1" "${TLS[@]}" --sasl "$SCRATCH/app" --session-timeout 40000
    quorumfs status point --wait 60 >/dev/null
    (umask 077 && echo hidden >point/secret)
    assert_matches '^sasl:app:cdrwa(,[ug]id:.*)?$' "$(attribute acl point/secret)"
    "${@:2}"
    WITHIN=60 eventually grep -q 'now connected' "$(log_of 9)"
    echo again >>point/secret
    stop_member 9

    check_refusals "$1"
    assert_fails '/secret: we may not read it' quorumfs import --data refused --sasl other \
        --from localhost:2281 --tls-ca authority.crt --tls-cert client.crt --tls-key client.key
    quorumfs import --data imported --from "$1" --sasl app --tls-ca authority.crt \
        --tls-cert client.p12 --tls-password password
    launch 9 quorumfs mount "$SCRATCH/point" --foreground --data "$SCRATCH/imported"
    eventually holds point/secret $'hidden\nagain'
    assert_matches '^sasl:app:cdrwa(,[ug]id:.*)?$' "$(attribute acl point/secret)"
}

restart_apache() {
    local id
    for id in "${APACHE_SERVERS[@]}"; do kill_apache "$id"; done
    for id in "${APACHE_SERVERS[@]}"; do launch_apache "$id"; done
}

test_apache_is_mounted_and_imported_over_tls_and_sasl() {
    local id hosts=127.0.1.1:2281
    make_secrets
    JAVA_OPTIONS+=("-Djava.security.auth.login.config=$SCRATCH/jaas.conf")
    plan_apache "$(scaled 1 3)" "${SECURITY[@]}" fips-mode=false secureClientPort=2281 \
        serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
    for id in "${APACHE_SERVERS[@]:1}"; do
        echo "secureClientPort=228$id" >>"$(apache_home_of "$id")/zoo.cfg"
        hosts+=,127.0.1.$id:228$id
    done
    for id in "${APACHE_SERVERS[@]}"; do launch_apache "$id"; done
    await_apache "${APACHE_SERVERS[@]}"
    check_secured "$hosts" restart_apache
}

test_a_member_is_mounted_and_imported_over_tls_and_sasl() {
    make_secrets
    printf '%s\n' "${SECURITY[@]}" secureClientPort=2281 \
        "java.security.auth.login.config=$SCRATCH/jaas.conf" >zoo.cfg
    one_mount --config "$SCRATCH/zoo.cfg"
    chmod 777 "$A"
    check_secured 127.0.1.1:2281 restart_member 1
}

test_sasl_is_refused_by_a_server_that_has_none() {
    make_secrets
    mkdir point
    start_cluster 1 --serve --zk
    assert_turned_away 'has no SASL' "$ZK_HOSTS" --sasl app
}

test_bad_secrets_are_refused_by_name() {
    make_secrets
    import() { quorumfs import --data new --from 127.0.0.1 "$@"; }
    assert_fails '--tls-ca needs --connect' quorumfs mount mnt --tls-ca authority.crt
    assert_fails '--tls-key needs --tls-cert' import --tls-key client.key
    assert_fails 'absent: No such file.*--tls-ca' import --tls-ca absent
    assert_fails 'must hold a certificate and its private key' import --tls-cert client.crt
    assert_fails 'key must fit' import --tls-cert client.crt --tls-key stranger.key
    assert_fails '--tls-password must open it' import --tls-cert client.p12
    chmod 644 client.pem
    assert_fails 'open to every user' import --tls-cert client.pem
    cat other >>app
    assert_fails 'several users' import --sasl app
}

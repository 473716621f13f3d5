# shellcheck shell=bash
# TLS, SASL, and settings that ask for more than there is.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"

make_certificate() { # NAME [OPENSSL-OPTION...]
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj "/O=tests/CN=$1" \
        -addext "subjectAltName=DNS:$1" -keyout "$1.key" -out "$1.crt" "${@:2}" 2>/dev/null
    cat "$1.key" "$1.crt" >"$1.pem"
}

make_certificates() {
    make_certificate authority
    make_certificate stranger
    make_certificate server -CA authority.crt -CAkey authority.key
    make_certificate client -CA authority.crt -CAkey authority.key
    openssl pkcs12 -export -in server.pem -out server.p12 -passout pass:secret
    SETTINGS=(secureClientPort=2281 secureClientPortAddress=127.0.0.1
        "ssl.trustStore.location=$SCRATCH/authority.crt")
}

assert_refused() { # REGEX ZOO.CFG-LINE...
    printf '%s\n' "${@:2}" >refused.cfg
    assert_fails "$1" timeout 10 quorumfs serve --data data --zk-listen 2181 --config refused.cfg
}

test_a_certificate_is_an_identity() {
    make_certificates
    SETTINGS+=("ssl.keyStore.location=$SCRATCH/server.pem")
    start_ports 1 --serve
    drive security certificates_are_identities
    drive security no_client_can_claim_a_uid
}

test_a_key_store_may_be_pkcs12_and_client_certificates_optional() {
    make_certificates
    SETTINGS+=("ssl.keyStore.location=$SCRATCH/server.p12" ssl.clientAuth=want)
    assert_refused 'ssl.keyStore.password' "${SETTINGS[@]}" ssl.keyStore.password=wrong
    SETTINGS+=(ssl.keyStore.password=secret)
    start_ports 1 --serve
    drive security certificates_are_optional
}

test_sasl_can_be_required() {
    printf '\xef\xbb\xbf%s\r\n' 'Server { // for clients' >jaas.conf
    printf '%s\r\n' 'org.apache.zookeeper.server.auth.DigestLoginModule required' \
        'user_app="a \"b\"; c" user_admin = d;' '};' \
        'Client { org.apache.zookeeper.server.auth.DigestLoginModule required' \
        'username=admin password=d; };' >>jaas.conf
    SETTINGS=("java.security.auth.login.config=$SCRATCH/jaas.conf" superUser=admin
        sessionRequireClientSASLAuth=true)
    start_ports 1 --serve
    drive security sasl_is_required
    tail -c +4 jaas.conf >java.conf
    assert_matches 'sasl: admin' \
        "$(CLIENT_JVMFLAGS=-Djava.security.auth.login.config=java.conf zkcli "$ZK_HOSTS" <<<$'ls /\nwhoami')"
}

test_security_that_is_not_provided_is_an_error() {
    echo 'Server { com.sun.security.auth.module.Krb5LoginModule required; };' >kerberos.conf
    assert_refused 'kerberos.conf: line 1: the only login module' \
        java.security.auth.login.config=kerberos.conf
    assert_refused 'authProvider.1: .* not provided' authProvider.1=com.example.Provider
    assert_refused "ssl.crl: 'true' .* not provided" ssl.crl=true
    assert_refused 'SASL is required .* no users' sessionRequireClientSASLAuth=true
    assert_refused 'needs ssl.keyStore.location' secureClientPort=2281 \
        secureClientPortAddress=127.0.0.1
}

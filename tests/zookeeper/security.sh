# shellcheck shell=bash
# TLS, SASL, and settings that ask for more than there is.

# shellcheck source=tests/zookeeper/common.bash
source "$REPO/tests/zookeeper/common.bash"
# shellcheck source=tests/lib/certificates.sh
source "$REPO/tests/lib/certificates.sh"

make_certificates() {
    make_certificate authority
    make_certificate stranger
    issue_certificate server
    issue_certificate client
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
    echo secret >password
    SETTINGS+=(ssl.keyStore.password=wrong "ssl.keyStore.passwordPath=$SCRATCH/password")
    start_ports 1 --serve
    drive security certificates_are_optional
}

# The ids are what Java's X500Principal.getName gives for these subjects.
test_a_subject_is_spelled_as_java_spells_it() {
    make_certificates
    SETTINGS+=("ssl.keyStore.location=$SCRATCH/server.pem")
    start_ports 1 --serve
    assert_id() { # ID SUBJECT
        SUBJECT=$2 issue_certificate odd
        drive security has_id odd.pem "$1"
    }
    assert_id '1.2.840.113549.1.9.1=#1603614062,2.5.4.5=#13023432,STREET=Main,DC=org,C=DE' \
        /C=DE/DC=org/street=Main/serialNumber=42/emailAddress=a@b
    assert_id 'CN=a+UID=bb,OU=\ x\=y\#z\;\ ,O=Müller\, \"A\"' '/O=Müller, "A"/OU= x=y#z; /CN=a+UID=bb'
}

served_name() {
    openssl s_client -connect 127.0.0.1:2281 </dev/null 2>/dev/null | sed -n 's/^subject=.*CN *= *//p'
}

test_sighup_reloads_the_certificate_unless_it_is_bad() {
    make_certificates
    issue_certificate renewed
    ln -s server.pem current.pem
    printf '%s\n' "${SETTINGS[@]}" ssl.keyStore.location=current.pem ssl.clientAuth=want >zoo.cfg
    launch 1 env -C "$SCRATCH" quorumfs serve --data data --config zoo.cfg
    eventually prints server served_name
    mkfifo input
    openssl s_client -quiet -connect 127.0.0.1:2281 <input >answer 2>greeting &
    exec 5>input
    eventually grep -q 'verify return' greeting

    ln -sfn renewed.pem current.pem
    kill -HUP "$(pid_of 1)"
    eventually prints renewed served_name
    printf ruok >&5
    eventually holds answer imok

    local bad count=0
    cat stranger.key server.crt >mismatched.pem
    openssl x509 -in server.crt -key server.key -days -1 |
        cat server.key - >expired.pem
    for bad in absent.pem server.crt mismatched.pem expired.pem; do
        ln -sfn $bad current.pem
        kill -HUP "$(pid_of 1)"
        eventually prints $((++count)) grep -c 'keeps its old certificate' "$(log_of 1)"
        assert_equal renewed "$(served_name)"
    done
}

test_sasl_can_be_required() {
    printf '\xef\xbb\xbf%s\r\n' 'Server { // for clients' >jaas.conf
    printf '%s\r\n' 'org.apache.zookeeper.server.auth.DigestLoginModule required' \
        'user_app="a \"b\"; c" user_admin = d;' '};' \
        'Client { org.apache.zookeeper.server.auth.DigestLoginModule required' \
        'username=admin password=d; };' >>jaas.conf
    SETTINGS=("java.security.auth.login.config=$SCRATCH/jaas.conf" superUser.1=admin superUser.2=b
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

# shellcheck shell=bash
# Certificates for tests, in the current folder. A test file sources this itself.

# Makes NAME.key, NAME.crt, and NAME.pem with both. SUBJECT and NAMES replace the usual ones.
make_certificate() { # NAME [OPENSSL-OPTION...]
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -utf8 \
        -subj "${SUBJECT:-/O=tests/CN=$1}" -addext "subjectAltName=${NAMES:-DNS:$1}" \
        -keyout "$1.key" -out "$1.crt" "${@:2}" 2>/dev/null
    (umask 077 && cat "$1.key" "$1.crt" >"$1.pem")
}

# The same, signed by the certificate named "authority".
issue_certificate() { # NAME
    make_certificate "$1" -CA authority.crt -CAkey authority.key
}

#include "cluster/zk/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/store.h>
#include <openssl/ui.h>
#include <openssl/x509v3.h>
#include <stdio.h>

#include "cluster/base/text.h"
#include "cluster/zk/limits.h"
#include "cluster/zk/subject.h"
#include "engine/base/check.h"

typedef bool item_taker(SSL_CTX *context, OSSL_STORE_INFO *item);

/* The first certificate is our own, and the rest are its chain. */
static bool take_own(SSL_CTX *context, OSSL_STORE_INFO *item)
{
    EVP_PKEY *key = OSSL_STORE_INFO_get0_PKEY(item);
    X509 *certificate = OSSL_STORE_INFO_get0_CERT(item);
    if (key != NULL)
        return SSL_CTX_use_PrivateKey(context, key) == 1;
    if (certificate == NULL)
        return true;
    if (SSL_CTX_get0_certificate(context) == NULL)
        return SSL_CTX_use_certificate(context, certificate) == 1;
    return SSL_CTX_add1_chain_cert(context, certificate) == 1;
}

static bool take_trusted(SSL_CTX *context, OSSL_STORE_INFO *item)
{
    X509 *certificate = OSSL_STORE_INFO_get0_CERT(item);
    return certificate == NULL ||
           (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate) == 1 &&
            SSL_CTX_add_client_CA(context, certificate) == 1);
}

static int give_password(char *to, int room, int writing, void *password)
{
    (void)writing;
    int length = snprintf(to, (size_t)room, "%s", password != NULL ? (char *)password : "");
    return length < room ? length : -1;
}

/* Returns how many items it took, or 0 after one that it could not take. */
static size_t take_items(SSL_CTX *context, BIO *file, char *password, item_taker *take)
{
    UI_METHOD *asker = UI_UTIL_wrap_read_pem_callback(give_password, 0);
    OSSL_STORE_CTX *store =
        OSSL_STORE_attach(file, "file", NULL, NULL, asker, password, NULL, NULL, NULL);
    size_t count = 0;
    bool good = store != NULL;
    for (OSSL_STORE_INFO *item; good && (item = OSSL_STORE_load(store)) != NULL; count++) {
        good = take(context, item);
        OSSL_STORE_INFO_free(item);
    }
    OSSL_STORE_close(store);
    UI_destroy_method(asker);
    return good ? count : 0;
}

struct store {
    const char *path;
    const char *password;
    const char *password_file; /* it wins, as in ZooKeeper */
    /* What the user calls these, for messages. */
    const char *path_name;
    const char *password_name;
};

static bool read_password(const struct store *store, struct buffer *password,
                          struct failure *failure)
{
    if (store->password_file == NULL) {
        buffer_printf(password, "%s", store->password != NULL ? store->password : "");
        return true;
    }
    if (!text_read(store->password_file, ZK_LIMIT_PASSWORD_BYTES, password, failure))
        return false;
    password->data[strcspn(password->data, "\r\n")] = '\0';
    return true;
}

static bool load(SSL_CTX *context, const struct store *store, item_taker *take,
                 struct failure *failure)
{
    if (store->path == NULL)
        return failure_set(failure, "secureClientPort needs %s", store->path_name);
    BIO *file = BIO_new_file(store->path, "rb");
    if (file == NULL)
        return failure_set(failure, "cannot read %s: %s; check %s", store->path, strerror(errno),
                           store->path_name);
    struct buffer password = {0};
    bool good = read_password(store, &password, failure) &&
                (take_items(context, file, password.data, take) > 0 ||
                 failure_set(failure,
                             "cannot use %s: it must be PEM or PKCS #12 (keytool converts JKS), "
                             "its key must fit its certificate, and %s must open it",
                             store->path, store->password_name));
    buffer_free(&password);
    BIO_free(file);
    return good;
}

static bool check_own(SSL_CTX *context, const struct store *store, struct failure *failure)
{
    return SSL_CTX_check_private_key(context) == 1 ||
           failure_set(failure, "%s must hold a certificate and its private key, which %s opens",
                       store->path, store->password_name);
}

static bool trust(SSL_CTX *context, const struct store *store, struct failure *failure)
{
    /* To Java, every certificate in a trust store is an anchor. */
    X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
    return load(context, store, take_trusted, failure);
}

static bool configure_server(SSL_CTX *context, const struct zk_options *options,
                             struct failure *failure)
{
    const struct store own = {options->key_file, options->key_password, options->key_password_file,
                              "ssl.keyStore.location", "ssl.keyStore.password"};
    const struct store trusted = {options->trust_file, options->trust_password,
                                  options->trust_password_file, "ssl.trustStore.location",
                                  "ssl.trustStore.password"};
    if (options->without_tls_1_2)
        SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    if (options->without_tls_1_3)
        SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
    if (!load(context, &own, take_own, failure) || !check_own(context, &own, failure))
        return false;
    if (options->client_certificates == ZK_CERTIFICATES_IGNORED)
        return true;
    bool needed = options->client_certificates == ZK_CERTIFICATES_NEEDED;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | (needed ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                       NULL);
    return trust(context, &trusted, failure);
}

static bool configure_client(SSL_CTX *context, const struct zk_tls_files *files,
                             struct failure *failure)
{
    const struct store own = {files->certificate, NULL, files->password, "--tls-cert",
                              "--tls-password"};
    const struct store key = {files->key, NULL, files->password, "--tls-key", "--tls-password"};
    const struct store trusted = {files->authorities, NULL, files->password, "--tls-ca",
                                  "--tls-password"};
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (own.path != NULL && !(load(context, &own, take_own, failure) &&
                              (key.path == NULL || load(context, &key, take_own, failure)) &&
                              check_own(context, &own, failure)))
        return false;
    if (trusted.path != NULL)
        return trust(context, &trusted, failure);
    return SSL_CTX_set_default_verify_paths(context) == 1 ||
           failure_set(failure, "cannot read the system's authorities; pass --tls-ca");
}

static SSL_CTX *begin_context(const SSL_METHOD *method, struct failure *failure)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (context == NULL) {
        failure_set(failure, "cannot set up TLS; check openssl.cnf");
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    return context;
}

static SSL_CTX *finish_context(SSL_CTX *context, bool good)
{
    ERR_clear_error();
    if (good)
        return context;
    SSL_CTX_free(context);
    return NULL;
}

SSL_CTX *zk_tls_server_context(const struct zk_options *options, struct failure *failure)
{
    SSL_CTX *context = begin_context(TLS_server_method(), failure);
    return finish_context(context, context != NULL && configure_server(context, options, failure));
}

SSL_CTX *zk_tls_client_context(const struct zk_tls_files *files, struct failure *failure)
{
    SSL_CTX *context = begin_context(TLS_client_method(), failure);
    return finish_context(context, context != NULL && configure_client(context, files, failure));
}

bool zk_tls_is_current(const SSL_CTX *context)
{
    const X509 *certificate = SSL_CTX_get0_certificate(context);
    time_t now = time(NULL);
    return ASN1_TIME_cmp_time_t(X509_get0_notBefore(certificate), now) <= 0 &&
           ASN1_TIME_cmp_time_t(X509_get0_notAfter(certificate), now) >= 0;
}

SSL *zk_tls_client(SSL_CTX *context, const char *host)
{
    SSL *tls = SSL_new(context);
    CHECK(tls != NULL);
    X509_VERIFY_PARAM *checks = SSL_get0_param(tls);
    X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (X509_VERIFY_PARAM_set1_ip_asc(checks, host) == 1)
        return tls;
    /* A certificate's names have no final dot. */
    char name[LIMIT_HOST_BYTES + 1];
    int length = snprintf(name, sizeof name, "%s", host);
    if (length > 1 && name[length - 1] == '.')
        name[length - 1] = '\0';
    CHECK(X509_VERIFY_PARAM_set1_host(checks, name, 0) == 1);
    SSL_set_tlsext_host_name(tls, name);
    return tls;
}

bool zk_tls_subject(const SSL *tls, struct buffer *subject)
{
    const X509 *certificate = SSL_get0_peer_certificate(tls);
    if (certificate != NULL)
        zk_put_subject(subject, certificate);
    return subject->length > 0;
}

#include "cluster/zk/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/store.h>
#include <openssl/ui.h>
#include <stdio.h>

typedef bool item_taker(SSL_CTX *context, OSSL_STORE_INFO *item);

/* The first certificate is the server's, and the rest are its chain. */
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

static bool load(SSL_CTX *context, const char *store, const char *path, char *password,
                 item_taker *take, struct failure *failure)
{
    if (path == NULL)
        return failure_set(failure, "secureClientPort needs ssl.%s.location", store);
    BIO *file = BIO_new_file(path, "rb");
    if (file == NULL)
        return failure_set(failure, "cannot read %s: %s; check ssl.%s.location", path,
                           strerror(errno), store);
    size_t count = take_items(context, file, password, take);
    BIO_free(file);
    return count > 0 || failure_set(failure,
                                    "cannot use %s: it must be PEM or PKCS #12 (keytool converts "
                                    "JKS), and ssl.%s.password must open it",
                                    path, store);
}

static bool configure(SSL_CTX *context, const struct zk_options *options, struct failure *failure)
{
    SSL_CTX_set_min_proto_version(context, options->only_tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    if (!load(context, "keyStore", options->key_file, options->key_password, take_own, failure))
        return false;
    if (SSL_CTX_check_private_key(context) != 1)
        return failure_set(failure,
                           "%s must hold a certificate and its private key, which "
                           "ssl.keyStore.password opens",
                           options->key_file);
    if (options->client_certificates == ZK_CERTIFICATES_IGNORED)
        return true;
    bool needed = options->client_certificates == ZK_CERTIFICATES_NEEDED;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | (needed ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                       NULL);
    /* To Java, every certificate in a trust store is an anchor. */
    X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
    return load(context, "trustStore", options->trust_file, options->trust_password, take_trusted,
                failure);
}

SSL_CTX *zk_tls_context(const struct zk_options *options, struct failure *failure)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    bool good = context != NULL ? configure(context, options, failure)
                                : failure_set(failure, "cannot set up TLS; check openssl.cnf");
    ERR_clear_error();
    if (good)
        return context;
    SSL_CTX_free(context);
    return NULL;
}

bool zk_tls_subject(const SSL *tls, struct buffer *subject)
{
    X509 *certificate = SSL_get0_peer_certificate(tls);
    BIO *text = certificate != NULL ? BIO_new(BIO_s_mem()) : NULL;
    if (text == NULL)
        return false;
    X509_NAME_print_ex(text, X509_get_subject_name(certificate), 0,
                       XN_FLAG_RFC2253 & ~(unsigned long)ASN1_STRFLGS_ESC_MSB);
    char *data = NULL;
    long length = BIO_get_mem_data(text, &data);
    buffer_put(subject, slice_of(data, (size_t)length));
    BIO_free(text);
    return length > 0;
}

#include "cluster/peer/key.h"

#include "engine/base/check.h"
#include "engine/base/slice.h"

#define KEY_IDENTITY "quorumfs"
#define CIPHER_NAME "TLS_AES_128_GCM_SHA256"
#define CIPHER_CODE ((const unsigned char *)"\x13\x01")

static SSL_SESSION *session_for(SSL *tls)
{
    const struct cluster_key *key = SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
    SSL_SESSION *session = SSL_SESSION_new();
    CHECK(session != NULL);
    CHECK(SSL_SESSION_set1_master_key(session, key->bytes, sizeof key->bytes));
    CHECK(SSL_SESSION_set_cipher(session, SSL_CIPHER_find(tls, CIPHER_CODE)));
    CHECK(SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION));
    return session;
}

static int offer_key(SSL *tls, const EVP_MD *digest, const unsigned char **identity, size_t *length,
                     SSL_SESSION **session)
{
    (void)digest;
    /* A server may ignore the key and show a certificate. With no authority trusted, that fails. */
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    *identity = (const unsigned char *)KEY_IDENTITY;
    *length = strlen(KEY_IDENTITY);
    *session = session_for(tls);
    return 1;
}

static int find_key(SSL *tls, const unsigned char *identity, size_t length, SSL_SESSION **session)
{
    *session = slice_is(slice_of(identity, length), KEY_IDENTITY) ? session_for(tls) : NULL;
    return 1;
}

SSL_CTX *cluster_key_context(const struct cluster_key *key)
{
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    CHECK(context != NULL);
    CHECK(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION));
    CHECK(SSL_CTX_set_ciphersuites(context, CIPHER_NAME));
    SSL_CTX_set_app_data(context, (void *)key);
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    return context;
}

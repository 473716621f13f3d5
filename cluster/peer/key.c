#include "cluster/peer/key.h"

#include "engine/base/check.h"
#include "engine/base/reader.h"

#define KEY_IDENTITY "quorumfs"
#define CLIENT_IDENTITY "quorumfs-client:" /* and the key's id, as a u64 */
#define CIPHER_NAME "TLS_AES_128_GCM_SHA256"
#define CIPHER_CODE ((const unsigned char *)"\x13\x01")

static const struct cluster_key *own_key(const SSL *tls)
{
    return SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
}

static SSL_SESSION *session_for(SSL *tls, const struct cluster_key *key)
{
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
    *session = session_for(tls, own_key(tls));
    struct client_handshake *handshake = SSL_get_app_data(tls);
    if (handshake != NULL && handshake->key_id != 0) {
        uint64_t id = htobe64(handshake->key_id);
        char *end = slice_copy(handshake->identity, slice_text(CLIENT_IDENTITY));
        *identity = (const unsigned char *)handshake->identity;
        *length = (size_t)(slice_copy(end, slice_of(&id, sizeof id)) - handshake->identity);
    }
    return 1;
}

static SSL_SESSION *find_client_key(SSL *tls, struct client_handshake *handshake,
                                    struct slice identity)
{
    struct reader reader = reader_of(identity);
    bool of_client = slice_is(reader_take(&reader, strlen(CLIENT_IDENTITY)), CLIENT_IDENTITY);
    uint64_t id = reader_u64(&reader);
    if (!of_client || !reader_finished(&reader) || id == 0 || handshake->find == NULL)
        return NULL;
    struct cluster_key secret;
    handshake->verdict = handshake->find(handshake->context, id, &secret);
    if (handshake->verdict != KEY_FOUND)
        return NULL;
    handshake->key_id = id;
    return session_for(tls, &secret);
}

/* A caller may offer several keys. The handshake goes on with the last for which this gives a
 * session, so `key_id` changes only then, and always then. */
static int find_key(SSL *tls, const unsigned char *identity, size_t length, SSL_SESSION **session)
{
    struct client_handshake *handshake = SSL_get_app_data(tls);
    if (slice_is(slice_of(identity, length), KEY_IDENTITY)) {
        *session = session_for(tls, own_key(tls));
        if (handshake != NULL)
            handshake->key_id = 0;
    } else {
        *session =
            handshake != NULL ? find_client_key(tls, handshake, slice_of(identity, length)) : NULL;
    }
    return handshake == NULL || handshake->verdict != KEY_UNSURE;
}

/* A failure of find_key sends the alert "internal error", and a key that is wrong another. */
bool cluster_key_was_refused(const char *why)
{
    return strstr(why, "alert") != NULL && strstr(why, "internal error") == NULL;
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

SSL *cluster_key_session(SSL_CTX *context, struct client_handshake *handshake)
{
    SSL *tls = SSL_new(context);
    CHECK(tls != NULL && SSL_set_app_data(tls, handshake));
    return tls;
}

#include "cluster/peer/key.h"

#include "engine/base/check.h"
#include "engine/base/reader.h"

#define KEY_IDENTITY "quorumfs"            /* and the key's fingerprint */
#define CLIENT_IDENTITY "quorumfs-client:" /* and the key's id, as a u64 */
#define CIPHER_NAME "TLS_AES_128_GCM_SHA256"
#define CIPHER_CODE ((const unsigned char *)"\x13\x01")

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
    struct key_handshake *handshake = SSL_get_app_data(tls);
    uint64_t id = htobe64(handshake->key_id);
    struct fingerprint fingerprint = fingerprint_of(&handshake->secret);
    char *end =
        slice_copy(handshake->identity, slice_text(id != 0 ? CLIENT_IDENTITY : KEY_IDENTITY));
    end = slice_copy(end, id != 0 ? slice_of(&id, sizeof id) : slice_text(fingerprint.text));
    *identity = (const unsigned char *)handshake->identity;
    *length = (size_t)(end - handshake->identity);
    *session = session_for(tls, &handshake->secret);
    return 1;
}

/* A caller that names no fingerprint speaks peer version 1, and gets far enough to be told so. */
static const struct cluster_key *find_cluster_key(const struct key_ring *ring,
                                                  struct slice identity)
{
    struct reader reader = reader_of(identity);
    if (!slice_is(reader_take(&reader, strlen(KEY_IDENTITY)), KEY_IDENTITY))
        return NULL;
    return reader.rest.length == 0 ? &ring->keys[0] : key_ring_find(ring, reader.rest);
}

static SSL_SESSION *find_client_key(SSL *tls, struct key_handshake *handshake,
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
    handshake->secret = secret;
    handshake->key_id = id;
    return session_for(tls, &secret);
}

/* A caller may offer several keys. The handshake goes on with the last for which this gives a
 * session, so `secret` and `key_id` change only then, and always then. */
static int find_key(SSL *tls, const unsigned char *identity, size_t length, SSL_SESSION **session)
{
    struct key_handshake *handshake = SSL_get_app_data(tls);
    const struct cluster_key *key = find_cluster_key(handshake->ring, slice_of(identity, length));
    if (key != NULL) {
        handshake->secret = *key;
        handshake->key_id = 0;
        *session = session_for(tls, key);
    } else {
        *session = find_client_key(tls, handshake, slice_of(identity, length));
    }
    return handshake->verdict != KEY_UNSURE;
}

/* A failure of find_key sends the alert "internal error", and a key that is wrong another. */
bool cluster_key_was_refused(const char *why)
{
    return strstr(why, "alert") != NULL && strstr(why, "internal error") == NULL;
}

SSL_CTX *cluster_key_context(void)
{
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    CHECK(context != NULL);
    CHECK(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION));
    CHECK(SSL_CTX_set_ciphersuites(context, CIPHER_NAME));
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    return context;
}

SSL *cluster_key_session(SSL_CTX *context, struct key_handshake *handshake)
{
    SSL *tls = SSL_new(context);
    CHECK(tls != NULL && SSL_set_app_data(tls, handshake));
    return tls;
}

/* TLS 1.3 with the cluster's secret, or a client's, as an external pre-shared key. Each end proves
 * that it has the key, and each session has its own forward-secret keys. */
#pragma once

#include <openssl/ssl.h>

#include "cluster/peer/key_ring.h"

enum key_verdict {
    KEY_FOUND,
    KEY_UNKNOWN,
    KEY_UNSURE, /* this member has no quorum, and may be behind */
};

/* One connection's dealings with keys. */
struct key_handshake {
    /* Dialling: the key to offer. Accepting: set to the one that the other end offers, which it has
     * proved once the handshake is done. `key_id` is a client key's, or 0 for the cluster's. */
    struct cluster_key secret;
    uint64_t key_id;
    /* Accepting: the cluster's keys, and how to find a client key's secret if there are any. */
    const struct key_ring *ring;
    enum key_verdict (*find)(void *context, uint64_t key_id, struct cluster_key *secret);
    void *context;
    enum key_verdict verdict; /* on a client key */
    char identity[32];        /* the module's own */
};

/* For both dialling and accepting. Free it with SSL_CTX_free. */
SSL_CTX *cluster_key_context(void);

/* As SSL_new. `handshake` must outlive the session. */
SSL *cluster_key_session(SSL_CTX *context, struct key_handshake *handshake);

/* Given why a dialler's handshake failed: did the other end say no to its key? */
bool cluster_key_was_refused(const char *why);

/* The secret that a cluster's members share, and TLS 1.3 with it as an external pre-shared key.
 * Each end proves that it has the key, and each session has its own forward-secret keys. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>

struct cluster_key {
    unsigned char bytes[32];
};

enum key_verdict {
    KEY_FOUND,
    KEY_UNKNOWN,
    KEY_UNSURE, /* this member has no quorum, and may be behind */
};

/* One connection's dealings with client keys, which are used just as the cluster's is. */
struct client_handshake {
    /* Dialling: the client key that the context's secret is, or 0 for the cluster's. Accepting: set
     * to the one that the other end offers, which it has proved once the handshake is done. */
    uint64_t key_id;
    /* Accepting: finds a client key's secret. NULL if there are none. */
    enum key_verdict (*find)(void *context, uint64_t key_id, struct cluster_key *secret);
    void *context;
    enum key_verdict verdict;
    char identity[32]; /* the module's own */
};

/* For both dialling and accepting. The key must outlive it; free it with SSL_CTX_free. */
SSL_CTX *cluster_key_context(const struct cluster_key *key);

/* As SSL_new. `handshake` must outlive the session. */
SSL *cluster_key_session(SSL_CTX *context, struct client_handshake *handshake);

/* Given why a dialler's handshake failed: did the other end say no to its key? */
bool cluster_key_was_refused(const char *why);

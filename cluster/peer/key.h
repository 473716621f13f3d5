/* The secret that a cluster's members share, and TLS 1.3 with it as an external pre-shared key.
 * Each end proves that it has the key, and each session has its own forward-secret keys. */
#pragma once

#include <openssl/ssl.h>

struct cluster_key {
    unsigned char bytes[32];
};

/* For both dialling and accepting. The key must outlive it; free it with SSL_CTX_free. */
SSL_CTX *cluster_key_context(const struct cluster_key *key);

#include "cluster/peer/key_ring.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "engine/base/check.h"

#define FINGERPRINT_LABEL "quorumfs key fingerprint"

struct fingerprint fingerprint_of(const struct cluster_key *key)
{
    struct fingerprint fingerprint;
    unsigned char digest[EVP_MAX_MD_SIZE];
    CHECK(HMAC(EVP_sha256(), key->bytes, sizeof key->bytes,
               (const unsigned char *)FINGERPRINT_LABEL, strlen(FINGERPRINT_LABEL), digest,
               NULL) != NULL);
    CHECK(OPENSSL_buf2hexstr_ex(fingerprint.text, sizeof fingerprint.text, NULL, digest,
                                sizeof fingerprint.text / 2, '\0'));
    return fingerprint;
}

const struct cluster_key *key_ring_find(const struct key_ring *ring, struct slice fingerprint)
{
    for (size_t i = 0; i < ring->count; i++)
        if (slice_is(fingerprint, fingerprint_of(&ring->keys[i]).text))
            return &ring->keys[i];
    return NULL;
}

bool key_ring_has(const struct key_ring *ring, const struct cluster_key *key)
{
    for (size_t i = 0; i < ring->count; i++)
        if (CRYPTO_memcmp(&ring->keys[i], key, sizeof *key) == 0)
            return true;
    return false;
}

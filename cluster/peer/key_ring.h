/* The secrets that a member accepts from its peers. There are several while the cluster's key is
 * being changed. A fingerprint names a key in a handshake, the log and the status. */
#pragma once

#include <stdbool.h>

#include "engine/base/slice.h"

#define KEY_RING_LIMIT 8

struct cluster_key {
    unsigned char bytes[32];
};

/* Eight hexadecimal digits, which tell nothing of the key. */
struct fingerprint {
    char text[9];
};

struct key_ring {
    struct cluster_key keys[KEY_RING_LIMIT]; /* the newest last */
    size_t count;
};

struct fingerprint fingerprint_of(const struct cluster_key *key);

/* NULL if the ring has no key with that fingerprint. */
const struct cluster_key *key_ring_find(const struct key_ring *ring, struct slice fingerprint);

bool key_ring_has(const struct key_ring *ring, const struct cluster_key *key);

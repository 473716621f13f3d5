/* How a client mount's copy of a subtree is kept. A subtree that has a key is a *share*, and each
 * share has a *feed*: its recent changes as bytes, encoded once for all its clients. Feeds are not
 * replicated state, but every member makes the same records, so a client can go on with any member
 * from its own zxid. A *copy* is a tree that is built from those bytes. It has the same node ids,
 * except that the share's top is its root. */
#pragma once

#include "engine/tree.h"

struct feed {
    uint64_t after; /* it has every record beyond this zxid */
    uint64_t start; /* the position of its first byte */
    struct buffer bytes;
    size_t last; /* where the last record begins */
    uint64_t last_zxid;
};

static inline uint64_t feed_end(const struct feed *feed)
{
    return feed->start + feed->bytes.length;
}

/* Finds the first record beyond `zxid`. These two are false if the feed has forgotten that far. */
bool feed_seek(const struct feed *feed, uint64_t zxid, uint64_t *position);
bool feed_read(const struct feed *feed, uint64_t position, struct slice *rest);

/* Takes one transaction's record off the front of `bytes`. False if there is no whole one. */
bool feed_next(struct slice *bytes, uint64_t *zxid, struct slice *items);

/* Emits the items that make a whole copy of the subtree for a client with `session`. It stops, and
 * is false, once `emit` is. */
bool feed_describe(const struct tree *tree, uint64_t top, uint64_t session,
                   bool (*emit)(void *context, struct slice items), void *context);

struct copy;

/* It starts as an empty root. `seed` is as for tree_create. */
struct copy *copy_create(uint64_t seed);
void copy_destroy(struct copy *copy); /* accepts NULL */
const struct tree *copy_tree(const struct copy *copy);
void copy_listen(struct copy *copy, change_listener *listener, void *context);
void copy_advance(struct copy *copy, uint64_t zxid);

/* The client's own session stays until it ends, and keeps its holds on nodes that have left. */
void copy_keep_session(struct copy *copy, uint64_t session, struct slice host);

/* Any bytes are safe. After false the copy is still a sound tree, but no longer a true one. */
bool copy_apply(struct copy *copy, struct slice items);

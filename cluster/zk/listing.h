/* The names of a large directory's children, gathered over several turns of the loop while the tree
 * goes on changing. A million names take about 200 ms, and a member that is silent for that long is
 * taken for dead. The result is exact as of the moment when it is finished. */
#pragma once

#include "cluster/zk/codec.h"
#include "engine/tree.h"

struct zk_listing {
    struct list link; /* the owner's */
    uint64_t parent;
    struct buffer slots; /* of the children, and of each that has arrived since */
    size_t named;        /* how many of them are in `names` */
    struct buffer names;
    struct table departures;
};

struct zk_listing *zk_listing_begin(const struct node *parent);

/* Must hear of every change until the listing is finished. */
void zk_listing_note(struct zk_listing *listing, const struct change *change);

/* Gathers up to `most` names. True if none is left, or if they are too long for a reply. */
bool zk_listing_advance(struct zk_listing *listing, const struct tree *tree, size_t most);

/* Once, right after the last advance. The listing owns the result. */
struct zk_list zk_listing_finish(struct zk_listing *listing);

/* These accept NULL. */
size_t zk_listing_bytes(const struct zk_listing *listing);
void zk_listing_free(struct zk_listing *listing);

/* The state of a client mount's copy of a subtree (engine/feed.h), and what nodes.c and holds.c
 * call in each other. For the engine only. */
#pragma once

#include "engine/feed.h"
#include "engine/state/feed_items.h"

struct copy {
    struct tree *tree;
    uint64_t session;   /* the client's own, or 0 */
    struct table holds; /* of struct copied_hold, by serial */
};

/* holds.c */
bool copy_take_hold(struct copy *copy, uint64_t serial, struct reader *reader);
void copy_take_news(struct copy *copy, enum feed_tag tag, uint64_t number);

/* The node has left the copy, so no more will be heard of other sessions' holds on it. */
void copy_drop_holds(struct copy *copy, uint64_t node);

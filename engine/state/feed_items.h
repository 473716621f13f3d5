/* A feed is a series of records: a u32 length, a u64 zxid, and items. An item is its tag and its
 * fields, which are varints or counted bytes. Items tell what the state now is, and no rule is run
 * on them. For the engine only. */
#pragma once

#include "engine/state/holds.h"

enum feed_tag {
    /* A node's fields follow each of these, with its name and its data where they say so. */
    FEED_CREATED, /* name and data */
    FEED_DATA,    /* data */
    FEED_RENAMED, /* name */
    FEED_ACL,
    FEED_MTIME,
    FEED_RETYPED,
    FEED_COUNTED, /* nothing to tell of, as when a child has come or gone */

    FEED_REMOVED, /* a node's id; all below it goes too */
    FEED_HOLD,    /* a hold as it now is */
    FEED_GRANTED, /* this and the next: a hold's serial */
    FEED_HOLD_ENDED,
    FEED_SESSION_ENDING,
    FEED_QUOTAS, /* all in the subtree: a count, and for each a node's id and its four limits */
    FEED_TAG_COUNT
};

#define FEED_COUNTERS(FIELD)      \
    FIELD(created, uint64_t)      \
    FIELD(pzxid, uint64_t)        \
    FIELD(children_time, int64_t) \
    FIELD(moved, uint64_t)        \
    FIELD(ttl_ms, uint64_t)       \
    FIELD(touched, int64_t)       \
    FIELD(aversion, int32_t)

/* feed_items.c. In an item, `top` is ID_ROOT and has no name. */
void item_put_node(struct buffer *bytes, enum feed_tag tag, const struct node *node, uint64_t top);
void item_put_hold(struct buffer *bytes, const struct hold *hold, uint64_t top);
void item_put_number(struct buffer *bytes, enum feed_tag tag, uint64_t number);

void item_put_quotas(struct buffer *bytes, const struct tree *tree, const struct node *top);

/* Appends the node as a new one, with its holds. */
void item_put_arrival(struct buffer *bytes, const struct tree *tree, const struct node *node,
                      uint64_t top);

/* feeds.c: these add to the feeds of the shares that a change concerns. */
void feeds_note_quotas(struct tree *tree); /* after a transaction */
void feeds_note_change(struct tree *tree, const struct change *change);
void feeds_note_hold(struct tree *tree, enum feed_tag tag, const struct hold *hold);

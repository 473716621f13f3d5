/* What a tree is made of. This folder keeps that state consistent, with its digest and totals, and
 * knows no rules: those are in ops/. For the engine only. */
#pragma once

#include "engine/base/pool.h"
#include "engine/base/vector.h"
#include "engine/quota.h"
#include "engine/state/children.h"
#include "engine/tree.h"
#include "engine/txn.h"

/* What most nodes never need. */
struct counters {
    uint64_t created; /* children ever made: the next sequence number */
    uint64_t pzxid;
    int64_t children_time; /* when a child last came or went, if since the mtime was set; else 0 */
    uint64_t moved;        /* the zxid of its last rename */
    uint64_t ttl_ms;
    int64_t touched; /* when the TTL last started again */
    int32_t aversion;
};

/* See usage.h. */
struct weight {
    struct usage stored;
    struct usage drafted; /* what drafts would add to that */
};

struct node_extra {
    struct weight below;
    struct counters counters;
    struct children children;
    struct node *node;
    struct list in_mortals;
};

/* A node that has an extra keeps its address just before its `bytes`, in the same block. */
#define EXTRA_ADDRESS_BYTES sizeof(struct node_extra *)

/* NULL if it has none. */
static inline struct node_extra *node_extra(const struct node *node)
{
    struct node_extra *extra = NULL;
    if (node->has_extra)
        memcpy((void *)&extra, node->bytes - EXTRA_ADDRESS_BYTES, EXTRA_ADDRESS_BYTES);
    return extra;
}

/* Nodes lie in numbered slots. An id is the slot's number plus one, with the count of the slot's
 * earlier tenants above it, so finding a node by id needs no table. A vacant slot has no `bytes`,
 * keeps its last id, and links to the next vacant one with `parent`. */
#define SLOTS_PER_CHUNK ((uint32_t)(POOL_PAGE_BYTES / sizeof(struct node)))

/* A client's copy has no /zookeeper, and is told of the quotas in its subtree. */
struct copied_quota {
    uint64_t node;
    struct quota quota;
};

/* See slots.h. */
struct chunk {
    struct node *slots;
    uint32_t taken;
    uint32_t tenants; /* if it is retired */
};

/* How many nodes ahead a long walk asks for memory, so that its cache misses overlap. */
#define FETCH_AHEAD ((size_t)16)

/* The part of a tree that a trial puts back by copying. */
struct ledger {
    uint64_t digest;
    struct tree_totals totals;
    uint32_t slot_count;
    struct node *vacant;
    uint64_t extras;
    uint64_t acl_bytes; /* of entries, in nodes and drafts */
    uint64_t rewritten; /* bytes, by the current transaction */
    uint64_t climbed;   /* directories whose usage it has changed, each time */
};

struct tree {
    uint64_t seed;
    uint64_t zxid;
    int64_t time;             /* of the record being applied */
    bool format_1;            /* of the transaction being applied: see struct txn */
    uint64_t over_soft_quota; /* see tree_over_soft_quota */
    struct ledger ledger;
    VECTOR(struct chunk) chunks;
    uint32_t used_chunks; /* that have a node */
    uint32_t retired_chunks;
    bool sparse; /* see sparse.h */
    struct table sparse_slots;
    struct pool pool; /* for the chunks, and the nodes' bytes */
    struct table acls;
    struct list mortals; /* of the extras of TTL and container nodes */
    size_t mortal_count;

    struct table sessions;
    const struct session *ending;
    struct list holds; /* of hold.in_tree, by serial */
    struct table holds_by_key;
    struct table holds_by_node;
    struct table rivals;
    uint64_t last_serial;
    struct table origins;

    struct table keys;
    struct table shares;        /* by their tops */
    VECTOR(uint64_t) lost_tops; /* that the current record has deleted */
    size_t feed_bytes;
    uint64_t hold_was_on; /* between holds_open and holds_close, the node; otherwise 0 */
    bool quotas_moved;    /* by the current record */
    VECTOR(struct copied_quota) copied_quotas;

    change_listener *listener;
    void *listener_context;

    bool trial;
    bool blind; /* in this trial a changed value has only its length, and no bytes to read */
    struct buffer journal;

    /* Scratch space, kept from one transaction to the next. */
    struct buffer ops;
    struct buffer op_results;
    struct buffer name;
    struct buffer entries;
    struct buffer items;
    struct result result;
};

/* The ids that a new tree gives its first nodes. */
enum {
    ID_ROOT = 1,
    ID_ZOOKEEPER,
    ID_CONFIG,
    ID_QUOTA
};

/* A tree with no nodes at all. */
struct tree *state_create(uint64_t seed);

struct node *state_sparse_slot(const struct tree *tree, uint32_t slot);

static inline struct node *state_slot(const struct tree *tree, uint32_t slot)
{
    if (tree->sparse)
        return state_sparse_slot(tree, slot);
    return &tree->chunks.items[slot / SLOTS_PER_CHUNK].slots[slot % SLOTS_PER_CHUNK];
}

static inline uint32_t slot_of_id(uint64_t id)
{
    return (uint32_t)id - 1;
}

/* NULL if there is no such node. */
struct node *state_node(const struct tree *tree, uint64_t id);

struct counters node_counters(const struct node *node);

/* A time that a node can have. Any other fails the reader. */
int64_t state_read_time(struct reader *reader);

/* Tells the feeds and the listener, unless this is a trial. */
void state_tell(struct tree *tree, struct change change);

/* Adds a part of the state to the digest, or takes it out again. */
void state_toggle(struct tree *tree, const uint64_t *fields, size_t count, struct slice bytes);

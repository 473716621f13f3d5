/* A node of the tree, as its readers see it. A pointer to one is good until the tree next changes;
 * keep the id instead. An id is the same on every member, survives renames and is not used again.
 */
#pragma once

#include "engine/acl.h"

enum node_type {
    NODE_BLANK, /* made by a protocol client; a directory until it first holds data, then a file */
    NODE_FILE,
    NODE_DIRECTORY, /* made as one, or has had a child */
    NODE_LINK,
};

enum node_life {
    LIFE_PERSISTENT,
    LIFE_EPHEMERAL,
    LIFE_CONTAINER,
    LIFE_TTL,
};

/* Packed to 72 bytes. What only some nodes need is apart, in an extra: see state/state.h. */
struct node {
    uint64_t id;
    struct node *parent; /* NULL for the root */
    char *bytes;         /* the name, a NUL, the data */
    const struct acl *acl;
    uint64_t czxid;
    uint64_t mzxid;
    int64_t ctime : 48; /* ms since 1970 */
    uint64_t name_length : 16;
    int64_t mtime : 48;
    uint64_t type : 2; /* enum node_type */
    uint64_t life : 2; /* enum node_life */
    uint64_t null_data : 1;
    uint64_t reserved : 1; /* see ERROR_RESERVED */
    uint64_t has_extra : 1;
    uint64_t linked : 1; /* it is among its parent's children */
    int32_t version;
    uint32_t data_length;
};

/* ZooKeeper's Stat. */
struct node_stat {
    uint64_t czxid;
    uint64_t mzxid;
    uint64_t pzxid;
    int64_t ctime;
    int64_t mtime;
    int64_t cversion; /* children made and deleted; may pass 32 bits */
    uint64_t ephemeral_owner;
    int32_t version;
    int32_t aversion;
    uint32_t data_length;
    uint32_t num_children;
};

/* A NUL follows the name. */
static inline struct slice node_name(const struct node *node)
{
    return slice_of(node->bytes, node->name_length);
}

static inline struct slice node_data(const struct node *node)
{
    return slice_of(node->bytes + node->name_length + 1, node->data_length);
}

static inline bool node_is_directory(const struct node *node)
{
    return node->type == NODE_DIRECTORY || node->type == NODE_BLANK;
}

/* No other node has this number while this one exists. A later one may. */
uint32_t node_slot(const struct node *node);

uint32_t node_child_count(const struct node *node);

/* Appends each child's node_slot as a uint32_t. It reads no child, so it is far quicker than a
 * walk. */
void node_child_slots(const struct node *node, struct buffer *slots);

/* The mtime as a filesystem has it: a change of its children counts too. */
int64_t node_modified(const struct node *node);

/* The zxid that last renamed this node itself, other than over a file; 0 if none did. */
uint64_t node_moved_zxid(const struct node *node);

/* The lifetime of a LIFE_TTL node, in ms. */
uint64_t node_ttl_ms(const struct node *node);

/* Appends the absolute path. A NUL follows it, which the buffer's length does not count. */
void node_path(const struct node *node, struct buffer *path);

/* Is `node` the same as `top`, or below it? */
bool node_is_within(const struct node *node, const struct node *top);

/* A subtree as it is, laid over the subtree as it should be: one pair for each path in either. All
 * of it lasts until the process ends. A function here that fails exits with a message. */
#pragma once

#include "engine/base/vector.h"
#include "tools/cli/history/source.h"

struct pair {
    struct pair *parent; /* NULL for the top */
    struct slice name;
    uint32_t depth;
    VECTOR(struct pair *) children;
    struct subtree_node *present; /* either may be NULL */
    struct subtree_node *wanted;
    bool same_data; /* once there is a wanted node, only that one has its data */
    bool held;      /* there is an ephemeral or a locked file at or below it */
    /* For the delta. */
    size_t path_length;
    bool opened;   /* it was made writable for its owner, and needs its mode again */
    bool reshaped; /* a child came or went */
    struct table_link link;
};

struct pairs {
    struct mounted_path path;
    struct buffer real; /* the top's path in the tree */
    uint64_t zxid;      /* as of which the present nodes were read */
    bool has_reserved;  /* the top is the whole tree's root, with /zookeeper in it */
    struct pair top;
    struct table by_name;
    VECTOR(struct slice) acls; /* neighbours mostly share one */
    uint64_t new_bytes;        /* of wanted values that are not there yet */
};

/* Call this first, so that whatever changes from now on is noticed. */
void pairs_read_present(struct pairs *pairs, const char *path);

/* Returns the zxid that the source is as of. Ephemerals are passed over. */
uint64_t pairs_read_wanted(struct pairs *pairs, struct source *source);

/* NULL if there is none. */
struct pair *pairs_find(const struct pairs *pairs, const struct pair *parent, struct slice name);

/* Finds or makes a pair. NULL for /zookeeper, which is left alone. */
struct pair *pairs_child(struct pairs *pairs, struct pair *parent, struct slice name);

/* Copies `node`. */
void pairs_want(struct pairs *pairs, struct pair *pair, const struct subtree_node *node);

/* A copy that lasts. */
struct slice pairs_keep_acl(struct pairs *pairs, struct slice acl);

/* The pair's path as the user would spell it. It is good until the next call. */
const char *pairs_show(const struct pairs *pairs, const struct pair *pair);

static inline bool is_directory(const struct subtree_node *node)
{
    return node->type == NODE_DIRECTORY || node->type == NODE_BLANK;
}

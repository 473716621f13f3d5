/* A directory's children by name. A set is one table, with linear probing over eight bytes a child,
 * until it outgrows CHILDREN_LARGEST_TABLE. Then it splits by the next bit of the hash into two
 * halves, which are sets in their turn, and joins them again once they are mostly empty. So adding
 * or removing a child rebuilds only a table's worth, however large the directory. That never
 * touches the nodes themselves. A zeroed set is empty. */
#pragma once

#include "engine/node.h"

#define CHILDREN_LARGEST_TABLE (192U * 1024) /* places */

struct tree;

struct child {
    uint32_t hash;
    uint32_t low_id; /* 0 where there is no child */
};

struct children {
    union {
        struct child *places;
        struct children *halves;
    };
    uint32_t capacity : 28; /* for a set that is split, what its halves began with together */
    uint32_t depth : 4;     /* how many low bits the hashes of all its children share */
    uint32_t count;
};

void children_free(struct children *children);

struct node *children_find(const struct tree *tree, const struct node *parent, struct slice name);

/* These go by the node's own `parent` and name. The parent must have its extra. */
void children_add(const struct tree *tree, const struct node *node);
void children_remove(const struct tree *tree, const struct node *node);

/* The cursor, as for tree_next_child, that stands just after `node`. */
size_t children_cursor_after(const struct tree *tree, const struct node *node);

/* A directory's children by name: linear probing over eight bytes a child. Growing never touches
 * the nodes themselves. A zeroed set is empty. */
#pragma once

#include "engine/node.h"

struct tree;

struct child {
    uint32_t hash;
    uint32_t low_id; /* 0 where there is no child */
};

struct children {
    struct child *places;
    uint32_t capacity;
    uint32_t count;
};

void children_free(struct children *children);

struct node *children_find(const struct tree *tree, const struct node *parent, struct slice name);

/* These go by the node's own `parent` and name. The parent must have its extra. */
void children_add(const struct tree *tree, const struct node *node);
void children_remove(const struct tree *tree, const struct node *node);

/* The cursor, as for tree_next_child, that stands just after `node`. */
size_t children_cursor_after(const struct tree *tree, const struct node *node);

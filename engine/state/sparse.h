/* The slots of a *sparse* tree, such as a client mount's copy. Its nodes' ids come from a far
 * larger tree, so it keeps them in a table and not in chunks. Such a tree runs no operation and
 * makes no snapshot. */
#pragma once

#include "engine/state/state.h"

struct tree *sparse_create(uint64_t seed);

/* As edit_make. The id's slot must be vacant. */
struct node *sparse_add(struct tree *tree, uint64_t id);

/* After edit_destroy. */
void sparse_remove(struct tree *tree, uint64_t id);

/* Frees every node, and leaves the tree with no slots. */
void sparse_clear(struct tree *tree);

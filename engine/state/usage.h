/* What each subtree holds. Every directory keeps the sum of all below it, so a change costs one
 * step for each directory above it, and setting a quota or moving a subtree counts nothing. The
 * sums follow from the rest of the state, and are in neither snapshots nor the digest. */
#pragma once

#include "engine/state/state.h"

static inline struct usage usage_plus(struct usage a, struct usage b)
{
    return (struct usage){a.nodes + b.nodes, a.bytes + b.bytes};
}

/* A difference may wrap around, and is then negative as an int64_t. */
static inline struct usage usage_minus(struct usage a, struct usage b)
{
    return (struct usage){a.nodes - b.nodes, a.bytes - b.bytes};
}

static inline struct usage weight_in_all(struct weight weight)
{
    return usage_plus(weight.stored, weight.drafted);
}

/* The node alone, with the drafts that hang on it. Those of its value count only for what they
 * exceed the value by, since they will replace it. */
struct weight usage_of_node(const struct tree *tree, const struct node *node);
struct weight usage_of_subtree(const struct tree *tree, const struct node *node);

/* The node alone weighed `before`, and has changed. */
void usage_changed(struct tree *tree, const struct node *node, struct weight before);

/* The subtree comes to its `parent`, or leaves it. */
void usage_link(struct tree *tree, struct node *node);
void usage_unlink(struct tree *tree, struct node *node);

/* As usage_link in one step, for a parent that is not linked yet or is the root. */
void usage_link_to_parent(struct tree *tree, struct node *node);

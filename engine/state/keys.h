/* Keeping client keys and their shares. Nothing here may run in a trial. */
#pragma once

#include "engine/keys.h"
#include "engine/state/state.h"

/* NULL for what does not exist. */
struct client_key *keys_find(const struct tree *tree, uint64_t id);
struct share *shares_find(const struct tree *tree, uint64_t top);

/* Copies the model's id, name, secret and `read_only`. A share comes with its first key, and goes
 * with its last, which must have no sessions left. */
struct client_key *keys_add(struct tree *tree, uint64_t top, const struct client_key *model);
void keys_remove(struct tree *tree, struct client_key *key);
void keys_clear(struct tree *tree);

/* Walks the shares that hold the node `*at`, from the inside out. NULL is the end. */
struct share *shares_next_above(const struct tree *tree, const struct node **at);

/* The node is about to be destroyed. If it is a top, it joins the tree's `lost_tops`. */
void shares_bury(struct tree *tree, const struct node *node);
bool share_has_buried(const struct share *share, uint64_t id);

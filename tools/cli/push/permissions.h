/* Which mode, owner and ACL a node should end with. */
#pragma once

#include "tools/cli/push/pairs.h"

/* The mode for a node that stays, when `wanted` is a local file. */
uint32_t permissions_pushed(const struct subtree_node *present, const struct subtree_node *wanted);

/* Only the superuser chooses owners. So for anyone else `wanted` gets those of `present`, or if
 * that is NULL becomes the caller's own, as a copy would. Returns whether its owner has changed. */
bool permissions_adopt(struct pairs *pairs, struct subtree_node *wanted,
                       const struct subtree_node *present);

/* Were the hashes in its ACL kept from the caller? */
bool permissions_are_masked(const struct subtree_node *node);

/* As far as the caller can tell. */
bool permissions_are_equal(const struct subtree_node *a, const struct subtree_node *b);

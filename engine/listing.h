/* Listing a directory a little at a time, while it changes, with no memory but a number.
 *
 * Each name has a position in its directory, which depends only on the name, the directory and the
 * tree's seed. So a listing that goes by position meets each name that exists throughout it exactly
 * once, whatever else is added, removed or replaced meanwhile. */
#pragma once

#include "engine/tree.h"

#define LISTING_POSITION_BITS 62

/* The child with the lowest position from `*position` on, or NULL. Moves `*position` past it. */
const struct node *listing_next(const struct tree *tree, const struct node *parent,
                                uint64_t *position);

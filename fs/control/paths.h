/* Whole paths, between the mount's spelling and the tree's. */
#pragma once

#include "engine/tree.h"
#include "fs/names.h"

/* Appends the tree's absolute path for `spelling`, and gives the flags of its last name in `last`.
 * DIR/.data reads as DIR, with the kind NAME_DATA. Returns 0 or an errno. */
int control_path_parse(struct slice spelling, struct buffer *real, struct name *last);

/* The id of the last node on the tree's absolute path that exists already. */
uint64_t control_nearest_node(const struct tree *tree, struct slice path);

/* Appends the mount's spelling of the tree's absolute path `real`. */
void control_path_show(struct buffer *spelling, struct slice real);

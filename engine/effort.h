/* How long a transaction can keep a member busy. Its length says little about that. */
#pragma once

#include "engine/tree.h"

/* About the most operations and deleted nodes that the encoded transaction comes to, if it is
 * applied to this tree. It is 0 for one that is malformed. */
uint64_t txn_effort(const struct tree *tree, struct slice bytes);

/* What a committed record of the log does to the tree. For the replica, and for offline tools. */
#pragma once

#include "cluster/zab/record.h"
#include "engine/apply.h"

/* Returns what tree_apply does for a request, and NULL for any other record. */
const struct result *record_apply_decoded(struct tree *tree, const struct record *record);

/* The same for a payload from the store. False, changing nothing, if it is malformed. */
bool record_apply(struct tree *tree, uint64_t zxid, struct slice payload);

/* What txn_effort says of a request, and 0 for any other record. */
uint64_t record_effort(const struct tree *tree, uint64_t zxid, struct slice payload);

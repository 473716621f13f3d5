/* What is appended to a file is also copied into each draft of it. The engine has no limit on that,
 * so the leader must count the copies before it logs a transaction. See also tree_rehearse. */
#pragma once

#include "engine/txn.h"

struct copies {
    uint64_t count; /* a measure of work: a copy for a deep file counts as several */
    uint64_t bytes;
};

/* An early, empty creation does so too, with no bytes. */
bool op_adds_to_drafts(const struct op *op);

/* Adds those of such an operation, for a file at `depth`. */
void copies_add(struct copies *copies, const struct op *op, uint64_t drafts, uint64_t depth);

/* If there are so many drafts in all, wherever they are. It takes each file to be at LIMIT_DEPTH.
 */
struct copies txn_copies_at_most(const struct txn *txn, uint64_t drafts);

/* Does it store a draft whose end, which nothing can refuse, would add to others? No mount does. */
bool txn_copies_when_published(const struct txn *txn);

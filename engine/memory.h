/* How much memory a tree takes, and how much more a transaction can make it take. These are
 * estimates from the replicated state alone, so every member has the same figure at a zxid. */
#pragma once

#include "engine/tree.h"
#include "engine/txn.h"

uint64_t tree_memory(const struct tree *tree);

/* About the most that the transaction could add to tree_memory, beside its copies (copies.h). It is
 * 0 for one that must never be refused for memory: an essential one, an OP_LOCK, or the publishing
 * of what a draft holds. */
uint64_t txn_growth(const struct tree *tree, const struct txn *txn);

/* Does it only make what lock recipes do: small ephemerals, and the containers that hold them? */
bool txn_is_locking(const struct txn *txn);

/* Frees the scratch space that large transactions left, and with it the last result. It is cheap,
 * and changes nothing that is replicated. Call it regularly or never: see pool_trim. */
void tree_trim(struct tree *tree);

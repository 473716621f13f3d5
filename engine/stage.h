/* A staged transaction: one that is too large for a record. Its operations are first stored unseen,
 * in pieces (OP_STAGE), and then run together at one zxid (OP_COMMIT). A piece is a draft that
 * publishes nothing, so it is replicated and counted as drafts are, and ends with its session. */
#pragma once

#include "engine/tree.h"
#include "engine/txn.h"

/* A piece has room for one operation with the longest value, path and ACL. */
#define LIMIT_PIECE_BYTES (LIMIT_DATA_BYTES + LIMIT_PATH_BYTES + LIMIT_ACL_BYTES + 1024)
#define LIMIT_STAGED_OPS 400000                    /* in one commit */
#define LIMIT_STAGED_BYTES (320 * 1024 * 1024)     /* for one user of one mount */
#define LIMIT_STAGED_PIECES 1024                   /* likewise */
#define LIMIT_STAGED_SHARES 2                      /* times those two, for all but the superuser */
#define LIMIT_STAGED_NAMES (16 * LIMIT_STAGED_OPS) /* in all the paths of one commit */

/* May a piece hold this operation? Its path is absolute, and starts at the commit's target. */
bool op_may_be_staged(const struct op *op);

bool tree_has_staged(const struct tree *tree);

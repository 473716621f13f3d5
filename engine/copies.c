#include "engine/copies.h"

#include "engine/limits.h"

#define LEVELS_PER_COPY 16 /* noting a copy in so many directories takes as long as making it */

bool op_adds_to_drafts(const struct op *op)
{
    bool writes = op->kind == OP_CREATE || op->kind == OP_SET_DATA || op->kind == OP_RENAME;
    return writes && (op->flags & (OP_APPEND | OP_KEEP)) && !(op->flags & OP_DRAFT);
}

void copies_add(struct copies *copies, const struct op *op, uint64_t drafts, uint64_t depth)
{
    copies->count += drafts * (1 + depth / LEVELS_PER_COPY);
    copies->bytes += drafts * op->data.length;
}

struct copies txn_copies_at_most(const struct txn *txn, uint64_t drafts)
{
    struct copies copies = {0};
    for (const struct op *op = txn->ops; op < txn->ops + txn->count; op++)
        if (op_adds_to_drafts(op))
            copies_add(&copies, op, drafts, LIMIT_DEPTH);
    return copies;
}

bool txn_copies_when_published(const struct txn *txn)
{
    return txn->count == 1 && (txn->ops[0].flags & OP_DRAFT) && (txn->ops[0].flags & OP_KEEP);
}

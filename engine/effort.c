#include "engine/effort.h"

#include <sys/param.h>

#include "engine/stage.h"

static uint64_t effort_of(const struct tree *tree, const struct op *op)
{
    switch (op->kind) {
    case OP_COMMIT:
        return tree_has_staged(tree) ? LIMIT_STAGED_OPS : 1;
    case OP_DELETE_TREE:
        return MIN(tree_totals(tree).nodes, LIMIT_TXN_OPS);
    default:
        return 1;
    }
}

uint64_t txn_effort(const struct tree *tree, struct slice bytes)
{
    struct reader reader = reader_of(bytes);
    struct txn txn;
    uint64_t largest = 0;
    if (!txn_decode_head(&reader, &txn))
        return 0;
    for (size_t i = 0; i < txn.count; i++) {
        struct op op;
        op_decode(&reader, &op);
        uint64_t effort = effort_of(tree, &op);
        largest = MAX(largest, effort);
    }
    return reader_finished(&reader) ? MAX(largest, txn.count) : 0;
}

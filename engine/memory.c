#include "engine/memory.h"

#include <sys/param.h>

#include "engine/stage.h"
#include "engine/state/rivals.h"

#define MALLOC_BYTES 16 /* that malloc adds to a block */
#define NODE_BYTES (sizeof(struct node) + 2 * sizeof(struct child) + POOL_STEP)
#define EXTRA_BYTES (sizeof(struct node_extra) + 4 * sizeof(struct child) + 3 * MALLOC_BYTES)
#define HOLD_BYTES (sizeof(struct hold) + sizeof(struct node_holds) + 4 * MALLOC_BYTES)
#define DRAFT_BYTES (sizeof(struct draft) + sizeof(struct rivals) + 4 * MALLOC_BYTES)
#define SESSION_BYTES (sizeof(struct session) + 2 * MALLOC_BYTES)
#define ACL_BYTES (sizeof(struct acl) + 2 * MALLOC_BYTES)

#define LOCKING_BYTES 1024 /* of paths, values and ACLs */
#define SCRATCH_KEPT_BYTES ((size_t)64 * 1024)

uint64_t tree_memory(const struct tree *tree)
{
    const struct ledger *ledger = &tree->ledger;
    const struct tree_totals *totals = &ledger->totals;
    return totals->data_bytes + ledger->acl_bytes + totals->nodes * NODE_BYTES +
           ledger->extras * EXTRA_BYTES + tree->acls.count * ACL_BYTES +
           (totals->ephemerals + totals->locks + totals->drafts) * HOLD_BYTES +
           totals->drafts * DRAFT_BYTES + totals->sessions * SESSION_BYTES;
}

static uint64_t bytes_of(const struct op *op)
{
    uint64_t padding = (op->flags & OP_RESIZE ? MIN(op->number, LIMIT_DATA_BYTES) : 0) +
                       MIN(op->offset, LIMIT_DATA_BYTES);
    return op->target.path.length + op->to.path.length + op->data.length + op->acl.length + padding;
}

/* Is all that the operation stores counted already, in the draft that it names? An early create
 * leaves that draft, as one of a value, so it counts on it only for the name. */
static bool is_drafted(const struct tree *tree, const struct txn *txn, const struct op *op)
{
    const struct hold *hold = op->draft != 0 ? holds_find(tree, txn->session, op->draft) : NULL;
    if (hold == NULL || hold->kind != HOLD_DRAFT || (op->flags & (OP_DRAFT | OP_RESIZE)) ||
        op->acl.length > hold->draft->op.acl.length)
        return false;
    if (op->flags & OP_EARLY)
        return op->data.length == 0 && hold->draft->op.kind == OP_CREATE;
    return op->data.length <= hold->draft->data.length;
}

uint64_t txn_growth(const struct tree *tree, const struct txn *txn)
{
    if (txn_is_essential(txn))
        return 0;
    /* A member's mount bounds its own locks, but a client's word is not enough. */
    if (txn->count == 1 && txn->ops[0].kind == OP_LOCK) {
        bool is_new = holds_find(tree, txn->session, txn->ops[0].key) == NULL;
        return txn->pass.key != 0 && is_new ? HOLD_BYTES : 0;
    }
    /* The values of a commit are counted already, in its pieces. */
    if (txn->count == 1 && txn->ops[0].kind == OP_COMMIT)
        return MIN(txn->ops[0].number, LIMIT_STAGED_OPS) * (NODE_BYTES + EXTRA_BYTES);
    uint64_t growth = 0;
    for (const struct op *op = txn->ops; op < txn->ops + txn->count; op++)
        growth += is_drafted(tree, txn, op) ? 0 : bytes_of(op) + NODE_BYTES + EXTRA_BYTES;
    return MIN(growth, LIMIT_TXN_REWRITTEN_BYTES + txn->count * (NODE_BYTES + EXTRA_BYTES));
}

bool txn_is_locking(const struct txn *txn)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < txn->count; i++) {
        const struct op *op = &txn->ops[i];
        bool mortal = op->life == LIFE_EPHEMERAL || op->life == LIFE_CONTAINER;
        if (op->kind != OP_CHECK && op->kind != OP_LOCK && !(op->kind == OP_CREATE && mortal))
            return false;
        bytes += bytes_of(op) + NODE_BYTES;
    }
    return bytes <= LOCKING_BYTES;
}

void tree_trim(struct tree *tree)
{
    struct buffer *scratch[] = {&tree->journal, &tree->ops, &tree->op_results, &tree->entries};
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        if (scratch[i]->capacity > SCRATCH_KEPT_BYTES)
            buffer_free(scratch[i]);
    struct table *tables[] = {&tree->acls, &tree->sessions, &tree->holds_by_key,
                              &tree->holds_by_node, &tree->rivals};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_trim(tables[i]);
    pool_trim(&tree->pool);
}

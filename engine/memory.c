#include "engine/memory.h"

#include <sys/param.h>

#include "engine/keys.h"
#include "engine/mirror.h"
#include "engine/stage.h"
#include "engine/state/holds.h"

#define MALLOC_BYTES 16 /* that malloc adds to a block */
#define NODE_BYTES (sizeof(struct node) + 2 * sizeof(struct child) + POOL_STEP)
#define EXTRA_BYTES (sizeof(struct node_extra) + 4 * sizeof(struct child) + 3 * MALLOC_BYTES)
#define HOLD_BYTES (sizeof(struct hold) + sizeof(struct node_holds) + 4 * MALLOC_BYTES)
#define DRAFT_BYTES (sizeof(struct draft) + 3 * MALLOC_BYTES)
#define SESSION_BYTES (sizeof(struct session) + 2 * MALLOC_BYTES)
#define ACL_BYTES (sizeof(struct acl) + 2 * MALLOC_BYTES)

#define LOCKING_BYTES 1024 /* of paths, values and ACLs */
#define ADDING_EFFORT 16   /* adding to a draft takes as long as looking at so many */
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

/* The holds on the node at the address, or else on the last node on the way to it. `name` is what
 * is left of the path then. */
static const struct node_holds *holds_at(const struct tree *tree, const struct txn *txn,
                                         struct address address, struct slice *name)
{
    const struct client_key *key = tree_key(tree, txn->pass.key);
    if (key != NULL && address.base <= ID_ROOT) {
        if (address.base == 0)
            slice_cut(&address.path, '/');
        address.base = key->share->top;
    }
    const struct node *node;
    *name = mirror_follow(tree, address, &node);
    return node != NULL ? holds_on(tree, node->id) : NULL;
}

bool op_adds_to_drafts(const struct op *op)
{
    return (op->flags & (OP_APPEND | OP_KEEP)) && !(op->flags & OP_DRAFT);
}

static uint64_t drafts_at(const struct tree *tree, const struct txn *txn, struct address address)
{
    struct slice name;
    const struct node_holds *holds = holds_at(tree, txn, address, &name);
    return holds != NULL ? holds->draft_count : 0;
}

bool txn_meets_too_many_drafts(const struct tree *tree, const struct txn *txn)
{
    if (tree->ledger.totals.drafts * txn->count * 2 * ADDING_EFFORT <= LIMIT_TXN_DRAFTS_MET)
        return false;
    uint64_t met = 0;
    for (const struct op *op = txn->ops; op < txn->ops + txn->count; op++) {
        uint64_t drafts = drafts_at(tree, txn, op->target);
        if (op->kind == OP_RENAME)
            drafts += drafts_at(tree, txn, op->to);
        met += drafts * (op_adds_to_drafts(op) ? ADDING_EFFORT : 1);
    }
    return txn->count > 1 && met > LIMIT_TXN_DRAFTS_MET;
}

/* What is appended to a file is also added to each draft of it, except to the operation's own. */
static uint64_t growth_of_drafts(const struct tree *tree, const struct txn *txn,
                                 const struct op *op)
{
    if (!op_adds_to_drafts(op) || op->data.length == 0 || tree->ledger.totals.drafts == 0)
        return 0;
    struct slice name;
    const struct node_holds *holds = holds_at(tree, txn, op->target, &name);
    if (holds == NULL)
        return 0;
    uint64_t growth = 0;
    list_for_each (link, &holds->drafts) {
        const struct hold *hold = hold_of(link);
        bool own = hold->session->id == txn->session && hold->key == op->draft;
        if (!own && !hold->draft->superseded && slice_equal(hold->draft->op.target.path, name))
            growth += op->data.length;
    }
    return growth;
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
    uint64_t in_drafts = 0;
    for (const struct op *op = txn->ops; op < txn->ops + txn->count; op++) {
        growth += is_drafted(tree, txn, op) ? 0 : bytes_of(op) + NODE_BYTES + EXTRA_BYTES;
        in_drafts += growth_of_drafts(tree, txn, op);
    }
    return MIN(growth, LIMIT_TXN_REWRITTEN_BYTES + txn->count * (NODE_BYTES + EXTRA_BYTES)) +
           in_drafts;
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
                              &tree->holds_by_node};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_trim(tables[i]);
}

/* The operations and checks with which `push`, `revert` and `rmtree` change a whole subtree. */
#include <stdlib.h>

#include "engine/ops/ops.h"

/* Looking at a node counts against a transaction's limit as rewriting this many bytes does. */
#define BYTES_PER_VISIT 256
#define BYTES_PER_DELETE (LIMIT_TXN_REWRITTEN_BYTES / LIMIT_TXN_OPS)

/* As far as a new name with a number in it moves the counter. */
#define USERS_LAST_SEQUENCE 1000000000U

enum error guard_since(const struct run *run, const struct node *node)
{
    if (run->op->since == 0 || node == NULL)
        return ERROR_NONE;
    if (node_moved_zxid(node) > run->op->since)
        return ERROR_BAD_VERSION;
    /* A file that this transaction has put in another's place has taken over that one's locks,
     * which a trial does not see. */
    bool may_be_locked = node->mzxid == run->tree->zxid || tree_is_locked(run->tree, node);
    return run->op->kind == OP_DELETE && may_be_locked ? ERROR_BAD_VERSION : ERROR_NONE;
}

bool tree_is_locked(const struct tree *tree, const struct node *node)
{
    const struct node_holds *holds = holds_on(tree, node->id);
    return holds != NULL && !list_is_empty(&holds->granted);
}

enum error op_check_children(struct run *run)
{
    TRY(find_target(run, PERMIT_READ));
    uint64_t lasting = 0;
    size_t cursor = 0;
    for (const struct node *child; (child = tree_next_child(run->tree, run->node, &cursor));)
        lasting += child->life != LIFE_EPHEMERAL && !child->reserved;
    run->tree->ledger.rewritten += (uint64_t)node_child_count(run->node) * BYTES_PER_VISIT;
    return lasting == run->op->number ? ERROR_NONE : ERROR_BAD_VERSION;
}

enum error op_raise_sequence(struct run *run)
{
    TRY(find_target(run, PERMIT_CREATE));
    struct counters counters = node_counters(run->node);
    if (run->op->number <= counters.created)
        return ERROR_NONE;
    if (run->node->type != NODE_DIRECTORY)
        return ERROR_NOT_DIRECTORY;
    if (run->op->number > (run->caller->superuser ? LIMIT_SEQUENCE + 1 : USERS_LAST_SEQUENCE))
        return ERROR_EXHAUSTED;
    counters.created = run->op->number;
    edit_set_counters(run->tree, run->node, counters);
    return ERROR_NONE;
}

static int compare_slots(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a;
    uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* Lists `top` and all below it, parents first, if the caller could delete them one at a time.
 * Children lie in another order on each member, so they are sorted. */
static enum error list_doomed(struct run *run, const struct node *top, struct buffer *slots)
{
    uint32_t slot = node_slot(top);
    buffer_put(slots, slice_of(&slot, sizeof slot));
    for (size_t at = 0; at < slots->length; at += sizeof slot) {
        memcpy(&slot, slots->data + at, sizeof slot);
        struct node *node = state_slot(run->tree, slot);
        TRY(guard_removal(run, &(struct dentry){node->parent, node_name(node), node}));
        size_t count = node_child_count(node);
        if (count == 0)
            continue;
        if (!node_may_use_value(node, run->caller, PERMIT_READ))
            return ERROR_NOT_ALLOWED;
        if (slots->length / sizeof slot + count > LIMIT_TXN_OPS)
            return ERROR_TOO_BIG;
        size_t start = slots->length;
        node_child_slots(node, slots);
        qsort(slots->data + start, count, sizeof slot, compare_slots);
    }
    return ERROR_NONE;
}

enum error op_delete_tree(struct run *run)
{
    struct dentry dentry;
    TRY(find_dentry(run, run->op->target, false, &dentry));
    TRY(guard_removal(run, &dentry));
    TRY(guard_version(run, dentry.node));
    struct buffer slots = {0};
    enum error error = list_doomed(run, dentry.node, &slots);
    const uint32_t *each = (const void *)slots.data;
    for (size_t i = slots.length / sizeof *each; error == ERROR_NONE && i-- > 0;) {
        family_delete(run->tree, state_slot(run->tree, each[i]));
        run->tree->ledger.rewritten += BYTES_PER_DELETE;
    }
    buffer_free(&slots);
    return error;
}

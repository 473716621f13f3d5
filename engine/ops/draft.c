/* Drafts: values that are stored but not yet shown. A shell ignores an error from close, so by the
 * time its write returns the value must be safe, although more of it may follow.
 *
 * A draft hangs on the node that it will write, or on the parent of the name that it will make. It
 * is superseded by a later write, but stays, because its writer may yet add to it. */
#include "engine/ops/ops.h"
#include "engine/state/rivals.h"

#define OWN_VALUE slice_of("", 0) /* in place of a name */

static bool is_own(const struct run *run, const struct hold *hold)
{
    return hold == run->late || (hold->session == run->session && hold->key == run->op->draft);
}

/* Has a draft other than the operation's own taken that name in `node`, or its version? */
static bool is_claimed(const struct run *run, const struct node *node, struct slice name)
{
    const struct rivals *rivals = rivals_find(run->tree, node->id, name);
    if (rivals == NULL)
        return false;
    list_for_each (link, &rivals->drafts) {
        const struct hold *hold = rival_of(link);
        if (!is_own(run, hold))
            return draft_is_claim(hold->draft);
    }
    return false;
}

bool draft_claims_version(const struct run *run, const struct node *node)
{
    return is_claimed(run, node, OWN_VALUE);
}

bool draft_claims_name(const struct run *run, const struct dentry *dentry)
{
    return is_claimed(run, dentry->parent, dentry->name);
}

/* A name has one claim at most, since a second is refused. */
const struct hold *tree_claim(const struct tree *tree, const struct node *parent, struct slice name)
{
    const struct rivals *rivals = rivals_find(tree, parent->id, name);
    const struct hold *first = rivals != NULL ? rival_of(rivals->drafts.next) : NULL;
    return first != NULL && draft_is_claim(first->draft) ? first : NULL;
}

/* Open. Makes `op` the one that publishes the draft, as a write of `node`, or a create in it. */
static void aim(struct hold *hold, struct op op, const struct node *node, const struct slice *name)
{
    op.kind = name != NULL ? OP_CREATE : OP_SET_DATA;
    op.target = (struct address){node->id, name != NULL ? *name : slice_of("", 0)};
    op.flags &= ~(uint32_t)(OP_DRAFT | OP_APPEND | OP_RESIZE | OP_RESTART);
    op.to = (struct address){0, slice_of("", 0)};
    op.data = slice_of("", 0);
    op.offset = 0;
    draft_set_op(hold->draft, &op);
    hold->node = node->id;
}

enum error draft_store(struct run *run, const struct node *node, const struct slice *new_name)
{
    struct tree *tree = run->tree;
    struct op op = *run->op;
    size_t end = op.offset + op.data.length;
    if (end > LIMIT_DATA_BYTES || (run_has(run, OP_RESIZE) && op.number > LIMIT_DATA_BYTES))
        return ERROR_TOO_BIG;
    if (new_name != NULL && !run_has(run, OP_MODE))
        op.acl = buffer_slice(&tree->entries); /* resolved, since the caller will be gone */

    struct hold *hold = run_hold(run, op.draft);
    size_t kept = hold != NULL && !run_has(run, OP_RESTART) ? hold->draft->data.length : 0;
    size_t length = run_has(run, OP_RESIZE) ? op.number : end > kept ? end : kept;
    TRY(new_name != NULL ? quota_admit_child(run, node, *new_name, length)
                         : quota_admit_value(run, node, length));
    if (hold == NULL)
        hold = holds_add(tree, &(struct hold){HOLD_DRAFT, run->session, op.draft, node->id,
                                              .draft = allocate(sizeof(struct draft))});
    holds_open(tree, hold);
    struct buffer *data = &hold->draft->data;
    data->length = kept;
    buffer_resize(data, end > kept ? end : kept);
    if (op.data.length > 0)
        slice_copy(data->data + op.offset, op.data);
    buffer_resize(data, length);
    buffer_fit(data);
    aim(hold, op, node, new_name);
    hold->draft->superseded = false;
    hold->zxid = tree->zxid;
    hold->holder = op.holder;
    holds_close(tree, hold);
    return ERROR_NONE;
}

/* A client's draft stays on a node that leaves its subtree, and must learn nothing there. */
static bool is_in_reach(struct tree *tree, const struct hold *hold, const struct node *node)
{
    const struct run own = {tree, .session = hold->session};
    return !run_is_confined(&own) || node_is_within(node, run_top(&own));
}

/* The operation has written `node`, which `hold` was to write or make. */
static void settle(const struct run *run, struct hold *hold, const struct node *node)
{
    const struct op *op = run->op;
    struct draft *draft = hold->draft;
    /* Neither an append nor an early, empty creation overwrites: both come after the draft's value.
     * A draft that is published late does not overwrite a younger one. */
    bool adds = run_has(run, OP_APPEND | OP_KEEP);
    bool older = run->late != NULL && run->late->zxid < hold->zxid;
    struct slice added = adds ? op->data : slice_of("", 0);
    bool survives = (adds || older) && !(draft->op.flags & OP_VERSIONED) &&
                    draft->data.length + added.length <= LIMIT_DATA_BYTES &&
                    is_in_reach(run->tree, hold, node);
    bool arrives = survives && draft->op.kind == OP_CREATE;
    if (survives && !arrives && added.length == 0)
        return;
    holds_open(run->tree, hold);
    if (survives)
        buffer_put(&draft->data, added);
    if (arrives)
        aim(hold, draft->op, node, NULL);
    draft->superseded = !survives;
    holds_close(run->tree, hold);
}

/* A trial moves no draft. So those that an earlier step would have brought from a name to a node
 * are taken to be wherever a later step appends. */
static void count_copies(const struct run *run, uint64_t rivals, bool of_name,
                         const struct node *node)
{
    struct rehearsal *rehearsal = run->rehearsal;
    if (rehearsal == NULL || !op_adds_to_drafts(run->op))
        return;
    uint64_t depth = 0;
    for (; node->parent != NULL; node = node->parent)
        depth++;
    copies_add(&rehearsal->copies, run->op, rivals + rehearsal->arrived, depth);
    rehearsal->arrived += of_name ? rivals : 0;
}

/* Settles the rival drafts of `name` on `carrier`, up to the first that is younger than `until`. */
static void settle_all(const struct run *run, const struct node *carrier, struct slice name,
                       const struct node *node, uint64_t until)
{
    const struct rivals *rivals = rivals_find(run->tree, carrier->id, name);
    count_copies(run, rivals != NULL ? rivals->count : 0, name.length > 0, node);
    if (rivals == NULL || run->tree->trial)
        return;
    /* Settling moves holds, and may free the list. */
    VECTOR(struct hold *) chosen = {0};
    list_for_each (link, &rivals->drafts) {
        if (rival_of(link)->zxid > until)
            break;
        if (!is_own(run, rival_of(link)))
            vector_append(&chosen, rival_of(link));
    }
    for (size_t i = 0; i < chosen.count; i++)
        settle(run, chosen.items[i], node);
    vector_free(&chosen);
}

/* A session that ends may publish thousands of drafts of one file. The rivals that survive the
 * first of them can lose to the others only by being older, so the younger need no further look. */
void drafts_after_write(const struct run *run, const struct node *node)
{
    if (run->late == NULL || run_has(run, OP_APPEND | OP_KEEP)) {
        settle_all(run, node, OWN_VALUE, node, UINT64_MAX);
        return;
    }
    struct sifting now = {run->tree->zxid, run->session->id};
    struct rivals *rivals = rivals_find(run->tree, node->id, OWN_VALUE);
    bool sifted =
        rivals != NULL && rivals->sifted.zxid == now.zxid && rivals->sifted.session == now.session;
    settle_all(run, node, OWN_VALUE, node, sifted ? run->late->zxid : UINT64_MAX);
    rivals = rivals_find(run->tree, node->id, OWN_VALUE);
    if (rivals != NULL && !sifted) {
        rivals_sort(rivals);
        rivals->sifted = now;
    }
}

void drafts_after_arrival(const struct run *run, const struct node *node)
{
    settle_all(run, node->parent, node_name(node), node, UINT64_MAX);
    struct hold *own = run_has(run, OP_EARLY) ? run_hold(run, run->op->draft) : NULL;
    if (own != NULL && own->kind == HOLD_DRAFT && !run->tree->trial) {
        holds_open(run->tree, own);
        aim(own, own->draft->op, node, NULL);
        holds_close(run->tree, own);
    }
}

void draft_publish(struct tree *tree, struct hold *hold)
{
    struct op op = hold->draft->op;
    op.data = buffer_slice(&hold->draft->data);
    op.holder = hold->holder;
    op.draft = 0;
    if (!hold->draft->superseded && !(op.flags & OP_RESERVE))
        run_late(tree, hold, &op);
    holds_remove(tree, hold);
}

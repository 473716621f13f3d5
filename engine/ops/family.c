/* Making and deleting nodes, and what that does to their parents. */
#include "engine/ops/ops.h"

#include "engine/path.h"
#include "engine/state/keys.h"

static void note_children(struct tree *tree, struct node *parent, uint64_t created)
{
    struct counters counters = node_counters(parent);
    counters.created += created;
    counters.pzxid = tree->zxid;
    counters.children_time = tree->time;
    edit_set_counters(tree, parent, counters);
}

/* The number that ends the new node's name, or 0. */
static uint64_t number_of_new(const struct run *run, struct slice name)
{
    if (run_has(run, OP_SEQUENTIAL))
        return run->result->sequence;
    uint64_t number = 0;
    return path_number_of(name, &number) ? number : 0;
}

void family_join(const struct run *run, struct node *node)
{
    uint64_t next = node_counters(node->parent).created;
    uint64_t number = run_minds_numbers(run) ? number_of_new(run, node_name(node)) : 0;
    note_children(run->tree, node->parent, 1 + (number > next ? number - next : 0));
    edit_link(run->tree, node);
}

void family_leave(struct tree *tree, struct node *node)
{
    edit_unlink(tree, node);
    note_children(tree, node->parent, 0);
}

void family_swap(struct tree *tree, struct node *old, struct node *node)
{
    edit_unlink(tree, old);
    edit_link(tree, node);
    struct counters counters = node_counters(node->parent);
    counters.children_time = tree->time;
    edit_set_counters(tree, node->parent, counters);
}

void family_disown(struct tree *tree, const struct node *node)
{
    struct hold *hold = holds_ephemeral(tree, node);
    if (hold != NULL && !tree->trial)
        holds_remove(tree, hold);
}

void family_bury(struct tree *tree, struct node *node)
{
    family_disown(tree, node);
    if (!tree->trial)
        shares_bury(tree, node);
    edit_destroy(tree, node);
}

void family_give_life(struct run *run, struct node *node)
{
    struct tree *tree = run->tree;
    const struct op *op = run->op;
    if (op->life == LIFE_PERSISTENT)
        return;
    edit_open(tree, node);
    node->life = op->life & 3;
    edit_close(tree, node);
    if (op->life != LIFE_EPHEMERAL || node->has_extra) {
        struct counters counters = node_counters(node);
        counters.ttl_ms = op->life == LIFE_TTL ? op->number : 0;
        counters.touched = tree->time;
        edit_set_counters(tree, node, counters);
    }
    if (op->life == LIFE_EPHEMERAL && !tree->trial)
        holds_add(tree, &(struct hold){HOLD_EPHEMERAL, run->session, op->key, node->id, tree->zxid,
                                       .holder = lock_holder_of_ephemeral(run, node->parent)});
}

static enum node_type type_of_new(const struct op *op)
{
    bool shaped = op->data.length > 0 || op->life == LIFE_EPHEMERAL;
    return op->type == NODE_BLANK && shaped ? NODE_FILE : op->type;
}

void family_make(struct run *run, const struct dentry *dentry, uint32_t acl_bits)
{
    struct tree *tree = run->tree;
    value_set_type(tree, dentry->parent, NODE_DIRECTORY);
    struct node *node = edit_make(tree);
    node->parent = dentry->parent;
    node->czxid = tree->zxid;
    node->mzxid = tree->zxid;
    node->version = run_has(run, OP_EXACT) ? (int32_t)(run->op->version & LIMIT_VERSION) : 0;
    edit_set_times(node, tree->time, value_mtime(run));
    node->type = type_of_new(run->op) & 3;
    node->null_data = run_has(run, OP_NULL_DATA) && run->op->data.length == 0;
    edit_set_value(tree, node, dentry->name, run->op->data);
    edit_set_acl(tree, node, buffer_slice(&tree->entries), acl_bits);
    edit_close(tree, node);
    family_give_life(run, node);
    family_join(run, node);
    drafts_after_arrival(run, node);
    run->node = node;
    run->result->created = true;
    state_tell(tree, (struct change){CHANGE_CREATED, .node = node});
}

static enum error reuse_node(struct run *run, struct node *node)
{
    TRY(guard_reuse(run, node));
    run->node = node;
    if (!run_has(run, OP_OVERWRITE))
        return guard_type(run, node);
    TRY(guard_permission(run, node, PERMIT_WRITE));
    return value_write(run);
}

enum error op_create(struct run *run)
{
    struct dentry dentry;
    uint32_t acl_bits;
    TRY(guard_life(run));
    enum error found = find_dentry(run, run->op->target, run_has(run, OP_SEQUENTIAL), &dentry);
    if (found == ERROR_BAD_ARGUMENTS)
        return found;
    TRY(access_prepare(run, &acl_bits));
    TRY(found);
    if (dentry.node != NULL && run_has(run, OP_OVERWRITE | OP_KEEP))
        return reuse_node(run, dentry.node);
    TRY(guard_arrival(run, &dentry));
    if (dentry.node != NULL)
        return ERROR_NODE_EXISTS;
    TRY(guard_version(run, NULL));
    TRY(lock_guard_contender(run, dentry.parent));
    TRY(access_place(run, dentry.parent, &acl_bits));
    if (run->op->data.length > LIMIT_DATA_BYTES)
        return ERROR_TOO_BIG;
    if (run_has(run, OP_DRAFT)) {
        dentry.name.length -= run_has(run, OP_SEQUENTIAL) ? PATH_SEQUENCE_DIGITS : 0;
        return draft_store(run, dentry.parent, &dentry.name);
    }
    TRY(quota_admit_child(run, dentry.parent, dentry.name, run->op->data.length));
    family_make(run, &dentry, acl_bits);
    return ERROR_NONE;
}

void family_delete(struct tree *tree, struct node *node)
{
    family_leave(tree, node);
    state_tell(tree, (struct change){CHANGE_DELETED, .node = node});
    family_bury(tree, node);
}

enum error op_delete(struct run *run)
{
    struct dentry dentry;
    TRY(find_dentry(run, run->op->target, false, &dentry));
    TRY(guard_removal(run, &dentry));
    TRY(guard_type(run, dentry.node));
    TRY(guard_version(run, dentry.node));
    if (node_child_count(dentry.node) > 0 ||
        (run_has(run, OP_ONLY_DIRECTORY) && dentry.node->data_length > 0))
        return ERROR_NOT_EMPTY;
    run->result->id = dentry.node->id;
    family_delete(run->tree, dentry.node);
    return ERROR_NONE;
}

bool node_is_due(const struct node *node, int64_t time)
{
    struct counters counters = node_counters(node);
    if (node_child_count(node) > 0)
        return false;
    if (node->life == LIFE_TTL)
        return time > counters.touched + (int64_t)counters.ttl_ms;
    return node->life == LIFE_CONTAINER && counters.created > 0;
}

enum error op_reap(struct run *run)
{
    struct dentry dentry;
    TRY(find_dentry(run, run->op->target, false, &dentry));
    if (dentry.node != NULL && node_is_due(dentry.node, run->tree->time))
        family_delete(run->tree, dentry.node);
    return ERROR_NONE;
}

/* Moving a node. The node that moves keeps its id, so that open files follow it. */
#include "engine/ops/ops.h"

static enum error guard_replacement(const struct run *run, const struct node *node,
                                    const struct dentry *to)
{
    TRY(guard_removal(run, to));
    TRY(guard_reuse(run, to->node));
    if (node_is_directory(node) != node_is_directory(to->node))
        return node_is_directory(node) ? ERROR_NOT_DIRECTORY : ERROR_IS_DIRECTORY;
    if (node_is_directory(node))
        return node_child_count(to->node) > 0 || to->node->data_length > 0 ? ERROR_NOT_EMPTY
                                                                           : ERROR_NONE;
    return to->node->version == LIMIT_VERSION ? ERROR_EXHAUSTED : ERROR_NONE;
}

/* As on any filesystem, a directory goes to another parent only if the caller may write to it. */
static enum error guard_departure(const struct run *run, const struct node *node,
                                  const struct node *new_parent)
{
    bool leaves = node_is_directory(node) && node->parent != new_parent && !run->tree->format_1;
    return !leaves || node_may(node, run->caller, PERMIT_CREATE | PERMIT_DELETE)
               ? ERROR_NONE
               : ERROR_NOT_ALLOWED;
}

/* Open. To protocol clients, `old` has only had its data set. */
static void succeed_file(struct run *run, struct node *node, const struct node *old)
{
    struct tree *tree = run->tree;
    family_disown(tree, node);
    node->czxid = old->czxid;
    node->ctime = old->ctime;
    node->life = old->life;
    node->version = old->version + 1;
    node->mzxid = tree->zxid;
    inherit_at_replacement(run, node, old);
    if (node->has_extra || old->has_extra) {
        struct counters counters = node_counters(old);
        counters.touched = tree->time;
        edit_set_counters(tree, node, counters);
    }
    if (tree->trial)
        return;
    struct hold *hold = holds_ephemeral(tree, old);
    if (hold != NULL) {
        holds_open(tree, hold);
        hold->node = node->id;
        holds_close(tree, hold);
    }
    locks_move(tree, old->id, node->id);
}

void rename_move(struct run *run, struct node *node, const struct dentry *to)
{
    struct tree *tree = run->tree;
    struct node *old = to->node;
    bool over_file = old != NULL && !node_is_directory(old);
    char old_name[LIMIT_NAME_BYTES + 1];
    *slice_copy(old_name, node_name(node)) = '\0';
    struct change change = {CHANGE_RENAMED, .node = node, .old_parent = node->parent,
                            .old_name = slice_text(old_name), .replaced = old};

    value_set_type(tree, to->parent, NODE_DIRECTORY);
    family_leave(tree, node);
    edit_open(tree, node);
    node->parent = to->parent;
    edit_set_value(tree, node, to->name, node_data(node));
    if (over_file)
        succeed_file(run, node, old);
    edit_close(tree, node);

    if (over_file) {
        family_swap(tree, old, node);
    } else {
        if (old != NULL)
            family_leave(tree, old);
        if (run->op->life != LIFE_PERSISTENT)
            family_disown(tree, node);
        family_give_life(run, node);
        struct counters counters = node_counters(node);
        counters.moved = tree->zxid;
        edit_set_counters(tree, node, counters);
        family_join(run, node);
        drafts_after_arrival(run, node);
    }
    state_tell(tree, change);
    if (old != NULL)
        family_bury(tree, old);
}

enum error op_rename(struct run *run)
{
    struct dentry from;
    struct dentry to;
    TRY(guard_life(run));
    TRY(find_dentry(run, run->op->target, false, &from));
    TRY(guard_removal(run, &from));
    TRY(find_dentry(run, run->op->to, run_has(run, OP_SEQUENTIAL), &to));
    TRY(guard_arrival(run, &to));
    if (to.node != NULL && run_has(run, OP_NO_REPLACE))
        return ERROR_NODE_EXISTS;
    TRY(guard_version(run, to.node));
    run->node = from.node;
    if (to.node == from.node)
        return ERROR_NONE;
    if (node_is_within(to.parent, from.node))
        return ERROR_BAD_ARGUMENTS;
    TRY(guard_departure(run, from.node, to.parent));
    if (to.node != NULL)
        TRY(guard_replacement(run, from.node, &to));
    if (run->op->life == LIFE_EPHEMERAL && node_child_count(from.node) > 0)
        return ERROR_EPHEMERAL_PARENT;
    TRY(quota_admit_move(run, from.node, &to));
    struct node *shadow = quota_to_follow(run, from.node);
    rename_move(run, from.node, &to);
    if (shadow != NULL)
        quota_follow(run, shadow, from.node);
    return ERROR_NONE;
}

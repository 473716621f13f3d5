/* A node's data, version, mtime and type. */
#include "engine/ops/ops.h"

enum error op_check(struct run *run)
{
    if (!run_has(run, OP_ABSENT)) {
        TRY(find_target(run, PERMIT_READ));
        return guard_version(run, run->node);
    }
    struct dentry dentry;
    enum error error = find_dentry(run, run->op->target, false, &dentry);
    if (error != ERROR_NONE)
        return error == ERROR_NO_NODE ? ERROR_NONE : error;
    return dentry.node != NULL || draft_claims_name(run, &dentry) ? ERROR_NODE_EXISTS : ERROR_NONE;
}

int64_t value_mtime(const struct run *run)
{
    return run_has(run, OP_MTIME) ? run->op->mtime : run->tree->time;
}

void value_set_type(struct tree *tree, struct node *node, enum node_type type)
{
    if (node->type == type)
        return;
    bool was_directory = node_is_directory(node);
    edit_open(tree, node);
    node->type = type & 3;
    edit_close(tree, node);
    if (node_is_directory(node) != was_directory)
        state_tell(tree, (struct change){CHANGE_RETYPED, .node = node});
}

/* Open. A TTL runs from the real time of this, whatever the mtime is said to be. */
static void touch(struct tree *tree, struct node *node, int64_t mtime)
{
    edit_set_times(node, node->ctime, mtime);
    if (!node->has_extra)
        return;
    struct counters counters = node_counters(node);
    counters.children_time = 0;
    counters.touched = tree->time;
    edit_set_counters(tree, node, counters);
}

enum error value_write(struct run *run)
{
    struct tree *tree = run->tree;
    struct node *node = run->node;
    if (node->id == ID_CONFIG)
        return ERROR_RESERVED;
    if (run_has(run, OP_PLAIN_PATH) && node->type == NODE_LINK)
        return ERROR_BAD_ARGUMENTS;
    TRY(guard_type(run, node));
    if (!tree->format_1 && !node_may_use_value(node, run->caller, PERMIT_WRITE))
        return ERROR_NOT_ALLOWED;
    TRY(guard_version(run, node));
    if (node->version == LIMIT_VERSION)
        return ERROR_EXHAUSTED;
    if (run_has(run, OP_DRAFT)) {
        TRY(draft_store(run, node, NULL));
        access_at_write(run);
        return ERROR_NONE;
    }
    uint64_t kept = run_has(run, OP_RESIZE)   ? run->op->number
                    : run_has(run, OP_APPEND) ? node->data_length
                                              : 0;
    if (kept > LIMIT_DATA_BYTES || kept + run->op->data.length > LIMIT_DATA_BYTES)
        return ERROR_TOO_BIG;
    TRY(quota_admit_value(run, node, kept + run->op->data.length));

    access_at_write(run);
    bool empty = kept + run->op->data.length == 0;
    if (node->type == NODE_BLANK && !empty)
        value_set_type(tree, node, run_has(run, OP_ONLY_DIRECTORY) ? NODE_DIRECTORY : NODE_FILE);
    edit_open(tree, node);
    edit_set_data(tree, node, kept, run->op->data);
    node->null_data = run_has(run, OP_NULL_DATA) && empty;
    node->version++;
    node->mzxid = tree->zxid;
    touch(tree, node, value_mtime(run));
    edit_close(tree, node);
    drafts_after_write(run, node);
    state_tell(tree, (struct change){CHANGE_DATA, .node = node});
    return ERROR_NONE;
}

enum error op_set_data(struct run *run)
{
    TRY(find_target(run, PERMIT_WRITE));
    return value_write(run);
}

enum error op_set_mtime(struct run *run)
{
    TRY(find_target(run, PERMIT_WRITE | PERMIT_ADMIN));
    edit_open(run->tree, run->node);
    touch(run->tree, run->node, run->op->mtime);
    edit_close(run->tree, run->node);
    state_tell(run->tree, (struct change){CHANGE_MTIME, .node = run->node});
    return ERROR_NONE;
}

enum error op_make_directory(struct run *run)
{
    TRY(find_target(run, PERMIT_WRITE));
    if ((run->node->type != NODE_FILE && run->node->type != NODE_BLANK) || run->node->reserved)
        return ERROR_NODE_EXISTS;
    TRY(guard_version(run, run->node));
    value_set_type(run->tree, run->node, NODE_DIRECTORY);
    return ERROR_NONE;
}

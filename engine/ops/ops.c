#include "engine/ops/ops.h"

static enum error (*const operations[OP_TYPE_COUNT])(struct run *run) = {
    [OP_CHECK] = op_check,
    [OP_CREATE] = op_create,
    [OP_DELETE] = op_delete,
    [OP_SET_DATA] = op_set_data,
    [OP_SET_ACL] = op_set_acl,
    [OP_SET_OWNERSHIP] = op_set_ownership,
    [OP_SET_MTIME] = op_set_mtime,
    [OP_MAKE_DIRECTORY] = op_make_directory,
    [OP_RENAME] = op_rename,
    [OP_REAP] = op_reap,
    [OP_LOCK] = op_lock,
    [OP_RELEASE] = op_release,
    [OP_SESSION_OPEN] = op_session_open,
    [OP_SESSION_MOVE] = op_session_move,
    [OP_SESSION_CLOSE] = op_session_close,
    [OP_STAGE] = op_stage,
    [OP_COMMIT] = op_commit,
    [OP_DELETE_TREE] = op_delete_tree,
    [OP_CHECK_CHILDREN] = op_check_children,
    [OP_RAISE_SEQUENCE] = op_raise_sequence,
    [OP_SESSION_ATTACH] = op_session_attach,
    [OP_KEY_ADD] = op_key_add,
    [OP_KEY_REVOKE] = op_key_revoke,
};

static bool fits_draft(const struct run *run)
{
    const struct op *op = run->op;
    if (op->draft == 0)
        return !run_has(run, OP_DRAFT);
    const struct hold *hold = run_hold(run, op->draft);
    return run->session != NULL && (op->kind == OP_CREATE || op->kind == OP_SET_DATA) &&
           (hold == NULL || (hold->kind == HOLD_DRAFT && hold->draft->op.kind != OP_STAGE));
}

enum error run_operation(struct run *run)
{
    const struct op *op = run->op;
    *run->result = (struct op_result){0};
    run->node = NULL;
    if (run->session != NULL && session_is_closing(run->session) && run->late == NULL &&
        op->kind != OP_SESSION_CLOSE)
        return ERROR_SESSION_EXPIRED;
    if (!fits_draft(run) || op->mtime > LIMIT_TIME_MS || op->mtime < -LIMIT_TIME_MS)
        return ERROR_BAD_ARGUMENTS;

    enum error error = operations[op->kind](run);

    struct hold *draft = run_hold(run, op->draft);
    if (draft != NULL && draft->kind == HOLD_DRAFT && !run->tree->trial &&
        (error != ERROR_NONE || !run_has(run, OP_DRAFT | OP_EARLY)))
        holds_remove(run->tree, draft);
    if (error == ERROR_NONE && run->node != NULL && !run->tree->trial) {
        run->result->id = run->node->id;
        tree_stat(run->tree, run->node, &run->result->stat);
    }
    return error;
}

void run_late(struct tree *tree, const struct hold *hold, const struct op *op)
{
    struct op_result result;
    struct run run = {
        .tree = tree,
        .op = op,
        .result = &result,
        .caller = &(struct caller){.superuser = true},
        .session = hold->session,
        .first = true,
        .late = hold,
    };
    run_operation(&run);
}

struct hold *run_hold(const struct run *run, uint64_t key)
{
    return run->session != NULL && key != 0 ? holds_find(run->tree, run->session->id, key) : NULL;
}

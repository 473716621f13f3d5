/* Staged transactions: see engine/stage.h. */
#include "engine/stage.h"

#include "engine/base/vector.h"
#include "engine/ops/ops.h"
#include "engine/path.h"

#define NO_NODE 0 /* the id on which pieces hang */

#define STAGED_FLAGS                                                                             \
    (OP_VERSIONED | OP_BY_MZXID | OP_NULL_DATA | OP_MTIME | OP_MODE | OP_PLAIN_PATH | OP_EXACT | \
     OP_ONLY_DIRECTORY)

bool op_may_be_staged(const struct op *op)
{
    if ((op->flags & ~(uint32_t)STAGED_FLAGS) || op->life == LIFE_EPHEMERAL || op->draft != 0 ||
        op->target.base != 0 || !slice_starts_with(op->target.path, slice_text("/")))
        return false;
    switch (op->kind) {
    case OP_DELETE:
        return op->target.path.length > 1;
    case OP_CHECK:
    case OP_CHECK_CHILDREN:
    case OP_CREATE:
    case OP_SET_DATA:
    case OP_SET_ACL:
    case OP_SET_OWNERSHIP:
    case OP_SET_MTIME:
    case OP_RAISE_SEQUENCE:
        return true;
    default:
        return false;
    }
}

static bool is_piece(const struct hold *hold)
{
    return hold != NULL && hold->kind == HOLD_DRAFT && hold->draft->op.kind == OP_STAGE;
}

struct staged {
    uint64_t bytes;
    uint64_t pieces;
};

/* What one user of a session has staged. A `session` of 0 and ACL_NOBODY each stand for all. */
static struct staged staged_by(const struct tree *tree, uint64_t session, uint32_t uid)
{
    struct staged staged = {0};
    const struct node_holds *holds = holds_on(tree, NO_NODE);
    if (holds == NULL)
        return staged;
    list_for_each (link, &holds->drafts) {
        const struct hold *hold = hold_of(link);
        if ((session == 0 || hold->session->id == session) &&
            (uid == ACL_NOBODY || hold->draft->op.ownership.uid == uid)) {
            staged.bytes += hold->draft->data.length;
            staged.pieces++;
        }
    }
    return staged;
}

bool tree_has_staged(const struct tree *tree)
{
    return holds_on(tree, NO_NODE) != NULL;
}

static bool has_room(struct staged staged, size_t bytes, uint64_t shares)
{
    return staged.bytes + bytes <= shares * LIMIT_STAGED_BYTES &&
           staged.pieces < shares * LIMIT_STAGED_PIECES;
}

enum error op_stage(struct run *run)
{
    struct tree *tree = run->tree;
    const struct op *op = run->op;
    if (run->session == NULL || op->key == 0 || run_hold(run, op->key) != NULL)
        return ERROR_BAD_ARGUMENTS;
    size_t bytes = op->data.length;
    if (bytes > LIMIT_PIECE_BYTES ||
        !has_room(staged_by(tree, run->session->id, op->ownership.uid), bytes, 1) ||
        !((run->caller->superuser && !run_is_confined(run)) ||
          has_room(staged_by(tree, 0, ACL_NOBODY), bytes, LIMIT_STAGED_SHARES)))
        return ERROR_TOO_BIG;
    struct draft *draft = allocate(sizeof *draft);
    draft_set_op(draft, &(struct op){OP_STAGE, OP_RESERVE, .ownership.uid = op->ownership.uid});
    buffer_put(&draft->data, op->data);
    buffer_fit(&draft->data);
    holds_add(tree, &(struct hold){HOLD_DRAFT, run->session, op->key, NO_NODE, tree->zxid,
                                   .draft = draft});
    return ERROR_NONE;
}

struct commit {
    const struct run *run;
    uint64_t base;
    VECTOR(struct hold *) pieces;
    size_t done;  /* operations */
    size_t names; /* in their paths */
    size_t creates;
};

static enum error find_pieces(struct commit *commit)
{
    struct reader keys = reader_of(commit->run->op->data);
    for (uint64_t serial = 0; keys.rest.length > 0;) {
        struct hold *hold = run_hold(commit->run, reader_varint(&keys));
        if (keys.failed || !is_piece(hold) || hold->serial <= serial)
            return ERROR_BAD_ARGUMENTS;
        serial = hold->serial;
        vector_append(&commit->pieces, hold);
    }
    return ERROR_NONE;
}

/* False once the commit would hold the loop for too long, or make more nodes than it said. */
static bool count_cost(struct commit *commit, const struct op *op)
{
    const struct ledger *ledger = &commit->run->tree->ledger;
    for (size_t i = 0; i < op->target.path.length; i++)
        commit->names += op->target.path.data[i] == '/';
    commit->creates += op->kind == OP_CREATE;
    return commit->done < LIMIT_STAGED_OPS && commit->names <= LIMIT_STAGED_NAMES &&
           commit->creates <= commit->run->op->number && ledger->climbed <= LIMIT_TXN_CLIMBED &&
           ledger->rewritten <= 2 * (uint64_t)LIMIT_STAGED_BYTES;
}

static enum error run_piece(struct commit *commit, struct slice piece)
{
    struct op op;
    struct op_result result;
    struct run run = *commit->run;
    run.op = &op;
    run.result = &result;
    run.first = false;
    run.tried = !run.tree->trial;
    for (struct reader reader = reader_of(piece); reader.rest.length > 0; commit->done++) {
        op_decode(&reader, &op);
        if (reader.failed || !op_may_be_staged(&op))
            return ERROR_BAD_ARGUMENTS;
        if (commit->base == ID_ROOT && path_within(op.target.path, slice_text("/zookeeper")))
            return ERROR_RESERVED;
        if (run.tree->trial && !count_cost(commit, &op))
            return ERROR_TOO_BIG;
        op.target.base = commit->base;
        slice_cut(&op.target.path, '/');
        TRY(run_operation(&run));
    }
    return ERROR_NONE;
}

static enum error try_pieces(void *context)
{
    struct commit *commit = context;
    for (size_t i = 0; i < commit->pieces.count; i++)
        TRY(run_piece(commit, buffer_slice(&commit->pieces.items[i]->draft->data)));
    return ERROR_NONE;
}

enum error op_commit(struct run *run)
{
    struct tree *tree = run->tree;
    struct commit commit = {.run = run};
    struct dentry top = {0};
    enum error error = find_pieces(&commit);
    if (error == ERROR_NONE)
        error = find_dentry(run, run->op->target, false, &top);
    if (error == ERROR_NONE && top.node == NULL)
        error = ERROR_NO_NODE;
    /* Only below /zookeeper does a rule read a value. A commit stays out, so its trial needs none.
     */
    if (error == ERROR_NONE && node_is_within(top.node, state_node(tree, ID_ZOOKEEPER)))
        error = ERROR_RESERVED;
    if (error == ERROR_NONE) {
        commit.base = top.node->id;
        tree->blind = true;
        error = edit_trial(tree, try_pieces, &commit);
        tree->blind = false;
    }
    tree->result.failed = error != ERROR_NONE ? commit.done : 0;
    /* Each piece goes as soon as it has run, so that the values are never in memory twice. */
    commit.done = 0;
    for (size_t i = 0; i < commit.pieces.count; i++) {
        struct hold *piece = commit.pieces.items[i];
        if (error == ERROR_NONE)
            CHECK(run_piece(&commit, buffer_slice(&piece->draft->data)) == ERROR_NONE);
        holds_remove(tree, piece);
    }
    vector_free(&commit.pieces);
    return error;
}

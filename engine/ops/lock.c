/* Locks: shared or exclusive, first come first served. The line belongs to a node's id, so it
 * outlives the node as a lock on an unlinked file does. */
#include "engine/ops/ops.h"

/* Among the granted, a lock that is or wants to be exclusive comes first, so one look is enough. */
static bool has_exclusive(const struct node_holds *holds)
{
    return !list_is_empty(&holds->granted) &&
           hold_of(holds->granted.next)->wanted == LOCK_MODE_EXCLUSIVE;
}

static bool admits(const struct node_holds *holds, enum lock_mode mode)
{
    return mode == LOCK_MODE_SHARED ? !has_exclusive(holds) : list_is_empty(&holds->granted);
}

static bool is_sole(const struct node_holds *holds, const struct hold *hold)
{
    return holds->granted.next == &hold->on_node && holds->granted.previous == &hold->on_node;
}

static void set_modes(struct tree *tree, struct hold *hold, enum lock_mode held,
                      enum lock_mode wanted)
{
    holds_open(tree, hold);
    if (held > hold->held)
        hold->zxid = tree->zxid;
    hold->held = held;
    hold->wanted = wanted;
    holds_close(tree, hold);
}

static struct hold *next_to_grant(const struct node_holds *holds)
{
    if (holds == NULL)
        return NULL;
    if (has_exclusive(holds)) {
        struct hold *first = hold_of(holds->granted.next);
        return first->held != first->wanted && is_sole(holds, first) ? first : NULL;
    }
    struct hold *next = list_is_empty(&holds->waiting) ? NULL : hold_of(holds->waiting.next);
    return next != NULL && admits(holds, next->wanted) ? next : NULL;
}

static void grant_all(struct tree *tree, uint64_t node)
{
    for (;;) {
        struct hold *hold = next_to_grant(holds_on(tree, node));
        /* A session that is ending is about to leave the line, and that comes here again. */
        if (hold == NULL || hold->session == tree->ending || session_is_closing(hold->session))
            return;
        set_modes(tree, hold, hold->wanted, hold->wanted);
        state_tell(tree, (struct change){CHANGE_GRANTED, .hold = hold});
    }
}

static enum error convert(struct run *run, struct hold *hold, enum lock_mode mode)
{
    const struct node_holds *holds = holds_on(run->tree, hold->node);
    const struct node *node = state_node(run->tree, hold->node);
    enum lock_mode held = hold->held;
    if (mode > held && run_is_confined(run) && node != NULL && !node_is_within(node, run_top(run)))
        return ERROR_NO_NODE;
    if (mode <= held || is_sole(holds, hold))
        held = mode;
    else if (run_has(run, OP_NO_WAIT))
        return ERROR_WOULD_BLOCK;
    else if (hold->wanted == LOCK_MODE_SHARED && held == LOCK_MODE_SHARED && has_exclusive(holds))
        return ERROR_DEADLOCK;
    set_modes(run->tree, hold, held, mode);
    grant_all(run->tree, hold->node);
    return ERROR_NONE;
}

/* As for --connect mounts, a file is its name and its czxid, which a replacement keeps. */
static uint64_t stamp_of_file(const struct node *file)
{
    return slice_hash(node_name(file), file->czxid) | 1;
}

static const struct node *contended_file(const struct run *run, const struct node *directory)
{
    return run_has(run, OP_CONTENDS) ? children_find(run->tree, directory, run->op->to.path) : NULL;
}

enum error lock_guard_contender(const struct run *run, const struct node *directory)
{
    const struct node *file = contended_file(run, directory);
    const struct node_holds *holds = file != NULL ? holds_on(run->tree, file->id) : NULL;
    return holds != NULL && !list_is_empty(&holds->granted) ? ERROR_RESERVED : ERROR_NONE;
}

struct holder lock_holder_of_ephemeral(const struct run *run, const struct node *directory)
{
    const struct node *file = contended_file(run, directory);
    return file != NULL ? (struct holder){.stamp = stamp_of_file(file)} : run->op->holder;
}

static enum error join_line(struct run *run, enum lock_mode mode)
{
    struct tree *tree = run->tree;
    const struct op *op = run->op;
    enum error found = find_target(run, PERMIT_READ | PERMIT_WRITE);
    uint64_t id = found == ERROR_NONE ? run->node->id : op->target.base;
    const struct node_holds *holds = holds_on(tree, id);
    bool in_use = holds != NULL && !list_is_empty(&holds->granted);
    bool detached = found == ERROR_NO_NODE && op->target.path.length == 0 &&
                    (in_use || run_has(run, OP_DETACHED)) && run_may_lock_absent(run, id);
    if (!detached)
        TRY(found);
    if (!detached && holds_have_contender(tree, stamp_of_file(run->node)))
        return ERROR_RESERVED;
    bool granted = !in_use || (list_is_empty(&holds->waiting) && admits(holds, mode));
    if (!granted && run_has(run, OP_NO_WAIT))
        return ERROR_WOULD_BLOCK;
    holds_add(tree, &(struct hold){HOLD_LOCK, run->session, op->key, id, granted ? tree->zxid : 0,
                                   op->holder, granted ? mode : LOCK_MODE_NONE, .wanted = mode});
    return ERROR_NONE;
}

enum error op_lock(struct run *run)
{
    enum lock_mode mode = run_has(run, OP_SHARED) ? LOCK_MODE_SHARED : LOCK_MODE_EXCLUSIVE;
    struct hold *hold = run_hold(run, run->op->key);
    if (run->session == NULL || run->op->key == 0 || (hold != NULL && hold->kind != HOLD_LOCK))
        return ERROR_BAD_ARGUMENTS;
    TRY(hold != NULL ? convert(run, hold, mode) : join_line(run, mode));
    hold = run_hold(run, run->op->key);
    run->result->id = hold->node;
    run->result->granted = hold->held == hold->wanted;
    return ERROR_NONE;
}

void lock_release(struct tree *tree, struct hold *hold)
{
    uint64_t node = hold->node;
    holds_remove(tree, hold);
    grant_all(tree, node);
}

void locks_move(struct tree *tree, uint64_t from, uint64_t to)
{
    for (const struct node_holds *holds; (holds = holds_on(tree, from)) != NULL;) {
        const struct list *line =
            list_is_empty(&holds->granted) ? &holds->waiting : &holds->granted;
        if (list_is_empty(line))
            return;
        struct hold *hold = hold_of(line->next);
        holds_open(tree, hold);
        hold->node = to;
        holds_close(tree, hold);
    }
}

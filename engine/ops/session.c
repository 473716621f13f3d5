/* Opening, moving and closing sessions, and ending their holds. */
#include "engine/closing.h"
#include "engine/ops/ops.h"

static void end_hold(struct tree *tree, struct hold *hold)
{
    switch (hold->kind) {
    case HOLD_EPHEMERAL:
        family_delete(tree, state_node(tree, hold->node));
        break;
    case HOLD_LOCK:
        lock_release(tree, hold);
        break;
    case HOLD_DRAFT:
        draft_publish(tree, hold);
        break;
    }
}

/* Publishing a draft removes no other hold. */
void session_end_drafts(struct tree *tree, struct session *session)
{
    list_for_each (link, &session->holds) {
        struct hold *hold = CONTAINER_OF(link, struct hold, in_session);
        if (hold->kind == HOLD_DRAFT)
            end_hold(tree, hold);
    }
}

enum error op_release(struct run *run)
{
    struct hold *hold = run_hold(run, run->op->key);
    if (hold != NULL && hold->kind == HOLD_DRAFT && run_has(run, OP_DISCARD))
        holds_remove(run->tree, hold);
    else if (hold != NULL)
        end_hold(run->tree, hold);
    return ERROR_NONE;
}

static struct session *mount_session_of(const struct tree *tree, uint32_t origin)
{
    table_for_each (link, &tree->sessions) {
        struct session *session = CONTAINER_OF(link, struct session, link);
        if (session->mount && session->key == NULL && session->origin == origin &&
            !session_is_closing(session))
            return session;
    }
    return NULL;
}

static bool is_timeout(uint64_t number)
{
    return number > 0 && number <= INT32_MAX;
}

void session_move_here(struct run *run, struct session *session)
{
    sessions_move(run->tree, session, run->origin, (uint32_t)run->op->number);
    run->result->id = session->id;
    state_tell(run->tree, (struct change){CHANGE_SESSION_MOVED, .session = session});
}

enum error op_session_open(struct run *run)
{
    struct tree *tree = run->tree;
    const struct op *op = run->op;
    if (!is_timeout(op->number) || op->data.length > SESSION_PASSWORD_BYTES ||
        op->target.path.length > LIMIT_HOST_BYTES || tree->zxid == 0 ||
        sessions_find(tree, tree->zxid) != NULL)
        return ERROR_BAD_ARGUMENTS;
    struct session *resumed = run_has(run, OP_MOUNT) ? mount_session_of(tree, run->origin) : NULL;
    if (resumed != NULL) {
        session_move_here(run, resumed);
        session_end_drafts(tree, resumed);
        return ERROR_NONE;
    }
    struct session model = {tree->zxid, run->origin, (uint32_t)op->number,
                            .mount = run_has(run, OP_MOUNT)};
    slice_copy(model.password, op->data);
    slice_copy(model.host, op->target.path);
    run->result->id = model.id;
    run->result->created = true;
    state_tell(tree, (struct change){CHANGE_SESSION_OPENED, .session = sessions_add(tree, &model)});
    return ERROR_NONE;
}

enum error op_session_move(struct run *run)
{
    struct session *session = run->session;
    if (session == NULL || session->mount ||
        !slice_equal(run->op->data, slice_of(session->password, sizeof session->password)))
        return ERROR_SESSION_EXPIRED;
    if (!is_timeout(run->op->number))
        return ERROR_BAD_ARGUMENTS;
    session_move_here(run, session);
    return ERROR_NONE;
}

static bool has_more_holds(const struct session *session, size_t count)
{
    list_for_each (link, &session->holds)
        if (count-- == 0)
            return true;
    return false;
}

size_t session_close_up_to(struct tree *tree, struct session *session, size_t most)
{
    tree->ending = session;
    if (!session_is_closing(session)) {
        if (has_more_holds(session, most))
            sessions_move(tree, session, session->origin, 0);
        state_tell(tree, (struct change){CHANGE_SESSION_ENDING, .session = session});
        if (tree->ledger.totals.drafts > 0)
            session_end_drafts(tree, session);
    }
    for (; most > 0 && !list_is_empty(&session->holds); most--)
        end_hold(tree, CONTAINER_OF(session->holds.next, struct hold, in_session));
    tree->ending = NULL;
    if (list_is_empty(&session->holds))
        sessions_remove(tree, session);
    return most;
}

void session_close(struct tree *tree, struct session *session)
{
    session_close_up_to(tree, session, SIZE_MAX);
}

enum error op_session_close(struct run *run)
{
    if (run->session == NULL)
        return ERROR_SESSION_EXPIRED;
    bool at_once = run->tree->format_1 || run->session->origin == 0;
    session_close_up_to(run->tree, run->session, at_once ? SIZE_MAX : HOLDS_PER_CLOSE);
    run->session = NULL;
    return ERROR_NONE;
}

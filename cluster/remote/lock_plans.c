/* Taking and leaving places in a lock's line. Each plan goes from the contenders that there are to
 * those that the operation wants, so it is safe to make again after a lost reply. */
#include <stdio.h>

#include "cluster/remote/contender.h"
#include "engine/access.h"

static void delete_contender(struct plan *plan, const struct contender *contender)
{
    struct buffer path = {0};
    contender_put_path(&path, buffer_slice(&contender->line->stem), contender);
    plan_delete(plan, buffer_slice(&path), ZK_ANY_VERSION);
    buffer_free(&path);
}

static void put_contender(const struct remote *remote, struct plan *plan, const struct line *line,
                          const struct contender *contender)
{
    struct buffer path = {0};
    struct buffer data = {0};
    contender_put_path(&path, buffer_slice(&line->stem), contender);
    contender_put_data(&data, contender, buffer_slice(&line->file));
    if (contender->czxid == 0)
        plan_create_own(remote, plan, buffer_slice(&path), buffer_slice(&data));
    else
        plan_write(plan, buffer_slice(&path), buffer_slice(&data), false, ZK_ANY_VERSION);
    buffer_free(&data);
    buffer_free(&path);
}

/* Why `contender`, which is in the line or would be its last, may not wait there. */
static enum error refusal(const struct line *line, const struct contender *contender,
                          const struct op *op)
{
    bool blocked = false;
    bool behind_exclusive = false;
    list_for_each (link, &line->contenders) {
        const struct contender *other = contender_of(link);
        if (other == contender)
            break;
        if (other->session == contender->session && other->key == contender->key)
            continue;
        behind_exclusive |= other->mode == LOCK_MODE_EXCLUSIVE;
        blocked |= behind_exclusive || contender->mode == LOCK_MODE_EXCLUSIVE;
    }
    if (blocked && (op->flags & OP_NO_WAIT))
        return ERROR_WOULD_BLOCK;
    /* That one waits for the shared lock that this one keeps. */
    return contender->upgrade && behind_exclusive ? ERROR_DEADLOCK : ERROR_NONE;
}

static void join(struct remote *remote, struct plan *plan, const struct line *line,
                 const struct op *op, bool upgrade)
{
    struct contender contender = {.session = remote->service.session,
                                  .key = op->key,
                                  .upgrade = upgrade,
                                  .mode = op->flags & OP_SHARED ? LOCK_MODE_SHARED
                                                                : LOCK_MODE_EXCLUSIVE,
                                  .holder = op->holder};
    snprintf(contender.host, sizeof contender.host, "%s", remote->options.host);
    plan->error = refusal(line, &contender, op);
    if (plan->error == ERROR_NONE)
        put_contender(remote, plan, line, &contender);
}

static const struct line *line_of_deleted(const struct remote *remote, uint64_t id)
{
    table_for_each (link, &remote->locks.lines) {
        const struct line *line = CONTAINER_OF(link, struct line, link);
        if (line->node == id)
            return line;
    }
    return NULL;
}

/* A file that is gone, and that nobody has locked, gets a line that only this mount can find. */
static void describe_line(const struct remote *remote, const struct node *file, uint64_t id,
                          struct line *line)
{
    if (file == NULL) {
        line_put_stem(&line->stem, remote_path_of_root(remote), slice_of(&id, sizeof id),
                      remote->service.session);
        return;
    }
    struct buffer directory = {0};
    remote_path_put(remote, &directory, file->parent, slice_of("", 0));
    line_put_stem(&line->stem, buffer_slice(&directory), node_name(file), file->czxid);
    buffer_put(&line->file, node_name(file));
    buffer_free(&directory);
}

static enum error check_file(const struct node *file, const struct caller *caller)
{
    if (file->parent == NULL)
        return ERROR_UNSUPPORTED;
    return node_may(file, caller, PERMIT_READ | PERMIT_WRITE) ? ERROR_NONE : ERROR_NOT_ALLOWED;
}

static void plan_first(struct remote *remote, struct plan *plan, const struct txn *txn)
{
    const struct op *op = &txn->ops[0];
    const struct node *file;
    if (mirror_follow(remote->tree, op->target, &file).length > 0) {
        plan->error = ERROR_NO_NODE;
        return;
    }
    uint64_t id = file != NULL ? file->id : op->target.base;
    const struct line *line = file == NULL ? line_of_deleted(remote, id) : NULL;
    if (file != NULL)
        plan->error = check_file(file, &txn->caller);
    else if (line == NULL && !(op->flags & OP_DETACHED))
        plan->error = ERROR_NO_NODE;
    if (plan->error != ERROR_NONE)
        return;

    struct line empty = {0};
    list_init(&empty.contenders);
    if (line == NULL) {
        describe_line(remote, file, id, &empty);
        line = line_find(remote, buffer_slice(&empty.stem));
    }
    remote->locks.sought = id;
    join(remote, plan, line != NULL ? line : &empty, op, false);
    buffer_free(&empty.stem);
    buffer_free(&empty.file);
}

void locks_plan(struct remote *remote, struct plan *plan, const struct txn *txn)
{
    const struct op *op = &txn->ops[0];
    uint64_t session = remote->service.session;
    const struct contender *first = contender_find(remote, session, op->key, false);
    const struct contender *upgrade = contender_find(remote, session, op->key, true);
    const struct contender *last = upgrade != NULL ? upgrade : first;
    const struct hold *hold = tree_hold(remote->tree, session, op->key);
    bool shared = (op->flags & OP_SHARED) != 0;
    plan->partial = true;
    if (op->key == 0 || (hold != NULL && hold->kind != HOLD_LOCK)) {
        plan->error = ERROR_BAD_ARGUMENTS;
    } else if (first == NULL) {
        plan_first(remote, plan, txn);
    } else if (!shared && last->mode == LOCK_MODE_SHARED) {
        join(remote, plan, first->line, op, true);
    } else if (shared && upgrade == NULL && first->mode == LOCK_MODE_EXCLUSIVE) {
        struct contender downgraded = *first;
        downgraded.mode = LOCK_MODE_SHARED;
        put_contender(remote, plan, first->line, &downgraded);
    } else if ((shared && upgrade != NULL) ||
               (!last->granted && refusal(last->line, last, op) != ERROR_NONE)) {
        delete_contender(plan, last);
    } else {
        plan->certain = true;
        plan_results(plan)->id = first->line->node;
        plan_results(plan)->granted = last->granted;
    }
}

void locks_plan_release(struct remote *remote, struct plan *plan, uint64_t key)
{
    for (int upgrade = 0; upgrade <= 1; upgrade++) {
        const struct contender *contender =
            contender_find(remote, remote->service.session, key, upgrade);
        if (contender != NULL)
            delete_contender(plan, contender);
    }
}

/* ZooKeeper guards a write by path and version, which do not tell a file from a later one of its
 * name, as when an editor saves it or a log is rotated. But a sequential child gets the expected
 * number only if nothing has been made in the directory since, so making one is such a guard. */
#include <stdlib.h>

#include "cluster/base/clock.h"
#include "cluster/remote/internal.h"
#include "cluster/remote/limits.h"

/* The guard fails in a busy directory. So it is kept for an mzxid, which promises as much, and for
 * a value that is built on a young file, which a name that is quickly used again always has. */
static bool needs_guard(const struct op *op, const struct node *node)
{
    bool builds = (op->flags & (OP_APPEND | OP_RESIZE)) || op->kind == OP_SET_MTIME;
    return (op->flags & OP_BY_MZXID) ||
           (builds && clock_wall_ms() - node->ctime <= REMOTE_YOUNG_MS);
}

/* NULL if the operation needs no guard, or can have none. */
static const struct node *directory_to_guard(const struct remote *remote, const struct op *op)
{
    const struct node *node;
    struct address address = op->kind == OP_RENAME ? op->to : op->target;
    if (mirror_follow(remote->tree, address, &node).length > 0 || node == NULL ||
        node->parent == NULL || !needs_guard(op, node))
        return NULL;
    return access_is_granted(remote, node->parent, PERMIT_CREATE | PERMIT_DELETE) ? node->parent
                                                                                  : NULL;
}

static void add_guard(const struct remote *remote, struct plan *guards,
                      const struct node *directory, size_t op)
{
    struct node_stat stat;
    struct buffer prefix = {0};
    size_t first = plan_step_count(guards);
    tree_stat(remote->tree, directory, &stat);
    remote_path_put(remote, &prefix, directory, slice_text(PASSING_NAME));
    plan_check_sequence(remote, guards, buffer_slice(&prefix), sequence_of(&stat));
    buffer_free(&prefix);
    for (size_t i = first; i < plan_step_count(guards); i++) {
        plan_steps(guards)[i].op = op;
        plan_steps(guards)[i].guards_identity = true;
    }
}

/* The guards go first, one for each directory, since the other steps may move its counter. */
void identity_guard(const struct remote *remote, struct plan *plan, const struct txn *txn)
{
    struct plan guards = {0};
    struct table guarded = {0};
    struct table_link *links = allocate(txn->count * sizeof *links);
    for (size_t i = 0; i < txn->count; i++) {
        const struct node *directory = directory_to_guard(remote, &txn->ops[i]);
        if (directory != NULL && table_find(&guarded, directory->id) == NULL) {
            table_insert(&guarded, &links[i], directory->id);
            add_guard(remote, &guards, directory, i);
        }
    }
    if (guarded.count > 0)
        plan_prepend(plan, &guards);
    table_free(&guarded);
    free(links);
}

#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/remote/internal.h"
#include "cluster/remote/limits.h"
#include "engine/access.h"
#include "engine/base/vector.h"
#include "engine/path.h"

/* One operation on its way. */
struct scene {
    struct remote *remote;
    struct plan *plan;
    const struct txn *txn;
    size_t index;
    struct op op;
    struct op_result *result;
    struct node target; /* as they were before; the id is 0 if there was none */
    struct node replaced;
    struct buffer path;
    struct buffer acl;
};

static bool has(const struct scene *scene, uint32_t flags)
{
    return (scene->op.flags & flags) != 0;
}

/* Good until the next call. */
static struct slice path_of(struct scene *scene, const struct node *node, const char *below)
{
    scene->path.length = 0;
    remote_path_put(scene->remote, &scene->path, node, slice_text(below));
    return buffer_slice(&scene->path);
}

static int32_t version_if(bool guarded, const struct node *node)
{
    return guarded ? node->version : ZK_ANY_VERSION;
}

static const struct node *node_left(const struct scene *scene)
{
    return tree_node(scene->remote->tree, scene->result->id);
}

static enum error rehearse_op(struct scene *scene)
{
    return mirror_try(scene->remote->tree, scene->txn, scene->index, &scene->op, scene->result);
}

static void keep_directory(struct scene *scene, const struct node *node)
{
    if (sequence_of(&scene->result->stat) == 0)
        plan_pass_through(scene->remote, scene->plan, path_of(scene, node, PASSING_NAME));
}

static enum error add_check(struct scene *scene)
{
    struct slice path = path_of(scene, &scene->target, "");
    plan_check(scene->plan, path, version_if(has(scene, OP_VERSIONED), &scene->target))->leaves =
        true;
    return ERROR_NONE;
}

/* ZooKeeper can check that a node is absent only by making it. */
static enum error add_absence(struct scene *scene)
{
    const struct node *last;
    struct slice rest = mirror_follow(scene->remote->tree, scene->op.target, &last);
    if (last == NULL)
        return ERROR_NONE;
    scene->path.length = 0;
    remote_path_put(scene->remote, &scene->path, last, slice_cut(&rest, '/'));
    if (!remote_path_is_mirrored(scene->remote, buffer_slice(&scene->path)))
        return ERROR_RESERVED;
    plan_pass_through(scene->remote, scene->plan, buffer_slice(&scene->path));
    return ERROR_NONE;
}

static enum error add_write(struct scene *scene)
{
    const struct node *node = node_left(scene);
    bool directory = node_is_directory(node);
    if (directory && node->data_length > 0 && node->parent != NULL)
        keep_directory(scene, node);
    bool guarded = has(scene, OP_VERSIONED | OP_APPEND | OP_RESIZE);
    plan_write(scene->plan, path_of(scene, node, ""), node_data(node),
               directory && node->data_length == 0, version_if(guarded, &scene->target))
        ->leaves = true;
    return ERROR_NONE;
}

/* Makes the node that the operation leaves, with the life that `op` gives it. */
static enum error add_arrival(struct scene *scene, struct op op)
{
    const struct node *node = node_left(scene);
    struct slice path = path_of(scene, node, "");
    if (remote_path_name_starts(path, OWN_PREFIX) || !remote_path_is_mirrored(scene->remote, path))
        return ERROR_RESERVED;
    op.type = node_is_directory(node) ? NODE_DIRECTORY : node->type;
    op.data = node_data(node);
    op.acl = node->acl->entries;
    bool sequential = has(scene, OP_SEQUENTIAL);
    if (op.type == NODE_LINK || (op.type == NODE_DIRECTORY && op.data.length > 0) ||
        (sequential && op.life == LIFE_CONTAINER))
        return ERROR_UNSUPPORTED;
    path.length -= sequential ? PATH_SEQUENCE_DIGITS : 0;
    plan_create(scene->remote, scene->plan, path, &op)->leaves = true;
    return ERROR_NONE;
}

static enum error add_delete(struct scene *scene)
{
    const struct node *node = &scene->target;
    CHECK(node->acl != NULL);
    /* A directory must still be without data. */
    bool guarded =
        has(scene, OP_VERSIONED) || (node_is_directory(node) && !node_is_unreadable(node));
    plan_delete(scene->plan, path_of(scene, node, ""), version_if(guarded, node));
    return ERROR_NONE;
}

/* It comes before the rehearsal, which takes the nodes away. */
static void add_tree_delete(struct scene *scene)
{
    const struct tree *tree = scene->remote->tree;
    const struct node *top = tree_node(tree, scene->target.id);
    VECTOR(const struct node *) nodes = {0};
    for (const struct node *at = NULL; (at = tree_next_within(tree, top, at)) != NULL;)
        vector_append(&nodes, at);
    while (nodes.count > 0) {
        const struct node *node = nodes.items[--nodes.count];
        plan_delete(scene->plan, path_of(scene, node, ""),
                    version_if(node == top && has(scene, OP_VERSIONED), node));
    }
    vector_free(&nodes);
}

/* No multi can set an ACL, so the operation has to be alone. */
static enum error add_acl(struct scene *scene, const struct node *node, struct slice entries)
{
    if (scene->txn->count > 1 || access_is_masked(scene->remote, entries))
        return ERROR_UNSUPPORTED;
    struct buffer sendable = {0};
    access_put_sendable(scene->remote, &sendable, entries);
    plan_set_acl(scene->plan, path_of(scene, node, ""), buffer_slice(&sendable), ZK_ANY_VERSION)
        ->leaves = true;
    buffer_free(&sendable);
    return ERROR_NONE;
}

static enum error add_move_to_new_name(struct scene *scene)
{
    const struct node_holds *holds = tree_holds_on(scene->remote->tree, scene->target.id);
    struct op op = scene->op;
    if (op.life == LIFE_PERSISTENT && scene->target.life == LIFE_EPHEMERAL) {
        if (holds == NULL || holds->ephemeral->session->id != scene->txn->session)
            return ERROR_UNSUPPORTED;
        op.life = LIFE_EPHEMERAL;
        op.key = holds->ephemeral->key;
        op.holder = holds->ephemeral->holder;
    }
    /* No client can make a node for the owner that a member's mount gave it. */
    if (access_is_masked(scene->remote, scene->target.acl->entries) ||
        acl_ownership(scene->target.acl, false).uid != ACL_NOBODY)
        return ERROR_UNSUPPORTED;
    return add_arrival(scene, op);
}

/* The replaced file is the one that stays, and its ACL must not lay a private value open: neither
 * by its mode, nor by entries that one who may not read the source has chosen. */
static bool would_reveal(const struct scene *scene)
{
    const struct acl *source = scene->target.acl;
    const struct acl *replaced = scene->replaced.acl;
    return (acl_ownership(replaced, false).mode & ~acl_ownership(source, false).mode) != 0 ||
           (!node_may(&scene->target, &scene->txn->caller, PERMIT_READ) &&
            !slice_equal(source->entries, replaced->entries));
}

static enum error add_move(struct scene *scene)
{
    const struct node *source = &scene->target;
    const struct node *replaced = &scene->replaced;
    if (source->id == replaced->id)
        return add_check(scene);
    /* A lock is tied to its file's name. */
    if (node_is_directory(source) || locks_are_on(scene->remote, source))
        return ERROR_UNSUPPORTED;
    if (replaced->id == 0) {
        enum error error = add_move_to_new_name(scene);
        if (error != ERROR_NONE)
            return error;
    } else if (would_reveal(scene)) {
        scene->plan->partial = true;
        return add_acl(scene, replaced, source->acl->entries);
    } else {
        plan_write(scene->plan, path_of(scene, replaced, ""), node_data(source), false,
                   version_if(has(scene, OP_VERSIONED), replaced))
            ->leaves = true;
    }
    struct slice from = path_of(scene, source, "");
    buffer_put(&plan_steps(scene->plan)[plan_step_count(scene->plan) - 1].source, from);
    plan_delete(scene->plan, from, source->version);
    return ERROR_NONE;
}

/* It is not rehearsed, since the engine would write its own kind of owner into the ACL. */
static enum error add_ownership(struct scene *scene)
{
    const struct node *node = &scene->target;
    if (node->id == 0)
        return ERROR_NO_NODE;
    struct ownership asked = scene->op.ownership;
    struct ownership shown = acl_ownership(node->acl, node_is_directory(node));
    scene->result->id = node->id;
    tree_stat(scene->remote->tree, node, &scene->result->stat);
    if ((has(scene, OP_UID) && asked.uid != (shown.uid != ACL_NOBODY ? shown.uid : geteuid())) ||
        (has(scene, OP_GID) && asked.gid != (shown.gid != ACL_NOBODY ? shown.gid : getegid())))
        return ERROR_UNSUPPORTED;
    if (!has(scene, OP_MODE) || asked.mode == shown.mode)
        return ERROR_NONE;
    if (!node_may(node, &scene->txn->caller, PERMIT_ADMIN))
        return ERROR_NOT_ALLOWED;
    if (!access_put_mode(scene->remote, &scene->acl, node, asked.mode))
        return ERROR_UNSUPPORTED;
    return add_acl(scene, node, buffer_slice(&scene->acl));
}

/* An mtime moves only with a write. A file that touch(1) has just made needs none. */
static bool is_touch(const struct scene *scene)
{
    const struct node *node = &scene->target;
    int64_t now = clock_wall_ms();
    bool just_made = node->version == 0 && llabs(now - node->mtime) <= REMOTE_TOUCH_MS;
    return node->id != 0 && node->type == NODE_FILE && !just_made &&
           llabs(now - scene->op.mtime) <= REMOTE_TOUCH_MS;
}

/* Notes the node at `address`. Only deleting one is possible without reading it. */
static enum error remember(struct scene *scene, struct address address, bool sequential,
                           struct node *copy)
{
    const struct node *last;
    bool found = mirror_follow(scene->remote->tree, address, &last).length == 0 && !sequential;
    if (last == NULL)
        return ERROR_NONE;
    if (found)
        *copy = *last;
    if (scene->op.kind == OP_CREATE && has(scene, OP_MODE)) {
        access_put_new(scene->remote, &scene->acl, found && last->parent ? last->parent : last,
                       &scene->op, &scene->txn->caller);
        scene->op.acl = buffer_slice(&scene->acl);
        scene->op.flags &= ~(uint32_t)OP_MODE;
    }
    bool blind = scene->op.kind == OP_DELETE || scene->op.kind == OP_SET_ACL ||
                 (scene->op.kind == OP_CREATE && !has(scene, OP_OVERWRITE | OP_KEEP));
    return node_is_unreadable(last) && !(found && blind) ? ERROR_NOT_ALLOWED : ERROR_NONE;
}

static enum error add_effect(struct scene *scene)
{
    switch (scene->op.kind) {
    case OP_CHECK:
        return has(scene, OP_ABSENT) ? add_absence(scene) : add_check(scene);
    case OP_CREATE:
        if (scene->result->created)
            return add_arrival(scene, scene->op);
        return has(scene, OP_OVERWRITE) ? add_write(scene) : add_check(scene);
    case OP_DELETE:
        return add_delete(scene);
    case OP_SET_DATA:
        return add_write(scene);
    case OP_SET_ACL:
        if (scene->txn->count > 1)
            return ERROR_UNSUPPORTED;
        plan_set_acl(scene->plan, path_of(scene, &scene->target, ""), scene->op.acl,
                     has(scene, OP_VERSIONED) ? (int32_t)scene->op.version : ZK_ANY_VERSION)
            ->leaves = true;
        return ERROR_NONE;
    case OP_CHECK_CHILDREN: /* only the mirror can tell */
    case OP_DELETE_TREE:
    case OP_SET_MTIME:
        return ERROR_NONE;
    case OP_MAKE_DIRECTORY:
        if (scene->target.type == NODE_FILE)
            keep_directory(scene, &scene->target);
        return add_check(scene);
    case OP_RENAME:
        return add_move(scene);
    default:
        return ERROR_UNSUPPORTED;
    }
}

static enum error play(struct scene *scene)
{
    struct op *op = &scene->op;
    if (op->kind == OP_STAGE || op->kind == OP_COMMIT)
        return ERROR_UNSUPPORTED;
    if (op_stands_alone(op))
        return ERROR_BAD_ARGUMENTS;
    bool sequential = has(scene, OP_SEQUENTIAL);
    enum error error =
        remember(scene, op->target, sequential && op->kind == OP_CREATE, &scene->target);
    if (error == ERROR_NONE && op->kind == OP_RENAME)
        error = remember(scene, op->to, sequential, &scene->replaced);
    if (error != ERROR_NONE)
        return error;
    if (op->kind == OP_SET_OWNERSHIP)
        return add_ownership(scene);
    if (op->kind == OP_SET_MTIME && is_touch(scene))
        *op = (struct op){OP_SET_DATA, OP_APPEND, .target = op->target};
    if (op->kind == OP_DELETE_TREE && scene->target.id != 0)
        add_tree_delete(scene);
    error = rehearse_op(scene);
    return error != ERROR_NONE ? error : add_effect(scene);
}

static enum error play_all(void *context)
{
    const struct scene *stage = context;
    struct plan *plan = stage->plan;
    bool changes = false;
    for (size_t i = 0; i < stage->txn->count; i++) {
        struct scene scene = {stage->remote,      plan,
                              stage->txn,         i,
                              stage->txn->ops[i], .result = &plan_results(plan)[i]};
        size_t first = plan_step_count(plan);
        plan->failed = i;
        enum error error = play(&scene);
        buffer_free(&scene.path);
        buffer_free(&scene.acl);
        if (error != ERROR_NONE)
            return error;
        for (struct step *step = plan_steps(plan); first < plan_step_count(plan); first++) {
            step[first].op = i;
            changes |= step[first].event != 0 && scene.op.kind != OP_CHECK;
        }
    }
    plan->needless = !changes;
    return ERROR_NONE;
}

static void plan_operations(struct remote *remote, struct plan *plan, const struct txn *txn)
{
    plan->error =
        mirror_rehearse(remote->tree, play_all, &(struct scene){remote, plan, .txn = txn});
    if (plan->error != ERROR_NONE || plan->sets_acl)
        return;
    identity_guard(remote, plan, txn);
    sequence_catch_up(remote, plan);
}

static void plan_release(struct remote *remote, struct plan *plan, uint64_t key)
{
    const struct hold *hold = tree_hold(remote->tree, remote->service.session, key);
    plan->certain = true;
    plan->partial = true;
    if (draft_forget(remote, key))
        return;
    if (hold == NULL || hold->kind != HOLD_EPHEMERAL) {
        locks_plan_release(remote, plan, key);
        return;
    }
    struct buffer path = {0};
    remote_path_put(remote, &path, tree_node(remote->tree, hold->node), slice_of("", 0));
    plan_delete(plan, buffer_slice(&path), ZK_ANY_VERSION);
    buffer_free(&path);
}

static void plan_alone(struct remote *remote, struct plan *plan, struct txn txn)
{
    struct op op = txn.ops[0];
    struct buffer value = {0};
    txn.ops = &op;
    if (op.kind == OP_LOCK)
        locks_plan(remote, plan, &txn);
    else if (op.kind == OP_RELEASE)
        plan_release(remote, plan, op.key);
    else if (op.draft != 0 && !draft_rewrite(remote, &op, &value, plan_results(plan)))
        plan->certain = true;
    else
        plan_operations(remote, plan, &txn);
    buffer_free(&value);
}

void plan_make(struct remote *remote, struct plan *plan, const struct txn *txn)
{
    buffer_resize(&plan->results, txn->count * sizeof(struct op_result));
    if (txn->count == 1)
        plan_alone(remote, plan, *txn);
    else
        plan_operations(remote, plan, txn);
}

#include "engine/mirror.h"

#include <sys/param.h>

#include "engine/ops/ops.h"
#include "engine/state/slots.h"

static int64_t clamp_time(int64_t time)
{
    return MAX(-LIMIT_TIME_MS, MIN(time, LIMIT_TIME_MS));
}

static struct session *need_session(struct tree *tree, uint64_t id, struct slice host)
{
    struct session *session = sessions_find(tree, id);
    if (session == NULL)
        session = sessions_add(tree, &(struct session){.id = id});
    if (host.length > 0)
        sessions_describe(tree, session, session->mount, host);
    return session;
}

static void tidy_session(struct tree *tree, struct session *session)
{
    if (session != NULL && !session->mount && list_is_empty(&session->holds))
        sessions_remove(tree, session);
}

static struct session *owner_of(const struct tree *tree, const struct node *node)
{
    const struct hold *hold = holds_ephemeral(tree, node);
    return hold != NULL ? hold->session : NULL;
}

void mirror_clear(struct tree *tree)
{
    static const uint64_t ids[] = {ID_QUOTA, ID_CONFIG, ID_ZOOKEEPER};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        family_delete(tree, state_node(tree, ids[i]));
}

/* Open. All but its name, its data, its type and its life. */
static void set_fields(struct tree *tree, struct node *node, const struct likeness *likeness)
{
    const struct node_stat *stat = &likeness->stat;
    node->czxid = stat->czxid;
    node->mzxid = stat->mzxid;
    node->version = stat->version;
    node->null_data = likeness->null_data;
    edit_set_times(node, clamp_time(stat->ctime), clamp_time(stat->mtime));
    edit_set_acl(tree, node, likeness->acl, likeness->acl_bits);
    if (!node->has_extra && likeness->sequence == 0 && stat->aversion == 0 &&
        stat->pzxid == stat->czxid)
        return;
    struct counters counters = node_counters(node);
    counters.created = likeness->sequence;
    counters.pzxid = stat->pzxid;
    counters.aversion = stat->aversion;
    edit_set_counters(tree, node, counters);
}

static void set_owner(struct tree *tree, struct node *node, const struct likeness *likeness)
{
    uint64_t id = likeness->stat.ephemeral_owner;
    const struct hold *hold = holds_ephemeral(tree, node);
    struct session *old = owner_of(tree, node);
    if (hold == NULL ? id == 0
                     : old->id == id && (likeness->key == 0 || likeness->key == hold->key))
        return;
    CHECK(id == 0 || (!node->reserved && node_child_count(node) == 0));
    family_disown(tree, node);
    tidy_session(tree, old);
    edit_open(tree, node);
    node->life = id != 0 ? LIFE_EPHEMERAL : LIFE_PERSISTENT;
    edit_close(tree, node);
    if (id != 0)
        holds_add(tree,
                  &(struct hold){HOLD_EPHEMERAL, need_session(tree, id, slice_of("", 0)),
                                 likeness->key, node->id, node->czxid, .holder = likeness->holder});
}

const struct node *mirror_add(struct tree *tree, const struct node *parent, struct slice name,
                              const struct likeness *likeness)
{
    CHECK(parent->life != LIFE_EPHEMERAL && children_find(tree, parent, name) == NULL);
    struct node *above = state_node(tree, parent->id);
    value_set_type(tree, above, NODE_DIRECTORY);
    struct node *node = edit_make(tree);
    node->parent = above;
    node->type = likeness->type & 3;
    edit_set_value(tree, node, name, likeness->data);
    set_fields(tree, node, likeness);
    edit_close(tree, node);
    set_owner(tree, node, likeness);

    struct counters counters = node_counters(above);
    counters.children_time = MAX(counters.children_time, (int64_t)node->ctime);
    edit_set_counters(tree, above, counters);
    edit_link(tree, node);
    state_tell(tree, (struct change){CHANGE_CREATED, .node = node});
    return node;
}

void mirror_update(struct tree *tree, const struct node *shown, const struct likeness *likeness)
{
    struct node *node = state_node(tree, shown->id);
    bool new_bytes = !slice_equal(node_data(node), likeness->data);
    bool written = new_bytes || node->mzxid != likeness->stat.mzxid;
    bool new_acl =
        !slice_equal(node->acl->entries, likeness->acl) || node->acl->bits != likeness->acl_bits;
    if (node_child_count(node) == 0 && !node->reserved)
        value_set_type(tree, node, likeness->type);
    edit_open(tree, node);
    if (new_bytes)
        edit_set_value(tree, node, node_name(node), likeness->data);
    set_fields(tree, node, likeness);
    edit_close(tree, node);
    bool was_held = owner_of(tree, node) != NULL;
    set_owner(tree, node, likeness);
    if (!was_held && owner_of(tree, node) != NULL)
        state_tell(tree, (struct change){CHANGE_GRANTED, .hold = holds_ephemeral(tree, node)});
    if (new_acl)
        state_tell(tree, (struct change){CHANGE_ACL, .node = node});
    if (written)
        state_tell(tree, (struct change){CHANGE_DATA, .node = node});
}

static void remove_leaf(struct tree *tree, struct node *node)
{
    struct session *owner = owner_of(tree, node);
    /* Only the ensemble knows when it went, and the parent's own stat may have come already. */
    struct node *parent = node->parent;
    uint64_t pzxid = node_counters(parent).pzxid;
    family_delete(tree, node);
    struct counters counters = node_counters(parent);
    counters.pzxid = pzxid;
    edit_set_counters(tree, parent, counters);
    tidy_session(tree, owner);
}

void mirror_remove(struct tree *tree, const struct node *top, int64_t time)
{
    CHECK(!top->reserved);
    tree->time = clamp_time(time);
    struct buffer ids = {0};
    for (const struct node *at = NULL; (at = tree_next_within(tree, top, at)) != NULL;)
        buffer_put(&ids, slice_of(&at->id, sizeof at->id));
    const uint64_t *each = (const void *)ids.data;
    for (size_t i = ids.length / sizeof *each; i-- > 0;)
        remove_leaf(tree, state_node(tree, each[i]));
    buffer_free(&ids);
    slots_sweep(tree);
}

void mirror_move(struct tree *tree, const struct node *node, struct slice path, int64_t time)
{
    tree->time = clamp_time(time);
    struct op_result result;
    struct run run = {
        .tree = tree,
        .op = &(struct op){OP_RENAME, .target.base = node->id, .to.path = path},
        .result = &result,
        .caller = &(struct caller){.superuser = true},
    };
    uint64_t czxid = node->czxid;
    if (node_is_directory(node) || run_operation(&run) != ERROR_NONE || run.node->czxid != czxid)
        return;
    edit_open(tree, run.node);
    run.node->czxid = tree->zxid;
    run.node->mzxid = tree->zxid;
    edit_close(tree, run.node);
}

const struct node *mirror_next(const struct tree *tree, uint32_t *cursor)
{
    for (;;) {
        *cursor %= tree->ledger.slot_count;
        const struct node *node = state_slot(tree, (*cursor)++);
        if (node->bytes != NULL)
            return node;
    }
}

void mirror_open_session(struct tree *tree, uint64_t id, uint32_t timeout_ms, struct slice host)
{
    struct session *session = need_session(tree, id, slice_of("", 0));
    sessions_describe(tree, session, true, host);
    sessions_move(tree, session, 0, timeout_ms);
}

void mirror_end_session(struct tree *tree, uint64_t id, int64_t time)
{
    struct session *session = sessions_find(tree, id);
    if (session == NULL)
        return;
    tree->time = clamp_time(time);
    state_tell(tree, (struct change){CHANGE_SESSION_ENDING, .session = session});
    list_for_each (link, &session->holds) {
        struct hold *hold = CONTAINER_OF(link, struct hold, in_session);
        if (hold->kind == HOLD_EPHEMERAL)
            family_delete(tree, state_node(tree, hold->node));
        else
            holds_remove(tree, hold);
    }
    sessions_remove(tree, session);
}

void mirror_set_lock(struct tree *tree, uint64_t session, struct slice host,
                     const struct hold *model)
{
    struct hold *hold = holds_find(tree, session, model->key);
    if (hold == NULL) {
        holds_add(tree, &(struct hold){HOLD_LOCK, need_session(tree, session, host), model->key,
                                       model->node, model->zxid, model->holder, model->held,
                                       .wanted = model->wanted});
        return;
    }
    if (hold->kind != HOLD_LOCK || (hold->held == model->held && hold->wanted == model->wanted))
        return;
    bool granted = model->held > hold->held && model->held == hold->wanted;
    holds_open(tree, hold);
    hold->zxid = model->zxid;
    hold->held = model->held;
    hold->wanted = model->wanted;
    holds_close(tree, hold);
    if (granted)
        state_tell(tree, (struct change){CHANGE_GRANTED, .hold = hold});
}

void mirror_end_lock(struct tree *tree, uint64_t session, uint64_t key)
{
    struct hold *hold = holds_find(tree, session, key);
    if (hold == NULL || hold->kind != HOLD_LOCK)
        return;
    struct session *owner = hold->session;
    holds_remove(tree, hold);
    tidy_session(tree, owner);
}

enum error mirror_rehearse(struct tree *tree, enum error (*attempt)(void *context), void *context)
{
    tree->ledger.rewritten = 0;
    return edit_trial(tree, attempt, context);
}

enum error mirror_try(struct tree *tree, const struct txn *txn, size_t index, const struct op *op,
                      struct op_result *result)
{
    CHECK(tree->trial && !op_stands_alone(op));
    struct run run = {
        .tree = tree,
        .op = op,
        .result = result,
        .caller = &txn->caller,
        .session = sessions_find(tree, txn->session),
        .first = index == 0,
    };
    TRY(run_operation(&run));
    if (run.node != NULL) { /* a trial describes no node by itself */
        result->id = run.node->id;
        tree_stat(tree, run.node, &result->stat);
    }
    return tree->ledger.rewritten > LIMIT_TXN_REWRITTEN_BYTES ? ERROR_TOO_BIG : ERROR_NONE;
}

struct slice mirror_follow(const struct tree *tree, struct address address,
                           const struct node **node)
{
    struct slice rest = address.path;
    if (address.base == 0)
        slice_cut(&rest, '/');
    *node = state_node(tree, address.base != 0 ? address.base : ID_ROOT);
    while (*node != NULL && rest.length > 0) {
        struct slice after = rest;
        const struct node *child = children_find(tree, *node, slice_cut(&after, '/'));
        if (child == NULL)
            break;
        *node = child;
        rest = after;
    }
    return rest;
}

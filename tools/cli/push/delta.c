#include "tools/cli/push/delta.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "engine/stage.h"
#include "tools/cli/command.h"
#include "tools/cli/push/permissions.h"

static void add(struct delta *delta, const struct pair *pair, struct op op)
{
    op.target.path = slice_of(delta->path.data, pair->path_length);
    size_t start = delta->bytes.length;
    op_encode(&delta->bytes, &op);
    bool checks = op.kind == OP_CHECK || op.kind == OP_CHECK_CHILDREN;
    bool early = checks || op.kind == OP_DELETE ||
                 (op.kind == OP_SET_DATA && op.data.length <= pair->present->stat.data_length);
    vector_append(&delta->steps,
                  ((struct delta_op){pair, op.kind, start, delta->bytes.length - start, early}));
    delta->changes += !checks;
    if (delta->steps.count > LIMIT_STAGED_OPS || delta->bytes.length > LIMIT_STAGED_BYTES)
        fail("one step holds at most %d checks and changes, and %d MiB; nothing was changed",
             LIMIT_STAGED_OPS, LIMIT_STAGED_BYTES >> 20);
}

/* Adds an operation that needs the node to be as it was read. */
static void add_guarded(struct delta *delta, const struct pair *pair, struct op op)
{
    op.flags |= OP_VERSIONED | OP_BY_MZXID;
    op.version = (int64_t)pair->present->stat.mzxid;
    op.since = delta->pairs->zxid;
    add(delta, pair, op);
}

static struct op chmod_to(uint32_t mode)
{
    return (struct op){OP_SET_OWNERSHIP, OP_MODE, .ownership.mode = mode};
}

static struct op exact_acl(const struct delta *delta, const struct pair *pair, enum op_type kind)
{
    const struct subtree_node *node = pair->wanted;
    if (permissions_are_masked(node))
        fail("%s: only one who may change its ACL can bring that back; nothing was changed",
             pairs_show(delta->pairs, pair));
    return (struct op){kind, OP_EXACT, .acl = node->acl, .ownership.mode = node->acl_bits};
}

static void add_access(struct delta *delta, const struct pair *pair, struct op op)
{
    if (!pair->opened) {
        op.flags |= OP_VERSIONED;
        op.version = pair->present->stat.aversion;
    }
    add(delta, pair, op);
}

/* A release is often read-only, and its owner may change that for as long as the step takes. */
static void open_up(struct delta *delta, struct pair *pair)
{
    struct ownership now = pair->present->ownership;
    if (delta->superuser || pair->opened || now.uid != geteuid() || (now.mode & S_IWUSR))
        return;
    add_access(delta, pair, chmod_to(now.mode | S_IWUSR));
    delta->steps.items[delta->steps.count - 1].early = true;
    pair->opened = true;
}

static void reshape(struct delta *delta, struct pair *directory)
{
    if (directory == NULL)
        return;
    if (directory->present != NULL)
        open_up(delta, directory);
    directory->reshaped = true;
}

static int compare_names(const void *a, const void *b)
{
    struct slice first = (*(struct pair *const *)a)->name;
    struct slice second = (*(struct pair *const *)b)->name;
    int order = memcmp(first.data, second.data,
                       first.length < second.length ? first.length : second.length);
    return order != 0 ? order : (first.length > second.length) - (first.length < second.length);
}

static void each_child(struct delta *delta, struct pair *pair,
                       void (*visit)(struct delta *delta, struct pair *child))
{
    if (pair->children.count > 1)
        qsort((void *)pair->children.items, pair->children.count, sizeof(struct pair *),
              compare_names);
    for (size_t i = 0; i < pair->children.count; i++) {
        struct pair *child = pair->children.items[i];
        delta->path.length = pair->path_length > 1 ? pair->path_length : 0;
        buffer_put_u8(&delta->path, '/');
        buffer_put(&delta->path, child->name);
        child->path_length = delta->path.length;
        visit(delta, child);
    }
}

static void remove_node(struct delta *delta, struct pair *pair)
{
    if (pair->present == NULL || pair->present->life == LIFE_EPHEMERAL)
        return;
    each_child(delta, pair, remove_node);
    if (pair->held) {
        report(REPORT_WARNING, "%s stays: %s", pairs_show(delta->pairs, pair),
               pair->present->locked ? "it is locked" : "it holds an ephemeral or a lock");
        if (pair->opened)
            add_access(delta, pair, chmod_to(pair->present->ownership.mode));
        return;
    }
    reshape(delta, pair->parent);
    add_guarded(delta, pair, (struct op){.kind = OP_DELETE});
    /* Whatever comes in its place continues its counters. */
    struct subtree_node *wanted = pair->wanted;
    if (wanted != NULL && wanted->stat.version < pair->present->stat.version)
        wanted->stat.version = pair->present->stat.version;
    if (wanted != NULL && wanted->sequence < pair->present->sequence)
        wanted->sequence = pair->present->sequence;
}

static struct op with_value(struct op op, const struct subtree_node *node)
{
    op.flags |= OP_MTIME | (node->null_data ? OP_NULL_DATA : 0U);
    op.data = node->data;
    op.mtime = node->modified;
    return op;
}

static void raise_sequence(struct delta *delta, const struct pair *pair, uint64_t reached)
{
    if (pair->wanted->type == NODE_DIRECTORY && pair->wanted->sequence > reached)
        add(delta, pair, (struct op){OP_RAISE_SEQUENCE, .number = pair->wanted->sequence});
}

static void set_time(struct delta *delta, const struct pair *pair)
{
    add(delta, pair, (struct op){OP_SET_MTIME, .mtime = pair->wanted->modified});
}

static void create_node(struct delta *delta, struct pair *pair)
{
    struct subtree_node *node = pair->wanted;
    if (node == NULL)
        return;
    if (delta->exact && !delta->superuser)
        delta->adopted += permissions_adopt(delta->pairs, node, NULL);
    reshape(delta, pair->parent);
    uint32_t mode = node->ownership.mode;
    bool closed = !delta->superuser && is_directory(node) && (mode & S_IRWXU) != S_IRWXU;
    struct op op = {OP_CREATE, OP_MODE, .ownership.mode = closed ? mode | S_IRWXU : mode};
    if (delta->exact && !closed) {
        op = exact_acl(delta, pair, OP_CREATE);
        op.version = (int64_t)node->stat.version + (node->stat.version < LIMIT_VERSION);
    }
    op.type = node->type;
    op.life = node->life;
    op.number = node->ttl_ms;
    add(delta, pair, with_value(op, node));
    pair->opened = true;
    pair->reshaped = false;
    each_child(delta, pair, create_node);
    raise_sequence(delta, pair, 0);
    if (pair->reshaped)
        set_time(delta, pair);
    if (closed)
        add(delta, pair, delta->exact ? exact_acl(delta, pair, OP_SET_ACL) : chmod_to(mode));
}

static void check_children(struct delta *delta, const struct pair *pair)
{
    uint64_t lasting = 0;
    for (size_t i = 0; i < pair->children.count; i++) {
        const struct subtree_node *child = pair->children.items[i]->present;
        lasting += child != NULL && child->life != LIFE_EPHEMERAL;
    }
    add(delta, pair, (struct op){OP_CHECK_CHILDREN, .number = lasting});
}

static void update_access(struct delta *delta, const struct pair *pair)
{
    if (!delta->exact) {
        uint32_t mode = permissions_pushed(pair->present, pair->wanted);
        if (pair->opened || mode != pair->present->ownership.mode)
            add_access(delta, pair, chmod_to(mode));
        return;
    }
    if (!delta->superuser)
        permissions_adopt(delta->pairs, pair->wanted, pair->present);
    if (pair->opened || !permissions_are_equal(pair->present, pair->wanted))
        add_access(delta, pair, exact_acl(delta, pair, OP_SET_ACL));
}

/* Watchers are told of each operation as it runs. So a directory that is being closed to others is
 * closed before it gets new names, unless that would shut the caller out too. */
static bool closes_first(const struct delta *delta, const struct pair *pair)
{
    struct ownership old = pair->present->ownership;
    uint32_t mode = pair->wanted->ownership.mode;
    return is_directory(pair->wanted) && (old.mode & ~mode & (S_IRWXG | S_IRWXO)) != 0 &&
           (delta->superuser || (old.uid == geteuid() && (old.mode & mode & S_IRWXU) == S_IRWXU));
}

static void compare_pair(struct delta *delta, struct pair *pair);

static void update_node(struct delta *delta, struct pair *pair)
{
    const struct subtree_node *present = pair->present;
    const struct subtree_node *wanted = pair->wanted;
    bool directory = is_directory(wanted);
    /* A directory of SOURCE that has no .data says nothing about the node's own value. */
    bool writes = !pair->same_data && (delta->deletes || !directory || wanted->data.length > 0);
    if (writes)
        open_up(delta, pair);
    struct op write = {OP_SET_DATA, .flags = directory ? OP_ONLY_DIRECTORY : 0U};
    add_guarded(delta, pair, writes ? with_value(write, wanted) : (struct op){.kind = OP_CHECK});
    if (directory && delta->deletes)
        check_children(delta, pair);
    bool closes = closes_first(delta, pair);
    if (closes)
        update_access(delta, pair);
    each_child(delta, pair, compare_pair);
    if (present->type == NODE_DIRECTORY)
        raise_sequence(delta, pair, present->sequence);
    /* Ephemerals move the time of their directory, so that alone is no difference. */
    if (delta->times &&
        (directory ? pair->reshaped : !writes && present->modified != wanted->modified))
        set_time(delta, pair);
    if (!closes)
        update_access(delta, pair);
}

/* Can the present node become the wanted one, and keep its identity? */
static bool can_become(const struct delta *delta, const struct pair *pair)
{
    const struct subtree_node *present = pair->present;
    const struct subtree_node *wanted = pair->wanted;
    if (delta->exact && (present->life != wanted->life || present->ttl_ms != wanted->ttl_ms))
        return false;
    if (is_directory(wanted))
        return is_directory(present);
    return present->type == wanted->type && (wanted->type != NODE_LINK || pair->same_data);
}

static void replace_node(struct delta *delta, struct pair *pair)
{
    if (pair->held)
        fail("%s must be replaced, but holds an ephemeral or a lock; nothing was changed",
             pairs_show(delta->pairs, pair));
    if (!delta->deletes && pair->present->stat.num_children > 0)
        fail("%s is a directory that is not empty; pass --delete to replace it",
             pairs_show(delta->pairs, pair));
    remove_node(delta, pair);
    create_node(delta, pair);
}

static void compare_pair(struct delta *delta, struct pair *pair)
{
    if (pair->wanted == NULL) {
        if (delta->deletes)
            remove_node(delta, pair);
    } else if (pair->present == NULL) {
        create_node(delta, pair);
    } else if (pair->present->life == LIFE_EPHEMERAL) {
        report(REPORT_WARNING, "%s stays: it is an ephemeral", pairs_show(delta->pairs, pair));
    } else if (can_become(delta, pair)) {
        update_node(delta, pair);
    } else {
        replace_node(delta, pair);
    }
}

static int compare_steps(const void *a, const void *b)
{
    const struct delta_op *first = a;
    const struct delta_op *second = b;
    if (first->early != second->early)
        return first->early ? -1 : 1;
    return (first->start > second->start) - (first->start < second->start);
}

void delta_make(struct delta *delta)
{
    buffer_put(&delta->path, buffer_slice(&delta->pairs->real));
    delta->pairs->top.path_length = delta->path.length;
    compare_pair(delta, &delta->pairs->top);
    if (delta->steps.count > 1)
        qsort(delta->steps.items, delta->steps.count, sizeof(struct delta_op), compare_steps);
}

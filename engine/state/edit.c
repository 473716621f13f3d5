#include "engine/state/edit.h"

#include <stdlib.h>
#include <sys/param.h>

#include "engine/state/acls.h"
#include "engine/state/slots.h"
#include "engine/state/usage.h"

/* Ids stay positive as signed numbers, which some programs make of inode numbers. */
#define LAST_TENANT INT32_MAX

enum undo_kind {
    UNDO_FIELDS,
    UNDO_COUNTERS,
    UNDO_LINK,
    UNDO_UNLINK,
    UNDO_REVIVAL,
    /* What a trial acquires is released at its end, and what it would release it keeps. */
    UNDO_BYTES,
    UNDO_ACL,
    UNDO_EXTRA,
};

/* Entries are small, since fresh memory for the journal is much of what a long trial costs. */
struct undo {
    enum undo_kind kind;
    uint32_t size; /* of the block, or else of the old contents that precede this entry */
    union {
        struct node *node;
        struct node_extra *extra; /* also for UNDO_COUNTERS */
        const struct acl *acl;
        char *block;
    };
};

static void remember(struct tree *tree, struct undo undo)
{
    if (tree->trial)
        buffer_put(&tree->journal, slice_of(&undo, sizeof undo));
}

static void remember_contents(struct tree *tree, struct undo undo, const void *contents)
{
    if (tree->trial)
        buffer_put(&tree->journal, slice_of(contents, undo.size));
    remember(tree, undo);
}

static void remember_fields(struct tree *tree, struct node *node)
{
    remember_contents(tree, (struct undo){UNDO_FIELDS, sizeof *node, .node = node}, node);
}

static void recall(struct tree *tree, void *into, size_t size)
{
    tree->journal.length -= size;
    memcpy(into, tree->journal.data + tree->journal.length, size);
}

static size_t size_of(const struct node *node)
{
    return (size_t)node->name_length + 1 + node->data_length;
}

static size_t prefix_of(const struct node *node)
{
    return node->has_extra ? EXTRA_ADDRESS_BYTES : 0;
}

static void free_bytes(struct tree *tree, const struct node *node)
{
    if (node->bytes != NULL)
        pool_give(&tree->pool, node->bytes - prefix_of(node), prefix_of(node) + size_of(node));
}

static void free_extra(struct node_extra *extra)
{
    if (extra != NULL)
        children_free(&extra->children);
    free(extra);
}

static void undo_fields(struct tree *tree, const struct undo *undo)
{
    struct weight before = usage_of_node(tree, undo->node);
    recall(tree, undo->node, sizeof *undo->node);
    usage_changed(tree, undo->node, before);
}

static void undo_one(struct tree *tree, const struct undo *undo)
{
    switch (undo->kind) {
    case UNDO_FIELDS:
        undo_fields(tree, undo);
        break;
    case UNDO_COUNTERS:
        recall(tree, &undo->extra->counters, sizeof undo->extra->counters);
        break;
    case UNDO_LINK:
        children_remove(tree, undo->node);
        usage_unlink(tree, undo->node);
        break;
    case UNDO_UNLINK:
        children_add(tree, undo->node);
        usage_link(tree, undo->node);
        break;
    case UNDO_REVIVAL:
        slots_retire(tree, undo->node);
        break;
    case UNDO_BYTES:
        pool_give(&tree->pool, undo->block, undo->size);
        break;
    case UNDO_ACL:
        acls_release(tree, undo->acl);
        break;
    case UNDO_EXTRA:
        free_extra(undo->extra);
        break;
    }
}

enum error edit_trial(struct tree *tree, enum error (*attempt)(void *context), void *context)
{
    struct ledger before = tree->ledger;
    tree->trial = true;
    enum error error = attempt(context);
    tree->trial = false;
    while (tree->journal.length > 0) {
        struct undo undo;
        recall(tree, &undo, sizeof undo);
        undo_one(tree, &undo);
    }
    tree->ledger = before;
    return error;
}

/* A trial ends with the digest that it began with, so it hashes nothing. */
static void toggle_fields(struct tree *tree, const struct node *node)
{
    if (tree->trial)
        return;
    const uint64_t fields[] = {
        node->id,
        node->parent != NULL ? node->parent->id : 0,
        node->acl->link.key,
        node->czxid,
        node->mzxid,
        (uint64_t)node->ctime,
        (uint64_t)node->mtime,
        (uint64_t)node->version,
        (uint64_t)(node->type | node->life << 2 | node->null_data << 4 | node->reserved << 5),
    };
    state_toggle(tree, fields, COUNT_OF(fields), slice_of(node->bytes, size_of(node)));
}

/* Apart from the fields, so that making a child does not hash its parent's data. */
static void toggle_counters(struct tree *tree, const struct node *node)
{
    if (tree->trial || !node->has_extra)
        return;
    const struct counters *counters = &node_extra(node)->counters;
    const uint64_t fields[] = {
        node->id,
        counters->created,
        counters->pzxid,
        (uint64_t)counters->children_time,
        counters->moved,
        counters->ttl_ms,
        (uint64_t)counters->touched,
        (uint64_t)counters->aversion,
    };
    state_toggle(tree, fields, COUNT_OF(fields), slice_of("", 0));
}

void edit_open(struct tree *tree, struct node *node)
{
    remember_fields(tree, node);
    toggle_fields(tree, node);
    tree->ledger.totals.nodes--;
    tree->ledger.totals.data_bytes -= size_of(node) - 1;
}

void edit_close(struct tree *tree, struct node *node)
{
    toggle_fields(tree, node);
    tree->ledger.totals.nodes++;
    tree->ledger.totals.data_bytes += size_of(node) - 1;
    tree->ledger.rewritten += size_of(node);
}

struct node *edit_make(struct tree *tree)
{
    if (tree->ledger.vacant == NULL && slots_revive(tree))
        remember(tree, (struct undo){UNDO_REVIVAL, .node = tree->ledger.vacant});
    struct node *node = tree->ledger.vacant;
    if (node == NULL) {
        node = slots_add(tree);
    } else {
        remember_fields(tree, node);
        tree->ledger.vacant = node->parent;
        *node = (struct node){.id = node->id + ((uint64_t)1 << 32)};
    }
    slots_count(tree, node, true);
    return node;
}

/* Gives the node a new block, whose data is `length` bytes long and begins with `start`. */
static void replace_bytes(struct tree *tree, struct node *node, const struct node_extra *extra,
                          struct slice name, struct slice start, size_t length)
{
    CHECK(name.length <= LIMIT_NAME_BYTES);
    struct slice prefix = slice_of((const void *)&extra, extra != NULL ? EXTRA_ADDRESS_BYTES : 0);
    size_t size = prefix.length + name.length + 1 + (tree->blind ? 0 : length);
    char *block = pool_take(&tree->pool, size);
    char *bytes = slice_copy(block, prefix);
    *slice_copy(bytes, name) = '\0';
    if (!tree->blind)
        slice_copy(bytes + name.length + 1, start);
    if (!tree->trial)
        free_bytes(tree, node);
    node->bytes = bytes;
    node->has_extra = extra != NULL;
    node->name_length = (uint16_t)name.length;
    node->data_length = (uint32_t)length;
    remember(tree, (struct undo){UNDO_BYTES, (uint32_t)size, .block = block});
}

/* The data keeps as many of its bytes as fit. */
static void resize_data(struct tree *tree, struct node *node, size_t length)
{
    if (tree->trial) {
        struct slice start = slice_of(node_data(node).data, MIN(length, node->data_length));
        replace_bytes(tree, node, node_extra(node), node_name(node), start, length);
        return;
    }
    size_t prefix = prefix_of(node);
    size_t size = prefix + size_of(node);
    node->bytes = prefix + pool_resize(&tree->pool, node->bytes - prefix, size,
                                       size - node->data_length + length);
    node->data_length = (uint32_t)length;
}

void edit_set_data(struct tree *tree, struct node *node, size_t kept, struct slice added)
{
    size_t old_length = node->data_length;
    struct weight before = usage_of_node(tree, node);
    resize_data(tree, node, kept + added.length);
    usage_changed(tree, node, before);
    if (tree->blind)
        return;
    char *data = node->bytes + node->name_length + 1;
    if (kept > old_length)
        memset(data + old_length, 0, kept - old_length);
    slice_copy(data + kept, added);
}

void edit_set_value(struct tree *tree, struct node *node, struct slice name, struct slice data)
{
    struct weight before = usage_of_node(tree, node);
    replace_bytes(tree, node, node_extra(node), name, data, data.length);
    usage_changed(tree, node, before);
}

void edit_set_acl(struct tree *tree, struct node *node, struct slice entries, uint32_t bits)
{
    const struct acl *old = node->acl;
    node->acl = acls_acquire(tree, entries, bits);
    remember(tree, (struct undo){UNDO_ACL, .acl = node->acl});
    if (old != NULL && !tree->trial)
        acls_release(tree, old);
}

void edit_set_times(struct node *node, int64_t ctime, int64_t mtime)
{
    /* C has no cast to a signed bit-field. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
    node->ctime = ctime;
    node->mtime = mtime;
#pragma GCC diagnostic pop
}

static void set_mortal(struct tree *tree, struct node_extra *extra, bool mortal)
{
    if (tree->trial || extra == NULL || list_is_linked(&extra->in_mortals) == mortal)
        return;
    if (mortal)
        list_append(&tree->mortals, &extra->in_mortals);
    else
        list_remove(&extra->in_mortals);
    tree->mortal_count = mortal ? tree->mortal_count + 1 : tree->mortal_count - 1;
}

void edit_set_counters(struct tree *tree, struct node *node, struct counters counters)
{
    struct node_extra *extra = node_extra(node);
    toggle_counters(tree, node);
    if (extra != NULL) {
        remember_contents(tree, (struct undo){UNDO_COUNTERS, sizeof counters, .extra = extra},
                          &extra->counters);
    } else {
        remember_fields(tree, node);
        extra = allocate(sizeof *extra);
        extra->node = node;
        tree->ledger.extras++;
        replace_bytes(tree, node, extra, node_name(node), node_data(node), node->data_length);
        remember(tree, (struct undo){UNDO_EXTRA, .extra = extra});
    }
    extra->counters = counters;
    toggle_counters(tree, node);
    set_mortal(tree, extra, node->life == LIFE_TTL || node->life == LIFE_CONTAINER);
}

void edit_link(struct tree *tree, struct node *node)
{
    children_add(tree, node);
    usage_link(tree, node);
    remember(tree, (struct undo){UNDO_LINK, .node = node});
}

void edit_unlink(struct tree *tree, struct node *node)
{
    children_remove(tree, node);
    usage_unlink(tree, node);
    remember(tree, (struct undo){UNDO_UNLINK, .node = node});
}

void edit_free_parts(struct tree *tree, const struct node *node)
{
    free_extra(node_extra(node));
    free_bytes(tree, node);
}

bool edit_may_reuse(const struct node *slot)
{
    return slot->id >> 32 < LAST_TENANT;
}

void edit_destroy(struct tree *tree, struct node *node)
{
    edit_open(tree, node);
    toggle_counters(tree, node);
    tree->ledger.extras -= node->has_extra;
    slots_count(tree, node, false);
    if (!tree->trial) {
        set_mortal(tree, node_extra(node), false);
        acls_release(tree, node->acl);
        edit_free_parts(tree, node);
    }
    *node = (struct node){.id = node->id};
    if (edit_may_reuse(node)) {
        node->parent = tree->ledger.vacant;
        tree->ledger.vacant = node;
    }
}

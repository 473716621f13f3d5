/* A copy's nodes. Its tree is sparse, since its ids are those of a tree that may be far larger. */
#include "engine/copy/copy.h"

#include "engine/path.h"
#include "engine/state/edit.h"
#include "engine/state/sparse.h"

struct node_item {
    enum feed_tag tag;
    uint64_t id;
    uint64_t parent;
    struct slice name;
    struct slice data;
    enum node_type type;
    enum node_life life;
    bool null_data;
    uint64_t czxid;
    uint64_t mzxid;
    int64_t ctime;
    int64_t mtime;
    int32_t version;
    uint32_t acl_bits;
    struct slice acl;
    bool has_counters;
    struct counters counters;
};

static bool read_node(struct reader *reader, struct node_item *item)
{
    if (item->tag == FEED_CREATED || item->tag == FEED_RENAMED) {
        item->parent = reader_varint(reader);
        item->name = reader_counted(reader);
        if (path_check_name(item->name) != ERROR_NONE)
            return false;
    }
    if (item->tag == FEED_CREATED || item->tag == FEED_DATA)
        item->data = reader_take(reader, reader_bounded(reader, LIMIT_DATA_BYTES));
    item->type = reader_bounded(reader, NODE_LINK);
    item->life = reader_bounded(reader, LIFE_TTL);
    item->null_data = reader_bounded(reader, 1);
    item->czxid = reader_varint(reader);
    item->mzxid = reader_varint(reader);
    item->ctime = state_read_time(reader);
    item->mtime = state_read_time(reader);
    item->version = (int32_t)reader_bounded(reader, LIMIT_VERSION);
    item->acl_bits = reader_bounded(reader, UINT32_MAX);
    item->acl = reader_counted(reader);
    item->has_counters = reader_bounded(reader, 1);
    if (item->has_counters) {
#define READ_COUNTER(name, type) item->counters.name = (type)reader_varint(reader);
        FEED_COUNTERS(READ_COUNTER)
    }
    return !reader->failed;
}

/* Sets all but the name and the data of an open node, and closes it. */
static void close_as(struct tree *tree, struct node *node, const struct node_item *item)
{
    node->type = item->type & 3;
    node->life = item->life & 3;
    node->null_data = item->null_data;
    node->czxid = item->czxid;
    node->mzxid = item->mzxid;
    node->version = item->version;
    edit_set_times(node, item->ctime, item->mtime);
    edit_set_acl(tree, node, item->acl, item->acl_bits);
    edit_close(tree, node);
    if (item->has_counters)
        edit_set_counters(tree, node, item->counters);
}

static struct node *make_node(struct tree *tree, struct node *parent, const struct node_item *item)
{
    struct node *node = sparse_add(tree, item->id);
    node->parent = parent;
    node->reserved = item->id <= ID_QUOTA;
    edit_set_value(tree, node, item->name, item->data);
    close_as(tree, node, item);
    return node;
}

static void bury(struct copy *copy, struct node *node)
{
    uint64_t id = node->id;
    edit_destroy(copy->tree, node);
    sparse_remove(copy->tree, id);
    copy_drop_holds(copy, id);
}

/* The parent's fields always come first, and give it its counters. */
static struct node *parent_for(const struct tree *tree, const struct node_item *item)
{
    struct node *parent = state_node(tree, item->parent);
    return parent != NULL && parent->has_extra ? parent : NULL;
}

static bool create(struct tree *tree, const struct node_item *item)
{
    struct node *parent = parent_for(tree, item);
    if (parent == NULL || (uint32_t)item->id == 0 || item->id > INT64_MAX ||
        tree_slot(tree, slot_of_id(item->id)) != NULL ||
        children_find(tree, parent, item->name) != NULL)
        return false;
    struct node *node = make_node(tree, parent, item);
    edit_link(tree, node);
    state_tell(tree, (struct change){CHANGE_CREATED, .node = node});
    return true;
}

static bool move(struct copy *copy, struct node *node, const struct node_item *item)
{
    struct tree *tree = copy->tree;
    struct node *parent = parent_for(tree, item);
    struct node *old = parent != NULL ? children_find(tree, parent, item->name) : NULL;
    if (parent == NULL || node_is_within(parent, node) || old == node ||
        (old != NULL && node_child_count(old) > 0))
        return false;
    char old_name[LIMIT_NAME_BYTES + 1];
    *slice_copy(old_name, node_name(node)) = '\0';
    struct change change = {CHANGE_RENAMED, .node = node, .old_parent = node->parent,
                            .old_name = slice_text(old_name), .replaced = old};
    edit_unlink(tree, node);
    if (old != NULL)
        edit_unlink(tree, old);
    edit_open(tree, node);
    node->parent = parent;
    edit_set_value(tree, node, item->name, node_data(node));
    close_as(tree, node, item);
    edit_link(tree, node);
    state_tell(tree, change);
    if (old != NULL)
        bury(copy, old);
    return true;
}

static bool take_node(struct copy *copy, struct node_item item, struct reader *reader)
{
    static const enum change_kind kinds[] = {[FEED_DATA] = CHANGE_DATA,
                                             [FEED_ACL] = CHANGE_ACL,
                                             [FEED_MTIME] = CHANGE_MTIME,
                                             [FEED_RETYPED] = CHANGE_RETYPED};
    struct tree *tree = copy->tree;
    struct node *node = state_node(tree, item.id);
    if (!read_node(reader, &item))
        return false;
    if (item.tag == FEED_CREATED || node == NULL)
        return item.tag == FEED_CREATED && create(tree, &item);
    if (item.tag == FEED_RENAMED)
        return move(copy, node, &item);
    edit_open(tree, node);
    if (item.tag == FEED_DATA)
        edit_set_data(tree, node, 0, item.data);
    close_as(tree, node, &item);
    if (item.tag != FEED_COUNTED)
        state_tell(tree, (struct change){kinds[item.tag], .node = node});
    return true;
}

static bool remove_subtree(struct copy *copy, uint64_t id)
{
    struct tree *tree = copy->tree;
    const struct node *top = state_node(tree, id);
    if (top == NULL || top->parent == NULL)
        return false;
    VECTOR(uint64_t) ids = {0};
    for (const struct node *at = NULL; (at = tree_next_within(tree, top, at)) != NULL;)
        vector_append(&ids, at->id);
    while (ids.count > 0) {
        struct node *node = state_node(tree, ids.items[--ids.count]);
        edit_unlink(tree, node);
        state_tell(tree, (struct change){CHANGE_DELETED, .node = node});
        bury(copy, node);
    }
    vector_free(&ids);
    return true;
}

static bool take_quotas(struct tree *tree, uint64_t count, struct reader *reader)
{
    tree->copied_quotas.count = 0;
    for (; count > 0 && !reader->failed; count--) {
        struct copied_quota entry = {.node = reader_varint(reader)};
        entry.quota.hard.nodes = reader_varint(reader);
        entry.quota.hard.bytes = reader_varint(reader);
        entry.quota.soft.nodes = reader_varint(reader);
        entry.quota.soft.bytes = reader_varint(reader);
        vector_append(&tree->copied_quotas, entry);
    }
    return !reader->failed;
}

static bool take_item(struct copy *copy, struct reader *reader)
{
    enum feed_tag tag = reader_bounded(reader, FEED_TAG_COUNT - 1);
    uint64_t number = reader_varint(reader);
    if (reader->failed)
        return false;
    if (tag < FEED_REMOVED)
        return take_node(copy, (struct node_item){tag, .id = number}, reader);
    if (tag == FEED_REMOVED)
        return remove_subtree(copy, number);
    if (tag == FEED_HOLD)
        return copy_take_hold(copy, number, reader);
    if (tag == FEED_QUOTAS)
        return take_quotas(copy->tree, number, reader);
    copy_take_news(copy, tag, number);
    return true;
}

bool copy_apply(struct copy *copy, struct slice items)
{
    for (struct reader reader = reader_of(items); reader.rest.length > 0;)
        if (!take_item(copy, &reader))
            return false;
    return true;
}

struct copy *copy_create(uint64_t seed)
{
    struct copy *copy = allocate(sizeof *copy);
    copy->tree = sparse_create(seed);
    struct buffer acl = {0};
    acl_put(&acl, (struct acl_entry){PERMIT_READ, slice_text("world"), slice_text("anyone")});
    make_node(
        copy->tree, NULL,
        &(struct node_item){.id = ID_ROOT, .type = NODE_DIRECTORY, .acl = buffer_slice(&acl)});
    buffer_free(&acl);
    return copy;
}

void copy_destroy(struct copy *copy)
{
    if (copy == NULL)
        return;
    table_for_each (link, &copy->holds)
        free(link);
    table_free(&copy->holds);
    tree_destroy(copy->tree);
    free(copy);
}

const struct tree *copy_tree(const struct copy *copy)
{
    return copy->tree;
}

void copy_listen(struct copy *copy, change_listener *listener, void *context)
{
    tree_listen(copy->tree, listener, context);
}

void copy_advance(struct copy *copy, uint64_t zxid)
{
    copy->tree->zxid = zxid;
}

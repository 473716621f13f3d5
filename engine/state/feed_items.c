/* Writing a feed's items. engine/copy/ reads them. */
#include "engine/state/feed_items.h"
#include "engine/feed.h"

#define PIECE_BYTES (32 * 1024)

static void put_id(struct buffer *bytes, uint64_t id, uint64_t top)
{
    buffer_put_varint(bytes, id == top ? ID_ROOT : id);
}

void item_put_number(struct buffer *bytes, enum feed_tag tag, uint64_t number)
{
    buffer_put_varint(bytes, tag);
    buffer_put_varint(bytes, number);
}

void item_put_node(struct buffer *bytes, enum feed_tag tag, const struct node *node, uint64_t top)
{
    item_put_number(bytes, tag, node->id == top ? ID_ROOT : node->id);
    if (tag == FEED_CREATED || tag == FEED_RENAMED) {
        put_id(bytes, node->parent->id, top);
        buffer_put_counted(bytes, node_name(node));
    }
    if (tag == FEED_CREATED || tag == FEED_DATA)
        buffer_put_counted(bytes, node_data(node));
    const uint64_t numbers[] = {
        node->type,
        node->life,
        node->null_data,
        node->czxid,
        node->mzxid,
        (uint64_t)node->ctime,
        (uint64_t)node->mtime,
        (uint64_t)node->version,
        node->acl->bits,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_put_varint(bytes, numbers[i]);
    buffer_put_counted(bytes, node->acl->entries);
    buffer_put_varint(bytes, node->has_extra);
    if (!node->has_extra)
        return;
#define PUT_COUNTER(name, type) buffer_put_varint(bytes, (uint64_t)node_extra(node)->counters.name);
    FEED_COUNTERS(PUT_COUNTER)
}

/* Of a draft, only what tells whether it claims a name. */
void item_put_hold(struct buffer *bytes, const struct hold *hold, uint64_t top)
{
    item_put_number(bytes, FEED_HOLD, hold->serial);
    put_id(bytes, hold->node, top);
    buffer_put_varint(bytes, hold->kind);
    buffer_put_varint(bytes, hold->session->id);
    buffer_put_varint(bytes, hold->key);
    hold_put_standing(bytes, hold);
    buffer_put_counted(bytes, slice_text(hold->session->host));
    if (hold->kind != HOLD_DRAFT)
        return;
    const struct op *op = &hold->draft->op;
    buffer_put_varint(bytes, hold->draft->superseded);
    op_encode(bytes,
              &(struct op){op->kind, op->flags, .target.path = op->target.path, .life = op->life});
}

void item_put_arrival(struct buffer *bytes, const struct tree *tree, const struct node *node,
                      uint64_t top)
{
    item_put_node(bytes, node->id == top ? FEED_DATA : FEED_CREATED, node, top);
    const struct node_holds *holds = holds_on(tree, node->id);
    if (holds == NULL)
        return;
    if (holds->ephemeral != NULL)
        item_put_hold(bytes, holds->ephemeral, top);
    const struct list *lines[] = {&holds->granted, &holds->waiting, &holds->drafts};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        list_for_each (link, lines[i])
            item_put_hold(bytes, hold_of(link), top);
}

void item_put_quotas(struct buffer *bytes, const struct tree *tree, const struct node *top)
{
    VECTOR(const struct node *) left = {0};
    VECTOR(struct copied_quota) found = {0};
    vector_append(&left, top);
    while (left.count > 0) {
        const struct node *node = left.items[--left.count];
        const struct node *shadow = node_shadow(tree, node);
        struct copied_quota entry = {.node = node->id};
        if (node_quota(tree, node, &entry.quota))
            vector_append(&found, entry);
        size_t cursor = 0;
        for (const struct node *at;
             shadow != NULL && (at = tree_next_child(tree, shadow, &cursor));)
            if (children_find(tree, node, node_name(at)) != NULL)
                vector_append(&left, children_find(tree, node, node_name(at)));
    }
    item_put_number(bytes, FEED_QUOTAS, found.count);
    for (size_t i = 0; i < found.count; i++) {
        const struct quota *quota = &found.items[i].quota;
        put_id(bytes, found.items[i].node, top->id);
        buffer_put_varint(bytes, quota->hard.nodes);
        buffer_put_varint(bytes, quota->hard.bytes);
        buffer_put_varint(bytes, quota->soft.nodes);
        buffer_put_varint(bytes, quota->soft.bytes);
    }
    vector_free(&left);
    vector_free(&found);
}

struct describer {
    bool (*emit)(void *context, struct slice items);
    void *context;
    struct buffer piece;
    bool stopped;
};

static bool emit_beyond(struct describer *describer, size_t length)
{
    if (!describer->stopped && describer->piece.length > length) {
        describer->stopped = !describer->emit(describer->context, buffer_slice(&describer->piece));
        describer->piece.length = 0;
    }
    return !describer->stopped;
}

bool feed_describe(const struct tree *tree, uint64_t top, uint64_t session,
                   bool (*emit)(void *context, struct slice items), void *context)
{
    struct describer describer = {emit, .context = context};
    const struct node *root = state_node(tree, top);
    const struct session *own = sessions_find(tree, session);
    if (root == NULL || own == NULL)
        return false;
    for (const struct node *node = NULL; emit_beyond(&describer, PIECE_BYTES) &&
                                         (node = tree_next_within(tree, root, node)) != NULL;)
        item_put_arrival(&describer.piece, tree, node, top);
    for (const struct list *link = own->holds.next;
         link != &own->holds && emit_beyond(&describer, PIECE_BYTES); link = link->next) {
        const struct hold *hold = CONTAINER_OF(link, struct hold, in_session);
        if (!node_is_within(state_node(tree, hold->node), root))
            item_put_hold(&describer.piece, hold, top);
    }
    item_put_quotas(&describer.piece, tree, root);
    bool whole = emit_beyond(&describer, 0);
    buffer_free(&describer.piece);
    return whole;
}

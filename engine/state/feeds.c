/* Making the feeds. A change goes to each share that it happens in, and a move across a share's
 * edge shows there as a deletion or as new nodes. */
#include "engine/state/feed_items.h"
#include "engine/state/keys.h"

#define RECORD_HEAD_BYTES (sizeof(uint32_t) + sizeof(uint64_t))

bool feed_next(struct slice *bytes, uint64_t *zxid, struct slice *items)
{
    struct reader reader = reader_of(*bytes);
    uint32_t length = reader_u32(&reader);
    *zxid = reader_u64(&reader);
    *items = reader_take(&reader, length);
    if (!reader.failed)
        *bytes = reader.rest;
    return !reader.failed;
}

bool feed_seek(const struct feed *feed, uint64_t zxid, uint64_t *position)
{
    struct slice rest = buffer_slice(&feed->bytes);
    struct slice items;
    *position = zxid < feed->last_zxid ? feed->start : feed_end(feed);
    for (uint64_t next; zxid < feed->last_zxid && feed_next(&rest, &next, &items) && next <= zxid;)
        *position = feed_end(feed) - rest.length;
    return zxid >= feed->after;
}

bool feed_read(const struct feed *feed, uint64_t position, struct slice *rest)
{
    if (position < feed->start)
        return false;
    struct reader reader = reader_of(buffer_slice(&feed->bytes));
    reader_take(&reader, position - feed->start);
    *rest = reader.rest;
    return true;
}

/* With it goes the rest of the current record, so even a reader at the very end loses its place. */
static void forget_all(struct tree *tree, struct feed *feed)
{
    uint64_t end = feed_end(feed);
    tree->feed_bytes -= feed->bytes.length;
    buffer_free(&feed->bytes);
    *feed = (struct feed){tree->zxid, .start = end + 1};
}

static void forget_half(struct tree *tree, struct feed *feed)
{
    struct slice rest = buffer_slice(&feed->bytes);
    struct slice items;
    while (rest.length > feed->bytes.length / 2)
        CHECK(feed_next(&rest, &feed->after, &items));
    if (feed->after == tree->zxid) {
        forget_all(tree, feed);
        return;
    }
    size_t dropped = feed->bytes.length - rest.length;
    struct buffer kept = {0};
    buffer_put(&kept, rest);
    buffer_free(&feed->bytes);
    feed->bytes = kept;
    feed->start += dropped;
    feed->last -= dropped;
    tree->feed_bytes -= dropped;
}

static struct feed *largest_feed(const struct tree *tree)
{
    struct feed *largest = NULL;
    table_for_each (link, &tree->shares) {
        struct feed *feed = &CONTAINER_OF(link, struct share, link)->feed;
        if (largest == NULL || feed->bytes.length > largest->bytes.length)
            largest = feed;
    }
    return largest;
}

/* Returns the tree's scratch space for items, emptied. */
static struct buffer *begin_items(struct tree *tree)
{
    tree->items.length = 0;
    return &tree->items;
}

static void add_items(struct tree *tree, struct feed *feed)
{
    if (tree->zxid <= feed->after)
        return;
    size_t before = feed->bytes.length;
    if (feed->last_zxid != tree->zxid) {
        feed->last = before;
        feed->last_zxid = tree->zxid;
        buffer_put_u32(&feed->bytes, 0);
        buffer_put_u64(&feed->bytes, tree->zxid);
    }
    buffer_put(&feed->bytes, buffer_slice(&tree->items));
    buffer_patch_u32(&feed->bytes, feed->last,
                     (uint32_t)(feed->bytes.length - feed->last - RECORD_HEAD_BYTES));
    tree->feed_bytes += feed->bytes.length - before;
    if (feed->bytes.length > LIMIT_FEED_BYTES)
        forget_half(tree, feed);
    while (tree->feed_bytes > LIMIT_FEEDS_BYTES)
        forget_half(tree, largest_feed(tree));
}

/* A draft can go from one node to another, and so out of a share. */
static void note_departure(struct tree *tree, const struct hold *hold, const struct share *own)
{
    const struct node *at = state_node(tree, tree->hold_was_on);
    for (struct share *share; (share = shares_next_above(tree, &at)) != NULL;) {
        if (share == own ||
            node_is_within(state_node(tree, hold->node), state_node(tree, share->top)))
            continue;
        item_put_number(begin_items(tree), FEED_HOLD_ENDED, hold->serial);
        add_items(tree, &share->feed);
    }
}

void feeds_note_hold(struct tree *tree, enum feed_tag tag, const struct hold *hold)
{
    struct share *own = hold->session->key != NULL ? hold->session->key->share : NULL;
    if (tree->hold_was_on != hold->node)
        note_departure(tree, hold, own);
    const struct node *at = state_node(tree, hold->node);
    for (struct share *share; (share = shares_next_above(tree, &at) ?: own) != NULL;) {
        own = share == own ? NULL : own;
        if (tag == FEED_HOLD)
            item_put_hold(begin_items(tree), hold, share->top);
        else
            item_put_number(begin_items(tree), tag, hold->serial);
        add_items(tree, &share->feed);
    }
}

static void note_edit(struct tree *tree, enum feed_tag tag, const struct node *node)
{
    const struct node *at = node;
    for (struct share *share; (share = shares_next_above(tree, &at)) != NULL;) {
        struct buffer *items = begin_items(tree);
        if (tag == FEED_CREATED)
            item_put_node(items, FEED_COUNTED, node->parent, share->top);
        item_put_node(items, tag, node, share->top);
        add_items(tree, &share->feed);
    }
}

static void note_removal(struct tree *tree, struct share *share, const struct node *node,
                         const struct node *parent)
{
    item_put_node(begin_items(tree), FEED_COUNTED, parent, share->top);
    item_put_number(&tree->items, FEED_REMOVED, node->id);
    add_items(tree, &share->feed);
}

static void note_deletion(struct tree *tree, const struct node *node)
{
    const struct node *at = node->parent;
    for (struct share *share; (share = shares_next_above(tree, &at)) != NULL;)
        note_removal(tree, share, node, node->parent);
}

/* A large directory would hold the loop, so its clients fetch their subtree anew. */
static void note_arrival(struct tree *tree, struct share *share, const struct change *move)
{
    struct buffer *items = begin_items(tree);
    item_put_node(items, FEED_COUNTED, move->node->parent, share->top);
    if (move->replaced != NULL)
        item_put_number(items, FEED_REMOVED, move->replaced->id);
    for (const struct node *at = NULL; (at = tree_next_within(tree, move->node, at)) != NULL;) {
        if (items->length > LIMIT_FEED_ARRIVAL_BYTES) {
            forget_all(tree, &share->feed);
            return;
        }
        item_put_arrival(items, tree, at, share->top);
    }
    add_items(tree, &share->feed);
}

static void note_move(struct tree *tree, const struct change *move)
{
    const struct node *node = move->node;
    const struct node *at = move->old_parent;
    struct share *moved = shares_find(tree, node->id);
    if (moved != NULL) {
        item_put_node(begin_items(tree), FEED_COUNTED, node, moved->top);
        add_items(tree, &moved->feed);
    }
    for (struct share *share; (share = shares_next_above(tree, &at)) != NULL;) {
        if (!node_is_within(node, state_node(tree, share->top))) {
            note_removal(tree, share, node, move->old_parent);
            continue;
        }
        item_put_node(begin_items(tree), FEED_COUNTED, move->old_parent, share->top);
        item_put_node(&tree->items, FEED_COUNTED, node->parent, share->top);
        item_put_node(&tree->items, FEED_RENAMED, node, share->top);
        add_items(tree, &share->feed);
    }
    at = node->parent;
    for (struct share *share; (share = shares_next_above(tree, &at)) != NULL;)
        if (!node_is_within(move->old_parent, state_node(tree, share->top)) &&
            tree->zxid > share->feed.after)
            note_arrival(tree, share, move);
}

/* A quota belongs to a path, so it also changes hands when a node comes to that path or leaves. */
static bool may_move_quotas(const struct tree *tree, const struct change *change)
{
    struct quota unused;
    if (node_is_in_shadows(change->node))
        return true;
    if (change->kind == CHANGE_RENAMED &&
        (node_is_in_shadows(change->old_parent) ||
         name_quota(tree, change->old_parent, change->old_name, &unused)))
        return true;
    return (change->kind == CHANGE_CREATED || change->kind == CHANGE_RENAMED) &&
           node_shadow(tree, change->node) != NULL;
}

void feeds_note_quotas(struct tree *tree)
{
    if (!tree->quotas_moved)
        return;
    tree->quotas_moved = false;
    table_for_each (link, &tree->shares) {
        struct share *share = CONTAINER_OF(link, struct share, link);
        item_put_quotas(begin_items(tree), tree, state_node(tree, share->top));
        add_items(tree, &share->feed);
    }
}

void feeds_note_change(struct tree *tree, const struct change *change)
{
    static const enum feed_tag tags[] = {
        [CHANGE_CREATED] = FEED_CREATED,
        [CHANGE_DATA] = FEED_DATA,
        [CHANGE_ACL] = FEED_ACL,
        [CHANGE_MTIME] = FEED_MTIME,
        [CHANGE_RETYPED] = FEED_RETYPED,
        [CHANGE_GRANTED] = FEED_GRANTED,
        [CHANGE_HOLD_ENDED] = FEED_HOLD_ENDED,
    };
    if (change->kind <= CHANGE_RETYPED)
        tree->quotas_moved = tree->quotas_moved || may_move_quotas(tree, change);
    switch (change->kind) {
    case CHANGE_CREATED:
    case CHANGE_DATA:
    case CHANGE_ACL:
    case CHANGE_MTIME:
    case CHANGE_RETYPED:
        note_edit(tree, tags[change->kind], change->node);
        break;
    case CHANGE_DELETED:
        note_deletion(tree, change->node);
        break;
    case CHANGE_RENAMED:
        note_move(tree, change);
        break;
    case CHANGE_GRANTED:
    case CHANGE_HOLD_ENDED:
        feeds_note_hold(tree, tags[change->kind], change->hold);
        break;
    case CHANGE_SESSION_ENDING:
        if (change->session->key != NULL) {
            item_put_number(begin_items(tree), FEED_SESSION_ENDING, change->session->id);
            add_items(tree, &change->session->key->share->feed);
        }
        break;
    case CHANGE_SESSION_OPENED:
    case CHANGE_SESSION_MOVED:
        break;
    }
}

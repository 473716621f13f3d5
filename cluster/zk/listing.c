#include "cluster/zk/listing.h"

#include <stdlib.h>

#include "cluster/zk/limits.h"

/* A child has left. If it comes back, or another child gets its slot, that is further on. */
struct departure {
    struct table_link link;
    size_t before; /* its places in `slots` below this one are void */
};

static size_t slot_count(const struct zk_listing *listing)
{
    return listing->slots.length / sizeof(uint32_t);
}

static uint32_t slot_at(const struct zk_listing *listing, size_t place)
{
    return ((const uint32_t *)(const void *)listing->slots.data)[place];
}

struct zk_listing *zk_listing_begin(const struct node *parent)
{
    struct zk_listing *listing = allocate(sizeof *listing);
    listing->parent = parent->id;
    node_child_slots(parent, &listing->slots);
    return listing;
}

static void note_departure(struct zk_listing *listing, const struct node *node)
{
    struct table_link *link = table_find(&listing->departures, node_slot(node));
    if (link == NULL) {
        link = &((struct departure *)allocate(sizeof(struct departure)))->link;
        table_insert(&listing->departures, link, node_slot(node));
    }
    CONTAINER_OF(link, struct departure, link)->before = slot_count(listing);
}

void zk_listing_note(struct zk_listing *listing, const struct change *change)
{
    bool renamed = change->kind == CHANGE_RENAMED;
    if (!renamed && change->kind != CHANGE_CREATED && change->kind != CHANGE_DELETED)
        return;
    if (renamed && change->old_parent->id == listing->parent)
        note_departure(listing, change->node);
    if (change->node->parent->id != listing->parent)
        return;
    if (renamed && change->replaced != NULL)
        note_departure(listing, change->replaced);
    if (change->kind == CHANGE_DELETED)
        note_departure(listing, change->node);
    else
        buffer_put(&listing->slots,
                   slice_of(&(uint32_t){node_slot(change->node)}, sizeof(uint32_t)));
}

bool zk_listing_advance(struct zk_listing *listing, const struct tree *tree, size_t most)
{
    for (; listing->named < slot_count(listing) && listing->names.length <= ZK_LIMIT_REPLY_BYTES;
         listing->named++) {
        if (most-- == 0)
            return false;
        const struct node *child = tree_slot(tree, slot_at(listing, listing->named));
        zk_put_string(&listing->names, child != NULL ? node_name(child) : slice_text(""));
    }
    return true;
}

static bool has_departed(const struct zk_listing *listing, size_t place)
{
    struct table_link *link = table_find(&listing->departures, slot_at(listing, place));
    return link != NULL && place < CONTAINER_OF(link, struct departure, link)->before;
}

struct zk_list zk_listing_finish(struct zk_listing *listing)
{
    struct slice rest = buffer_slice(&listing->names);
    if (listing->departures.count == 0 || rest.length > ZK_LIMIT_REPLY_BYTES)
        return (struct zk_list){(uint32_t)listing->named, rest};
    struct zk_list kept = {0, slice_of(rest.data, 0)};
    struct slice name;
    for (size_t place = 0; zk_next_string(&rest, &name); place++) {
        if (has_departed(listing, place))
            continue;
        memmove(listing->names.data + kept.items.length, name.data - ZK_LENGTH_BYTES,
                ZK_LENGTH_BYTES + name.length);
        kept.items.length += ZK_LENGTH_BYTES + name.length;
        kept.count++;
    }
    return kept;
}

size_t zk_listing_bytes(const struct zk_listing *listing)
{
    if (listing == NULL)
        return 0;
    return listing->slots.length + listing->names.length +
           listing->departures.count * sizeof(struct departure);
}

void zk_listing_free(struct zk_listing *listing)
{
    if (listing == NULL)
        return;
    table_for_each (link, &listing->departures) {
        table_remove(&listing->departures, link);
        free(CONTAINER_OF(link, struct departure, link));
    }
    list_remove(&listing->link);
    table_free(&listing->departures);
    buffer_free(&listing->slots);
    buffer_free(&listing->names);
    free(listing);
}

#include "cluster/zk/listing.h"

#include <stdlib.h>

#include "cluster/zk/limits.h"
#include "engine/base/reader.h"

/* A child has left. It may come back, by a rename, and is then further on in `ids`. */
struct departure {
    struct table_link link;
    size_t before; /* its places in `ids` below this one are void */
};

static size_t id_count(const struct zk_listing *listing)
{
    return listing->ids.length / sizeof(uint64_t);
}

static uint64_t id_at(const struct zk_listing *listing, size_t place)
{
    struct reader reader =
        reader_of(slice_of(listing->ids.data + place * sizeof(uint64_t), sizeof(uint64_t)));
    return reader_u64(&reader);
}

/* Ids are quick to collect, since that does not wait for each name to come from memory. */
struct zk_listing *zk_listing_begin(const struct tree *tree, const struct node *parent)
{
    struct zk_listing *listing = allocate(sizeof *listing);
    listing->parent = parent->id;
    buffer_reserve(&listing->ids, node_child_count(parent) * sizeof(uint64_t));
    size_t cursor = 0;
    for (const struct node *child; (child = tree_next_child(tree, parent, &cursor)) != NULL;)
        buffer_put_u64(&listing->ids, child->id);
    return listing;
}

static void note_departure(struct zk_listing *listing, const struct node *node)
{
    struct table_link *link = table_find(&listing->departures, node->id);
    if (link == NULL) {
        link = &((struct departure *)allocate(sizeof(struct departure)))->link;
        table_insert(&listing->departures, link, node->id);
    }
    CONTAINER_OF(link, struct departure, link)->before = id_count(listing);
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
        buffer_put_u64(&listing->ids, change->node->id);
}

bool zk_listing_advance(struct zk_listing *listing, const struct tree *tree, size_t most)
{
    for (; listing->named < id_count(listing) && listing->names.length <= ZK_LIMIT_REPLY_BYTES;
         listing->named++) {
        if (most-- == 0)
            return false;
        const struct node *child = tree_node(tree, id_at(listing, listing->named));
        zk_put_string(&listing->names, child != NULL ? node_name(child) : slice_text(""));
    }
    return true;
}

static bool has_departed(const struct zk_listing *listing, size_t place)
{
    struct table_link *link = table_find(&listing->departures, id_at(listing, place));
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
    return listing->ids.length + listing->names.length +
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
    buffer_free(&listing->ids);
    buffer_free(&listing->names);
    free(listing);
}

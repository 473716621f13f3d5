/* Keeping a client's copy up to date. A link is only a position in its subtree's feed (see
 * engine/feed.h), so a slow client costs no memory. If the feed no longer reaches back to that
 * position, the client gets a whole copy, and the feed from the moment of that copy on. */
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/gateway/internal.h"
#include "cluster/history/answer.h"
#include "engine/feed.h"

/* NULL once the subtree has no key. */
static const struct share *share_of(const struct gateway *gateway, const struct audience *audience)
{
    return tree_share(gateway->service->tree, audience->link.key);
}

static void end_fetch(struct visitor *visitor)
{
    if (visitor->fetch == NULL)
        return;
    visitor->fetch->historian->end(visitor->fetch);
    visitor->fetch = NULL;
    visitor->audience->fetches--;
    visitor->gateway->fetches--;
    visitor->gateway->busy |= !list_is_empty(&visitor->gateway->queue);
}

static void follow_anew(struct visitor *visitor)
{
    end_fetch(visitor);
    visitor->stage = VISITOR_QUEUED;
    list_append(&visitor->gateway->queue, &visitor->in_queue);
    visitor->gateway->busy = true;
}

void follow_begin(struct visitor *visitor, uint64_t top)
{
    struct gateway *gateway = visitor->gateway;
    if (visitor->stage == VISITOR_GONE)
        return;
    struct table_link *link = table_find(&gateway->audiences, top);
    if (link == NULL) {
        struct audience *audience = allocate(sizeof *audience);
        list_init(&audience->visitors);
        table_insert(&gateway->audiences, link = &audience->link, top);
    }
    visitor->audience = CONTAINER_OF(link, struct audience, link);
    list_append(&visitor->audience->visitors, &visitor->in_audience);
    visitor->stage = VISITOR_FOLLOWING;
    visitor->owes_through = true;
    const struct client_key *key = tree_key(gateway->service->tree, visitor->pass.key);
    if (visitor->zxid != 0 && key_seek_feed(key, visitor->zxid, &visitor->position))
        visitor_wake(visitor);
    else
        follow_anew(visitor);
}

void follow_end(struct visitor *visitor)
{
    struct audience *audience = visitor->audience;
    if (audience == NULL)
        return;
    end_fetch(visitor);
    list_remove(&visitor->in_queue);
    list_remove(&visitor->in_audience);
    visitor->audience = NULL;
    if (list_is_empty(&audience->visitors)) {
        table_remove(&visitor->gateway->audiences, &audience->link);
        free(audience);
    }
}

static bool add_to_small_copy(void *answer, struct slice items)
{
    part_encode(answer, &(struct part){PART_COPY, .text = items});
    return ((struct buffer *)answer)->length <= SMALL_COPY_BYTES;
}

static void on_fetch_readable(void *visitor)
{
    visitor_wake(visitor);
}

static bool may_fetch(const struct visitor *visitor)
{
    return visitor->gateway->fetches < FETCHES_AT_ONCE &&
           visitor->audience->fetches < FETCHES_FOR_A_SUBTREE;
}

static void send_whole(struct visitor *visitor, const struct share *share)
{
    struct gateway *gateway = visitor->gateway;
    const struct tree *tree = gateway->service->tree;
    list_remove(&visitor->in_queue);
    visitor->stage = VISITOR_FOLLOWING;
    visitor->position = feed_end(&share->feed);
    visitor->owes_through = true;
    visitor_wake(visitor);
    visitor_send(visitor, (struct parcel){.type = PARCEL_ANEW});

    struct buffer *answer = &gateway->scratch;
    answer->length = 0;
    part_encode(answer, &(struct part){PART_INSTANT, .zxid = tree_zxid(tree)});
    if (feed_describe(tree, share->top, visitor->session, add_to_small_copy, answer)) {
        part_encode(answer, &(struct part){.kind = PART_END});
        visitor_send(visitor, (struct parcel){PARCEL_PIECE, .body = buffer_slice(answer)});
        return;
    }
    struct historian *historian = gateway->service->historian;
    visitor->fetch = historian->ask(
        historian, &(struct inquirer){.top = share->top, .copy_for = visitor->session},
        slice_text(""));
    visitor->fetch->readable = on_fetch_readable;
    visitor->fetch->context = visitor;
    visitor->fetched_at = gateway->now;
    visitor->audience->fetches++;
    gateway->fetches++;
}

/* One in each turn, so that a crowd does not hold the loop. */
static void serve_queue(struct gateway *gateway)
{
    list_for_each (link, &gateway->queue) {
        struct visitor *visitor = CONTAINER_OF(link, struct visitor, in_queue);
        const struct share *share = share_of(gateway, visitor->audience);
        if (share != NULL && visitor_has_room(visitor) && may_fetch(visitor)) {
            send_whole(visitor, share);
            gateway->busy |= !list_is_empty(&gateway->queue);
            return;
        }
    }
}

/* These two return whether more is waiting for room on the link. */
static bool send_fetched(struct visitor *visitor)
{
    while (visitor->fetch != NULL && visitor_has_room(visitor)) {
        char piece[PIECE_BYTES];
        ssize_t count = visitor->fetch->historian->read(visitor->fetch, piece, sizeof piece);
        if (count < 0)
            return false;
        visitor->fetched_at = visitor->gateway->now;
        visitor_send(visitor,
                     (struct parcel){PARCEL_PIECE, .body = slice_of(piece, (size_t)count)});
        if (count == 0)
            end_fetch(visitor);
    }
    return visitor->fetch != NULL;
}

static bool send_changes(struct visitor *visitor, const struct feed *feed)
{
    struct slice rest;
    if (!feed_read(feed, visitor->position, &rest)) {
        follow_anew(visitor);
        return false;
    }
    while (rest.length > 0 && visitor_has_room(visitor)) {
        struct slice piece = slice_of(rest.data, MIN(rest.length, PIECE_BYTES));
        visitor_send(visitor, (struct parcel){PARCEL_CHANGES, .body = piece});
        visitor->position += piece.length;
        rest = slice_of(rest.data + piece.length, rest.length - piece.length);
    }
    if (rest.length == 0 && visitor->owes_through) {
        visitor->owes_through = false;
        visitor_send(visitor, (struct parcel){PARCEL_THROUGH,
                                              .zxid = tree_zxid(visitor->gateway->service->tree)});
    }
    return rest.length > 0;
}

static void wake_audiences(struct gateway *gateway)
{
    table_for_each (link, &gateway->audiences) {
        struct audience *audience = CONTAINER_OF(link, struct audience, link);
        const struct share *share = share_of(gateway, audience);
        if (share == NULL || feed_end(&share->feed) == audience->feed_end)
            continue;
        audience->feed_end = feed_end(&share->feed);
        list_for_each (each, &audience->visitors)
            visitor_wake(CONTAINER_OF(each, struct visitor, in_audience));
    }
}

/* A revoked key's link stays until the next tick, and is sent nothing meanwhile. */
static bool send_due(struct visitor *visitor)
{
    const struct client_key *key = tree_key(visitor->gateway->service->tree, visitor->pass.key);
    if (visitor->stage != VISITOR_FOLLOWING || key == NULL)
        return false;
    bool more = send_changes(visitor, &key->share->feed);
    return send_fetched(visitor) || more;
}

void follow_flush(struct gateway *gateway)
{
    uint64_t zxid = tree_zxid(gateway->service->tree);
    if (zxid != gateway->zxid)
        wake_audiences(gateway);
    gateway->zxid = zxid;
    serve_queue(gateway);
    list_for_each (link, &gateway->awake) {
        if (!send_due(CONTAINER_OF(link, struct visitor, in_awake)))
            list_remove(link);
    }
}

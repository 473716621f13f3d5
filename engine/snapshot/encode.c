#include "engine/snapshot.h"

#include "engine/keys.h"
#include "engine/snapshot/format.h"
#include "engine/state/holds.h"
#include "engine/state/origins.h"
#include "engine/state/slots.h"

struct encoder {
    struct buffer piece;
    bool (*emit)(void *context, struct slice piece);
    void *context;
    bool stopped;
    const struct acl *last_acl;
};

static void emit_piece(struct encoder *encoder)
{
    if (!encoder->stopped)
        encoder->stopped = !encoder->emit(encoder->context, buffer_slice(&encoder->piece));
    encoder->piece.length = 0;
}

static struct buffer *begin_item(struct encoder *encoder, enum item_tag tag)
{
    if (encoder->piece.length >= SNAPSHOT_PIECE_BYTES)
        emit_piece(encoder);
    buffer_put_u8(&encoder->piece, (uint8_t)tag);
    return &encoder->piece;
}

#define PUT_NUMBERS(bytes, ...) \
    put_numbers(bytes, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void put_numbers(struct buffer *bytes, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_put_varint(bytes, numbers[i]);
}

static uint64_t id_of(const struct node *node)
{
    return node != NULL ? node->id : 0;
}

static void put_slot(struct encoder *encoder, const struct node *node)
{
    struct buffer *bytes = begin_item(encoder, node->bytes != NULL ? ITEM_NODE : ITEM_VACANT);
    PUT_NUMBERS(bytes, node->id, id_of(node->parent));
    if (node->bytes == NULL)
        return;
    uint32_t flags = (uint32_t)(node->type | node->life << ITEM_LIFE_SHIFT) |
                     (node->null_data ? ITEM_NULL_DATA : 0) |
                     (node->has_extra ? ITEM_HAS_COUNTERS : 0) |
                     (node->acl != encoder->last_acl ? ITEM_HAS_ACL : 0);
    PUT_NUMBERS(bytes, flags, node->czxid, node->mzxid, (uint64_t)node->ctime,
                (uint64_t)node->mtime, (uint64_t)node->version);
    buffer_put_counted(bytes, node_name(node));
    buffer_put_counted(bytes, node_data(node));
    if (flags & ITEM_HAS_ACL) {
        buffer_put_varint(bytes, node->acl->bits);
        buffer_put_counted(bytes, node->acl->entries);
        encoder->last_acl = node->acl;
    }
    if (flags & ITEM_HAS_COUNTERS) {
        const struct counters *counters = &node_extra(node)->counters;
        PUT_NUMBERS(bytes, counters->created, counters->pzxid, (uint64_t)counters->children_time,
                    counters->moved, counters->ttl_ms, (uint64_t)counters->touched,
                    (uint64_t)counters->aversion);
    }
}

static void put_share(struct encoder *encoder, const struct share *share)
{
    list_for_each (link, &share->keys) {
        const struct client_key *key = CONTAINER_OF(link, struct client_key, in_share);
        struct buffer *bytes = begin_item(encoder, ITEM_KEY);
        PUT_NUMBERS(bytes, share->top, key->id, key->read_only);
        buffer_put(bytes, slice_of(key->secret, sizeof key->secret));
        buffer_put_counted(bytes, slice_text(key->name));
    }
    struct buffer *bytes = begin_item(encoder, ITEM_GRAVES);
    PUT_NUMBERS(bytes, share->top, share->graves.count);
    put_numbers(bytes, share->graves.items, share->graves.count);
}

static void put_session(struct encoder *encoder, const struct session *session)
{
    struct buffer *bytes = begin_item(encoder, ITEM_SESSION);
    PUT_NUMBERS(bytes, session->id, session->origin, session->timeout_ms);
    if (session->key != NULL)
        PUT_NUMBERS(bytes, ITEM_OF_CLIENT_MOUNT, session->key->id);
    else
        PUT_NUMBERS(bytes, session->mount ? ITEM_OF_MEMBER : ITEM_OF_PROTOCOL_CLIENT);
    buffer_put(bytes, slice_of(session->password, sizeof session->password));
    buffer_put_counted(bytes, slice_text(session->host));
}

static void put_hold(struct encoder *encoder, const struct hold *hold)
{
    struct buffer *bytes = begin_item(encoder, ITEM_HOLD);
    PUT_NUMBERS(bytes, hold->serial, hold->kind, hold->session->id, hold->key, hold->node);
    hold_put_standing(bytes, hold);
    if (hold->kind != HOLD_DRAFT)
        return;
    buffer_put_varint(bytes, hold->draft->superseded);
    op_encode(bytes, &hold->draft->op);
    buffer_put_counted(bytes, buffer_slice(&hold->draft->data));
}

static void put_origin(struct encoder *encoder, const struct origin *origin)
{
    struct buffer *bytes = begin_item(encoder, ITEM_ORIGIN);
    PUT_NUMBERS(bytes, origin->link.key, origin->incarnation, origin->acknowledged);
    for (struct reader results = origin_results(origin); results.rest.length > 0;) {
        uint32_t length = reader_u32(&results);
        buffer_put_u32(begin_item(encoder, ITEM_RESULT), length);
        buffer_put(bytes, reader_take(&results, length));
    }
}

bool snapshot_encode(const struct tree *tree, bool (*emit)(void *context, struct slice piece),
                     void *context)
{
    struct encoder encoder = {.emit = emit, .context = context};
    buffer_put_varint(begin_item(&encoder, ITEM_START), SNAPSHOT_FORMAT);
    for (uint32_t slot = 0; slot < tree->ledger.slot_count && !encoder.stopped; slot++) {
        const struct chunk *chunk = &tree->chunks.items[slot / SLOTS_PER_CHUNK];
        if (!chunk_is_retired(chunk))
            put_slot(&encoder, state_slot(tree, slot));
        else if (slot % SLOTS_PER_CHUNK == 0)
            buffer_put_varint(begin_item(&encoder, ITEM_RETIRED_CHUNK), chunk->tenants);
    }
    table_for_each (link, &tree->shares)
        put_share(&encoder, CONTAINER_OF(link, struct share, link));
    table_for_each (link, &tree->sessions)
        put_session(&encoder, CONTAINER_OF(link, struct session, link));
    list_for_each (link, &tree->holds)
        put_hold(&encoder, CONTAINER_OF(link, struct hold, in_tree));
    table_for_each (link, &tree->origins)
        put_origin(&encoder, CONTAINER_OF(link, struct origin, link));
    struct buffer *bytes = begin_item(&encoder, ITEM_END);
    PUT_NUMBERS(bytes, tree->zxid, id_of(tree->ledger.vacant), tree->last_serial,
                tree->ledger.digest);
    emit_piece(&encoder);
    buffer_free(&encoder.piece);
    return !encoder.stopped;
}

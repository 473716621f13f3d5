/* Keeping a client mount's copy of its subtree up to date. A whole new copy is loaded beside the
 * one in use, and replaces it when complete. Changes are applied a whole transaction at a time. */
#include "cluster/client/internal.h"
#include "cluster/history/answer.h"

static void hear_change(void *context, const struct change *change)
{
    struct client *client = context;
    service_tell_changed(&client->service, change, client->requests.applying);
}

static struct copy *new_copy(struct client *client)
{
    return copy_create(client->platform->random(client->platform));
}

static void show(struct client *client, struct copy *copy)
{
    client->copy.shown = copy;
    client->service.tree = copy_tree(copy);
    copy_listen(copy, hear_change, client);
}

void following_start(struct client *client)
{
    show(client, new_copy(client));
}

void following_interrupt(struct client *client)
{
    copy_destroy(client->copy.loading);
    client->copy.loading = NULL;
    client->copy.through = 0;
    buffer_free(&client->copy.pieces);
    buffer_free(&client->copy.changes);
}

static bool apply_record(struct client *client, uint64_t zxid, struct slice items)
{
    client->requests.applying = pending_finish(client, zxid - 1, zxid);
    copy_advance(client->copy.shown, zxid);
    bool sound = copy_apply(client->copy.shown, items);
    client->requests.applying = NULL;
    if (sound)
        pending_finish(client, zxid, 0);
    else
        client->copy.cluster = 0;
    return sound;
}

/* The feed may begin before the instant of a whole copy. */
static bool apply_changes(struct client *client)
{
    struct slice rest = buffer_slice(&client->copy.changes);
    uint64_t zxid;
    struct slice items;
    if (client->copy.loading != NULL)
        return true;
    if (client->copy.cluster == 0)
        return false;
    while (feed_next(&rest, &zxid, &items))
        if (zxid > tree_zxid(client->service.tree) && !apply_record(client, zxid, items))
            return false;
    buffer_consume(&client->copy.changes, client->copy.changes.length - rest.length);
    if (rest.length == 0 && client->copy.changes.capacity > CHUNK_BYTES)
        buffer_free(&client->copy.changes);
    if (client->copy.through > tree_zxid(client->service.tree))
        copy_advance(client->copy.shown, client->copy.through);
    pending_finish(client, tree_zxid(client->service.tree), 0);
    return true;
}

static void finish_loading(struct client *client)
{
    struct copy *old = client->copy.shown;
    show(client, client->copy.loading);
    client->copy.loading = NULL;
    client->copy.cluster = client->copy.link_cluster;
    client->measured.whole_copies++;
    buffer_free(&client->copy.pieces);
    service_tell_reloaded(&client->service, copy_tree(old));
    copy_destroy(old);
    pending_finish(client, tree_zxid(client->service.tree), 0);
}

static bool has_whole_part(struct slice bytes)
{
    struct reader reader = reader_of(bytes);
    reader_take(&reader, reader_u32(&reader));
    return !reader.failed;
}

/* An empty piece ends the answer, which by then must have been whole. */
static bool take_piece(struct client *client, struct slice piece)
{
    if (client->copy.loading == NULL || piece.length == 0)
        return client->copy.loading == NULL && piece.length == 0;
    buffer_put(&client->copy.pieces, piece);
    struct slice rest = buffer_slice(&client->copy.pieces);
    while (has_whole_part(rest)) {
        struct part part;
        if (!part_decode(&rest, &part))
            return false;
        if (part.kind == PART_END) {
            finish_loading(client);
            return apply_changes(client);
        }
        if (part.kind == PART_INSTANT)
            copy_advance(client->copy.loading, part.zxid);
        else if (part.kind != PART_COPY || !copy_apply(client->copy.loading, part.text))
            return false;
    }
    buffer_consume(&client->copy.pieces, client->copy.pieces.length - rest.length);
    return true;
}

bool following_take(struct client *client, const struct parcel *parcel)
{
    switch (parcel->type) {
    case PARCEL_ANEW:
        following_interrupt(client);
        client->copy.loading = new_copy(client);
        copy_keep_session(client->copy.loading, client->session.kept.id, slice_text(client->host));
        return true;
    case PARCEL_PIECE:
        return take_piece(client, parcel->body);
    case PARCEL_CHANGES:
        buffer_put(&client->copy.changes, parcel->body);
        return apply_changes(client);
    case PARCEL_THROUGH:
        client->copy.through = parcel->zxid;
        return apply_changes(client);
    default:
        return false;
    }
}

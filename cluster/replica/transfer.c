/* Bringing up to date, with a snapshot, a member that the log no longer reaches. */
#include <inttypes.h>

#include "cluster/base/report.h"
#include "cluster/replica/internal.h"

#define RETRY_DOUBLINGS 5

static void end_sending(struct guest *guest)
{
    store_send_end(guest->sender);
    guest->sender = NULL;
}

static void begin_sending(struct replica *replica, struct guest *guest, const struct peer *peer)
{
    if (replica->zab.now < guest->snapshot_retry_at)
        return;
    guest->snapshot_offset = 0;
    guest->sender = store_send_begin(replica->store, &guest->snapshot_zxid);
    if (guest->sender == NULL)
        return;
    /* The log after this one is damaged, or the snapshot is older than the cluster. */
    if (guest->snapshot_zxid <= peer->follower.sent ||
        guest->snapshot_zxid == replica->storage.restored) {
        store_want_snapshot(replica->store, guest->snapshot_zxid + 1);
        end_sending(guest);
    }
}

static void send_piece(struct replica *replica, struct guest *guest, struct peer *peer)
{
    struct message piece = {MESSAGE_SNAPSHOT, .zxid = guest->snapshot_zxid,
                            .number = guest->snapshot_offset};
    if (!store_send_next(guest->sender, replica->zab.options.chunk_bytes, &piece.body)) {
        end_sending(guest);
        return;
    }
    guest->snapshot_offset += piece.body.length;
    piece.flags = piece.body.length == 0 ? MESSAGE_LAST : 0;
    zab_send(&replica->zab, guest->id, piece);
    replica->busy = true;
    if (piece.flags & MESSAGE_LAST) {
        end_sending(guest);
        zab_snapshot_sent(&replica->zab, peer);
        /* If it still needs one, it could not store this one. */
        guest->snapshots_sent += guest->snapshots_sent < RETRY_DOUBLINGS;
        guest->snapshot_retry_at =
            replica->zab.now + (replica->zab.options.timeout << guest->snapshots_sent);
    }
}

void transfer_send(struct replica *replica)
{
    list_for_each (link, &replica->zab.peers) {
        struct peer *peer = CONTAINER_OF(link, struct peer, link);
        if (peer->follower.progress != PROGRESS_SNAPSHOT)
            continue;
        struct guest *guest = proposals_guest(replica, peer->id);
        if (guest->sender == NULL)
            begin_sending(replica, guest, peer);
        if (guest->sender != NULL && lanes_backlog(replica, peer->id) < ZAB_BACKLOG_BYTES)
            send_piece(replica, guest, peer);
    }
}

static void cancel_receiving(struct replica *replica)
{
    if (replica->transfer.receiving)
        store_receive_cancel(replica->store);
    replica->transfer.receiving = false;
}

static void install(struct replica *replica)
{
    struct store_image *image = &replica->transfer.image;
    replica->transfer.receiving = false;
    replica->transfer.ticket = store_receive_finish(replica->store, image);
    if (replica->transfer.ticket == 0) {
        *image = (struct store_image){0};
        return;
    }
    struct configuration configuration;
    CHECK(configuration_decode(buffer_slice(&image->meta), &configuration));
    zab_installed(&replica->zab, tree_zxid(image->tree), &configuration, replica->transfer.ticket);
}

void transfer_receive(struct replica *replica, const struct message *piece)
{
    if (piece->number == 0) {
        cancel_receiving(replica);
        replica->transfer.receiving =
            replica->transfer.image.tree == NULL && store_receive_begin(replica->store);
        replica->transfer.offset = 0;
        replica->transfer.channel = replica->zab.channel;
    }
    /* Whatever goes wrong, the leader's next probe finds out where this member stands. */
    if (piece->number != replica->transfer.offset || piece->zxid <= replica->zab.commit)
        cancel_receiving(replica);
    if (!replica->transfer.receiving)
        return;
    if (piece->flags & MESSAGE_LAST) {
        install(replica);
        return;
    }
    replica->transfer.offset += piece->body.length;
    replica->transfer.receiving = store_receive(replica->store, piece->body);
}

static void show_installed(struct replica *replica)
{
    struct store_image image = replica->transfer.image;
    struct tree *old = replica->tree;
    replica->transfer.image = (struct store_image){0};
    CHECK(configuration_decode(buffer_slice(&image.meta), &replica->applied));
    buffer_free(&image.meta);
    replica_adopt_tree(replica, image.tree);
    replica->measured.snapshots_installed++;
    report(REPORT_INFO, "caught up from 0x%" PRIx64 " to 0x%" PRIx64 " with the leader's snapshot",
           tree_zxid(old), tree_zxid(image.tree));
    service_tell_reloaded(&replica->service, old);
    tree_destroy(old);
    requests_reloaded(replica);
}

void transfer_flush(struct replica *replica)
{
    if (replica->transfer.channel != replica->zab.channel)
        cancel_receiving(replica);
    if (replica->transfer.image.tree != NULL &&
        replica->zab.stored_ticket >= replica->transfer.ticket)
        show_installed(replica);
}

void transfer_free(struct replica *replica)
{
    cancel_receiving(replica);
    tree_destroy(replica->transfer.image.tree);
    buffer_free(&replica->transfer.image.meta);
}

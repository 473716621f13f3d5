/* Sending the snapshot file to another member, and receiving one. Both ends check every frame. */
#include <errno.h>
#include <stdlib.h>

#include "cluster/store/image.h"
#include "cluster/store/private.h"

struct store_sender {
    struct store *store;
    struct image_reader reader;
    size_t sent; /* of the frame that was read last */
    struct list link;
};

struct store_receiver {
    int file;
    struct image_reader reader; /* follows the writes */
};

struct store_sender *store_send_begin(struct store *store, uint64_t *zxid)
{
    struct snapshots *snapshots = &store->snapshots;
    snapshots->forced |= snapshots->bytes == 0;
    if (snapshots->forced || snapshots->ticket > store->queue.durable)
        return NULL;
    struct store_sender *sender = allocate(sizeof *sender);
    sender->store = store;
    if (!image_open(&sender->reader, store->disk, FILE_SNAPSHOT) || !image_step(&sender->reader)) {
        store_heal(store, FILE_SNAPSHOT, sender->reader.frames.flaw);
        store_send_end(sender);
        return NULL;
    }
    list_append(&store->senders, &sender->link);
    *zxid = sender->reader.zxid;
    return sender;
}

bool store_send_next(struct store_sender *sender, size_t most, struct slice *bytes)
{
    struct image_reader *reader = &sender->reader;
    const struct buffer *frame = &reader->frames.raw;
    if (sender->sent == frame->length && !reader->ended) {
        sender->sent = 0;
        if (!image_step(reader)) {
            store_heal(sender->store, FILE_SNAPSHOT, reader->frames.flaw);
            return false;
        }
    }
    size_t rest = frame->length - sender->sent;
    *bytes = slice_of(frame->data + sender->sent, rest < most ? rest : most);
    sender->sent += bytes->length;
    return true;
}

void store_send_end(struct store_sender *sender)
{
    list_remove(&sender->link);
    image_close(&sender->reader);
    free(sender);
}

uint64_t senders_oldest(struct store *store, uint64_t zxid)
{
    list_for_each (link, &store->senders) {
        const struct store_sender *sender = CONTAINER_OF(link, struct store_sender, link);
        if (sender->reader.zxid < zxid)
            zxid = sender->reader.zxid;
    }
    return zxid;
}

static void end_receiving(struct store *store)
{
    struct store_receiver *receiver = store->receiver;
    store->disk->operations->close(store->disk, receiver->file);
    image_close(&receiver->reader);
    free(receiver);
    store->receiver = NULL;
    store->space.stale = true;
}

void store_receive_cancel(struct store *store)
{
    if (store->receiver == NULL)
        return;
    end_receiving(store);
    store->disk->operations->remove(store->disk, FILE_SNAPSHOT_INCOMING);
}

bool store_receive_begin(struct store *store)
{
    store_receive_cancel(store);
    if (store->received_ticket > store->queue.durable)
        return false;
    int file = file_create(store->disk, FILE_SNAPSHOT_INCOMING);
    if (file < 0)
        return false;
    store->receiver = allocate(sizeof *store->receiver);
    store->receiver->file = file;
    if (!image_open(&store->receiver->reader, store->disk, FILE_SNAPSHOT_INCOMING)) {
        store_receive_cancel(store);
        return false;
    }
    image_build(&store->receiver->reader, store->seed);
    return true;
}

static bool receive(struct store *store, struct store_receiver *receiver, struct slice bytes)
{
    struct image_reader *reader = &receiver->reader;
    if (reader->ended)
        return bytes.length == 0;
    if (file_write(store->disk, receiver->file, reader->frames.size, bytes) < 0)
        return false;
    reader->frames.size += bytes.length;
    while (!reader->ended && image_step(reader)) {
    }
    return reader->ended || reader->frames.flaw.kind == FLAW_SHORT;
}

bool store_receive(struct store *store, struct slice bytes)
{
    if (store->receiver != NULL && receive(store, store->receiver, bytes))
        return true;
    store_receive_cancel(store);
    return false;
}

static bool note_first(void *context, uint64_t zxid, struct slice payload)
{
    (void)payload;
    *(uint64_t *)context = zxid;
    return false;
}

static bool log_has(struct store *store, uint64_t zxid)
{
    uint64_t first = 0;
    if (zxid == store_log_start(store))
        return true;
    /* Dropping the log on a guess could drop records that were acknowledged. */
    if (!store_read(store, zxid - 1, note_first, &first))
        queue_fail(&store->queue, FILE_SEGMENT_PREFIX "*", "read", -EIO);
    return first == zxid;
}

uint64_t store_receive_finish(struct store *store, struct store_image *image)
{
    struct store_receiver *receiver = store->receiver;
    if (receiver == NULL || receiver->reader.zxid < store->snapshots.zxid ||
        !image_take(&receiver->reader, image)) {
        store_receive_cancel(store);
        return 0;
    }
    end_receiving(store);
    CHECK(!store->repair_pending);
    uint64_t zxid = tree_zxid(image->tree);
    bool keep = log_has(store, zxid);
    snapshots_adopt(store, FILE_SNAPSHOT_INCOMING, zxid, image_estimate(image->tree));
    if (!keep) {
        log_continue(store, zxid, false);
        store->snapshots.log_bytes = 0;
    }
    store->received_ticket = store->queue.issued;
    return store->received_ticket;
}

/* All that a member keeps on disk: a small state, a log of records by rising zxid, and a snapshot.
 * It has no loop or clock of its own, and one thread calls it. docs/storage.md has the formats.
 *
 * Changes are queued, and reach the disk in the order of the calls. Each returns a ticket, and is
 * durable once store_durable has reached it. Reads see a change at once. On a full disk the queue
 * waits for room. Any other failure to write goes to the disk's `fail`, and nothing more becomes
 * durable. */
#pragma once

#include "cluster/store/disk.h"
#include "cluster/store/limits.h"
#include "engine/base/failure.h"
#include "engine/tree.h"

struct store;

/* Zero gives the default, which for history is none. The simulator makes them tiny. */
struct store_sizes {
    uint64_t segment_bytes;  /* a log file ends once it is this long */
    uint64_t snapshot_bytes; /* the least log between two snapshots */
    uint64_t retained_bytes; /* log that is kept from before the snapshot, for catching up */
    uint64_t reserve_bytes;  /* room held for essential records, beside that for a snapshot */
    uint64_t history_bytes;  /* old snapshots and log that are kept for past.h */
};

struct store_options {
    uint64_t seed;   /* random */
    bool may_repair; /* there are peers, so damage is no reason to refuse */
    struct store_sizes sizes;
};

/* A loaded snapshot. The caller owns both parts. */
struct store_image {
    struct tree *tree; /* as of tree_zxid; a new tree if there is no snapshot */
    struct buffer meta;
};

/* The disk must outlive the store. The log always goes on from the image's zxid or before it. */
struct store *store_open(struct disk *disk, const struct store_options *options,
                         struct store_image *image, struct failure *failure);

/* Drops what is not yet durable. End any sender and receiver first. */
void store_close(struct store *store);

/* Something that was once durable may be missing: the state, or the log from some point on, or
 * everything. What is left is sound. The first change must then be store_save_state; until that is
 * durable, every open says the same. */
bool store_is_damaged(const struct store *store);

/* Starts writing what is queued. Call it once in each turn of the loop, after the turn's changes.
 * Returns the time by which to call it again, which is UINT64_MAX unless the disk is full. */
uint64_t store_flush(struct store *store, uint64_t now_us);

/* The highest ticket that is on disk. What store_open found is on disk already. */
uint64_t store_durable(const struct store *store);

/* The state: empty at first. The slice is good until the next save. */
struct slice store_state(const struct store *store);
uint64_t store_save_state(struct store *store, struct slice state);

/* The log holds the records after store_log_start, up to store_log_end. */
uint64_t store_log_start(const struct store *store);
uint64_t store_log_end(const struct store *store);

/* Copies the payload. Records that share a batch share a ticket. */
uint64_t store_append(struct store *store, uint64_t zxid, struct slice payload);

/* Drops the records after `zxid`, which is in the log or its start, and not before the snapshot. */
uint64_t store_truncate(struct store *store, uint64_t zxid);

/* Returns false to stop. The payload is borrowed. It must not change the store. */
typedef bool store_visitor(void *context, uint64_t zxid, struct slice payload);

/* Visits the records above `after`, in order. False if they are no longer all there, or turn out
 * to be damaged: send a snapshot instead. */
bool store_read(struct store *store, uint64_t after, store_visitor *visit, void *context);

enum store_room {
    STORE_ROOM_ANY,
    STORE_ROOM_ESSENTIAL, /* only for deletes, sessions and the like */
    STORE_ROOM_NONE,      /* only for a new epoch's record and the state */
};

/* What `bytes` more of log may be used for. Cheap enough to ask for each record. */
enum store_room store_room(struct store *store, size_t bytes);

/* Ask in each turn: this is also how the store learns how much room a snapshot needs. */
bool store_snapshot_is_due(struct store *store, const struct tree *tree);

/* When one is due, writes a snapshot in the background, and then drops old log. The tree's zxid
 * must be committed, and in the log or its start. */
void store_snapshot(struct store *store, const struct tree *tree, struct slice meta);

/* Makes a snapshot due until there is one of `zxid` or later. For backups. */
void store_want_snapshot(struct store *store, uint64_t zxid);

/* Removes the history, and the log up to its present end as soon as a snapshot covers that. The
 * store must not be awaiting repair. */
void store_purge_history(struct store *store);
bool store_is_purging(const struct store *store);

/* Sending the snapshot to a member that the log cannot bring up to date. */
struct store_sender;

/* Pins the newest snapshot, and for a while the log after it, and gives its zxid. NULL if there is
 * no sound one just now: one is then due, so try again in a later turn. */
struct store_sender *store_send_begin(struct store *store, uint64_t *zxid);

/* Gives the next bytes, at most `most` and good until the next call, or none at the end. False if
 * the file is damaged: end this sender, and begin again. */
bool store_send_next(struct store_sender *sender, size_t most, struct slice *bytes);
void store_send_end(struct store_sender *sender);

/* Receiving one, at most one at a time. The tree is built as the bytes come. False means that they
 * are malformed or that there is no room, and ends the receiving. Beginning again ends it too. It
 * cannot begin while the last one's ticket is not durable. */
bool store_receive_begin(struct store *store);
bool store_receive(struct store *store, struct slice bytes);
void store_receive_cancel(struct store *store);

/* Installs what was received, all or nothing. If the log has a record of the snapshot's zxid it is
 * kept, and otherwise dropped. Returns 0, changing nothing, if the snapshot is incomplete or older
 * than the present one. */
uint64_t store_receive_finish(struct store *store, struct store_image *image);

struct store_totals {
    uint64_t log_bytes;
    uint64_t snapshot_bytes;
    uint64_t snapshot_zxid;
    uint64_t history_bytes;
    uint64_t batches; /* since the start, with one sync each */
    uint64_t snapshots;
};

struct store_totals store_totals(const struct store *store);

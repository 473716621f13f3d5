/* What the files behind store.h share: store.c opens it, log.c changes and reads the log,
 * free_space.c watches the free space, snapshots.c makes snapshots, transfer.c sends and
 * receives them, retention.c keeps history, and past.c reads that. */
#pragma once

#include "cluster/store/queue.h"
#include "cluster/store/survey.h"

struct free_space {
    uint64_t available; /* free, or held for our own use, as last measured */
    uint64_t logged;    /* bytes appended since then */
    bool measured_this_turn;
    bool stale;
    uint64_t snapshot_need; /* for writing the next snapshot */
    uint64_t reserve_ticket;
    bool refusing;
};

struct snapshots {
    uint64_t zxid; /* of the newest, once `ticket` is durable */
    uint64_t ticket;
    uint64_t bytes;
    uint64_t estimate;     /* image_estimate of it */
    uint64_t log_bytes;    /* appended since it was begun */
    uint64_t log_segments; /* likewise */
    uint64_t wanted;       /* a zxid */
    bool forced;           /* the files that we have will not do for a sender */
    uint64_t retry_us;
    uint64_t count;

    /* The one being written. */
    bool writing;
    struct disk_job job;
    const struct tree *tree;
    struct slice meta;
    uint64_t next_zxid;
    uint64_t next_estimate;
};

struct retention {
    struct past_files files;
    uint64_t bytes;
    uint64_t applied;       /* a zxid up to which the log is known to be committed */
    uint64_t purged_before; /* no file that reaches back before this zxid is kept */
    uint64_t ticket;        /* of the last task that keeps or removes history */
};

struct store {
    struct disk *disk;
    struct store_sizes sizes;
    uint64_t seed;
    uint64_t now_us;
    struct survey survey; /* its state and its log are kept up to date */
    bool repair_pending;
    struct queue queue;
    uint64_t log_bytes;
    uint64_t batches;
    struct free_space space;
    struct snapshots snapshots;
    struct retention retention;
    struct list senders;
    struct store_receiver *receiver;
    uint64_t received_ticket;
};

/* Queues a task for each of the NUL-ended names, and forgets them. */
void store_queue_each(struct store *store, enum task_kind kind, struct buffer *names);

/* A read has shown damage in a running store. The tree in memory is sound, so a snapshot heals it.
 */
void store_heal(struct store *store, const char *name, struct flaw flaw);

/* Starts a segment after `zxid`, dropping later records, or without `keep` all of them. */
uint64_t log_continue(struct store *store, uint64_t zxid, bool keep);

/* Drops the segments that end by `zxid`, but for about `retained` bytes of the newest of them. */
void log_compact(struct store *store, uint64_t zxid, uint64_t retained);
void log_note_written(struct store *store, const struct task *task);

/* Keeps the reserve as large as it should be. */
void free_space_keep(struct store *store);

/* Would dropping the log make a difference that is worth a snapshot? */
bool free_space_is_tight(const struct store *store);

void snapshots_init(struct store *store, const struct tree *tree);

/* Queues `name` to become the snapshot. */
void snapshots_adopt(struct store *store, const char *name, uint64_t zxid, uint64_t estimate);

/* The log between two snapshots. */
uint64_t snapshots_interval_bytes(const struct store *store);

void retention_init(struct store *store);
void retention_flush(struct store *store);

/* Call these just before the file's removal or replacement is queued. */
void retention_keep_snapshot(struct store *store, uint64_t next_zxid);
void retention_keep_segment(struct store *store, const struct segment *segment, uint64_t committed);
void retention_note_kept(struct store *store, struct past_file file);

/* Removes at least `bytes` of history now, if there is that much. Returns how much it was. */
uint64_t retention_give_way(struct store *store, uint64_t bytes);

/* The oldest snapshot that is being sent, or `zxid` if that is older. */
uint64_t senders_oldest(struct store *store, uint64_t zxid);

/* A member's log as consensus needs it in memory: where each epoch ends, and the newest records,
 * laid out as they are sent. Older records are only in the store. */
#pragma once

#include "cluster/zab/record.h"

struct history {
    uint64_t last;
    struct buffer epoch_ends; /* of uint64_t: the last zxid of each epoch, oldest first */
    uint64_t tail_base;       /* the tail holds every record after this one */
    struct buffer tail;       /* a run of records */
    struct buffer positions;  /* of struct position: one for each record in `tail` */
    size_t forgotten;         /* how many of those are no longer wanted */
};

/* A run of records, as in the tail and in messages. */
void run_put(struct buffer *run, uint64_t zxid, struct slice bytes);
struct slice run_take(struct reader *run, uint64_t *zxid);

/* Starts again, with nothing after `zxid`. */
void history_reset(struct history *history, uint64_t zxid);
void history_free(struct history *history);

/* The zxid must follow the last. */
void history_append(struct history *history, uint64_t zxid, struct slice bytes);

/* Drops what follows `zxid`, which is `tail_base` or in the tail. */
void history_truncate(struct history *history, uint64_t zxid);

/* Lets go of the tail up to `zxid`, which is in it. */
void history_forget(struct history *history, uint64_t zxid);

/* The greatest zxid of the same epoch as `zxid`, and no greater, that is in the history; or 0.
 * Epochs that ended before the last reset are not known. */
uint64_t history_match(const struct history *history, uint64_t zxid);

/* Appends, as varints, the last zxid of up to `most` epochs that end after `zxid`. */
void history_put_epoch_ends(const struct history *history, uint64_t zxid, size_t most,
                            struct buffer *bytes);

/* How many records follow `zxid`, in the epochs that are known. */
uint64_t history_count_after(const struct history *history, uint64_t zxid);

/* The run of records that follow `zxid`, which is at least `tail_base`, up to the one that reaches
 * `bytes`. Good until the history changes. Sets `last` to the zxid that it ends with. */
struct slice history_run_after(const struct history *history, uint64_t zxid, size_t bytes,
                               uint64_t *last);

size_t history_bytes_after(const struct history *history, uint64_t zxid);

/* One file of the log: a header, then batches of records, each written with one sync.
 *
 * Bytes that were written are never changed. To drop a suffix of the log, a new segment names the
 * segment and the record that it follows, and whatever came after that record no longer counts. */
#pragma once

#include "cluster/store/frame.h"
#include "cluster/store/store.h"
#include "engine/base/list.h"

#define SEGMENT_HEADER_BYTES 96

struct segment {
    /* The header. */
    uint64_t number;
    uint64_t previous; /* the segment that holds `after`, or 0 if the log starts here */
    uint64_t after;    /* the zxid before the first record */
    uint64_t salt;     /* random, so that no stored value can pass for a batch */

    uint64_t last;       /* the last zxid that counts; `after` if there is none */
    uint64_t length;     /* where the next batch goes */
    uint64_t written;    /* where the first batch that is not yet on disk goes */
    struct buffer index; /* of struct batch_place */
    struct list link;
};

struct batch_place {
    uint64_t offset;
    uint64_t after;
};

/* A batch that is being made. */
struct batch {
    struct batch_place place;
    uint64_t salt;
    struct buffer bytes;
};

struct segment *segment_create(uint64_t number, uint64_t previous, uint64_t after, uint64_t salt);
void segment_destroy(struct segment *segment);
void segment_put_header(struct buffer *bytes, const struct segment *segment);

/* Add to a batch at the segment's end, and seal it before writing it. */
void segment_begin_batch(struct segment *segment, struct batch *batch);
void segment_append(struct segment *segment, struct batch *batch, uint64_t zxid,
                    struct slice payload);
void batch_seal(struct batch *batch);
uint64_t batch_end(const struct batch *batch);

/* A walk over records. */
struct walk {
    uint64_t after; /* rises as records are visited */
    store_visitor *visit;
    void *context;
    bool stopped; /* by the visitor */
};

/* These visit records up to the segment's `last`. */
struct flaw segment_walk(struct disk *disk, const struct segment *segment, struct walk *walk);
void batch_walk(const struct batch *batch, const struct segment *segment, struct walk *walk);

/* The same for a segment under any name, whose header must say that it follows `after`. It stops at
 * the first flaw. */
void segment_walk_file(struct disk *disk, const char *name, uint64_t after, uint64_t last,
                       struct walk *walk);

/* Checking a segment that was found on disk. */
struct segment_check {
    uint64_t until;  /* the record that the next segment follows; 0 if this is the newest */
    uint64_t synced; /* the file is known to have been durable up to here */
    uint64_t sought; /* a zxid */
    /* Results. */
    bool found;          /* `sought` is a record, or the one before the first */
    bool torn;           /* a batch that was never acknowledged follows the sound ones */
    uint64_t last_batch; /* the offset of the last sound batch, or 0 */
    struct flaw flaw;
};

/* Returns the sound part of the segment, or NULL if its header is not sound. */
struct segment *segment_load(struct disk *disk, uint64_t number, struct segment_check *check);

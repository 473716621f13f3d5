/* How every file of the store begins: a preamble with its kind and format version, then frames.
 * A frame's checksum covers all that came before it, so frames cannot be swapped or left out. */
#pragma once

#include "cluster/store/disk.h"

/* Four letters, in the preamble. */
#define KIND_STATE "stat"
#define KIND_MARK "mark"
#define KIND_SEGMENT "logs"
#define KIND_SNAPSHOT "snap"

/* These append. `chain` is what the last call returned. */
uint64_t frame_put_preamble(struct buffer *bytes, const char *kind);
uint64_t frame_put(struct buffer *bytes, uint64_t chain, struct slice payload);

/* What is wrong with a file. */
struct flaw {
    enum flaw_kind {
        FLAW_NONE,
        FLAW_MISSING,
        FLAW_SHORT,
        FLAW_CHECKSUM,
        FLAW_MALFORMED,
        FLAW_UNREADABLE,
        /* These two are not damage, so they are no reason to repair anything. */
        FLAW_VERSION,
        FLAW_SYSTEM,
    } kind;
    uint64_t offset;
    uint32_t detail; /* the version, or the errno */
};

struct flaw flaw_of_errno(int negative_errno, uint64_t offset);

/* Appends a sentence without a full stop, which names the file and the offset. */
void flaw_format(struct buffer *text, const struct disk *disk, const char *name, struct flaw flaw);

struct frame_reader {
    struct disk *disk;
    const char *kind;
    int file;
    uint64_t size;   /* raise it to read on in a file that has grown */
    uint64_t offset; /* of the next frame */
    uint64_t chain;
    struct buffer raw; /* the last frame as stored, with the preamble if it is the first */
    struct flaw flaw;
};

/* Close the reader whether or not this succeeds. */
bool frame_open(struct frame_reader *reader, struct disk *disk, const char *name, const char *kind);
void frame_close(struct frame_reader *reader);

/* The payload is good until the next call. False sets `flaw`, and does not move on. */
bool frame_next(struct frame_reader *reader, struct slice *payload);

/* Appends the payload of a file's first frame. */
struct flaw frame_read_first(struct disk *disk, const char *name, const char *kind,
                             struct buffer *payload);

/* Appends a whole file of one frame. */
void frame_put_file(struct buffer *bytes, const char *kind, struct slice payload);

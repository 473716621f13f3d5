/* The record of which processes hold or have lost what, so that they are still fenced after the
 * mount restarts. It has to outlive the daemon and the emptying of its data directory, but not the
 * host, so it is kept under /run, by mount point, and is never synced.
 *
 * It is a run of RECORD_BYTES slots. The first holds RECORD_HEADER, padded with zeros. Each of the
 * rest is six 64-bit numbers, in the order of struct record, or all zeros when it is free.
 *
 * A second file, with ".notes" after the name, has a struct note for each slot. It only explains a
 * fence to the operator, so nothing depends on it. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"
#include "engine/session.h"

#define RECORD_BYTES 48
#define RECORD_HEADER "quorumfs owners 1\n"

struct record {
    uint64_t session;
    uint64_t key;
    uint64_t directory; /* this and `node` are by fence_mark_of */
    uint64_t node;
    struct holder holder; /* its stamp covers the boot id and the start time */
};

struct note {
    uint64_t key;      /* the record's */
    int64_t fenced_at; /* in wall ms, or 0 */
    char path[240];    /* of the node when the hold was taken, cut short if need be */
};

struct record_file {
    int descriptor; /* -1 if nothing is kept */
    int notes;
    struct buffer path;
    struct buffer notes_path;
    uint32_t slots;
    struct buffer free_slots;
    bool complained;
};

/* Calls `visit` with each record. `fallback` is for a user without a runtime directory; if that is
 * NULL too, nothing is kept. */
bool record_open(struct record_file *file, const char *mount_point, const char *fallback,
                 void (*visit)(void *context, const struct record *record, uint32_t slot),
                 void *context, struct failure *failure);
/* Removes the file if `empty`. */
void record_close(struct record_file *file, bool empty);

/* Returns its slot. */
uint32_t record_add(struct record_file *file, const struct record *record);
void record_remove(struct record_file *file, uint32_t slot);
void record_replace(struct record_file *file, uint32_t slot, const struct record *record);

/* Gives an empty note if the slot has none for that key. */
struct note record_read_note(const struct record_file *file, uint32_t slot, uint64_t key);
void record_write_note(const struct record_file *file, uint32_t slot, const struct note *note);

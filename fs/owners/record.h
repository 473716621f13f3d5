/* The file "owners": which processes hold or have lost what, so that they are still fenced after
 * the mount restarts. It only has to outlive the daemon, not the host, so it is never synced.
 *
 * It is a run of RECORD_BYTES slots. The first holds RECORD_HEADER, padded with zeros. Each of the
 * rest is six 64-bit numbers, in the order of struct record, or all zeros when it is free. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"
#include "engine/session.h"

#define RECORD_BYTES 48
#define RECORD_HEADER "quorumfs owners 1\n"

struct record {
    uint64_t session;
    uint64_t key;
    uint64_t directory;
    uint64_t node;
    struct holder holder; /* its stamp covers the boot id and the start time */
};

struct record_file {
    int descriptor; /* -1 if nothing is kept */
    uint32_t slots;
    struct buffer free_slots;
    bool complained;
};

/* Calls `visit` with each record. A NULL `directory` keeps nothing. */
bool record_open(struct record_file *file, const char *directory,
                 void (*visit)(void *context, const struct record *record, uint32_t slot),
                 void *context, struct failure *failure);
void record_close(struct record_file *file);

/* Returns its slot. */
uint32_t record_add(struct record_file *file, const struct record *record);
void record_remove(struct record_file *file, uint32_t slot);

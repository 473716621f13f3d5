/* The mark says how far the log was durable. It is written after each sync and is never synced
 * itself, so it may be behind. It shows up a tail that was lost whole, and a lost file. */
#pragma once

#include "cluster/store/frame.h"

struct mark {
    uint64_t segment;
    uint64_t offset;
};

/* Appends the whole file. */
void mark_put(struct buffer *bytes, struct mark mark);

/* Gives zeros if there is a flaw. */
struct flaw mark_read(struct disk *disk, struct mark *mark);

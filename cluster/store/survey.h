/* What a data directory holds, and how much of it is sound. A survey changes nothing. */
#pragma once

#include "cluster/store/log.h"

struct survey {
    struct buffer state;
    bool has_state;
    struct store_image image;
    bool has_snapshot;
    struct log log; /* goes on from the image's zxid, or from before it */
    /* Where the newest segment's last batch starts, if it may not have been synced; else 0. */
    uint64_t unsynced;
    bool torn;

    /* Something that was durable is missing. `findings` has a line for each flaw, harmless ones
     * too, and `loss` is the line for the earliest loss. */
    bool damaged;
    struct buffer findings;
    struct buffer loss;
    uint64_t last_seen; /* the highest zxid in any sound part of any file */

    /* Names, each followed by a NUL. */
    struct buffer obsolete;  /* of no more use */
    struct buffer spoiled;   /* damaged, or cut off by damage */
    struct buffer set_aside; /* by an earlier repair */
};

/* False if the files cannot be judged, as when they are of a later format. Free it either way. */
bool survey_take(struct survey *survey, struct disk *disk, uint64_t seed, struct failure *failure);
void survey_free(struct survey *survey);

/* Reading a member's history: the trees that it has on disk, and the committed records after them.
 *
 * This is for a forked copy of the member. It blocks, and it takes the copy of the store as a list
 * of the files that there were. The member may since have moved them into history or removed them.
 * Any file may be damaged, and there may be records missing between two trees. */
#pragma once

#include "cluster/store/store.h"

struct past {
    uint64_t *bases; /* the zxids of the trees, rising; 0 stands for the empty tree */
    size_t base_count;
    /* The rest is private. */
    const struct store *store;
    struct disk *disk;
    uint64_t committed;
};

/* `disk` is the store's directory. Nothing after the zxid `committed` is ever shown. False if the
 * member keeps no history. */
bool past_open(struct past *past, const struct store *store, struct disk *disk, uint64_t committed);
void past_close(struct past *past);

/* The tree at one of the bases, which the caller owns. NULL if it is damaged or gone. */
struct tree *past_load(const struct past *past, uint64_t base, uint64_t seed);

/* Visits the records after `after`, which is a base or a record, in order and with none left out.
 * It ends after the record `until`, when the visitor stops it, or where the next record is missing.
 */
void past_walk(const struct past *past, uint64_t after, uint64_t until, store_visitor *visit,
               void *context);

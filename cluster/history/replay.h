/* Replaying history: loading a stored tree, and having the engine apply the records after it. */
#pragma once

#include "cluster/history/question.h"
#include "cluster/store/past.h"
#include "cluster/zab/record.h"
#include "engine/apply.h"

struct replay {
    const struct past *past;
    struct tree *tree;
    /* These two may be NULL. `result` is NULL for a record that held no transaction. */
    void (*changed)(struct replay *replay, const struct change *change);
    void (*applied)(struct replay *replay, const struct result *result);
    struct record record; /* the one that is being applied */
};

/* Loads the tree of `past->bases[base]`. False if that is damaged or gone. */
bool replay_open(struct replay *replay, size_t base);
void replay_close(struct replay *replay);

/* Applies the records up to `moment`, or with MOMENT_NONE all. False if it stops short of that,
 * because a record is missing. */
bool replay_to(struct replay *replay, struct moment moment);

static inline struct moment moment_of_zxid(uint64_t zxid)
{
    return (struct moment){MOMENT_ZXID, zxid};
}

/* Did the record come after the moment? All come after MOMENT_NONE. */
bool record_is_after(const struct record *record, struct moment moment);

/* The time of the first record after the base, or 0 if that is missing. */
int64_t base_next_time(const struct past *past, size_t base);

/* Is the base's tree known to hold nothing from after the moment? */
bool base_precedes(const struct past *past, size_t base, struct moment moment);

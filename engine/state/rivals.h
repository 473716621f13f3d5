/* The drafts that are not superseded, grouped by what they will write: the value of one node, or
 * one new name. So an operation finds those that concern it without looking at any others. */
#pragma once

#include "engine/state/holds.h"

/* One session's drafts being published, at one zxid. */
struct sifting {
    uint64_t zxid;
    uint64_t session;
};

struct rivals {
    struct list drafts; /* of draft.in_rivals; those that claim come first */
    uint64_t count;
    struct sifting sifted; /* zero once another draft has joined */
    struct table_link link;
};

/* Those of `name` in the directory `node`, or with an empty name of its own value. NULL if none. */
struct rivals *rivals_find(const struct tree *tree, uint64_t node, struct slice name);

/* For holds_close and holds_open. They pass over a hold that is nobody's rival. */
void rivals_join(struct tree *tree, struct hold *hold);
void rivals_leave(struct tree *tree, struct hold *hold);

/* Puts the oldest first. It is only for drafts among which no claim is left. */
void rivals_sort(struct rivals *rivals);

/* Does it take the name or the version, so that nobody else can? */
bool draft_is_claim(const struct draft *draft);

static inline struct hold *rival_of(const struct list *in_rivals)
{
    return CONTAINER_OF(in_rivals, struct draft, in_rivals)->hold;
}

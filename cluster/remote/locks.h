/* Locks on files. A place in a file's line is a hidden ephemeral node beside the file: a contender.
 * Contenders stand in the order of their czxids, and one is granted when none before it conflicts,
 * so every host comes to the same answer. An upgrade is a second contender, and a downgrade a
 * write. */
#pragma once

#include "cluster/remote/plan.h"

struct locks {
    struct table lines;      /* by the path that their contenders start with */
    struct table contenders; /* by session and key */
    struct list changed;     /* of lines */
    uint64_t sought;         /* the node of this mount's latest OP_LOCK */
};

/* Takes the reading if it is a contender's. Unless it is `timely`, it tells of changes that the
 * mirror does not show yet, and counts only as a contender that is in the way. */
void locks_take_reading(struct remote *remote, const struct reading *reading, bool timely);

/* Brings the mirror's locks into line with the contenders, and so grants them. */
void locks_settle(struct remote *remote);

/* Is a lock on the file held or awaited? */
bool locks_are_on(const struct remote *remote, const struct node *file);

/* Has the feed look at every contender. */
void locks_look(struct remote *remote);
void locks_free(struct remote *remote);

/* lock_plans.c. For a transaction of one OP_LOCK. */
void locks_plan(struct remote *remote, struct plan *plan, const struct txn *txn);
void locks_plan_release(struct remote *remote, struct plan *plan, uint64_t key);

/* Which process owns what a caller makes. `mkdir lock@ephemeral` comes from a mkdir that is about
 * to exit, so the owner is the script that ran it. A lock that ends early is unsafe and one that
 * ends late is not, so in doubt the longer-lived process is chosen. */
#pragma once

#include <sys/types.h>

#include "engine/session.h"

struct owner {
    struct holder holder; /* of an ephemeral; pid 0 is the mount */
    struct holder script; /* the caller's own owner, whatever the name says: @last is kept for it */
    bool named;           /* the name chose `holder` */
    /* When bash opens the file of `hostname > f`, it looks like a subshell. If it then runs a
     * program, the owner is `after_exec` instead. */
    bool undecided;
    struct holder after_exec;
};

/* `named` is a name_flags.owner. Returns 0, ESRCH for a pid that names nobody, or EPERM for a
 * caller that cannot be seen. */
int owner_find(pid_t thread, uint32_t named, struct owner *owner);

/* Looks whether an undecided owner has run a program. owner_decide also ends the doubt. */
void owner_review(struct owner *owner);
void owner_decide(struct owner *owner);

/* For a file that it has neither written nor closed: a subshell has children by now, and any other
 * fork may only be slow to run its program. */
void owner_decide_early(struct owner *owner);

/* Might the thread, which is waiting in an open, ignore an error from close? */
bool owner_may_be_shell(pid_t thread);

static inline bool holder_equal(struct holder a, struct holder b)
{
    return a.pid == b.pid && a.stamp == b.stamp;
}

/* The rule for which process owns an ephemeral: the script, the process that $$ names.
 * `mkdir lock@ephemeral` comes from a mkdir that is about to exit, so it cannot be the caller. */
#pragma once

#include <sys/types.h>

#include "engine/session.h"

struct script {
    struct holder process;
    /* A subshell on the way that may be a background job after all, or pid 0. If the script exits
     * first, this takes over its holds: a lock that ends early is unsafe, and a late one is not. */
    struct holder heir;
};

/* Returns 0, EPERM for a caller that cannot be seen, or EOWNERDEAD for a tool that nothing waits
 * for. It may block, so it is for an errand: see inquiry.h. */
int owner_find_script(pid_t thread, struct script *script);

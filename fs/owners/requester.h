/* Which process a transaction is from, for the history. Only the loop's thread may call this. */
#pragma once

#include <sys/types.h>

#include "engine/txn.h"

/* The process that `thread` belongs to. For one that has just exited it is what was last seen of
 * it, and for thread 0 it is empty. The command is good until the next call. */
struct requester requester_of(pid_t thread);

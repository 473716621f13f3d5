/* The fence. A process that lost a hold with the mount's session may believe that it still has it,
 * so it and its descendants may change nothing, until they take a new hold in that directory. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct fs;
struct node;

/* 0 or ENOLCK. A caller is let through that is taking a hold in the directory `takes_in` where it
 * lost one, or reopening the node `reopens` whose lock it lost. Either may be 0. */
int fence_check(struct fs *fs, pid_t thread, uint64_t takes_in, uint64_t reopens);

/* For the thread's process, and those of its ancestors that are `uid`'s. */
void fence_lift(struct fs *fs, pid_t thread, uid_t uid);

/* For the process `fenced`. Returns 0, ESRCH if it has no fence, or EPERM if it is not `uid`'s. */
int fence_lift_from(struct fs *fs, pid_t fenced, pid_t thread, uid_t uid);

/* How a record names a node, or 0 for NULL. An id would not do: over an outside ensemble, ids are
 * new at each start. */
uint64_t fence_mark_of(const struct node *node);

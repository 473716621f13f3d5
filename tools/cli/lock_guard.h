/* The guard of `quorumfs lock`: a process that keeps the lock's descriptor, and kills the command's
 * group before the mount's session could expire. Its timer does not depend on the mount answering,
 * nor on its parent, which may be stopped or killed. The lock goes only after the group has. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "tools/cli/mounted_path.h"

struct lock_guard {
    pid_t pid;
    int socket;
    uint64_t token; /* the zxid of the grant */
    int patience_ms;
};

/* Takes over `lock`, a descriptor whose lock is granted. Returns 0, or an errno if it is lost. */
int lock_guard_start(struct lock_guard *guard, const struct mounted_path *path, int lock);

/* For the command's process: returns once its group is guarded, or exits. */
void lock_guard_enter(void *guard);

/* Releases the lock. False if the command was stopped for its sake. */
bool lock_guard_finish(struct lock_guard *guard);

/* A thread's process and its ancestors. A request may compare them with thousands of open files or
 * locks, so each is read from /proc once, when it is first needed. It never blocks. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "fs/limits.h"

struct ancestry {
    pid_t thread;
    size_t known;
    pid_t pids[PROC_ANCESTORS];
};

void ancestry_begin(struct ancestry *ancestry, pid_t thread);

/* The thread's process at 0, its parent at 1, and so on. It is 0 beyond the last. */
pid_t ancestry_at(struct ancestry *ancestry, size_t level);

/* Is `process` the thread's own, or above it? */
bool ancestry_has(struct ancestry *ancestry, pid_t process);

/* The same, for a single question. */
bool thread_descends_from(pid_t thread, pid_t process);

/* Work beside the loop, in a thread or in a forked copy of the daemon. */
#pragma once

#include <signal.h>
#include <sys/types.h>

/* Signals are for the loop's thread, so block them while starting another. Returns the old mask. */
sigset_t worker_block_signals(void);

/* Forks, with a pipe from the child to the parent, and sets `pipe` to each one's end. The child
 * takes no signal, yields the CPU to its parent, and dies with it. Of the parent's descriptors it
 * has only standard error and `kept_file`. Returns as fork() does, but a failure is -errno. */
pid_t worker_fork(const char *name, int kept_file, int *pipe);

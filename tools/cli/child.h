/* Running the CMD of `lock`, `register` and `watch`. It gets a process group of its own, so that
 * all of it can be stopped; signals sent to this process go on to that group, and the terminal goes
 * to it when it asks. It is killed if this process is. Only the main thread may call these. */
#pragma once

#include <sys/types.h>

#define TOKEN_VARIABLE "QUORUMFS_TOKEN" /* set for the command of `lock` */

/* Runs `enter_guard`, if it is not NULL, in the new process before the command. Threads that are
 * started between this and child_wait take no signals. */
pid_t child_start(char **words, void (*enter_guard)(void *guard), void *guard);

/* Returns the command's wait status once no child of ours is left in its group. The group is killed
 * once the command has died of a signal or was asked to end, or if our child `companion`, which may
 * be 0, ends first. */
int child_wait(pid_t child, pid_t companion);

/* The last signal that was passed on and that asks a process to end, or 0. */
int child_ending_signal(void);

/* Ends this process in the way that the wait status tells of. */
_Noreturn void exit_like(int status);

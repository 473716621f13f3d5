/* What /proc tells of other processes.
 *
 * A process that is in exec() holds a lock that some of its /proc files need, and closes files
 * while it does, which waits for this mount. So what may block belongs in an errand: see errand.h.
 */
#pragma once

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "engine/base/buffer.h"
#include "engine/session.h"

#define PROCFS_TEXT_BYTES 4096

struct procfs_facts {
    struct holder self;
    pid_t parent;
    pid_t group;
    pid_t session;
    pid_t terminal_group;     /* the one in the foreground of its terminal, or 0 */
    uint64_t ignored_signals; /* bit 0 is signal 1 */
    uint64_t stack;           /* the address that its program began with; 0 if that is hidden */
    uint64_t priority;        /* it grows with `nice` */
    uint64_t reaped_faults;   /* the page faults of its reaped children, which each child raises */
    uint64_t cpu_ticks;       /* of 10 ms */
    char state;               /* 'R' while it runs, and 'S' in an ordinary sleep */
    bool forked;              /* and has run no program of its own since */
    bool exiting;             /* or a zombie */
    int fatal_signal;         /* that is ending it, or 0; 0 too if that is hidden */
    char command[16];
};

static inline bool procfs_ignores(const struct procfs_facts *process, int signal)
{
    return process->ignored_signals & 1U << (signal - 1);
}

/* Opens /proc/PID/FILE for reading, or gives -1. */
int procfs_open(pid_t pid, const char *file);

/* The start of /proc/PID/FILE, in `text` and followed by a NUL. Empty if it cannot be read.
 * "status", "statm" and "comm" never block, and others may. */
struct slice procfs_text(pid_t pid, const char *file, char text[PROCFS_TEXT_BYTES]);

/* The same with the whole file, which is appended to `storage`. */
struct slice procfs_read_file(pid_t pid, const char *file, struct buffer *storage);

/* These never block. */

/* Both give 0 for one that is gone. */
pid_t procfs_process_of(pid_t thread);
pid_t procfs_parent_of(pid_t process);

bool procfs_is_thread_of(pid_t thread, pid_t process);
uid_t procfs_user_of(pid_t process); /* -1 if it is gone */

/* The last that the thread has started and not reaped, 0 for none, or -1 if that cannot be told. */
pid_t procfs_youngest_child(pid_t thread);

/* Counts and gives the first `most` that `parent` has started after `child` and not reaped. */
size_t procfs_later_children(pid_t parent, pid_t child, pid_t *later, size_t most);

/* Is the thread on its way out, or gone? */
bool procfs_is_ending(pid_t thread);
bool procfs_read_if_ending(pid_t thread, struct procfs_facts *facts);

/* The pid that it has in its own namespace. */
pid_t procfs_own_pid(pid_t process);

/* The rest may block. */

bool procfs_read(pid_t process, struct procfs_facts *facts);

/* Where the link /proc/PID/FILE leads, or empty. It does not block for a thread in an open(). */
struct slice procfs_link(pid_t pid, const char *file, char target[PATH_MAX]);

/* Is `child` a copy of `parent`, and not an orphan that another program has adopted? */
bool procfs_is_fork_of(const struct procfs_facts *child, const struct procfs_facts *parent);

/* Is that descriptor the same open file in both? */
bool procfs_inherits(pid_t child, pid_t parent, int descriptor);

/* A bit for each of the child's first descriptors that is a pipe, and not from its parent. */
unsigned procfs_own_pipes(pid_t child, pid_t parent);

/* What the process is blocked for. Without the right to trace it, only a sigsuspend() shows. */
enum procfs_wait {
    WAIT_UNTOLD,
    WAIT_COMMAND, /* wait4(), or a read() that is not of its standard input */
    WAIT_OTHER,
} procfs_wait_of(pid_t process);

/* Our pid for the process that `viewer` knows as `pid`, or 0. */
pid_t procfs_translate(pid_t viewer, pid_t pid);

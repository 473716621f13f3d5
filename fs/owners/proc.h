/* What /proc tells of other processes.
 *
 * A process that is in exec() holds a lock that some of its /proc files need, and closes files
 * while it does, which waits for this mount. So the functions marked "may hang" run in
 * proc_guarded. */
#pragma once

#include <sys/types.h>

#include "engine/session.h"

#define PROC_NAME_BYTES 64
#define PROC_TEXT_BYTES 4096

struct proc_facts {
    struct holder self;
    pid_t parent;
    bool forked;  /* and has run no program of its own since */
    bool exiting; /* or a zombie */
    char command[16];
};

/* Runs `work` on a copy of `data` in a thread of its own, and copies the result back. False, with
 * `data` unchanged, if that takes longer than PROC_PATIENCE_SECONDS. */
bool proc_guarded(void (*work)(void *data), void *data, size_t size);

/* The start of /proc/PID/FILE, in `text` and followed by a NUL. Empty if it cannot be read. */
struct slice proc_text(pid_t pid, const char *file, char text[PROC_TEXT_BYTES]);

/* These give 0 for one that is gone. */
pid_t proc_process_of(pid_t thread);
pid_t proc_parent_of(pid_t process);

bool proc_is_thread_of(pid_t thread, pid_t process);
bool proc_belongs_to(pid_t process, uid_t uid);
bool proc_has_children(pid_t thread);

/* Is `ancestor` the thread's own process, or above it? */
bool proc_descends_from(pid_t thread, pid_t ancestor);

/* Our pid for the process that `viewer` knows as `pid`, or 0. */
pid_t proc_translate(pid_t viewer, pid_t pid);

/* Finds the process's stamp. Returns 0, ESRCH, or EAGAIN if it could not be read in time. */
int proc_identify(pid_t process, struct holder *holder);

/* These may hang, unless the process is known to be waiting for a call other than FLUSH. */
bool proc_read(pid_t process, struct proc_facts *facts);
bool proc_program(pid_t process, char name[PROC_NAME_BYTES]);
void proc_applet(pid_t process, char name[PROC_NAME_BYTES]);

/* May hang. Does `process` write to a pipe that `reader` reads and that it does not? */
bool proc_pipes_to(pid_t process, pid_t reader);

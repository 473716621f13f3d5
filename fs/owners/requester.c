/* A command's name is in /proc/PID/comm. Unlike `cmdline` and `exe`, that file takes no lock that a
 * process can hold while it waits for this mount, so reading it never waits.
 *
 * Finding the file is what costs, so the files of recent callers stay open. A name that was only
 * remembered would be wrong after an exec, or once the pid is used again, and nothing tells of
 * those. An open file gives the present name in one call, and fails once its process is gone. */
#include "fs/owners/requester.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "fs/owners/procfs.h"

#define RECENT_CALLERS 16
#define COMM_BYTES 16 /* the longest name of a user's process, and a newline */

struct recent_caller {
    pid_t thread; /* 0 if the slot is free */
    pid_t process;
    int file;
    size_t length;
    char command[COMM_BYTES];
};

static bool read_command(struct recent_caller *caller)
{
    ssize_t count = pread(caller->file, caller->command, sizeof caller->command, 0);
    if (count > 0)
        caller->length = (size_t)count - 1;
    return count > 0;
}

/* Leaves the slot alone if the thread is gone. */
static void meet(struct recent_caller *slot, pid_t thread)
{
    char path[32];
    struct recent_caller caller = {.thread = thread, .process = procfs_process_of(thread)};
    snprintf(path, sizeof path, "/proc/%d/comm", caller.process);
    caller.file = open(path, O_RDONLY | O_CLOEXEC);
    if (caller.file < 0)
        return;
    read_command(&caller);
    if (slot->thread != 0)
        close(slot->file);
    *slot = caller;
}

struct requester requester_of(pid_t thread)
{
    static struct recent_caller recent[RECENT_CALLERS];
    if (thread <= 0)
        return (struct requester){0};
    struct recent_caller *slot = &recent[thread % RECENT_CALLERS];
    if (slot->thread != thread || !read_command(slot))
        meet(slot, thread);
    if (slot->thread != thread)
        return (struct requester){.pid = (uint32_t)thread};
    return (struct requester){(uint32_t)slot->process, slice_of(slot->command, slot->length)};
}

#include "fs/owners/process.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fs/owners/last.h"
#include "fs/owners/proc.h"
#include "fs/state.h"

static void free_process(uv_handle_t *poll)
{
    struct process *process = poll->data;
    close(process->pidfd);
    free(process);
}

static void unwatch(struct process *process)
{
    last_forget_all(process);
    table_remove(&process->fs->processes, &process->link);
    uv_close((uv_handle_t *)&process->poll, free_process);
}

static void bury(struct process *process)
{
    claims_end_process(process);
    unwatch(process);
}

static void hear_exit(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    bury(poll->data);
}

struct process *process_find(const struct fs *fs, pid_t pid)
{
    struct table_link *link = table_find(&fs->processes, (uint64_t)pid);
    return link != NULL ? CONTAINER_OF(link, struct process, link) : NULL;
}

/* The stamp is checked after the pidfd is taken, so that the pid cannot change hands in between. */
static int open_process(struct holder holder)
{
    int pidfd = (int)syscall(SYS_pidfd_open, (pid_t)holder.pid, 0); /* glibc wraps it from 2.36 */
    if (pidfd < 0) {
        errno = errno == EINVAL || errno == ENOENT ? ESRCH : errno; /* the pid is now a thread's */
        return -1;
    }
    struct holder found;
    int error = proc_identify((pid_t)holder.pid, &found);
    struct pollfd exit = {.fd = pidfd, .events = POLLIN};
    if (poll(&exit, 1, 0) <= 0 && (error != 0 || holder_equal(found, holder)))
        return pidfd;
    close(pidfd);
    errno = ESRCH;
    return -1;
}

struct process *process_watch(struct fs *fs, struct holder holder)
{
    struct process *process = process_find(fs, (pid_t)holder.pid);
    if (process != NULL && holder_equal(process->holder, holder))
        return process;
    errno = ESRCH;
    int pidfd = holder.pid != 0 && !fs->stopping ? open_process(holder) : -1;
    if (pidfd < 0)
        return NULL;
    if (process != NULL) /* its exit has not been heard yet, and its pid is in use again */
        bury(process);
    process = allocate(sizeof *process);
    process->fs = fs;
    process->holder = holder;
    process->pidfd = pidfd;
    list_init(&process->claims);
    list_init(&process->lost);
    list_init(&process->last_names);
    table_insert(&fs->processes, &process->link, holder.pid);
    CHECK(uv_poll_init(fs->loop, &process->poll, pidfd) == 0);
    process->poll.data = process;
    uv_poll_start(&process->poll, UV_READABLE, hear_exit);
    return process;
}

void processes_stop(struct fs *fs)
{
    table_for_each (link, &fs->processes)
        unwatch(CONTAINER_OF(link, struct process, link));
    table_free(&fs->processes);
}

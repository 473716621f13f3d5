#include "fs/owners/process.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fs/owners/errand.h"
#include "fs/owners/last.h"
#include "fs/owners/procfs.h"
#include "fs/state.h"

static void free_process(uv_handle_t *poll)
{
    struct process *process = poll->data;
    close(process->pidfd);
    free(process);
}

static void unwatch(struct process *process)
{
    errand_cancel(process->check);
    last_forget_all(process);
    charge_set(&process->charge, 0);
    list_remove(&process->as_heir);
    list_for_each (link, &process->heirs)
        list_remove(link);
    table_remove(&process->fs->processes, &process->link);
    uv_close((uv_handle_t *)&process->poll, free_process);
}

/* False if it is to be called again. A pidfd stays readable, so hear_exit runs in the next turn. */
static bool bury(struct process *process)
{
    struct list *first = list_pop(&process->heirs);
    if (first != NULL) {
        struct process *heir = CONTAINER_OF(first, struct process, as_heir);
        for (struct list *next; (next = list_pop(&process->heirs)) != NULL;)
            list_append(&heir->heirs, next);
        claims_pass_on(process, heir);
    }
    bool done = claims_end_process(process);
    if (done)
        unwatch(process);
    return done;
}

static void hear_exit(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    bury(poll->data);
}

struct process *process_find(const struct fs *fs, pid_t pid, const struct process *after)
{
    struct table_link *link =
        after != NULL ? table_find_next(&after->link) : table_find(&fs->processes, (uint64_t)pid);
    return link != NULL ? CONTAINER_OF(link, struct process, link) : NULL;
}

struct process *process_of(const struct fs *fs, struct holder holder)
{
    struct process *process = NULL;
    while ((process = process_find(fs, (pid_t)holder.pid, process)) != NULL) {
        if (holder_equal(process->holder, holder))
            break;
    }
    return process;
}

static int open_pidfd(uint32_t pid)
{
    int pidfd = (int)syscall(SYS_pidfd_open, (pid_t)pid, 0); /* glibc wraps it from 2.36 */
    if (pidfd < 0) {
        errno = errno == EINVAL || errno == ENOENT ? ESRCH : errno; /* the pid is now a thread's */
        return -1;
    }
    if (poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) <= 0)
        return pidfd;
    close(pidfd);
    errno = ESRCH;
    return -1;
}

static void read_stamp(void *data)
{
    struct holder *holder = data;
    struct procfs_facts facts;
    if (procfs_read((pid_t)holder->pid, &facts))
        *holder = facts.self;
}

/* The stamp is read after the pidfd was taken, so that the pid cannot change hands in between. */
static void hear_stamp(void *context, const void *data)
{
    struct process *process = context;
    process->check = NULL;
    bool replaced = data != NULL && !holder_equal(*(const struct holder *)data, process->holder);
    while (replaced && !bury(process)) {
    }
}

struct process *process_watch(struct fs *fs, struct holder holder)
{
    struct process *process = process_of(fs, holder);
    if (process != NULL)
        return process;
    errno = ESRCH;
    int pidfd = holder.pid != 0 && !fs->stopping ? open_pidfd(holder.pid) : -1;
    if (pidfd < 0)
        return NULL;
    process = allocate(sizeof *process);
    process->fs = fs;
    process->holder = holder;
    process->pidfd = pidfd;
    uid_t user = procfs_user_of((pid_t)holder.pid);
    process->charge = charge_to(account_of(fs, user), OWNER_BYTES);
    list_init(&process->claims);
    list_init(&process->lost);
    list_init(&process->last_names);
    list_init(&process->heirs);
    table_insert(&fs->processes, &process->link, holder.pid);
    CHECK(uv_poll_init(fs->loop, &process->poll, pidfd) == 0);
    process->poll.data = process;
    uv_poll_start(&process->poll, UV_READABLE, hear_exit);
    process->check =
        errand_start(fs->loop, user, read_stamp, &holder, sizeof holder, hear_stamp, process);
    return process;
}

void process_name_heir(struct fs *fs, struct holder script, struct holder heir)
{
    struct process *subshell = process_watch(fs, heir);
    struct process *shell = subshell != NULL ? process_watch(fs, script) : NULL;
    if (shell != NULL && !list_is_linked(&subshell->as_heir))
        list_append(&shell->heirs, &subshell->as_heir);
}

void processes_stop(struct fs *fs)
{
    table_for_each (link, &fs->processes)
        unwatch(CONTAINER_OF(link, struct process, link));
    table_free(&fs->processes);
}

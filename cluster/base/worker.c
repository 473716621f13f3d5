#include "cluster/base/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cluster/base/text.h"

#define CHILD_NICENESS 5

sigset_t worker_block_signals(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

/* Above all /dev/fuse and the sockets: their other ends must notice when the parent dies. */
static void close_all_but(int one, int other)
{
    int low = one < other ? one : other;
    int high = one < other ? other : one;
    for (int file = 0; file < high; file++)
        if (file != STDERR_FILENO && file != low)
            close(file);
    closefrom((high > STDERR_FILENO ? high : STDERR_FILENO) + 1);
}

/* If memory runs out, the kernel should kill the child and not the member. */
static void offer_to_die_first(void)
{
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return;
    write_all(file, slice_text("1000"));
    close(file);
}

static void begin_as_child(const char *name, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    prctl(PR_SET_NAME, name);
    offer_to_die_first();
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + CHILD_NICENESS);
}

pid_t worker_fork(const char *name, int kept_file, int *pipe)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    pid_t parent = getpid();
    sigset_t before = worker_block_signals();
    pid_t pid = fork();
    int error = errno;
    *pipe = ends[pid == 0];
    if (pid == 0) {
        close_all_but(kept_file, *pipe);
        begin_as_child(name, parent);
        return 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    return pid < 0 ? -error : pid;
}

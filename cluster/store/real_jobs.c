#include "cluster/store/real_jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cluster/base/worker.h"
#include "cluster/store/unlinked.h"
#include "engine/base/check.h"
#include "engine/base/table_memory.h"

/* A forked job. Its pipe closes when it ends, with its result inside unless it was killed. */
struct child {
    struct real_jobs *jobs;
    pid_t pid;
    int pipe;
    uv_poll_t poll;
};

struct real_jobs {
    uv_loop_t *loop;
    uv_async_t wake;

    uv_thread_t thread;
    uv_sem_t start;
    uv_sem_t finish;
    struct disk_job *job; /* NULL at a start ends the thread */
    int result;

    uv_thread_t closer;
    int to_close[2]; /* a pipe of descriptors; -1 ends the thread */

    struct disk_job *forked_job;
    struct child *child; /* NULL with a job, if the fork failed */
    int fork_error;
};

static void work(void *context)
{
    struct real_jobs *jobs = context;
    prctl(PR_SET_NAME, "quorumfs-disk");
    for (uv_sem_wait(&jobs->start); jobs->job != NULL; uv_sem_wait(&jobs->start)) {
        jobs->result = jobs->job->work(jobs->job);
        uv_sem_post(&jobs->finish);
        uv_async_send(&jobs->wake);
    }
}

static void close_files(void *context)
{
    const struct real_jobs *jobs = context;
    int file;
    prctl(PR_SET_NAME, "quorumfs-close");
    while (read(jobs->to_close[0], &file, sizeof file) == sizeof file && file >= 0)
        unlinked_close(file);
}

void real_jobs_close(struct real_jobs *jobs, int file)
{
    if (write(jobs->to_close[1], &file, sizeof file) != sizeof file)
        close(file);
}

static void finish(struct disk_job **slot, int result)
{
    struct disk_job *job = *slot;
    *slot = NULL;
    job->done(job, result);
}

static void woken(uv_async_t *wake)
{
    struct real_jobs *jobs = wake->data;
    if (jobs->job != NULL && uv_sem_trywait(&jobs->finish) == 0)
        finish(&jobs->job, jobs->result);
    if (jobs->forked_job != NULL && jobs->child == NULL)
        finish(&jobs->forked_job, jobs->fork_error);
    if (jobs->job == NULL)
        uv_unref((uv_handle_t *)wake);
}

struct real_jobs *real_jobs_create(uv_loop_t *loop)
{
    struct real_jobs *jobs = allocate(sizeof *jobs);
    jobs->loop = loop;
    CHECK(uv_async_init(loop, &jobs->wake, woken) == 0);
    jobs->wake.data = jobs;
    uv_unref((uv_handle_t *)&jobs->wake);
    CHECK(uv_sem_init(&jobs->start, 0) == 0 && uv_sem_init(&jobs->finish, 0) == 0);
    CHECK(pipe2(jobs->to_close, O_CLOEXEC) == 0);
    sigset_t before = worker_block_signals();
    CHECK(uv_thread_create(&jobs->thread, work, jobs) == 0);
    CHECK(uv_thread_create(&jobs->closer, close_files, jobs) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return jobs;
}

static void free_data(uv_handle_t *handle)
{
    free(handle->data);
}

void real_jobs_destroy(struct real_jobs *jobs)
{
    real_jobs_abandon(jobs);
    uv_sem_post(&jobs->start);
    uv_thread_join(&jobs->thread);
    real_jobs_close(jobs, -1);
    uv_thread_join(&jobs->closer);
    close(jobs->to_close[0]);
    close(jobs->to_close[1]);
    uv_sem_destroy(&jobs->start);
    uv_sem_destroy(&jobs->finish);
    uv_close((uv_handle_t *)&jobs->wake, free_data);
}

void real_jobs_run(struct real_jobs *jobs, struct disk_job *job)
{
    CHECK(jobs->job == NULL);
    jobs->job = job;
    uv_ref((uv_handle_t *)&jobs->wake);
    uv_sem_post(&jobs->start);
}

static _Noreturn void be_child(struct real_jobs *jobs, int pipe)
{
    jobs->to_close[1] = -1;
    int result = jobs->forked_job->work(jobs->forked_job);
    _exit(write(pipe, &result, sizeof result) == sizeof result ? EXIT_SUCCESS : EXIT_FAILURE);
}

static int reap(struct real_jobs *jobs)
{
    struct child *child = jobs->child;
    int result;
    uv_close((uv_handle_t *)&child->poll, free_data);
    while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR) {
    }
    if (read(child->pipe, &result, sizeof result) != sizeof result)
        result = -ECANCELED;
    close(child->pipe);
    jobs->child = NULL;
    return result;
}

static void child_ended(uv_poll_t *poll, int status, int events)
{
    struct real_jobs *jobs = ((struct child *)poll->data)->jobs;
    (void)status;
    (void)events;
    finish(&jobs->forked_job, reap(jobs));
}

static int start_child(struct real_jobs *jobs, int kept_file)
{
    int pipe;
    keep_tables_from_children(true);
    pid_t pid = worker_fork("quorumfs-save", kept_file, &pipe);
    if (pid == 0)
        be_child(jobs, pipe);
    keep_tables_from_children(false);
    if (pid < 0)
        return pid;
    struct child *child = allocate(sizeof *child);
    *child = (struct child){.jobs = jobs, .pid = pid, .pipe = pipe};
    CHECK(uv_poll_init(jobs->loop, &child->poll, child->pipe) == 0);
    child->poll.data = child;
    /* Wait for the hang-up and not for the result: the child has freed its memory by then, so
     * reaping it does not stall the loop. */
    uv_poll_start(&child->poll, UV_DISCONNECT, child_ended);
    jobs->child = child;
    return 0;
}

void real_jobs_fork(struct real_jobs *jobs, struct disk_job *job, int kept_file)
{
    CHECK(jobs->forked_job == NULL);
    jobs->forked_job = job;
    jobs->fork_error = start_child(jobs, kept_file);
    if (jobs->fork_error < 0)
        uv_async_send(&jobs->wake);
}

void real_jobs_abandon(struct real_jobs *jobs)
{
    if (jobs->child != NULL) {
        kill(jobs->child->pid, SIGKILL);
        reap(jobs);
    }
    if (jobs->job != NULL)
        uv_sem_wait(&jobs->finish);
    jobs->forked_job = NULL;
    jobs->job = NULL;
    uv_unref((uv_handle_t *)&jobs->wake);
}

/* Load through file system calls.
 *
 *   mount_load WORK DIR[,DIR...] [NAME=NUMBER...]
 *     stat, read, write   of a file of `size` bytes
 *     event               a write in the first DIR, timed until its inotify event in the second
 *     flock, mkdir        taking and releasing one lock
 *   clients (threads, spread over the DIRs, which are one directory's mounts), ms or count, and
 *   rate (the most operations a second) */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/check.h"
#include "engine/base/slice.h"
#include "tools/bench/figures.h"

#define DIRECTORY_LIMIT 16

struct worker {
    pthread_t thread;
    char file[PATH_MAX];
    char lock[PATH_MAX];
    char *value;
    int fd;
};

static size_t size;
static int events;
static void (*operation)(struct worker *worker);

#define MUST(call) must((long)(call), #call)

static int must(long result, const char *call)
{
    if (result < 0)
        err(1, "%s", call);
    return (int)result;
}

static void do_stat(struct worker *worker)
{
    struct stat status;
    MUST(stat(worker->file, &status));
}

static void do_read(struct worker *worker)
{
    int fd = MUST(open(worker->file, O_RDONLY));
    if ((size_t)MUST(read(fd, worker->value, size + 1)) != size)
        errx(1, "%s does not hold %zu bytes", worker->file, size);
    MUST(close(fd));
}

static void do_write(struct worker *worker)
{
    int fd = MUST(open(worker->file, O_WRONLY | O_CREAT | O_TRUNC, 0644));
    MUST(write(fd, worker->value, size));
    MUST(close(fd));
}

static void do_event(struct worker *worker)
{
    do_write(worker);
    char event[sizeof(struct inotify_event) + NAME_MAX + 1];
    MUST(read(events, event, sizeof event));
}

static void do_flock(struct worker *worker)
{
    MUST(flock(worker->fd, LOCK_EX));
    MUST(flock(worker->fd, LOCK_UN));
}

static void do_mkdir(struct worker *worker)
{
    MUST(mkdir(worker->lock, 0755));
    MUST(rmdir(worker->lock));
}

static void *work(void *worker)
{
    for (uint64_t began = now_ns(); figures_take_turn(&began); began = now_ns()) {
        operation(worker);
        figures_record(now_ns() - began);
    }
    return NULL;
}

static void prepare(struct worker *worker, struct slice directory, uint64_t number)
{
    snprintf(worker->file, sizeof worker->file, "%.*s/file-%d", SLICE_FORMAT(directory),
             operation == do_flock ? 0 : (int)number);
    snprintf(worker->lock, sizeof worker->lock, "%.*s/lock@ephemeral", SLICE_FORMAT(directory));
    worker->value = memset(allocate(size + 1), 'v', size);
    do_write(worker);
    worker->fd = MUST(open(worker->file, O_RDONLY));
}

static void watch(struct slice directory)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", SLICE_FORMAT(directory));
    /* An event from the making of the file would put every later one a write ahead. */
    int fd = MUST(open(path, O_RDONLY));
    MUST(fsync(fd));
    MUST(close(fd));
    usleep(100000);
    events = MUST(inotify_init());
    MUST(inotify_add_watch(events, path, IN_CLOSE_WRITE));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*operation)(struct worker *worker);
    } works[] = {{"stat", do_stat},   {"read", do_read},   {"write", do_write},
                 {"event", do_event}, {"flock", do_flock}, {"mkdir", do_mkdir}};
    for (size_t i = 0; i < COUNT_OF(works) && count >= 3; i++)
        if (strcmp(words[1], works[i].name) == 0)
            operation = works[i].operation;
    if (operation == NULL)
        errx(2, "usage: mount_load WORK DIR[,DIR...] [NAME=NUMBER...]");
    settings_read(count, words);
    size = setting("size", 100);
    struct slice directories[DIRECTORY_LIMIT];
    size_t mounts = 0;
    struct slice rest = slice_text(words[2]);
    do
        directories[mounts++] = slice_cut(&rest, ',');
    while (rest.length > 0 && mounts < DIRECTORY_LIMIT);

    uint64_t clients = setting("clients", 1);
    uint64_t first = setting("server", 0);
    struct worker *workers = allocate(clients * sizeof *workers);
    for (uint64_t i = 0; i < clients; i++)
        prepare(&workers[i], directories[(first + i) % mounts], i);
    if (operation == do_event)
        watch(directories[(first + 1) % mounts]);
    figures_start();
    for (uint64_t i = 0; i < clients; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    for (uint64_t i = 0; i < clients; i++)
        pthread_join(workers[i].thread, NULL);
    figures_print();
    exit(0);
}

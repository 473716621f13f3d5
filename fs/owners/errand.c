#include "fs/owners/errand.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/base/pressure.h"
#include "engine/base/list.h"

#define PATIENCE_MS 1000
#define USER_THREADS 512
#define ALL_THREADS 2048
#define STACK_BYTES ((size_t)256 * 1024)

struct errand {
    void (*work)(void *data);
    errand_done *done;
    void *context;
    uid_t user;
    struct list running;
    uv_async_t finished;
    uv_timer_t patience;
    int users;  /* the two handles and the thread; the last of them frees the errand */
    bool ended; /* the handles are closing, so the thread must not wake the loop */
    max_align_t data[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* for `users`, `ended` and `running` */
static struct list running = {&running, &running};

static void leave(struct errand *errand)
{
    pthread_mutex_lock(&mutex);
    bool last = --errand->users == 0;
    pthread_mutex_unlock(&mutex);
    if (last)
        free(errand);
}

static void *run(void *argument)
{
    struct errand *errand = argument;
    errand->work(errand->data);
    pthread_mutex_lock(&mutex);
    list_remove(&errand->running);
    if (!errand->ended)
        uv_async_send(&errand->finished);
    pthread_mutex_unlock(&mutex);
    leave(errand);
    return NULL;
}

static void hear_closed(uv_handle_t *handle)
{
    leave(handle->data);
}

void errand_cancel(struct errand *errand)
{
    if (errand == NULL)
        return;
    pthread_mutex_lock(&mutex);
    errand->ended = true;
    pthread_mutex_unlock(&mutex);
    uv_close((uv_handle_t *)&errand->finished, hear_closed);
    uv_close((uv_handle_t *)&errand->patience, hear_closed);
}

static void hear_finished(uv_async_t *finished)
{
    struct errand *errand = finished->data;
    errand_cancel(errand);
    errand->done(errand->context, errand->data);
}

static void give_up(uv_timer_t *patience)
{
    struct errand *errand = patience->data;
    errand_cancel(errand);
    errand->done(errand->context, NULL);
}

/* A thread can outlive the mount and its accounts, so threads are counted here. */
static bool has_room(uid_t user)
{
    int all = 0;
    int own = 0;
    list_for_each (link, &running) {
        all++;
        own += CONTAINER_OF(link, struct errand, running)->user == user;
    }
    return own < USER_THREADS && all < ALL_THREADS;
}

static bool start_thread(struct errand *errand)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_mutex_lock(&mutex);
    bool started = has_room(errand->user) && pthread_create(&thread, &attributes, run, errand) == 0;
    if (started) {
        list_append(&running, &errand->running);
        errand->users++;
    }
    pthread_mutex_unlock(&mutex);
    pthread_attr_destroy(&attributes);
    if (!started)
        pressure_refused("user_threads", "uid %u", errand->user);
    return started;
}

struct errand *errand_start(uv_loop_t *loop, uid_t user, void (*work)(void *data), const void *data,
                            size_t size, errand_done *done, void *context)
{
    struct errand *errand = allocate(sizeof *errand + size);
    *errand = (struct errand){work, done, context, user, .users = 2};
    memcpy(errand->data, data, size);
    CHECK(uv_async_init(loop, &errand->finished, hear_finished) == 0);
    uv_timer_init(loop, &errand->patience);
    errand->finished.data = errand;
    errand->patience.data = errand;
    uv_update_time(loop);
    uv_timer_start(&errand->patience, give_up, start_thread(errand) ? PATIENCE_MS : 0, 0);
    return errand;
}

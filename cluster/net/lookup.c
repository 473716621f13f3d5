#include "cluster/net/lookup.h"

#include <pthread.h>
#include <stdlib.h>

#include "engine/base/check.h"

struct lookup {
    struct endpoint endpoint;
    struct socket_addresses addresses;
    struct failure failure;
    lookup_callback *done;
    void *context;
    uv_async_t finished;
    /* Under `lock`. Of the loop and the thread, the last to let go frees the lookup. */
    bool cancelled;
    int holders;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void let_go(struct lookup *lookup)
{
    pthread_mutex_lock(&lock);
    if (!lookup->cancelled)
        uv_async_send(&lookup->finished);
    if (--lookup->holders == 0)
        free(lookup);
    pthread_mutex_unlock(&lock);
}

static void *resolve(void *context)
{
    struct lookup *lookup = context;
    endpoint_resolve(&lookup->endpoint, &lookup->addresses, &lookup->failure);
    let_go(lookup);
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    let_go(handle->data);
}

void lookup_cancel(struct lookup *lookup)
{
    pthread_mutex_lock(&lock);
    lookup->cancelled = true;
    pthread_mutex_unlock(&lock);
    uv_close((uv_handle_t *)&lookup->finished, on_closed);
}

static void on_finished(uv_async_t *handle)
{
    struct lookup *lookup = handle->data;
    lookup_cancel(lookup);
    lookup->done(lookup->context, &lookup->addresses, lookup->failure.message);
}

struct lookup *lookup_start(uv_loop_t *loop, const struct endpoint *endpoint, lookup_callback *done,
                            void *context)
{
    struct lookup *lookup = allocate(sizeof *lookup);
    lookup->endpoint = *endpoint;
    lookup->done = done;
    lookup->context = context;
    lookup->holders = 2;
    CHECK(uv_async_init(loop, &lookup->finished, on_finished) == 0);
    lookup->finished.data = lookup;

    pthread_t thread;
    int error = pthread_create(&thread, NULL, resolve, lookup);
    if (error == 0) {
        pthread_detach(thread);
    } else {
        failure_set(&lookup->failure, "cannot start a thread: %s", strerror(error));
        lookup->holders = 1;
        uv_async_send(&lookup->finished);
    }
    return lookup;
}

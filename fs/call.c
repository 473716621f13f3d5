/* A call's life: who made it, its interruption, and its answer. */
#include <stdlib.h>

#include "fs/state.h"

#define USUAL_GROUPS 64

struct call *call_begin(struct fs *fs, fuse_req_t kernel)
{
    struct call *call = allocate(sizeof *call);
    call->fs = fs;
    call->kernel = kernel;
    call->from =
        kernel != NULL ? *fuse_req_ctx(kernel) : (struct fuse_ctx){.uid = fs->uid, .gid = fs->gid};
    return call;
}

struct call *call_for(struct fs *fs, struct fuse_ctx from)
{
    struct call *call = call_begin(fs, NULL);
    call->from = from;
    call->session = fs->session;
    return call;
}

static void put_groups(struct call *call)
{
    int room = 0;
    int count = USUAL_GROUPS;
    gid_t *groups = NULL;
    while (count > room) {
        room = count;
        groups = reallocate(groups, (size_t)room * sizeof *groups);
        count = fuse_req_getgroups(call->kernel, room, groups);
    }
    for (int i = 0; i < count; i++)
        acl_put_number(&call->identities, "gid", groups[i], 0);
    free(groups);
}

struct caller call_caller(struct call *call)
{
    bool superuser = call->trusted || fs_is_superuser(call->fs, call->from.uid);
    if (call->identities.length == 0) {
        acl_put_number(&call->identities, "uid", call->from.uid, 0);
        acl_put_number(&call->identities, "gid", call->from.gid, 0);
        if (!superuser)
            put_groups(call);
    }
    return (struct caller){superuser, buffer_slice(&call->identities)};
}

static void stop_waiting(struct call *call)
{
    list_remove(&call->waiting);
    list_remove(&call->interruption.link);
    call->interrupted = NULL;
}

static void interrupt(struct deferred *interruption)
{
    struct call *call = CONTAINER_OF(interruption, struct call, interruption);
    void (*interrupted)(struct call *, void *) = call->interrupted;
    stop_waiting(call);
    interrupted(call, call->interrupt_context);
}

/* libfuse holds the request's lock here, so the answer has to come later. */
static void hear_signal(fuse_req_t kernel, void *context)
{
    (void)kernel;
    struct call *call = context;
    if (call->interrupted != NULL)
        loop_defer(call->fs->loop, &call->interruption);
}

void call_on_interrupt(struct call *call, void (*interrupted)(struct call *call, void *context),
                       void *context)
{
    stop_waiting(call);
    if (interrupted == NULL)
        return;
    call->interrupted = interrupted;
    call->interrupt_context = context;
    call->interruption.run = interrupt;
    list_append(&call->fs->calls.interruptible, &call->waiting);
    fuse_req_interrupt_func(call->kernel, hear_signal, call);
}

void calls_interrupt_all(struct fs *fs)
{
    struct list *first = NULL;
    while ((first = list_pop(&fs->calls.interruptible)) != NULL)
        interrupt(&CONTAINER_OF(first, struct call, waiting)->interruption);
}

fuse_req_t call_end(struct call *call)
{
    fuse_req_t kernel = call->kernel;
    stop_waiting(call);
    buffer_free(&call->identities);
    buffer_free(&call->txn);
    free(call);
    return kernel;
}

void call_reply(struct call *call, int error)
{
    fuse_req_t kernel = call_end(call);
    if (kernel != NULL)
        fuse_reply_err(kernel, error);
}

void call_reply_data(struct call *call, struct slice data)
{
    fuse_reply_buf(call_end(call), data.data, data.length);
}

void call_reply_written(struct call *call, size_t count)
{
    fuse_reply_write(call_end(call), count);
}

void call_finish(struct call *call, int error, const struct result *result, void *context)
{
    (void)result, (void)context;
    call_reply(call, error);
}

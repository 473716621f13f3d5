/* A call's life: who made it, its interruption, and its answer. */
#include <stdlib.h>

#include "fs/kernel/attributes.h"
#include "fs/owners/fence.h"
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

int call_check_readable(struct call *call)
{
    return fs_check_readable(call->fs);
}

void call_unfence(struct call *call)
{
    fence_lift(call->fs, call->from.pid, call->from.uid);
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

static void send_to_kernel(struct call *call)
{
    const struct answer *answer = &call->answer;
    switch (answer->kind) {
    case ANSWER_STATUS:
        fuse_reply_err(call->kernel, answer->error);
        break;
    case ANSWER_DATA:
        fuse_reply_buf(call->kernel, answer->data.data, answer->data.length);
        break;
    case ANSWER_WRITTEN:
        fuse_reply_write(call->kernel, answer->count);
        break;
    case ANSWER_ENTRY:
        reply_entry(call->kernel, answer->inode, NULL, NULL);
        break;
    case ANSWER_CREATED:
        handle_reply_created(answer->handle, call->kernel);
        break;
    case ANSWER_ATTRIBUTES:
        reply_attributes(call->kernel, answer->inode, false);
        break;
    }
}

void call_send(struct call *call)
{
    list_remove(&call->waiting);
    if (call->kernel != NULL)
        send_to_kernel(call);
    inode_drop(call->fs, call->answer.inode);
    buffer_free(&call->answer.data);
    buffer_free(&call->identities);
    buffer_free(&call->txn);
    free(call);
}

static void answer(struct call *call, struct answer given)
{
    stop_waiting(call);
    call->answer = given;
    if (call->kernel == NULL || !call->ordered || !stale_hold_back(call))
        call_send(call);
}

void call_reply(struct call *call, int error)
{
    answer(call, (struct answer){ANSWER_STATUS, .error = error});
}

void call_reply_data(struct call *call, struct slice data)
{
    struct answer given = {.kind = ANSWER_DATA};
    buffer_put(&given.data, data);
    answer(call, given);
}

void call_reply_written(struct call *call, size_t count)
{
    answer(call, (struct answer){ANSWER_WRITTEN, .count = count});
}

void call_reply_entry(struct call *call, struct inode *inode)
{
    answer(call, (struct answer){ANSWER_ENTRY, .inode = inode_keep(inode)});
}

void call_reply_created(struct call *call, struct handle *handle)
{
    answer(call, (struct answer){ANSWER_CREATED, .handle = handle});
}

void call_reply_attributes(struct call *call, struct inode *inode)
{
    answer(call, (struct answer){ANSWER_ATTRIBUTES, .inode = inode_keep(inode)});
}

void call_finish(struct call *call, int error, const struct result *result, void *context)
{
    (void)result, (void)context;
    call_reply(call, error);
}

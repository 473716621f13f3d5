/* Submitting a call's transaction. It goes in the mount's session, so that the engine refuses it if
 * that has ended meanwhile. It is then tried again in the next session, unless the caller turns out
 * to have lost a hold with the old one: that is the fence. */
#include <errno.h>

#include "fs/owners/fence.h"
#include "fs/owners/requester.h"
#include "fs/state.h"

static void finish_request(struct request *request, const struct result *result);
static void tick(uv_timer_t *timer);

void calls_start(struct fs *fs)
{
    list_init(&fs->calls.sessionless);
    list_init(&fs->calls.interruptible);
    uv_timer_init(fs->loop, &fs->calls.timer);
}

struct call *call_of_request(struct request *request)
{
    bool ours = request != NULL && request->done == finish_request;
    return ours ? CONTAINER_OF(request, struct call, request) : NULL;
}

static void refuse(struct call *call, int error)
{
    call->done(call, error, NULL, call->context);
}

/* The directory in which the transaction does no more than make an ephemeral or an empty file to
 * lock, or 0. */
static uint64_t takes_hold_in(const struct call *call, const struct txn *txn)
{
    const struct op *op = &txn->ops[0];
    bool takes = txn->count == 1 && op->kind == OP_CREATE &&
                 (op->life == LIFE_EPHEMERAL ||
                  ((op->flags & OP_KEEP) && call->range.mode != LOCK_MODE_NONE));
    return takes ? op->target.base : 0;
}

static void begin_request(struct call *call)
{
    call->request = (struct request){.done = finish_request, .patient = call->request.patient};
    if (!call->request.patient)
        call->fs->calls.in_flight++;
}

static void send_txn(struct call *call, struct txn *txn)
{
    struct fs *fs = call->fs;
    int error =
        call->ends_or_locks ? 0 : fence_check(fs, call->from.pid, takes_hold_in(call, txn), 0);
    if (error != 0) {
        refuse(call, error);
        return;
    }
    txn->session = call->session != 0 ? call->session : fs->session;
    call->sent_in = txn->session;
    begin_request(call);
    service_submit(fs->service, &call->request, txn);
}

static struct txn kept_txn(const struct call *call, struct buffer *storage)
{
    struct txn txn;
    CHECK(txn_decode(buffer_slice(&call->txn), &txn, storage));
    return txn;
}

static void await_session(struct call *call)
{
    struct calls *calls = &call->fs->calls;
    call->deadline = clock_monotonic_ms() + QUORUM_PATIENCE_MS;
    list_append(&calls->sessionless, &call->waiting);
    fs_tick(call->fs, &calls->timer, tick, WAIT_TICK_MS);
}

void calls_resume(struct fs *fs)
{
    struct list *waiting = &fs->calls.sessionless;
    while (!list_is_empty(waiting)) {
        struct call *call = CONTAINER_OF(waiting->next, struct call, waiting);
        bool ready = !fs->stopping && fs->session != 0 && fs->session != call->sent_in;
        if (!ready && !fs->stopping && clock_monotonic_ms() < call->deadline) {
            fs_tick(fs, &fs->calls.timer, tick, WAIT_TICK_MS);
            return;
        }
        list_pop(waiting);
        if (ready) {
            struct buffer storage = {0};
            struct txn txn = kept_txn(call, &storage);
            send_txn(call, &txn);
            buffer_free(&storage);
        } else {
            refuse(call, EHOSTDOWN);
        }
    }
}

static void tick(uv_timer_t *timer)
{
    calls_resume(timer->data);
}

/* Returns whether the call asked for any hold. Its ephemerals are released. */
static bool give_up_holds(struct call *call)
{
    struct buffer storage = {0};
    struct txn txn = kept_txn(call, &storage);
    bool any = false;
    for (const struct op *op = txn.ops; op < txn.ops + txn.count; op++) {
        any |= op->life == LIFE_EPHEMERAL || op->kind == OP_LOCK;
        if (op->life == LIFE_EPHEMERAL && op->draft == 0)
            release_hold(call->fs, call->sent_in, op->key, OP_DISCARD);
    }
    buffer_free(&storage);
    return any;
}

/* One who is told of a failure must hold nothing. Nor may one be told of success whose session has
 * ended since, within the gap of a snapshot: no claim was made, so no fence would stop it. */
static int judge(struct call *call, enum error error)
{
    if (error == ERROR_TIMED_OUT)
        give_up_holds(call);
    bool lost = error == ERROR_NONE && tree_session(fs_tree(call->fs), call->sent_in) == NULL &&
                give_up_holds(call);
    return lost ? ENOLCK : errno_of(error);
}

static void finish_request(struct request *request, const struct result *result)
{
    struct call *call = CONTAINER_OF(request, struct call, request);
    struct fs *fs = call->fs;
    if (!request->patient && --fs->calls.in_flight == 0 && fs->stopping)
        loop_defer(fs->loop, &fs->finish);
    bool submitted = call->txn.length > 0;
    if (submitted && result->error == ERROR_SESSION_EXPIRED && call->session == 0 &&
        !fs->stopping) {
        await_session(call);
        return;
    }
    int error = submitted ? judge(call, result->error) : errno_of(result->error);
    call->done(call, error, error == errno_of(result->error) ? result : NULL, call->context);
}

void call_submit(struct call *call, const struct op *ops, size_t count, call_done *done,
                 void *context)
{
    struct fs *fs = call->fs;
    struct txn txn = {.caller = call_caller(call), .ops = ops, .count = count};
    txn.requester = requester_of(call->from.pid);
    call->done = done;
    call->context = context;
    call->txn.length = 0;
    call->sent_in = 0;
    if (fs->stopping)
        refuse(call, ENOTCONN);
    else if (fs->read_only && !call->ends_or_locks)
        refuse(call, EROFS);
    else if (count == 0 || !txn_encode(&call->txn, &txn))
        refuse(call, count == 0 ? EINVAL : EFBIG);
    else if (call->session == 0 && (fs->session == 0 || !list_is_empty(&fs->calls.sessionless)))
        await_session(call);
    else
        send_txn(call, &txn);
}

void call_sync(struct call *call, call_done *done, void *context)
{
    call->done = done;
    call->context = context;
    call->txn.length = 0;
    if (call->fs->stopping) {
        refuse(call, ENOTCONN);
        return;
    }
    begin_request(call);
    service_sync(call->fs->service, &call->request);
}

void release_hold(struct fs *fs, uint64_t session, uint64_t key, uint32_t flags)
{
    struct call *call = call_begin(fs, NULL);
    call->session = session;
    call->ends_or_locks = true;
    call->request.patient = true;
    call_submit(call, &(struct op){OP_RELEASE, flags, .key = key}, 1, call_finish, NULL);
}

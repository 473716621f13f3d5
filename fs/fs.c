/* The mount's start and stop, and what it hears from the service. */
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/random.h"
#include "fs/control/file.h"
#include "fs/control/serve.h"
#include "fs/operations/operations.h"
#include "fs/replay/events.h"
#include "fs/state.h"

static void hear_change(struct listener *listener, const struct change *change, struct request *own)
{
    struct fs *fs = CONTAINER_OF(listener, struct fs, listener);
    const struct call *call = call_of_request(own);
    if (call != NULL && (change->kind == CHANGE_RENAMED || change->kind == CHANGE_ACL))
        handles_confirm(fs, change->node->id);
    events_hear(fs, change, call);
    claims_hear(fs, change);
    if (change->kind == CHANGE_GRANTED && change->hold->session->id == fs->session)
        locks_review_key(fs, change->hold->key);
}

static void review_holds(struct fs *fs, bool session_lost)
{
    claims_review(fs);
    if (session_lost)
        handles_fence(fs);
    locks_review(fs);
}

static void hear_reload(struct listener *listener, const struct tree *old)
{
    struct fs *fs = CONTAINER_OF(listener, struct fs, listener);
    events_reload(fs, old);
    if (fs->session != 0)
        review_holds(fs, false);
}

static void hear_state(struct listener *listener)
{
    struct fs *fs = CONTAINER_OF(listener, struct fs, listener);
    struct inode *state = control_find(fs, CONTROL_STATE_FILE);
    if (fs->role != fs->service->role && (state->seen || state->parent->seen))
        replay_content(fs, state, REPLAY_WRITE);
    fs->role = fs->service->role;

    uint64_t old = fs->session;
    fs->session = fs->service->session;
    if (fs->session != old)
        review_holds(fs, old != 0);
    calls_resume(fs);
    waiting_hear_state(fs);
}

/* Runs once no call that has a deadline is left with the service. */
static void finish_stop(struct deferred *finish)
{
    struct fs *fs = CONTAINER_OF(finish, struct fs, finish);
    control_stop(fs);
    handles_free(fs);
    replay_stop(fs);
    inodes_free(fs);
    table_free(&fs->locks.by_key);
    if (fs->channel.was_open)
        fs->options.stopped(fs->options.context);
}

void fs_stop(struct fs *fs)
{
    if (fs->stopping)
        return;
    bool keeps_session = control_keeps_session(fs) || claims_inherit_lock(fs);
    list_remove(&fs->listener.link);
    calls_interrupt_all(fs);
    /* Holders lose the mount before anyone else can have their locks. */
    channel_close(fs);
    if (fs->session != 0 && !keeps_session) {
        struct call *call = call_begin(fs, NULL);
        call->session = fs->session;
        call->ends_or_locks = true;
        call_submit(call, &(struct op){.kind = OP_SESSION_CLOSE}, 1, call_finish, NULL);
    }
    fs->stopping = true;
    calls_resume(fs);
    waiting_stop(fs);
    claims_stop(fs);
    processes_stop(fs);
    uv_timer_t *timers[] = {&fs->calls.timer,   &fs->waiting.timer, &fs->handles.timer,
                            &fs->locks.timer,   &fs->replay.timer,  &fs->replay.pace,
                            &fs->backlogs.timer};
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        uv_close((uv_handle_t *)timers[i], NULL);
    if (fs->calls.in_flight == 0)
        loop_defer(fs->loop, &fs->finish);
    if (fs->channel.was_open && fs->options.stopping != NULL)
        fs->options.stopping(fs->options.context);
}

struct fs *fs_create(const struct fs_options *options, struct failure *failure)
{
    struct fs *fs = allocate(sizeof *fs);
    fs->options = *options;
    fs->uid = geteuid();
    fs->gid = getegid();
    /* A resumed session has keys of earlier starts. */
    fs->last_key = random_number() >> 8;
    if (channel_create(fs, failure))
        return fs;
    free(fs);
    return NULL;
}

bool fs_mount(struct fs *fs, uv_loop_t *loop, struct service *service, struct failure *failure)
{
    fs->loop = loop;
    fs->service = service;
    fs->finish.run = finish_stop;
    calls_start(fs);
    waiting_start(fs);
    inodes_start(fs);
    control_start(fs);
    handles_start(fs);
    locks_start(fs);
    replay_start(fs);
    if (!claims_start(fs, failure) || !replayer_start(fs, failure) ||
        !channel_open(fs, fs_stop, failure)) {
        fs_stop(fs);
        list_remove(&fs->finish.link);
        finish_stop(&fs->finish);
        return false;
    }
    fs->listener = (struct listener){hear_change, hear_reload, .state_changed = hear_state};
    service_listen(service, &fs->listener);
    hear_state(&fs->listener);
    return true;
}

void fs_destroy(struct fs *fs)
{
    channel_destroy(fs);
    accounts_free(fs);
    free(fs);
}

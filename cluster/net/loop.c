#include "cluster/net/loop.h"

#include <stdlib.h>

#include "cluster/base/clock.h"
#include "cluster/base/pressure.h"
#include "cluster/net/linger.h"

/* Work that always leaves more, such as sending a snapshot to a member that takes it as fast as it
 * is read, must not keep the loop from its sockets. */
#define PASSES_PER_TURN 4
#define LONG_TURN_MS 5 /* after which no further pass begins */
#define RATION_NS 2000000

struct loop {
    uv_loop_t uv;
    uv_prepare_t before_waiting;
    uv_check_t after_waiting;
    uv_idle_t hurry; /* while it is active, the loop looks for events without waiting */
    struct list deferred;
    struct deferred *every_turn;
    bool lingers;
    bool expects_event;
    struct lingering linger;
    uint64_t woke_ms;     /* when this turn began; 0 in the first */
    uint64_t measured_ms; /* when `cpu_ns` was read */
    int64_t cpu_ns;
    uint64_t ration_spent_ns;
    bool ration_ran_out;
};

static void end_hurry(uv_idle_t *hurry)
{
    uv_idle_stop(hurry);
}

/* libuv reads its clock when the wait ends, before the turn's first callback. */
static void note_waking(uv_check_t *handle)
{
    struct loop *loop = handle->loop->data;
    loop->woke_ms = uv_now(handle->loop);
}

/* Reading the CPU time is a system call, so turns within one millisecond share one. */
static void measure_turn(struct loop *loop)
{
    uint64_t now = clock_monotonic_ms();
    if (now == loop->measured_ms)
        return;
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (loop->woke_ms != 0)
        pressure_note_turn(now, now - loop->woke_ms, (uint64_t)(cpu_ns - loop->cpu_ns) / 1000000);
    loop->measured_ms = now;
    loop->cpu_ns = cpu_ns;
}

static bool turn_is_long(const struct loop *loop)
{
    return loop->woke_ms != 0 && clock_monotonic_ms() - loop->woke_ms > LONG_TURN_MS;
}

static void end_turn(uv_prepare_t *handle)
{
    struct loop *loop = handle->loop->data;
    for (unsigned pass = 0;; pass++) {
        if (pass == PASSES_PER_TURN || (pass > 0 && turn_is_long(loop))) {
            uv_idle_start(&loop->hurry, end_hurry);
            break;
        }
        if (loop->every_turn != NULL)
            loop->every_turn->run(loop->every_turn);
        if (list_is_empty(&loop->deferred))
            break;
        for (struct list *link; (link = list_pop(&loop->deferred)) != NULL;) {
            struct deferred *deferred = CONTAINER_OF(link, struct deferred, link);
            deferred->run(deferred);
        }
    }
    uv_unref((uv_handle_t *)handle);
    loop->ration_ran_out = !loop_has_ration(&loop->uv);
    loop->ration_spent_ns = 0;
    measure_turn(loop);
    if (loop->lingers)
        linger_for_event(&loop->linger, &loop->uv, loop->expects_event);
}

uv_loop_t *loop_create(void)
{
    struct loop *loop = allocate(sizeof *loop);
    CHECK(uv_loop_init(&loop->uv) == 0);
    loop->uv.data = loop;
    list_init(&loop->deferred);
    uv_idle_init(&loop->uv, &loop->hurry);
    uv_prepare_init(&loop->uv, &loop->before_waiting);
    uv_prepare_start(&loop->before_waiting, end_turn);
    uv_unref((uv_handle_t *)&loop->before_waiting);
    uv_check_init(&loop->uv, &loop->after_waiting);
    uv_check_start(&loop->after_waiting, note_waking);
    uv_unref((uv_handle_t *)&loop->after_waiting);
    return &loop->uv;
}

void loop_destroy(uv_loop_t *uv)
{
    struct loop *loop = uv->data;
    uv_run(uv, UV_RUN_DEFAULT);
    uv_close((uv_handle_t *)&loop->before_waiting, NULL);
    uv_close((uv_handle_t *)&loop->after_waiting, NULL);
    uv_close((uv_handle_t *)&loop->hurry, NULL);
    uv_run(uv, UV_RUN_DEFAULT);
    CHECK(uv_loop_close(uv) == 0);
    free(loop);
}

void loop_allow_lingering(uv_loop_t *uv)
{
    struct loop *loop = uv->data;
    loop->lingers = true;
}

void loop_expect_event(uv_loop_t *uv, bool expected)
{
    struct loop *loop = uv->data;
    loop->expects_event = expected;
}

void loop_defer(uv_loop_t *uv, struct deferred *deferred)
{
    struct loop *loop = uv->data;
    if (!list_is_linked(&deferred->link))
        list_append(&loop->deferred, &deferred->link);
    /* The loop must not end with work undone. */
    uv_ref((uv_handle_t *)&loop->before_waiting);
}

void loop_every_turn(uv_loop_t *uv, struct deferred *work)
{
    struct loop *loop = uv->data;
    loop->every_turn = work;
}

bool loop_has_ration(const uv_loop_t *uv)
{
    const struct loop *loop = uv->data;
    return loop->ration_spent_ns < RATION_NS;
}

void loop_spend_ration(uv_loop_t *uv, uint64_t nanoseconds)
{
    struct loop *loop = uv->data;
    loop->ration_spent_ns += nanoseconds;
}

bool loop_ran_out_of_ration(const uv_loop_t *uv)
{
    const struct loop *loop = uv->data;
    return loop->ration_ran_out;
}

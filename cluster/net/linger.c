#include "cluster/net/linger.h"

#include <poll.h>
#include <sched.h>
#include <sys/param.h>

#define WINDOW_NS 400000
/* With longer pauses on average, polling would spend far more than it saves. One client's writes
 * leave shorter ones, and 1,000 writes or 10,000 reads a second do not. */
#define WORTH_NS 90000
#define MEMORY_TURNS 16
#define CROWDED_NS 1000000
#define REST_FACTOR 50

/* A pause longer than the window ends a burst. It says that polling pays less, but not how long to
 * wait within a burst. A shorter wait for an expected event is no pause at all. */
static void note_interval(struct lingering *linger, uint64_t interval)
{
    uint64_t pause = linger->expected && interval < WINDOW_NS ? 0 : MIN(interval, 2 * WINDOW_NS);
    linger->mean_ns += pause / MEMORY_TURNS - linger->mean_ns / MEMORY_TURNS;
    linger->reach_ns -= linger->reach_ns / MEMORY_TURNS;
    if (interval < WINDOW_NS)
        linger->reach_ns = MAX(linger->reach_ns, MIN(2 * interval, WINDOW_NS));
}

void linger_for_event(struct lingering *linger, uv_loop_t *loop, bool expected)
{
    uint64_t began = uv_hrtime();
    note_interval(linger, began - linger->last_turn_ns);
    linger->last_turn_ns = began;
    linger->expected = expected;
    if (linger->mean_ns > WORTH_NS || began < linger->rest_until_ns ||
        uv_backend_timeout(loop) == 0)
        return;

    struct pollfd events = {.fd = uv_backend_fd(loop), .events = POLLIN};
    uint64_t spent = 0;
    while (spent < linger->reach_ns && poll(&events, 1, 0) == 0) {
        sched_yield(); /* whoever makes the event may need this core */
        spent = uv_hrtime() - began;
    }
    /* The core went to other work for a whole time slice. A sleeper would have got it back at once,
     * so sleep for long enough to make such a loss rare. */
    if (spent > CROWDED_NS)
        linger->rest_until_ns = began + REST_FACTOR * spent;
    uv_update_time(loop);
}

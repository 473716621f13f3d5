#include "cluster/net/linger.h"

#include <poll.h>
#include <sched.h>

#define WINDOW_NS 400000
#define CLOSE_TURNS_NEEDED 8 /* more than one request or one round of heartbeats takes */
#define CROWDED_NS 1000000
#define REST_FACTOR 50

void linger_for_event(struct lingering *linger, uv_loop_t *loop)
{
    uint64_t began = uv_hrtime();
    linger->close_turns = began - linger->last_turn_ns < WINDOW_NS ? linger->close_turns + 1 : 0;
    linger->last_turn_ns = began;
    if (linger->close_turns < CLOSE_TURNS_NEEDED || began < linger->rest_until_ns ||
        uv_backend_timeout(loop) == 0)
        return;

    struct pollfd events = {.fd = uv_backend_fd(loop), .events = POLLIN};
    uint64_t spent = 0;
    while (spent < WINDOW_NS && poll(&events, 1, 0) == 0) {
        sched_yield(); /* whoever makes the event may need this core */
        spent = uv_hrtime() - began;
    }
    /* The core went to other work for a whole time slice. A sleeper would have got it back at once,
     * so sleep for long enough to make such a loss rare. */
    if (spent > CROWDED_NS)
        linger->rest_until_ns = began + REST_FACTOR * spent;
    uv_update_time(loop);
}

/* Looking for the next event for a moment, instead of sleeping. Waking an idle core costs more than
 * serving most requests, so this pays while events follow each other closely, and only then. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/* Zero it to begin. */
struct lingering {
    uint64_t last_turn_ns;
    bool expected;     /* as the last turn said */
    uint64_t mean_ns;  /* from the end of one turn to the end of the next, lately */
    uint64_t reach_ns; /* how long to poll: twice the longest such time within a recent burst */
    uint64_t rest_until_ns;
};

/* Call it at the end of each turn, with `expected` if work is under way that will raise an event.
 * Returns when the loop has an event, or may as well sleep. */
void linger_for_event(struct lingering *linger, uv_loop_t *loop, bool expected);

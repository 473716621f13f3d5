/* The daemon's one libuv loop, and work that waits for the end of a turn so that it can be done in
 * a batch. Everything in this folder needs a loop from loop_create, and runs on its thread. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "engine/base/list.h"

/* Zero it and set `run`. Cancel it with list_remove(&deferred->link). */
struct deferred {
    void (*run)(struct deferred *deferred);
    struct list link;
};

/* The loop's `data` is this module's. */
uv_loop_t *loop_create(void);

/* Runs the loop until every handle has finished closing, and frees it. */
void loop_destroy(uv_loop_t *loop);

/* Lets the loop spend CPU time to answer sooner: see linger.h. */
void loop_allow_lingering(uv_loop_t *loop);
void loop_expect_event(uv_loop_t *loop, bool expected);

/* Runs `deferred` once, in order of asking, before the loop next waits. Asking again before then
 * does nothing. What deferred work defers runs in the same turn. */
void loop_defer(uv_loop_t *loop, struct deferred *deferred);

/* Runs `work` in every turn: before the deferred work, and again after it, since that may have left
 * it more to do. After a few such passes, or a long one, the next turn follows at once. There is
 * one such at a time; NULL ends it. */
void loop_every_turn(uv_loop_t *loop, struct deferred *work);

/* TLS handshakes are slow, and a crowd brings any number at once, so all of them together get a
 * ration of each turn. A step that finds none left leaves its socket ready, for the next turn. */
bool loop_has_ration(const uv_loop_t *loop);
void loop_spend_ration(uv_loop_t *loop, uint64_t nanoseconds);

/* Whether the last turn used up its ration, so that handshakes may be waiting. */
bool loop_ran_out_of_ration(const uv_loop_t *loop);

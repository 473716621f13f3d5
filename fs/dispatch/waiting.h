/* Requests that have to wait before they are looked at. They are kept as the kernel sent them, so
 * that no operation needs a second half. Every such wait has a bound. */
#pragma once

#include "cluster/net/loop.h"
#include "engine/base/slice.h"

struct fs;

struct gate {
    struct list held;
    struct deferred retry;
    uv_timer_t timer;
};

void gate_start(struct fs *fs);
void gate_stop(struct fs *fs);

/* True if the gate has kept a copy of the request, to serve it later. */
bool gate_holds(struct fs *fs, struct slice request);

/* Something that a request may be waiting for has happened. */
void gate_retry(struct fs *fs);

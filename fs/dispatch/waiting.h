/* Requests that have to wait before they are served. They are kept as the kernel sent them, so that
 * no operation needs a second half. Every such wait has a bound.
 *
 * Above all, a request that reads the tree waits for the barrier: until this member has applied
 * every change that had returned anywhere when the request came. The kernel caches neither names
 * nor attributes, so that makes every mount one filesystem.
 *
 * A request also waits if its user has had their share of this turn of the loop, so that other
 * users and other members get theirs. */
#pragma once

#include <fuse_lowlevel.h>

#include "cluster/net/loop.h"

struct fs;

struct waiting {
    struct list requests;
    struct deferred retry; /* see fs_wake */
    uv_timer_t timer;
    uint64_t turn; /* counts the passes over new requests, and the ticks */
    /* A barrier has failed, and no quorum has come since. Reads then fail at once: the kernel
     * repeats a failed lookup, and a path has many. */
    bool cut_off;
    pid_t root_passed_by; /* the thread that last asked for the root's mode, once past a barrier */
};

void waiting_start(struct fs *fs);
void waiting_stop(struct fs *fs);

/* The role or the session has changed. */
void waiting_hear_state(struct fs *fs);

/* Serves the request now, or keeps a copy of it to serve later. */
void waiting_admit(struct fs *fs, const struct fuse_buf *request);

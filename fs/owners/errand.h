/* An errand: a read of /proc that may block, done in a thread so that the loop goes on.
 *
 * Such a read can wait for this very mount. A process in exec() holds a lock that its /proc files
 * need, and closes its files meanwhile. So each errand has a thread of its own, which no stuck
 * errand can hold up, and is given up after a second. Call these on the loop's thread. */
#pragma once

#include <uv.h>

struct errand;

/* `data` is the copy as `work` left it, and is good until this returns. It is NULL if the errand
 * was given up, or its user has too many threads already. */
typedef void errand_done(void *context, const void *data);

/* Runs `work` on a copy of `data`, which must not point to anything. Unless the errand is
 * cancelled, `done` runs once, in a later turn of the loop. The errand then frees itself. */
struct errand *errand_start(uv_loop_t *loop, uid_t user, void (*work)(void *data), const void *data,
                            size_t size, errand_done *done, void *context);

/* Takes NULL. It must not be called once `done` has begun. */
void errand_cancel(struct errand *errand);

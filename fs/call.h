/* A call: one request from the kernel, which may be answered later. Answering it, exactly once,
 * frees it. Functions here that return an int give 0 or an errno. */
#pragma once

#include <sys/types.h>

#include "cluster/service.h"
#include "fs/names.h"

struct fs;
struct call;

/* The one mapping from the engine's errors. */
int errno_of(enum error error);

/* With `error` 0, this is the success of a call that returns nothing. */
void call_reply(struct call *call, int error);
void call_reply_data(struct call *call, struct slice data);
void call_reply_written(struct call *call, size_t count);

/* If a signal reaches the caller before the answer, `interrupted` runs once, in a later turn of the
 * loop, and should answer EINTR. A call that waits without this cannot be killed. */
void call_on_interrupt(struct call *call, void (*interrupted)(struct call *call, void *context),
                       void *context);

/* Who is calling, with all of its groups. The identities are borrowed from the call. */
struct caller call_caller(struct call *call);

/* Fills in what `flags` and `mode` say of a node that `op` makes: its life, its sequence number,
 * its ownership, and the holder of an ephemeral. `op` must have its `target` and `type` already. */
int call_describe_new(struct call *call, const struct name_flags *flags, mode_t mode,
                      struct op *op);

/* `result` is NULL if the mount itself refused, as for a fenced caller or a read-only mount. */
typedef void call_done(struct call *call, int error, const struct result *result, void *context);

/* Submits `ops`, which are copied, as the caller and in the mount's session. `done` runs exactly
 * once, perhaps before this returns, and must answer the call. */
void call_submit(struct call *call, const struct op *ops, size_t count, call_done *done,
                 void *context);

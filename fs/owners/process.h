/* The processes that own something here. Each is watched until it exits, which ends its holds. */
#pragma once

#include <uv.h>

#include "engine/session.h"
#include "fs/account.h"

struct fs;

struct process {
    struct fs *fs;
    struct holder holder;
    struct list claims;     /* of claim.of_process */
    struct list lost;       /* likewise, those that went with a session */
    struct list last_names; /* see last.h; the most recent comes last */
    size_t last_count;
    struct charge charge; /* to its user, for itself and those names */
    int64_t fenced_at;    /* wall ms, while it has lost claims */
    struct list heirs;    /* of process.as_heir: see struct script */
    struct list as_heir;
    struct errand *check; /* that the pid is still that holder's */
    int pidfd;
    uv_poll_t poll;
    struct table_link link;
};

/* NULL with errno set if it cannot be watched: ESRCH if it is gone. The mount owns the result. */
struct process *process_watch(struct fs *fs, struct holder holder);

/* The watched process with that pid that comes after `after`, which may be NULL. For a moment there
 * can be several: one whose exit has not been heard yet, and one that has its pid now. */
struct process *process_find(const struct fs *fs, pid_t pid, const struct process *after);

/* NULL unless it is watched. */
struct process *process_of(const struct fs *fs, struct holder holder);

/* If `script` exits while `heir` lives, its holds pass to that. Does nothing for pid 0. */
void process_name_heir(struct fs *fs, struct holder script, struct holder heir);

/* Stops watching, and ends nothing. */
void processes_stop(struct fs *fs);

static inline bool holder_equal(struct holder a, struct holder b)
{
    return a.pid == b.pid && a.stamp == b.stamp;
}

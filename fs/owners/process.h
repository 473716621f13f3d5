/* The processes that own something here. Each is watched until it exits, which ends its holds. */
#pragma once

#include <uv.h>

#include "engine/session.h"

struct fs;

struct process {
    struct fs *fs;
    struct holder holder;
    struct list claims;     /* of claim.of_process */
    struct list lost;       /* likewise, those that went with a session */
    struct list last_names; /* see last.h; the most recent comes last */
    size_t last_count;
    int pidfd;
    uv_poll_t poll;
    struct table_link link;
};

/* NULL with errno set if it cannot be watched: ESRCH if it is gone. The mount owns the result. */
struct process *process_watch(struct fs *fs, struct holder holder);

/* NULL unless it is watched. */
struct process *process_find(const struct fs *fs, pid_t pid);

/* Stops watching, and ends nothing. */
void processes_stop(struct fs *fs);

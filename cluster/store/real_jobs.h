/* The real disk's ways to work off the loop: on threads, and in a forked child. */
#pragma once

#include <uv.h>

#include "cluster/store/disk.h"

struct real_jobs;

struct real_jobs *real_jobs_create(uv_loop_t *loop);

/* The memory is freed in the loop's next turn. */
void real_jobs_destroy(struct real_jobs *jobs);

void real_jobs_run(struct real_jobs *jobs, struct disk_job *job);

/* The child keeps standard error and `kept_file`, and dies with this process. It must neither look
 * up nor list the children of a node: see keep_tables_from_children. */
void real_jobs_fork(struct real_jobs *jobs, struct disk_job *job, int kept_file);
void real_jobs_abandon(struct real_jobs *jobs);

/* Closes the descriptor soon, on a thread that nothing waits for. Any thread may call it. */
void real_jobs_close(struct real_jobs *jobs, int file);

/* Telling the operator who is fenced, why, and since when. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"
#include "fs/owners/process.h"

/* Dates and logs the fence of a process that has just lost its first claim. */
void fence_report_begin(struct process *process);

/* A new array, with an object for each fence. Only the superuser and a process's own user see the
 * path of what it lost. */
json_t *fence_report_status(const struct fs *fs, uid_t viewer);

void fence_report_metrics(const struct fs *fs, struct buffer *text);

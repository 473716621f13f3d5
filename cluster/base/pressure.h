/* Counts of the requests that were refused at each limit, by who sent them, and the length of the
 * loop's longest turn. There is one set for the process, and only the loop's thread may use it. */
#pragma once

#include "engine/base/buffer.h"

/* Counts a refusal, and logs it unless the same was logged in the last minute. `cause` is a string
 * literal in snake_case that names the limit. The format names the caller, as "uid %u" or "%s". */
void pressure_refused(const char *cause, const char *who, ...)
    __attribute__((format(printf, 2, 3)));

/* A turn of the loop has ended at `now_ms`. */
void pressure_note_turn(uint64_t now_ms, uint64_t took_ms, uint64_t cpu_ms);

/* Appends Prometheus text. */
void pressure_metrics(struct buffer *text);

/* One line on standard error that shows how far a long job is, if that is a terminal. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `label` is borrowed. `total` is in bytes, and may be a guess. */
void progress_begin(const char *label, uint64_t total);
void progress_add(size_t bytes);

/* In place of those two, for a job that is counted in nodes and has no known end. */
void progress_count_nodes(const char *label, uint64_t nodes);

/* Clears the line. */
void progress_end(void);

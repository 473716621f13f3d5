/* Counts of durations, in buckets that double, for Prometheus. A zeroed one is empty. */
#pragma once

#include "engine/base/buffer.h"

#define HISTOGRAM_BUCKETS 19 /* from 32 microseconds to 8 seconds */

struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS + 1];
    uint64_t sum_us;
};

void histogram_add(struct histogram *histogram, uint64_t us);
void histogram_format(struct buffer *text, const struct histogram *histogram, const char *name,
                      const char *help);

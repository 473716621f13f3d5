#include "cluster/replica/histogram.h"

#include <inttypes.h>

static uint64_t bound_us(size_t bucket)
{
    return UINT64_C(32) << bucket;
}

void histogram_add(struct histogram *histogram, uint64_t us)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BUCKETS && us > bound_us(bucket))
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_us += us;
}

void histogram_format(struct buffer *text, const struct histogram *histogram, const char *name,
                      const char *help)
{
    buffer_printf(text, "# HELP %s %s\n# TYPE %s histogram\n", name, help, name);
    uint64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        count += histogram->counts[i];
        buffer_printf(text, "%s_bucket{le=\"%.6f\"} %" PRIu64 "\n", name, (double)bound_us(i) / 1e6,
                      count);
    }
    count += histogram->counts[HISTOGRAM_BUCKETS];
    buffer_printf(text, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n%s_sum %.6f\n%s_count %" PRIu64 "\n",
                  name, count, name, (double)histogram->sum_us / 1e6, name, count);
}

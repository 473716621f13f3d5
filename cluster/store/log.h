/* The log as a chain of segments, each going on from a record of the one before. */
#pragma once

#include "cluster/store/segment.h"

struct log {
    struct list segments; /* oldest first */
    uint64_t end;
    uint64_t next_number; /* above that of every segment there has been */
};

static inline struct segment *segment_of(struct list *link)
{
    CHECK(link != NULL);
    return CONTAINER_OF(link, struct segment, link);
}

/* NULL if there are no segments. */
static inline struct segment *log_oldest(const struct log *log)
{
    return list_is_empty(&log->segments) ? NULL : segment_of(log->segments.next);
}

static inline struct segment *log_newest(const struct log *log)
{
    return list_is_empty(&log->segments) ? NULL : segment_of(log->segments.previous);
}

static inline uint64_t log_start(const struct log *log)
{
    return list_is_empty(&log->segments) ? log->end : log_oldest(log)->after;
}

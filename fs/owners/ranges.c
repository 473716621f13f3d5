#include "fs/owners/ranges.h"

#include <sys/param.h>

static void put(struct buffer *ranges, struct range range)
{
    if (range.start < range.end && range.mode != LOCK_MODE_NONE)
        buffer_put(ranges, slice_of(&range, sizeof range));
}

void ranges_set(struct buffer *ranges, struct range range)
{
    struct buffer kept = {0};
    const struct range *each = (const void *)ranges->data;
    for (size_t i = 0; i < ranges_count(ranges); i++) {
        put(&kept, (struct range){each[i].start, MIN(each[i].end, range.start), each[i].mode});
        put(&kept, (struct range){MAX(each[i].start, range.end), each[i].end, each[i].mode});
    }
    put(&kept, range);
    buffer_free(ranges);
    *ranges = kept;
}

bool ranges_would_split(const struct buffer *ranges, struct range range)
{
    const struct range *each = (const void *)ranges->data;
    for (size_t i = 0; i < ranges_count(ranges); i++) {
        if (each[i].start < range.start && range.end < each[i].end)
            return true;
    }
    return false;
}

enum lock_mode ranges_strongest(const struct buffer *ranges)
{
    enum lock_mode strongest = LOCK_MODE_NONE;
    const struct range *each = (const void *)ranges->data;
    for (size_t i = 0; i < ranges_count(ranges); i++)
        strongest = MAX(strongest, each[i].mode);
    return strongest;
}

/* The byte ranges that one owner has locked in a file. The cluster locks only whole files, but
 * unlocking one range must not free the others. The buffer holds struct range, in no order. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/session.h"

struct range {
    uint64_t start;
    uint64_t end;        /* the first byte after it */
    enum lock_mode mode; /* LOCK_MODE_NONE unlocks */
};

void ranges_set(struct buffer *ranges, struct range range);

/* Would setting the range cut one of them in two? */
bool ranges_would_split(const struct buffer *ranges, struct range range);

enum lock_mode ranges_strongest(const struct buffer *ranges);

static inline size_t ranges_count(const struct buffer *ranges)
{
    return ranges->length / sizeof(struct range);
}

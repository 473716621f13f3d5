/* The kernel's random bytes. The replica gets its own through its platform, for the simulator. */
#pragma once

#include <uv.h>

#include "engine/base/check.h"

static inline void random_fill(void *bytes, size_t length)
{
    CHECK(uv_random(NULL, NULL, bytes, length, 0, NULL) == 0);
}

static inline uint64_t random_number(void)
{
    uint64_t number;
    random_fill(&number, sizeof number);
    return number;
}

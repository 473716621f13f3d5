/* The machine's clocks. The replica reads them through its platform, so that it can be simulated.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#include "engine/base/check.h"

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    CHECK(clock_gettime(clock, &now) == 0);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Since 1970. It may jump. */
static inline int64_t clock_wall_ms(void)
{
    return clock_ns(CLOCK_REALTIME) / 1000000;
}

/* It runs on while the machine is suspended, as a session's timeout does on the other members. */
static inline uint64_t clock_boot_ms(void)
{
    return (uint64_t)clock_ns(CLOCK_BOOTTIME) / 1000000;
}

/* The kernel's caches time out by this one. A loop's own clock stands still during a turn. */
static inline uint64_t clock_monotonic_ms(void)
{
    return (uint64_t)clock_ns(CLOCK_MONOTONIC) / 1000000;
}

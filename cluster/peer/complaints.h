/* Warnings that others can provoke at will. Each is logged at most once a minute, and only so many
 * different ones in any minute. A zeroed `struct complaints` is ready. */
#pragma once

#include <stdint.h>

#define COMPLAINT_LIMIT 16

struct complaints {
    struct {
        uint64_t hash;
        uint64_t quiet_until_ms;
    } recent[COMPLAINT_LIMIT];
};

void complain(struct complaints *complaints, uint64_t now_ms, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

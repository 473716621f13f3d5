/* WHEN, as people type it: a zxid, a time or an age. */
#pragma once

#include "cluster/history/question.h"
#include "engine/base/failure.h"

struct arguments;

#define WHEN_HELP                                                                             \
    "WHEN is a zxid (0x1a00000005, or 0x1a00000005^ for just before it), an age (90s, 10m,\n" \
    "1h30m, 2d), or a time (14:05, 2031-05-17 14:05:30, 2031-05-17T14:05:30Z)."

/* `now` is in ms since 1970. A time with no zone is local, and one with no date is today's. */
bool when_parse(const char *text, int64_t now, struct moment *moment, struct failure *failure);

/* MOMENT_NONE if the option was not given. Exits if its value is bad. */
struct moment option_when(const struct arguments *arguments, const char *name);

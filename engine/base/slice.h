/* A borrowed run of bytes. It need not end in a NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "engine/base/check.h"

struct slice {
    const char *data;
    size_t length;
};

/* For printf's "%.*s". */
#define SLICE_FORMAT(slice) (int)(slice).length, (slice).length > 0 ? (slice).data : ""

static inline struct slice slice_of(const void *data, size_t length)
{
    return (struct slice){data, length};
}

static inline struct slice slice_text(const char *text)
{
    return slice_of(text, strlen(text));
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_text(text));
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix)
{
    return slice.length >= prefix.length &&
           slice_equal(slice_of(slice.data, prefix.length), prefix);
}

/* Copies the bytes to `to`, and returns the place after them. */
static inline char *slice_copy(char *to, struct slice slice)
{
    if (slice.length == 0)
        return to;
    CHECK(slice.data != NULL);
    memcpy(to, slice.data, slice.length);
    return to + slice.length;
}

/* Returns what precedes the first `separator` in `rest`, or all of it, and leaves what follows. */
struct slice slice_cut(struct slice *rest, char separator);

/* Without white space at either end. */
struct slice slice_trim(struct slice text);

/* Reads decimal digits, and nothing else, up to `most`. */
bool slice_to_number(struct slice text, uint64_t most, uint64_t *number);

uint64_t slice_hash(struct slice slice, uint64_t seed);

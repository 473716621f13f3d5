/* The one bounds-checked reader for binary formats, the inverse of buffer.h. A read past the end
 * gives zero or an empty slice and sets `failed`, which stays set: decode everything, then look
 * once. Slices point into the input. */
#pragma once

#include <endian.h>

#include "engine/base/slice.h"

struct reader {
    struct slice rest;
    bool failed;
};

static inline struct reader reader_of(struct slice bytes)
{
    return (struct reader){.rest = bytes};
}

/* True if all of the input was read, and no more. */
static inline bool reader_finished(const struct reader *reader)
{
    return !reader->failed && reader->rest.length == 0;
}

static inline void reader_fail(struct reader *reader)
{
    reader->failed = true;
    reader->rest.length = 0;
}

static inline struct slice reader_take(struct reader *reader, uint64_t length)
{
    if (length > reader->rest.length)
        reader_fail(reader);
    if (reader->failed || length == 0)
        return slice_of("", 0);
    struct slice taken = slice_of(reader->rest.data, length);
    reader->rest = slice_of(taken.data + length, reader->rest.length - length);
    return taken;
}

static inline uint8_t reader_u8(struct reader *reader)
{
    uint8_t value = 0;
    slice_copy((char *)&value, reader_take(reader, sizeof value));
    return value;
}

static inline uint32_t reader_u32(struct reader *reader)
{
    uint32_t value = 0;
    slice_copy((char *)&value, reader_take(reader, sizeof value));
    return be32toh(value);
}

static inline uint64_t reader_u64(struct reader *reader)
{
    uint64_t value = 0;
    slice_copy((char *)&value, reader_take(reader, sizeof value));
    return be64toh(value);
}

static inline uint64_t reader_varint(struct reader *reader)
{
    struct slice rest = reader->rest;
    uint64_t value = 0;
    for (size_t i = 0; i < rest.length && i < 10; i++) {
        uint8_t byte = (uint8_t)rest.data[i];
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            reader->rest = slice_of(rest.data + i + 1, rest.length - i - 1);
            return value;
        }
    }
    reader_fail(reader);
    return 0;
}

/* A varint that may be at most `most`. */
static inline uint32_t reader_bounded(struct reader *reader, uint32_t most)
{
    uint64_t value = reader_varint(reader);
    if (value <= most)
        return (uint32_t)value;
    reader_fail(reader);
    return 0;
}

static inline struct slice reader_counted(struct reader *reader)
{
    return reader_take(reader, reader_varint(reader));
}

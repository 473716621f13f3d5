/* The one writer for binary formats and text: a growing buffer. A zeroed buffer is empty and ready.
 * Fixed-width integers are big-endian, as in ZooKeeper's protocol. reader.h is the inverse. */
#pragma once

#include <endian.h>
#include <stdarg.h>

#include "engine/base/slice.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_free(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t room);

/* Cuts it to `length`, or pads it with zeros. */
void buffer_resize(struct buffer *buffer, size_t length);

/* Gives back its spare room, if that is more than it uses. */
void buffer_fit(struct buffer *buffer);

/* Drops the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

/* Appends text. A NUL follows it, which `length` does not count. */
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Overwrites four bytes that were written before, such as a frame's length. */
void buffer_patch_u32(struct buffer *buffer, size_t offset, uint32_t value);

/* Valid until the next write. */
static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return slice_of(buffer->data, buffer->length);
}

/* Returns space for `room` more bytes without counting them. */
static inline char *buffer_reserve(struct buffer *buffer, size_t room)
{
    if (buffer->data == NULL || buffer->capacity - buffer->length < room)
        buffer_grow(buffer, room);
    return buffer->data + buffer->length;
}

static inline void buffer_put(struct buffer *buffer, struct slice bytes)
{
    slice_copy(buffer_reserve(buffer, bytes.length), bytes);
    buffer->length += bytes.length;
}

static inline void buffer_put_u8(struct buffer *buffer, uint8_t value)
{
    buffer_put(buffer, slice_of(&value, sizeof value));
}

static inline void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
    value = htobe32(value);
    buffer_put(buffer, slice_of(&value, sizeof value));
}

static inline void buffer_put_u64(struct buffer *buffer, uint64_t value)
{
    value = htobe64(value);
    buffer_put(buffer, slice_of(&value, sizeof value));
}

/* LEB128: seven bits a byte, the lowest first. */
static inline void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
    char *at = buffer_reserve(buffer, 10);
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    buffer->length = (size_t)(at - buffer->data);
}

/* A varint length, then the bytes. */
static inline void buffer_put_counted(struct buffer *buffer, struct slice bytes)
{
    buffer_put_varint(buffer, bytes.length);
    buffer_put(buffer, bytes);
}

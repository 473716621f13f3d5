#include "engine/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/check.h"

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t room)
{
    CHECK(room <= SIZE_MAX / 4 - buffer->length);
    size_t needed = buffer->length + room;
    size_t doubled = buffer->capacity < 32 ? 64 : buffer->capacity * 2;
    buffer->capacity = needed > doubled ? needed : doubled;
    buffer->data = reallocate(buffer->data, buffer->capacity);
}

void buffer_resize(struct buffer *buffer, size_t length)
{
    size_t added = length > buffer->length ? length - buffer->length : 0;
    memset(buffer_reserve(buffer, added), 0, added);
    buffer->length = length;
}

void buffer_fit(struct buffer *buffer)
{
    if (buffer->capacity / 2 <= buffer->length)
        return;
    buffer->capacity = buffer->length;
    buffer->data = reallocate(buffer->data, buffer->capacity);
}

void buffer_consume(struct buffer *buffer, size_t count)
{
    CHECK(count <= buffer->length);
    buffer->length -= count;
    if (count > 0 && buffer->length > 0)
        memmove(buffer->data, buffer->data + count, buffer->length);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list trial;
    va_copy(trial, arguments);
    int length = vsnprintf(NULL, 0, format, trial);
    va_end(trial);
    CHECK(length >= 0);
    size_t room = (size_t)length + 1;
    vsnprintf(buffer_reserve(buffer, room), room, format, arguments);
    buffer->length += (size_t)length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_patch_u32(struct buffer *buffer, size_t offset, uint32_t value)
{
    CHECK(offset + sizeof value <= buffer->length);
    value = htobe32(value);
    memcpy(buffer->data + offset, &value, sizeof value);
}

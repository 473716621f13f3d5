/* One list of a message's fields serves both to write and to read it. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/reader.h"

struct codec {
    struct buffer *out; /* NULL when reading */
    struct reader in;
};

/* For any field that is an integer, an enum or a bool. Reading fails on a value above `most`. */
#define CODEC_BOUNDED(codec, field, most) \
    ((field) = (__typeof__(field))codec_number(codec, (uint64_t)(field), most))
#define CODEC_NUMBER(codec, field) CODEC_BOUNDED(codec, field, UINT64_MAX)

static inline uint64_t codec_number(struct codec *codec, uint64_t value, uint64_t most)
{
    if (codec->out != NULL) {
        buffer_put_varint(codec->out, value);
        return value;
    }
    return most <= UINT32_MAX ? reader_bounded(&codec->in, (uint32_t)most)
                              : reader_varint(&codec->in);
}

static inline void codec_bytes(struct codec *codec, struct slice *field)
{
    if (codec->out != NULL)
        buffer_put_counted(codec->out, *field);
    else
        *field = reader_counted(&codec->in);
}

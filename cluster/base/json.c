#include "cluster/base/json.h"

static int append(const char *bytes, size_t length, void *text)
{
    buffer_put(text, slice_of(bytes, length));
    return 0;
}

void json_put(struct buffer *text, const json_t *value, size_t flags)
{
    json_dump_callback(value, append, text, flags);
    buffer_put_u8(text, '\n');
}

json_t *json_text(struct slice bytes)
{
    json_t *string = json_stringn(bytes.data, bytes.length);
    if (string != NULL)
        return string;
    struct buffer ascii = {0};
    for (size_t i = 0; i < bytes.length; i++)
        buffer_put_u8(&ascii, (uint8_t)bytes.data[i] < 0x80 ? (uint8_t)bytes.data[i] : '?');
    string = json_stringn(ascii.data, ascii.length);
    buffer_free(&ascii);
    return string;
}

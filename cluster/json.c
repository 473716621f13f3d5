#include "cluster/json.h"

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

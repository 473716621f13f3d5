/* Between jansson's values and our buffers and slices. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

/* Appends the value and a newline. `flags` are jansson's. */
void json_put(struct buffer *text, const json_t *value, size_t flags);

/* A new string. If the bytes are not UTF-8, those past ASCII are shown as '?'. */
json_t *json_text(struct slice bytes);

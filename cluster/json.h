/* Between jansson's values and our buffers and slices. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

/* Appends the value and a newline. `flags` are jansson's. */
void json_put(struct buffer *text, const json_t *value, size_t flags);

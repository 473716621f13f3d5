/* A patch: what has been written to an open file and is not committed yet. It holds only the pages
 * that were written, and knows which of their bytes were. So it can be laid over whatever value the
 * file has at the commit, and a write in place undoes nobody else's.
 *
 * patch_write is the only place where unstored bytes take memory, and `bytes` counts it. */
#pragma once

#include "engine/base/buffer.h"

#define PATCH_KEEPS_ALL SIZE_MAX

/* A zeroed patch gives an empty value. Offsets and lengths are at most LIMIT_DATA_BYTES. */
struct patch {
    size_t kept;   /* so many bytes of the old value stay, but for those that were written */
    size_t length; /* the new value has at least so many */
    size_t bytes;
    struct patch_page **pages;
};

/* Forgets what was written, and frees it. `kept` is 0 or PATCH_KEEPS_ALL. */
void patch_reset(struct patch *patch, size_t kept);

/* With no data, this only makes the value reach to `offset`. */
void patch_write(struct patch *patch, size_t offset, struct slice data);

void patch_truncate(struct patch *patch, size_t length);

/* Of the new value. */
size_t patch_length(const struct patch *patch, struct slice old);

/* Appends up to `size` bytes of the new value, from `offset`. */
void patch_read(const struct patch *patch, struct slice old, size_t offset, size_t size,
                struct buffer *bytes);

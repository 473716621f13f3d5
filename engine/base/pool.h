/* Memory for very many small blocks whose sizes the owner knows. malloc adds 8 to 23 bytes to each,
 * and this adds at most 3. Blocks have no alignment. Room that is given back is used again. Once a
 * whole page is free it serves any size, and all but a few such pages go back to the system. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/list.h"
#include "engine/base/vector.h"

#define POOL_STEP 4
#define POOL_LARGEST 256
#define POOL_PAGE_BYTES ((size_t)32 * 1024)
#define POOL_PAGES_PER_TRIM 512

struct pool {
    size_t largest;
    struct list partial[POOL_LARGEST / POOL_STEP]; /* pages with room, by the size of block */
    VECTOR(void *) empty; /* pages; the last `warm` of them are still in memory */
    size_t warm;
    size_t allowance;      /* pages that may go back to the system before the next pool_trim */
    struct buffer regions; /* their addresses */
    char *uncut;           /* what is left of the newest region */
    size_t uncut_bytes;
};

/* Blocks above `largest`, which is at most POOL_LARGEST, come from malloc. */
void pool_init(struct pool *pool, size_t largest);

/* Give every block back first. */
void pool_free(struct pool *pool);

/* Never NULL, and not zeroed. No size may be 0. */
char *pool_take(struct pool *pool, size_t size);
void pool_give(struct pool *pool, char *block, size_t size);

/* POOL_PAGE_BYTES, aligned and not zeroed, that need not be given back. */
void *pool_take_page(struct pool *pool);
void pool_give_page(struct pool *pool, void *page);

/* Scattered deletes empty most pages at the very end, and each takes a system call to return. From
 * the first call on, only POOL_PAGES_PER_TRIM go back for each call, so call it regularly or never.
 */
void pool_trim(struct pool *pool);

/* As realloc. */
char *pool_resize(struct pool *pool, char *block, size_t size, size_t new_size);

#include "engine/base/pool.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* Regions double up to this many times, so that a small pool is cheap to make. */
#define REGION_DOUBLINGS 7

#define WARM_PAGES 8

/* A page holds blocks of one size, and is aligned so that a block leads to it. Places are offsets
 * from its start. */
struct page {
    struct list link; /* in no list while it is full */
    uint16_t size;
    uint16_t taken;
    uint16_t untouched; /* the first block that was never taken */
    uint16_t given;     /* the last block that came back, which starts with the one before; or 0 */
};

static size_t rounded(size_t size)
{
    return (size + POOL_STEP - 1) / POOL_STEP * POOL_STEP;
}

static struct list *partial_of(struct pool *pool, size_t size)
{
    return &pool->partial[(size - 1) / POOL_STEP];
}

static size_t region_count(const struct pool *pool)
{
    return pool->regions.length / sizeof(char *);
}

void pool_init(struct pool *pool, size_t largest)
{
    CHECK(largest <= POOL_LARGEST);
    *pool = (struct pool){.largest = largest, .allowance = SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(pool->partial); i++)
        list_init(&pool->partial[i]);
}

void pool_free(struct pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(pool->partial); i++)
        CHECK(list_is_empty(&pool->partial[i]));
    char **regions = (void *)pool->regions.data;
    for (size_t i = 0; i < region_count(pool); i++)
        free(regions[i]);
    buffer_free(&pool->regions);
    vector_free(&pool->empty);
}

void *pool_take_page(struct pool *pool)
{
    if (pool->empty.count > 0) {
        pool->warm -= pool->warm > 0;
        return pool->empty.items[--pool->empty.count];
    }
    if (pool->uncut_bytes == 0) {
        pool->uncut_bytes = POOL_PAGE_BYTES << MIN(region_count(pool), REGION_DOUBLINGS);
        char *region = reallocate(NULL, pool->uncut_bytes + POOL_PAGE_BYTES);
        buffer_put(&pool->regions, slice_of((const void *)&region, sizeof region));
        pool->uncut = region + POOL_PAGE_BYTES - (uintptr_t)region % POOL_PAGE_BYTES;
    }
    char *page = pool->uncut;
    pool->uncut += POOL_PAGE_BYTES;
    pool->uncut_bytes -= POOL_PAGE_BYTES;
    return page;
}

static void release_pages(struct pool *pool)
{
    for (; pool->warm > WARM_PAGES && pool->allowance > 0; pool->warm--, pool->allowance--)
        if ((size_t)getpagesize() <= POOL_PAGE_BYTES) /* or it would take the next one along */
            madvise(pool->empty.items[pool->empty.count - pool->warm], POOL_PAGE_BYTES,
                    MADV_DONTNEED);
}

void pool_give_page(struct pool *pool, void *page)
{
    vector_append(&pool->empty, page);
    pool->warm++;
    release_pages(pool);
}

void pool_trim(struct pool *pool)
{
    pool->allowance = POOL_PAGES_PER_TRIM;
    release_pages(pool);
}

char *pool_take(struct pool *pool, size_t size)
{
    if (size > pool->largest)
        return reallocate(NULL, size);
    struct list *partial = partial_of(pool, size);
    if (list_is_empty(partial)) {
        struct page *page = pool_take_page(pool);
        *page = (struct page){.size = (uint16_t)rounded(size), .untouched = sizeof *page};
        list_append(partial, &page->link);
    }
    struct page *page = CONTAINER_OF(partial->next, struct page, link);
    char *block = (char *)page + (page->given != 0 ? page->given : page->untouched);
    if (page->given != 0)
        memcpy(&page->given, block, sizeof page->given);
    else
        page->untouched += page->size;
    page->taken++;
    if (page->given == 0 && page->untouched > POOL_PAGE_BYTES - page->size)
        list_remove(&page->link);
    return block;
}

void pool_give(struct pool *pool, char *block, size_t size)
{
    if (size > pool->largest) {
        free(block);
        return;
    }
    uint16_t place = (uintptr_t)block % POOL_PAGE_BYTES;
    struct page *page = (void *)(block - place);
    CHECK(page->size == rounded(size) && page->taken > 0);
    memcpy(block, &page->given, sizeof page->given);
    page->given = place;
    if (--page->taken == 0) {
        list_remove(&page->link);
        pool_give_page(pool, page);
    } else if (!list_is_linked(&page->link)) {
        list_append(partial_of(pool, size), &page->link);
    }
}

char *pool_resize(struct pool *pool, char *block, size_t size, size_t new_size)
{
    if (MIN(size, new_size) > pool->largest)
        return size == new_size ? block : reallocate(block, new_size);
    if (MAX(size, new_size) <= pool->largest && rounded(size) == rounded(new_size))
        return block;
    char *resized = memcpy(pool_take(pool, new_size), block, MIN(size, new_size));
    pool_give(pool, block, size);
    return resized;
}

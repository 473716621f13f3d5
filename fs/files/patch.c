#include "fs/files/patch.h"

#include <stdlib.h>
#include <sys/param.h>

#include "engine/base/check.h"
#include "engine/limits.h"

#define PAGE_BYTES ((size_t)4096)
#define PAGE_COUNT howmany(LIMIT_DATA_BYTES, PAGE_BYTES)
#define INDEX_BYTES (PAGE_COUNT * sizeof(struct patch_page *))

struct patch_page {
    char data[PAGE_BYTES];              /* zero where nothing was written */
    uint8_t written[PAGE_BYTES / NBBY]; /* a bit a byte, for those below `kept` */
};

static struct patch_page *page_at(const struct patch *patch, size_t offset)
{
    return patch->pages != NULL ? patch->pages[offset / PAGE_BYTES] : NULL;
}

static size_t rest_of_page(size_t offset, size_t end)
{
    return MIN(end - offset, PAGE_BYTES - offset % PAGE_BYTES);
}

static struct patch_page *page_to_write(struct patch *patch, size_t offset)
{
    if (patch->pages == NULL) {
        patch->pages = (struct patch_page **)allocate(INDEX_BYTES);
        patch->bytes += INDEX_BYTES;
    }
    struct patch_page **page = &patch->pages[offset / PAGE_BYTES];
    if (*page == NULL) {
        *page = allocate(sizeof **page);
        patch->bytes += sizeof **page;
    }
    return *page;
}

void patch_write(struct patch *patch, size_t offset, struct slice data)
{
    size_t end = offset + data.length;
    CHECK(end <= LIMIT_DATA_BYTES);
    for (size_t at = offset, count = 0; at < end; at += count) {
        struct patch_page *page = page_to_write(patch, at);
        count = rest_of_page(at, end);
        memcpy(page->data + at % PAGE_BYTES, data.data + (at - offset), count);
        for (size_t byte = at; byte < MIN(at + count, patch->kept); byte++)
            page->written[byte % PAGE_BYTES / NBBY] |= (uint8_t)(1U << (byte % NBBY));
    }
    patch->length = MAX(patch->length, end);
}

void patch_truncate(struct patch *patch, size_t length)
{
    for (size_t at = length, count = 0; at < patch->length; at += count) {
        struct patch_page *page = page_at(patch, at);
        count = rest_of_page(at, patch->length);
        if (page != NULL)
            memset(page->data + at % PAGE_BYTES, 0, count);
    }
    patch->kept = MIN(patch->kept, length);
    patch->length = length;
}

void patch_reset(struct patch *patch, size_t kept)
{
    for (size_t i = 0; patch->pages != NULL && i < PAGE_COUNT; i++)
        free(patch->pages[i]);
    free((void *)patch->pages);
    *patch = (struct patch){.kept = kept};
}

size_t patch_length(const struct patch *patch, struct slice old)
{
    return MAX(patch->length, MIN(patch->kept, old.length));
}

void patch_read(const struct patch *patch, struct slice old, size_t offset, size_t size,
                struct buffer *bytes)
{
    size_t length = patch_length(patch, old);
    size_t end = offset < length ? offset + MIN(size, length - offset) : offset;
    size_t kept = MIN(patch->kept, old.length);
    for (size_t at = offset, count = 0; at < end; at += count) {
        const struct patch_page *page = page_at(patch, at);
        count = rest_of_page(at, end);
        char *into = buffer_reserve(bytes, count);
        if (page != NULL)
            memcpy(into, page->data + at % PAGE_BYTES, count);
        else
            memset(into, 0, count);
        for (size_t byte = at; byte < MIN(at + count, kept); byte++) {
            if (page == NULL || !isset(page->written, byte % PAGE_BYTES))
                into[byte - at] = old.data[byte];
        }
        bytes->length += count;
    }
}

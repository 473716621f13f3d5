#include "engine/base/table_memory.h"

#include <sys/mman.h>

#include "engine/base/vector.h"

#define MAPPED_TABLE_BYTES ((size_t)1024 * 1024)

struct mapping {
    void *memory;
    size_t size;
};

static VECTOR(struct mapping) mappings;

void *allocate_table(size_t size)
{
    if (size < MAPPED_TABLE_BYTES)
        return allocate(size);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED)
        out_of_memory(size);
    vector_append(&mappings, ((struct mapping){memory, size}));
    return memory;
}

void free_table(void *memory, size_t size)
{
    if (size < MAPPED_TABLE_BYTES) {
        free(memory);
        return;
    }
    size_t index = 0;
    while (mappings.items[index].memory != memory)
        CHECK(++index < mappings.count);
    mappings.items[index] = mappings.items[--mappings.count];
    munmap(memory, size);
}

void keep_tables_from_children(bool on)
{
    /* A table that stays shared only costs time, but one that stays hidden would crash a child. */
    for (size_t i = 0; i < mappings.count; i++) {
        const struct mapping *mapping = &mappings.items[i];
        CHECK(madvise(mapping->memory, mapping->size, on ? MADV_DONTFORK : MADV_DOFORK) == 0 || on);
    }
}

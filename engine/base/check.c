#include "engine/base/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define MAPPED_TABLE_BYTES ((size_t)1024 * 1024)

void check_failed(const char *condition, const char *file, int line)
{
    fprintf(stderr, "quorumfs: %s:%d: check failed: %s\n", file, line, condition);
    abort();
}

static void *or_stop(void *memory, size_t size)
{
    if (memory == NULL) {
        fprintf(stderr, "quorumfs: out of memory for %zu more bytes\n", size);
        abort();
    }
    return memory;
}

void *allocate(size_t size)
{
    return or_stop(calloc(1, size > 0 ? size : 1), size);
}

void *allocate_table(size_t size)
{
    if (size < MAPPED_TABLE_BYTES)
        return allocate(size);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return or_stop(memory != MAP_FAILED ? memory : NULL, size);
}

void free_table(void *memory, size_t size)
{
    if (size < MAPPED_TABLE_BYTES)
        free(memory);
    else
        munmap(memory, size);
}

void *reallocate(void *memory, size_t size)
{
    return or_stop(realloc(memory, size > 0 ? size : 1), size);
}

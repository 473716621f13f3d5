#include "engine/base/check.h"

#include <stdio.h>
#include <stdlib.h>

void check_failed(const char *condition, const char *file, int line)
{
    fprintf(stderr, "quorumfs: %s:%d: check failed: %s\n", file, line, condition);
    abort();
}

void out_of_memory(size_t size)
{
    fprintf(stderr, "quorumfs: out of memory for %zu more bytes\n", size);
    abort();
}

static void *or_stop(void *memory, size_t size)
{
    if (memory == NULL)
        out_of_memory(size);
    return memory;
}

void *allocate(size_t size)
{
    return or_stop(calloc(1, size > 0 ? size : 1), size);
}

void *reallocate(void *memory, size_t size)
{
    return or_stop(realloc(memory, size > 0 ? size : 1), size);
}

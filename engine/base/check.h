/* Invariants and allocation. Both stop the process on failure, in release builds too: a replica
 * that stops is better than one that diverges. Input from outside must never reach CHECK. */
#pragma once

#include <stddef.h>

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

_Noreturn void check_failed(const char *condition, const char *file, int line);
_Noreturn void out_of_memory(size_t size);

/* Zeroed memory, never NULL. Release it with free(). */
void *allocate(size_t size) __attribute__((malloc, returns_nonnull));

/* realloc() that never returns NULL. New bytes are not zeroed. */
void *reallocate(void *memory, size_t size) __attribute__((returns_nonnull));

/* A growing array of one type. Zero it to begin. Appending may move the items. */
#pragma once

#include <stdlib.h>

#include "engine/base/check.h"

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define VECTOR_LEAST_CAPACITY 8

static inline void *vector_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count > 0 ? 2 * count : VECTOR_LEAST_CAPACITY;
    return reallocate(items, *capacity * item_size);
}

/* These evaluate `vector` several times. */
#define vector_append(vector, item)                                     \
    ((vector)->items = (__typeof__((vector)->items))vector_make_room(   \
         (void *)(vector)->items, (vector)->count, &(vector)->capacity, \
         sizeof(__typeof__(*(vector)->items))),                         \
     (void)((vector)->items[(vector)->count++] = (item)))

#define vector_free(vector) (free((void *)(vector)->items), *(vector) = (__typeof__(*(vector))){0})

/* Records by name, in the order of their first use. Set `record_size` in a zeroed index. The index
 * owns the records, and borrows the names. */
#pragma once

#include "engine/base/slice.h"
#include "engine/base/table.h"

struct index {
    size_t record_size;
    void **records;
    size_t count;
    struct table table;
};

/* NULL if there is none. */
void *index_find(const struct index *index, struct slice name);

/* Makes a zeroed record if there is none. */
void *index_get(struct index *index, struct slice name);

void index_free(struct index *index);

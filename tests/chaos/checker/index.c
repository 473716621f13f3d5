#include "tests/chaos/checker/index.h"

#include <stdlib.h>

#include "engine/base/check.h"

struct entry {
    struct table_link link;
    struct slice name;
    max_align_t record[];
};

void *index_find(const struct index *index, struct slice name)
{
    table_for_hash (link, &index->table, slice_hash(name, 0)) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (slice_equal(entry->name, name))
            return entry->record;
    }
    return NULL;
}

void *index_get(struct index *index, struct slice name)
{
    void *found = index_find(index, name);
    if (found != NULL)
        return found;
    struct entry *entry = allocate(sizeof *entry + index->record_size);
    entry->name = name;
    table_insert(&index->table, &entry->link, slice_hash(name, 0));
    if ((index->count & (index->count + 1)) == 0)
        index->records = reallocate(index->records, 2 * (index->count + 1) * sizeof(void *));
    index->records[index->count++] = entry->record;
    return entry->record;
}

void index_free(struct index *index)
{
    for (size_t i = 0; i < index->count; i++)
        free(CONTAINER_OF(index->records[i], struct entry, record));
    free(index->records);
    table_free(&index->table);
}

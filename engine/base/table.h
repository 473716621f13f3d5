/* A hash table of embedded links, keyed by a 64-bit number. The key is either the item's whole
 * identity (use table_find) or a hash of it (use table_for_hash and compare). The table owns no
 * item. A zeroed table is empty and ready. The order of a walk means nothing. It grows a little
 * with each insert, so that none takes long. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_link {
    struct table_link *next;
    uint64_t key;
};

struct table {
    struct table_link **buckets;
    struct table_link **old; /* half as many; the first `unmoved` are still in use */
    size_t unmoved;
    unsigned bits;
    size_t count;
};

#define table_for_hash(link, table, key)                                      \
    for (struct table_link * (link) = table_find(table, key); (link) != NULL; \
         (link) = table_find_next(link))

/* The body may remove and free the current item, but must insert none. */
#define table_for_each(link, table)                                           \
    for (struct table_link * (link) = table_after(table, NULL), *link##_next; \
         (link) != NULL && (link##_next = table_after(table, link), 1); (link) = link##_next)

void table_free(struct table *table);

/* Shrinks a table that is mostly empty. An insert does so too. Not during a walk. */
void table_trim(struct table *table);
void table_insert(struct table *table, struct table_link *link, uint64_t key);
void table_remove(struct table *table, struct table_link *link);
struct table_link *table_find(const struct table *table, uint64_t key);
struct table_link *table_find_next(const struct table_link *link);
struct table_link *table_after(const struct table *table, const struct table_link *link);

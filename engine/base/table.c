#include "engine/base/table.h"

#include <stdlib.h>

#include "engine/base/check.h"

static size_t bucket_count(const struct table *table)
{
    return table->buckets == NULL ? 0 : (size_t)1 << table->bits;
}

/* Fibonacci hashing, since keys are often counters. */
static size_t bucket_of(const struct table *table, uint64_t key)
{
    return (size_t)((key * 0x9e3779b97f4a7c15U) >> (64 - table->bits));
}

static void push(struct table *table, struct table_link *link)
{
    struct table_link **bucket = &table->buckets[bucket_of(table, link->key)];
    link->next = *bucket;
    *bucket = link;
}

static void grow(struct table *table)
{
    struct table grown = {.bits = table->bits < 3 ? 3 : table->bits + 1, .count = table->count};
    grown.buckets = allocate(sizeof(struct table_link *) << grown.bits);
    table_for_each (link, table)
        push(&grown, link);
    free(table->buckets);
    *table = grown;
}

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}

void table_insert(struct table *table, struct table_link *link, uint64_t key)
{
    if (table->count >= bucket_count(table))
        grow(table);
    link->key = key;
    push(table, link);
    table->count++;
}

void table_remove(struct table *table, struct table_link *link)
{
    struct table_link **place = &table->buckets[bucket_of(table, link->key)];
    for (; *place != link; place = &(*place)->next)
        CHECK(*place != NULL);
    *place = link->next;
    table->count--;
}

static struct table_link *first_with(struct table_link *link, uint64_t key)
{
    while (link != NULL && link->key != key)
        link = link->next;
    return link;
}

struct table_link *table_find(const struct table *table, uint64_t key)
{
    return table->count == 0 ? NULL : first_with(table->buckets[bucket_of(table, key)], key);
}

struct table_link *table_find_next(const struct table_link *link)
{
    return first_with(link->next, link->key);
}

struct table_link *table_after(const struct table *table, const struct table_link *link)
{
    if (link != NULL && link->next != NULL)
        return link->next;
    for (size_t i = link == NULL ? 0 : bucket_of(table, link->key) + 1; i < bucket_count(table);
         i++)
        if (table->buckets[i] != NULL)
            return table->buckets[i];
    return NULL;
}

#include "engine/base/table.h"

#include <stdlib.h>

#include "engine/base/check.h"

#define TRIMMED_BUCKETS 1024 /* a smaller table is left alone */
#define TRIMMED_SPARSENESS 256
#define FETCHED_AHEAD 16 /* buckets, so that the cache misses of a walk overlap */

static size_t bucket_count(const struct table *table)
{
    return table->buckets == NULL ? 0 : (size_t)1 << table->bits;
}

/* Fibonacci hashing, since keys are often counters. It takes the top bits, so old bucket N splits
 * into 2N and 2N + 1. Until it has, 2N stands for both. */
static size_t index_of(const struct table *table, uint64_t key)
{
    size_t index = (size_t)((key * 0x9e3779b97f4a7c15U) >> (64 - table->bits));
    return index / 2 < table->unmoved ? index & ~(size_t)1 : index;
}

static struct table_link **bucket_at(const struct table *table, size_t index)
{
    return index / 2 < table->unmoved && index % 2 == 0 ? &table->old[index / 2]
                                                        : &table->buckets[index];
}

static struct table_link **bucket_of(const struct table *table, uint64_t key)
{
    return bucket_at(table, index_of(table, key));
}

static void push(struct table *table, struct table_link *link)
{
    struct table_link **bucket = bucket_of(table, link->key);
    link->next = *bucket;
    *bucket = link;
}

static void set_if_other(struct table_link **place, struct table_link *link)
{
    if (*place != link)
        *place = link;
}

/* A bucket's links lie all over the heap. While a forked child writes a snapshot, each store to one
 * copies a page. So they keep their order, which leaves most of them as they are. */
static void move_bucket(struct table *table)
{
    if (table->unmoved == 0)
        return;
    size_t index = --table->unmoved;
    struct table_link **ends[] = {&table->buckets[2 * index], &table->buckets[2 * index + 1]};
    for (struct table_link *link = table->old[index]; link != NULL; link = link->next) {
        size_t half = index_of(table, link->key) % 2;
        set_if_other(ends[half], link);
        ends[half] = &link->next;
    }
    set_if_other(ends[0], NULL);
    set_if_other(ends[1], NULL);
    if (table->unmoved == 0) {
        free(table->old);
        table->old = NULL;
    }
}

static void grow(struct table *table)
{
    CHECK(table->unmoved == 0);
    table->unmoved = bucket_count(table);
    table->old = table->buckets;
    table->bits = table->bits == 0 ? 3 : table->bits + 1;
    table->buckets = allocate(sizeof(struct table_link *) << table->bits);
}

void table_free(struct table *table)
{
    free(table->buckets);
    free(table->old);
    *table = (struct table){0};
}

void table_trim(struct table *table)
{
    if (bucket_count(table) < TRIMMED_BUCKETS ||
        table->count > bucket_count(table) / TRIMMED_SPARSENESS)
        return;
    struct table smaller = {.bits = 3, .count = table->count};
    while ((size_t)1 << smaller.bits < 2 * table->count)
        smaller.bits++;
    smaller.buckets = allocate(sizeof(struct table_link *) << smaller.bits);
    table_for_each (link, table)
        push(&smaller, link);
    table_free(table);
    *table = smaller;
}

void table_insert(struct table *table, struct table_link *link, uint64_t key)
{
    table_trim(table);
    if (table->count >= bucket_count(table))
        grow(table);
    move_bucket(table);
    move_bucket(table);
    link->key = key;
    push(table, link);
    table->count++;
}

void table_remove(struct table *table, struct table_link *link)
{
    struct table_link **place = bucket_of(table, link->key);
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
    return table->count == 0 ? NULL : first_with(*bucket_of(table, key), key);
}

struct table_link *table_find_next(const struct table_link *link)
{
    return first_with(link->next, link->key);
}

struct table_link *table_after(const struct table *table, const struct table_link *link)
{
    if (link != NULL && link->next != NULL)
        return link->next;
    size_t count = bucket_count(table);
    for (size_t i = link == NULL ? 0 : index_of(table, link->key) + 1; i < count; i++) {
        if (i + FETCHED_AHEAD < count && *bucket_at(table, i + FETCHED_AHEAD) != NULL)
            __builtin_prefetch(*bucket_at(table, i + FETCHED_AHEAD));
        if (*bucket_at(table, i) != NULL)
            return *bucket_at(table, i);
    }
    return NULL;
}

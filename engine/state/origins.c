#include "engine/state/origins.h"

#include <stdlib.h>

#include "engine/keys.h"
#include "engine/stage.h"

/* A buffer that grew past this for a burst is given back once it is empty. */
#define KEPT_CAPACITY (256 * 1024)

/* Adds the results to their key's burden, or with UINT64_MAX takes them out. */
static void count_results(const struct origin *origin, uint64_t sign)
{
    if (origin->key != NULL)
        origin->key->burden.of[BURDEN_RESULT_BYTES] +=
            sign * (origin->results.length - origin->start);
}

void origin_set_key(struct origin *origin, struct client_key *key)
{
    origin->key = key;
    count_results(origin, 1);
}

struct origin *origins_find(const struct tree *tree, uint64_t id)
{
    struct table_link *link = table_find(&tree->origins, id);
    return link != NULL ? CONTAINER_OF(link, struct origin, link) : NULL;
}

struct origin *origins_attach(struct tree *tree, uint64_t id, uint64_t incarnation)
{
    struct origin *origin = origins_find(tree, id);
    if (origin != NULL && origin->incarnation == incarnation)
        return origin;
    if (origin == NULL) {
        origin = allocate(sizeof *origin);
        table_insert(&tree->origins, &origin->link, id);
    }
    buffer_free(&origin->results);
    *origin = (struct origin){origin->link, incarnation, .next = 1};
    return origin;
}

void origins_remove(struct tree *tree, uint64_t id)
{
    struct origin *origin = origins_find(tree, id);
    if (origin == NULL)
        return;
    count_results(origin, UINT64_MAX);
    table_remove(&tree->origins, &origin->link);
    buffer_free(&origin->results);
    free(origin);
}

void origins_clear(struct tree *tree)
{
    table_for_each (link, &tree->origins)
        origins_remove(tree, link->key);
    table_free(&tree->origins);
}

#define OP_RESULT_FIELDS(FIELD)           \
    FIELD(id, uint64_t)                   \
    FIELD(sequence, uint64_t)             \
    FIELD(created, bool)                  \
    FIELD(granted, bool)                  \
    FIELD(stat.czxid, uint64_t)           \
    FIELD(stat.mzxid, uint64_t)           \
    FIELD(stat.pzxid, uint64_t)           \
    FIELD(stat.ctime, int64_t)            \
    FIELD(stat.mtime, int64_t)            \
    FIELD(stat.cversion, int64_t)         \
    FIELD(stat.ephemeral_owner, uint64_t) \
    FIELD(stat.version, int32_t)          \
    FIELD(stat.aversion, int32_t)         \
    FIELD(stat.data_length, uint32_t)     \
    FIELD(stat.num_children, uint32_t)

void result_encode(struct buffer *bytes, const struct result *result)
{
    buffer_put_u32(bytes, 0);
    size_t start = bytes->length;
    buffer_put_varint(bytes, result->error);
    buffer_put_varint(bytes, result->zxid);
    buffer_put_varint(bytes, result->failed);
    buffer_put_varint(bytes, result->count);
    for (size_t i = 0; i < result->count; i++) {
#define PUT(name, type) buffer_put_varint(bytes, (uint64_t)result->ops[i].name);
        OP_RESULT_FIELDS(PUT)
    }
    buffer_patch_u32(bytes, start - 4, (uint32_t)(bytes->length - start));
}

void origin_record(struct origin *origin, const struct result *result)
{
    count_results(origin, UINT64_MAX);
    result_encode(&origin->results, result);
    count_results(origin, 1);
    origin->next++;
}

void result_decode(struct reader *reader, struct result *result, struct buffer *storage)
{
    struct reader fields = reader_of(reader_take(reader, reader_u32(reader)));
    result->error = reader_bounded(&fields, ERROR_COUNT - 1);
    result->zxid = reader_varint(&fields);
    result->failed = reader_bounded(&fields, LIMIT_STAGED_OPS);
    result->count = reader_bounded(&fields, LIMIT_TXN_OPS);
    storage->length = 0;
    struct op_result *ops = (void *)buffer_reserve(storage, result->count * sizeof *ops);
    for (size_t i = 0; i < result->count && !fields.failed; i++) {
#define READ(name, type) ops[i].name = (type)reader_varint(&fields);
        OP_RESULT_FIELDS(READ)
    }
    result->ops = ops;
    if (!reader_finished(&fields))
        reader_fail(reader);
}

struct reader origin_results(const struct origin *origin)
{
    struct reader reader = reader_of(buffer_slice(&origin->results));
    reader_take(&reader, origin->start);
    return reader;
}

void origin_acknowledge(struct origin *origin, uint64_t number)
{
    struct reader reader = origin_results(origin);
    for (; origin->acknowledged < number && reader.rest.length > 0; origin->acknowledged++)
        reader_take(&reader, reader_u32(&reader));
    count_results(origin, UINT64_MAX);
    origin->start = origin->results.length - reader.rest.length;
    count_results(origin, 1);
    if (origin->start < reader.rest.length)
        return;
    buffer_consume(&origin->results, origin->start);
    origin->start = 0;
    if (origin->results.length == 0 && origin->results.capacity > KEPT_CAPACITY)
        buffer_free(&origin->results);
}

uint64_t tree_next_request(const struct tree *tree, uint64_t origin, uint64_t incarnation)
{
    const struct origin *found = origins_find(tree, origin);
    return found != NULL && found->incarnation == incarnation ? found->next : 0;
}

void tree_each_result(const struct tree *tree, uint64_t origin,
                      void (*visit)(void *context, uint64_t number, const struct result *result),
                      void *context)
{
    const struct origin *found = origins_find(tree, origin);
    if (found == NULL)
        return;
    struct buffer storage = {0};
    struct reader reader = origin_results(found);
    for (uint64_t number = found->acknowledged + 1; number < found->next; number++) {
        struct result result;
        result_decode(&reader, &result, &storage);
        CHECK(!reader.failed);
        visit(context, number, &result);
    }
    buffer_free(&storage);
}

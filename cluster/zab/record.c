#include "cluster/zab/record.h"

void record_encode(struct buffer *bytes, const struct record *record)
{
    buffer_put_varint(bytes, record->kind);
    buffer_put_varint(bytes, record->zxid - record->commit);
    buffer_put_varint(bytes, (uint64_t)record->time);
    buffer_put(bytes, record->body);
}

bool record_decode(uint64_t zxid, struct slice bytes, struct record *record)
{
    struct reader reader = reader_of(bytes);
    record->zxid = zxid;
    record->kind = reader_bounded(&reader, RECORD_REQUEST);
    uint64_t distance = reader_varint(&reader);
    record->commit = zxid - distance;
    record->time = (int64_t)reader_varint(&reader);
    record->body = reader.rest;
    return !reader.failed && distance > 0 && distance <= zxid;
}

void configuration_encode(struct buffer *bytes, const struct configuration *configuration)
{
    buffer_put_u64(bytes, configuration->zxid);
    buffer_put_u64(bytes, configuration->cluster);
    buffer_put_varint(bytes, configuration->founding);
    buffer_put_varint(bytes, configuration->root);
    members_encode(bytes, &configuration->members);
}

bool configuration_decode(struct slice bytes, struct configuration *configuration)
{
    struct reader reader = reader_of(bytes);
    configuration->zxid = reader_u64(&reader);
    configuration->cluster = reader_u64(&reader);
    configuration->founding = reader_bounded(&reader, 1);
    configuration->root = reader_bounded(&reader, ROOT_OPEN_STICKY);
    members_decode(&reader, &configuration->members);
    return reader_finished(&reader) && configuration->cluster != 0 &&
           members_seats(&configuration->members) > 0;
}

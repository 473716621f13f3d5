#include "cluster/zab/message.h"

#include "cluster/zab/record.h"

void message_encode_head(struct buffer *bytes, const struct message *message)
{
    buffer_put_varint(bytes, message->type);
    buffer_put_varint(bytes, message->flags);
    buffer_put_varint(bytes, message->epoch);
    buffer_put_varint(bytes, message->zxid);
    buffer_put_varint(bytes, message->commit);
    buffer_put_varint(bytes, message->number);
    buffer_put_varint(bytes, message->lease);
}

bool message_decode(struct slice bytes, struct message *message)
{
    struct reader reader = reader_of(bytes);
    message->type = reader_bounded(&reader, MESSAGE_TYPE_COUNT - 1);
    message->flags = reader_bounded(&reader, UINT32_MAX);
    message->epoch = reader_bounded(&reader, EPOCH_LIMIT);
    message->zxid = reader_varint(&reader);
    message->commit = reader_varint(&reader);
    message->number = reader_varint(&reader);
    message->lease = reader_varint(&reader);
    message->body = reader.rest;
    return !reader.failed;
}

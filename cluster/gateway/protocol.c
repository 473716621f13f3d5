#include "cluster/gateway/protocol.h"

#include "engine/base/reader.h"

void parcel_encode_head(struct buffer *bytes, const struct parcel *parcel)
{
    buffer_put_varint(bytes, parcel->type);
    buffer_put_varint(bytes, parcel->flag);
    buffer_put_varint(bytes, parcel->number);
    buffer_put_varint(bytes, parcel->acknowledged);
    buffer_put_varint(bytes, parcel->zxid);
}

bool parcel_decode(struct slice bytes, struct parcel *parcel)
{
    struct reader reader = reader_of(bytes);
    parcel->type = reader_bounded(&reader, PARCEL_TYPE_COUNT - 1);
    parcel->flag = reader_bounded(&reader, 1);
    parcel->number = reader_varint(&reader);
    parcel->acknowledged = reader_varint(&reader);
    parcel->zxid = reader_varint(&reader);
    parcel->body = reader.rest;
    return !reader.failed;
}

void client_greeting_encode(struct buffer *bytes, const struct client_greeting *greeting)
{
    buffer_put_varint(bytes, greeting->session);
    buffer_put_counted(bytes, greeting->password);
    buffer_put_varint(bytes, greeting->attempt);
    buffer_put_varint(bytes, greeting->restarted);
    buffer_put_varint(bytes, greeting->timeout_ms);
    buffer_put_counted(bytes, greeting->host);
    buffer_put_varint(bytes, greeting->cluster);
    buffer_put_varint(bytes, greeting->zxid);
}

bool client_greeting_decode(struct slice bytes, struct client_greeting *greeting)
{
    struct reader reader = reader_of(bytes);
    greeting->session = reader_varint(&reader);
    greeting->password = reader_counted(&reader);
    greeting->attempt = reader_varint(&reader);
    greeting->restarted = reader_bounded(&reader, 1);
    greeting->timeout_ms = reader_bounded(&reader, LIMIT_CLIENT_TIMEOUT_MS);
    greeting->host = reader_counted(&reader);
    greeting->cluster = reader_varint(&reader);
    greeting->zxid = reader_varint(&reader);
    return reader_finished(&reader) && greeting->password.length == SESSION_PASSWORD_BYTES &&
           greeting->host.length <= LIMIT_HOST_BYTES;
}

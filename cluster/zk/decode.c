/* The half of codec.h that reads. */
#include "cluster/zk/codec.h"
#include "cluster/zk/layout.h"
#include "engine/base/reader.h"

static void take_fields(struct reader *reader, const uint8_t *fields, struct zk_message *message);

static int32_t take_int(struct reader *reader)
{
    return (int32_t)reader_u32(reader);
}

static struct slice take_nullable(struct reader *reader, bool *null)
{
    uint32_t length = reader_u32(reader);
    *null = length == NULL_LENGTH;
    return reader_take(reader, *null ? 0 : length);
}

static struct slice take_string(struct reader *reader)
{
    bool null;
    return take_nullable(reader, &null);
}

static struct zk_list list_between(struct slice start, const struct reader *reader, uint32_t count)
{
    if (reader->failed)
        return (struct zk_list){0};
    return (struct zk_list){count, slice_of(start.data, start.length - reader->rest.length)};
}

/* Each item is `prefix` bytes and then `strings` strings. */
static struct zk_list take_list(struct reader *reader, size_t prefix, int strings)
{
    uint32_t count = reader_u32(reader);
    if (count == NULL_LENGTH)
        count = 0;
    struct slice start = reader->rest;
    for (uint32_t i = 0; i < count && !reader->failed; i++) {
        reader_take(reader, prefix);
        for (int j = 0; j < strings; j++)
            take_string(reader);
    }
    return list_between(start, reader, count);
}

static void take_stat(struct reader *reader, struct node_stat *stat)
{
    stat->czxid = reader_u64(reader);
    stat->mzxid = reader_u64(reader);
    stat->ctime = (int64_t)reader_u64(reader);
    stat->mtime = (int64_t)reader_u64(reader);
    stat->version = take_int(reader);
    stat->cversion = reader_u32(reader);
    stat->aversion = take_int(reader);
    stat->ephemeral_owner = reader_u64(reader);
    stat->data_length = reader_u32(reader);
    stat->num_children = reader_u32(reader);
    stat->pzxid = reader_u64(reader);
}

/* False at the mark that ends a multi, and on failure. */
static bool take_multi_item(struct reader *reader, enum zk_field list, struct zk_message *item)
{
    *item = (struct zk_message){.type = take_int(reader)};
    bool last = reader_u8(reader) != 0;
    take_int(reader);
    if (last)
        return false;
    const struct zk_layout *layout = zk_layout_of(item->type);
    if (layout->use == IN_MULTI || (list == RESULTS && item->type == ZK_ERROR))
        take_fields(reader, list == RESULTS ? layout->reply : layout->request, item);
    else
        reader_fail(reader);
    return !reader->failed;
}

static struct zk_list take_multi(struct reader *reader, enum zk_field field, enum zk_opcode type)
{
    struct slice start = reader->rest;
    struct zk_list list = {0};
    for (struct zk_message item; take_multi_item(reader, field, &item);) {
        bool reads = item.type == ZK_GET_DATA || item.type == ZK_GET_CHILDREN;
        if (item.type != ZK_ERROR && reads != (type == ZK_MULTI_READ))
            reader_fail(reader);
        list = list_between(start, reader, list.count + 1);
    }
    return list;
}

static void take_field(struct reader *reader, enum zk_field field, struct zk_message *message)
{
    switch (field) {
    case END:
        break;
    case PATH:
        message->path = take_string(reader);
        break;
    case DATA:
        message->data = take_nullable(reader, &message->null_data);
        break;
    case WATCH:
        message->watch = reader_u8(reader) != 0;
        break;
    case VERSION:
        message->version = take_int(reader);
        break;
    case MODE:
        message->mode = take_int(reader);
        break;
    case NUMBER:
        message->number = (int64_t)reader_u64(reader);
        break;
    case STAT:
        take_stat(reader, &message->stat);
        break;
    case CODE:
        message->code = take_int(reader);
        break;
    case STATE:
        take_int(reader);
        break;
    case ACL:
        message->list = take_list(reader, sizeof(uint32_t), 2);
        break;
    case NAMES:
        message->list = take_list(reader, 0, 1);
        break;
    case IDENTITIES:
        message->list = take_list(reader, 0, 2);
        break;
    case WATCHES:
        for (int i = ZK_LIST_DATA; i <= ZK_LIST_CHILDREN; i++)
            message->watches[i] = take_list(reader, 0, 1);
        break;
    case LASTING_WATCHES:
        message->watches[ZK_LIST_PERSISTENT] = take_list(reader, 0, 1);
        message->watches[ZK_LIST_RECURSIVE] = take_list(reader, 0, 1);
        break;
    case MEMBERS:
        message->reconfig.joining = take_string(reader);
        message->reconfig.leaving = take_string(reader);
        message->reconfig.members = take_string(reader);
        break;
    case OPERATIONS:
    case RESULTS:
        message->list = take_multi(reader, field, message->type);
        break;
    }
}

static void take_fields(struct reader *reader, const uint8_t *fields, struct zk_message *message)
{
    for (; *fields != END; fields++)
        take_field(reader, *fields, message);
}

enum zk_framing zk_take_frame(struct slice *rest, size_t limit, struct slice *body)
{
    struct reader reader = reader_of(*rest);
    uint32_t length = reader_u32(&reader);
    if (length > limit)
        return ZK_FRAME_TOO_LONG;
    *body = reader_take(&reader, length);
    if (reader.failed)
        return ZK_FRAME_PARTIAL;
    *rest = reader.rest;
    return ZK_FRAME_WHOLE;
}

bool zk_decode_hello(struct slice body, struct zk_hello *hello, bool from_client)
{
    struct reader reader = reader_of(body);
    take_int(&reader);
    hello->last_zxid = from_client ? reader_u64(&reader) : 0;
    int32_t timeout_ms = take_int(&reader);
    hello->timeout_ms = timeout_ms < 0 ? 0 : (uint32_t)timeout_ms;
    hello->session = reader_u64(&reader);
    hello->password = take_string(&reader);
    hello->ends_early = reader.rest.length == 0;
    hello->read_only = !hello->ends_early && reader_u8(&reader) != 0;
    return !reader.failed;
}

enum zk_code zk_decode_request(struct slice body, struct zk_message *request)
{
    struct reader reader = reader_of(body);
    *request = (struct zk_message){0};
    request->xid = take_int(&reader);
    request->type = take_int(&reader);
    const struct zk_layout *layout = zk_layout_of(request->type);
    take_fields(&reader, layout->request, request);
    if (reader.failed)
        return ZK_MARSHALLING_ERROR;
    return layout->use == ALONE || layout->use == IN_MULTI ? ZK_OK : ZK_UNIMPLEMENTED;
}

int32_t zk_reply_xid(struct slice body)
{
    struct reader reader = reader_of(body);
    return take_int(&reader);
}

bool zk_decode_reply(struct slice body, enum zk_opcode type, struct zk_message *reply)
{
    struct reader reader = reader_of(body);
    *reply = (struct zk_message){0};
    reply->type = type;
    reply->xid = take_int(&reader);
    reply->zxid = reader_u64(&reader);
    reply->code = take_int(&reader);
    if (reply->code == ZK_OK)
        take_fields(&reader, zk_layout_of(type)->reply, reply);
    return !reader.failed;
}

bool zk_next_string(struct slice *items, struct slice *text)
{
    struct reader reader = reader_of(*items);
    *text = take_string(&reader);
    *items = reader.rest;
    return !reader.failed;
}

bool zk_next_acl_entry(struct slice *items, struct acl_entry *entry)
{
    struct reader reader = reader_of(*items);
    entry->permissions = reader_u32(&reader);
    *items = reader.rest;
    return zk_next_string(items, &entry->scheme) && zk_next_string(items, &entry->id);
}

static bool next_multi_item(struct slice *items, enum zk_field list, struct zk_message *item)
{
    struct reader reader = reader_of(*items);
    bool found = take_multi_item(&reader, list, item);
    *items = reader.rest;
    return found;
}

bool zk_next_operation(struct slice *items, struct zk_message *request)
{
    return next_multi_item(items, OPERATIONS, request);
}

bool zk_next_result(struct slice *items, struct zk_message *reply)
{
    return next_multi_item(items, RESULTS, reply);
}

void zk_acl_from_wire(struct buffer *entries, struct zk_list acl)
{
    for (struct acl_entry entry; zk_next_acl_entry(&acl.items, &entry);)
        acl_put(entries, entry);
}

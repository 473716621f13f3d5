/* The half of codec.h that writes. */
#include "cluster/zk/codec.h"
#include "cluster/zk/layout.h"

static void put_int(struct buffer *bytes, int32_t value)
{
    buffer_put_u32(bytes, (uint32_t)value);
}

void zk_put_string(struct buffer *items, struct slice text)
{
    buffer_put_u32(items, (uint32_t)text.length);
    buffer_put(items, text);
}

static void put_nullable(struct buffer *bytes, struct slice text, bool null)
{
    if (null)
        buffer_put_u32(bytes, NULL_LENGTH);
    else
        zk_put_string(bytes, text);
}

static void put_list(struct buffer *bytes, struct zk_list list)
{
    buffer_put_u32(bytes, list.count);
    buffer_put(bytes, list.items);
}

static void put_stat(struct buffer *bytes, const struct node_stat *stat)
{
    buffer_put_u64(bytes, stat->czxid);
    buffer_put_u64(bytes, stat->mzxid);
    buffer_put_u64(bytes, (uint64_t)stat->ctime);
    buffer_put_u64(bytes, (uint64_t)stat->mtime);
    put_int(bytes, stat->version);
    buffer_put_u32(bytes, (uint32_t)stat->cversion);
    put_int(bytes, stat->aversion);
    buffer_put_u64(bytes, stat->ephemeral_owner);
    buffer_put_u32(bytes, stat->data_length);
    buffer_put_u32(bytes, stat->num_children);
    buffer_put_u64(bytes, stat->pzxid);
}

static void put_multi_header(struct buffer *bytes, enum zk_opcode type, bool last, int32_t code)
{
    put_int(bytes, type);
    buffer_put_u8(bytes, last);
    put_int(bytes, code);
}

static void put_field(struct buffer *bytes, enum zk_field field, const struct zk_message *message)
{
    switch (field) {
    case END:
        break;
    case PATH:
        zk_put_string(bytes, message->path);
        break;
    case DATA:
        put_nullable(bytes, message->data, message->null_data);
        break;
    case WATCH:
        buffer_put_u8(bytes, message->watch);
        break;
    case VERSION:
        put_int(bytes, message->version);
        break;
    case MODE:
        put_int(bytes, message->mode);
        break;
    case NUMBER:
        buffer_put_u64(bytes, (uint64_t)message->number);
        break;
    case STAT:
        put_stat(bytes, &message->stat);
        break;
    case CODE:
        put_int(bytes, message->code);
        break;
    case STATE:
        put_int(bytes, ZK_STATE_CONNECTED);
        break;
    case ACL:
    case NAMES:
    case IDENTITIES:
        put_list(bytes, message->list);
        break;
    case WATCHES:
        for (int i = ZK_LIST_DATA; i <= ZK_LIST_CHILDREN; i++)
            put_list(bytes, message->watches[i]);
        break;
    case LASTING_WATCHES:
        put_list(bytes, message->watches[ZK_LIST_PERSISTENT]);
        put_list(bytes, message->watches[ZK_LIST_RECURSIVE]);
        break;
    case MEMBERS:
        put_nullable(bytes, message->reconfig.joining, message->reconfig.joining.length == 0);
        put_nullable(bytes, message->reconfig.leaving, message->reconfig.leaving.length == 0);
        put_nullable(bytes, message->reconfig.members, message->reconfig.members.length == 0);
        break;
    case OPERATIONS:
    case RESULTS:
        buffer_put(bytes, message->list.items);
        put_multi_header(bytes, ZK_ERROR, true, -1);
        break;
    }
}

static void put_fields(struct buffer *bytes, const uint8_t *fields,
                       const struct zk_message *message)
{
    for (; *fields != END; fields++)
        put_field(bytes, *fields, message);
}

static size_t begin_frame(struct buffer *bytes)
{
    buffer_put_u32(bytes, 0);
    return bytes->length;
}

static void end_frame(struct buffer *bytes, size_t body)
{
    buffer_patch_u32(bytes, body - ZK_LENGTH_BYTES, (uint32_t)(bytes->length - body));
}

void zk_encode_hello(struct buffer *bytes, const struct zk_hello *hello, bool from_client)
{
    size_t body = begin_frame(bytes);
    put_int(bytes, 0); /* the protocol's version */
    if (from_client)
        buffer_put_u64(bytes, hello->last_zxid);
    buffer_put_u32(bytes, hello->timeout_ms);
    buffer_put_u64(bytes, hello->session);
    zk_put_string(bytes, hello->password);
    if (!hello->ends_early)
        buffer_put_u8(bytes, hello->read_only);
    end_frame(bytes, body);
}

void zk_encode_request(struct buffer *bytes, const struct zk_message *request)
{
    size_t body = begin_frame(bytes);
    put_int(bytes, request->xid);
    put_int(bytes, request->type);
    put_fields(bytes, zk_layout_of(request->type)->request, request);
    end_frame(bytes, body);
}

void zk_encode_reply(struct buffer *bytes, const struct zk_message *reply)
{
    size_t body = begin_frame(bytes);
    put_int(bytes, reply->xid);
    buffer_put_u64(bytes, reply->zxid);
    put_int(bytes, reply->code);
    if (reply->code == ZK_OK)
        put_fields(bytes, zk_layout_of(reply->type)->reply, reply);
    end_frame(bytes, body);
}

void zk_put_acl_entry(struct buffer *items, struct acl_entry entry)
{
    buffer_put_u32(items, entry.permissions);
    zk_put_string(items, entry.scheme);
    zk_put_string(items, entry.id);
}

void zk_put_operation(struct buffer *items, const struct zk_message *request)
{
    put_multi_header(items, request->type, false, -1);
    put_fields(items, zk_layout_of(request->type)->request, request);
}

void zk_put_result(struct buffer *items, const struct zk_message *reply)
{
    put_multi_header(items, reply->type, false, reply->code);
    put_fields(items, zk_layout_of(reply->type)->reply, reply);
}

struct zk_list zk_acl_to_wire(struct buffer *storage, struct slice entries)
{
    uint32_t count = 0;
    storage->length = 0;
    for (struct acl_entry entry; acl_next(&entries, &entry); count++)
        zk_put_acl_entry(storage, entry);
    return (struct zk_list){count, buffer_slice(storage)};
}

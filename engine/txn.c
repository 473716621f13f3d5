/* A transaction's encoding: its session, its flags, the identities, any requester and pass, a
 * count, and the operations. An operation is its kind, a mask of the fields that are not zero, and
 * those fields in the order of the lists below. */
#include "engine/txn.h"

enum txn_flag {
    TXN_SUPERUSER = 1 << 0,
    TXN_FORMAT_2 = 1 << 1,
    TXN_REQUESTER = 1 << 2,
    TXN_PASS = 1 << 3,
    TXN_ALL_FLAGS = TXN_SUPERUSER | TXN_FORMAT_2 | TXN_REQUESTER | TXN_PASS,
};

/* The orders are stored: only add at the end. */
#define SLICE_FIELDS(FIELD) FIELD(target.path) FIELD(data) FIELD(acl) FIELD(to.path)
#define NUMBER_FIELDS(FIELD)                    \
    FIELD(flags, uint32_t, UINT32_MAX)          \
    FIELD(version, int64_t, UINT64_MAX)         \
    FIELD(target.base, uint64_t, UINT64_MAX)    \
    FIELD(type, enum node_type, NODE_LINK)      \
    FIELD(life, enum node_life, LIFE_TTL)       \
    FIELD(number, uint64_t, UINT64_MAX)         \
    FIELD(key, uint64_t, UINT64_MAX)            \
    FIELD(holder.pid, uint32_t, UINT32_MAX)     \
    FIELD(holder.stamp, uint64_t, UINT64_MAX)   \
    FIELD(draft, uint64_t, UINT64_MAX)          \
    FIELD(offset, uint32_t, UINT32_MAX)         \
    FIELD(ownership.mode, uint32_t, UINT32_MAX) \
    FIELD(ownership.uid, uint32_t, UINT32_MAX)  \
    FIELD(ownership.gid, uint32_t, UINT32_MAX)  \
    FIELD(mtime, int64_t, UINT64_MAX)           \
    FIELD(to.base, uint64_t, UINT64_MAX)        \
    FIELD(since, uint64_t, UINT64_MAX)

void op_encode(struct buffer *bytes, const struct op *op)
{
#define AS_SLICE(name) op->name,
#define AS_NUMBER(name, type, most) (uint64_t) op->name,
    const struct slice slices[] = {SLICE_FIELDS(AS_SLICE)};
    const uint64_t numbers[] = {NUMBER_FIELDS(AS_NUMBER)};
    uint64_t mask = 0;
    for (size_t i = 0; i < COUNT_OF(slices); i++)
        mask |= (uint64_t)(slices[i].length != 0) << i;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        mask |= (uint64_t)(numbers[i] != 0) << (COUNT_OF(slices) + i);
    buffer_put_varint(bytes, op->kind);
    buffer_put_varint(bytes, mask);
    for (size_t i = 0; i < COUNT_OF(slices); i++)
        if (slices[i].length != 0)
            buffer_put_counted(bytes, slices[i]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] != 0)
            buffer_put_varint(bytes, numbers[i]);
}

static bool take_bit(uint64_t *mask)
{
    bool set = *mask & 1;
    *mask >>= 1;
    return set;
}

static uint64_t read_number(struct reader *reader, uint64_t most)
{
    return most == UINT64_MAX ? reader_varint(reader) : reader_bounded(reader, (uint32_t)most);
}

void op_decode(struct reader *reader, struct op *op)
{
    op->kind = reader_bounded(reader, OP_TYPE_COUNT - 1);
    uint64_t mask = reader_varint(reader);
#define READ_SLICE(name) op->name = take_bit(&mask) ? reader_counted(reader) : slice_of("", 0);
#define READ_NUMBER(name, type, most) \
    op->name = (type)(take_bit(&mask) ? read_number(reader, most) : 0);
    SLICE_FIELDS(READ_SLICE)
    NUMBER_FIELDS(READ_NUMBER)
    if (mask != 0)
        reader_fail(reader);
}

bool txn_encode(struct buffer *bytes, const struct txn *txn)
{
    if (txn->count > LIMIT_TXN_OPS || txn->caller.identities.length > LIMIT_ACL_BYTES)
        return false;
    size_t start = bytes->length;
    buffer_put_varint(bytes, txn->session);
    buffer_put_varint(bytes, (txn->caller.superuser ? TXN_SUPERUSER : 0U) |
                                 (txn->format_1 ? 0U : TXN_FORMAT_2) |
                                 (txn->requester.pid != 0 ? TXN_REQUESTER : 0U) |
                                 (txn->pass.key != 0 ? TXN_PASS : 0U));
    buffer_put_counted(bytes, txn->caller.identities);
    if (txn->requester.pid != 0) {
        buffer_put_varint(bytes, txn->requester.pid);
        buffer_put_counted(bytes, txn->requester.command);
    }
    if (txn->pass.key != 0) {
        buffer_put_u64(bytes, txn->pass.key);
        buffer_put_varint(bytes, txn->pass.attempt);
        buffer_put_varint(bytes, txn->pass.number);
        buffer_put_varint(bytes, txn->pass.acknowledged);
    }
    buffer_put_varint(bytes, txn->count);
    for (size_t i = 0; i < txn->count; i++) {
        op_encode(bytes, &txn->ops[i]);
        if (bytes->length - start > LIMIT_TXN_BYTES) {
            bytes->length = start;
            return false;
        }
    }
    return true;
}

bool txn_decode_head(struct reader *reader, struct txn *txn)
{
    if (reader->rest.length > LIMIT_TXN_BYTES)
        return false;
    txn->session = reader_varint(reader);
    uint32_t flags = reader_bounded(reader, TXN_ALL_FLAGS);
    txn->caller.superuser = flags & TXN_SUPERUSER;
    txn->format_1 = !(flags & TXN_FORMAT_2);
    txn->caller.identities = reader_counted(reader);
    txn->requester = (struct requester){0};
    if (flags & TXN_REQUESTER) {
        txn->requester.pid = reader_bounded(reader, UINT32_MAX);
        txn->requester.command = reader_counted(reader);
    }
    txn->pass = (struct pass){0};
    if (flags & TXN_PASS) {
        txn->pass.key = reader_u64(reader);
        txn->pass.attempt = reader_varint(reader);
        txn->pass.number = reader_varint(reader);
        txn->pass.acknowledged = reader_varint(reader);
    }
    txn->count = reader_bounded(reader, LIMIT_TXN_OPS);
    return txn->count <= reader->rest.length && txn->caller.identities.length <= LIMIT_ACL_BYTES;
}

bool txn_decode(struct slice bytes, struct txn *txn, struct buffer *storage)
{
    struct reader reader = reader_of(bytes);
    if (!txn_decode_head(&reader, txn))
        return false;
    storage->length = 0;
    struct op *ops = (void *)buffer_reserve(storage, txn->count * sizeof *ops);
    for (size_t i = 0; i < txn->count; i++)
        op_decode(&reader, &ops[i]);
    txn->ops = ops;
    return reader_finished(&reader);
}

bool txn_is_essential(const struct txn *txn)
{
    for (size_t i = 0; i < txn->count; i++) {
        switch (txn->ops[i].kind) {
        case OP_CHECK:
        case OP_CHECK_CHILDREN:
        case OP_DELETE_TREE:
        case OP_DELETE:
        case OP_REAP:
        case OP_RELEASE:
        case OP_SESSION_OPEN:
        case OP_SESSION_MOVE:
        case OP_SESSION_CLOSE:
        case OP_SESSION_ATTACH:
        case OP_KEY_REVOKE:
            break;
        default:
            return false;
        }
    }
    return true;
}

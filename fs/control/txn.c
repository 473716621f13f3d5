/* .quorumfs/txn: steps that happen all together or not at all. They become operations that the
 * caller could have asked for one at a time, so the engine applies the same access rules. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/base/clock.h"
#include "cluster/base/pressure.h"
#include "engine/base/reader.h"
#include "engine/base/vector.h"
#include "engine/path.h"
#include "fs/control/files.h"
#include "fs/control/paths.h"
#include "fs/control/protocol.h"
#include "fs/limits.h"

#define NEW_NODE_FLAGS (NAME_EPHEMERAL | NAME_SEQ | NAME_TTL | NAME_CONTAINER)

static const struct verb_rule {
    enum op_type kind;
    uint32_t flags;
    uint32_t name_flags; /* that its last path may have */
} verb_rules[VERB_COUNT] = {
    [VERB_CHECK] = {OP_CHECK, 0, NAME_VERSION},
    [VERB_ABSENT] = {OP_CHECK, OP_ABSENT, 0},
    [VERB_CREATE] = {OP_CREATE, OP_ONLY_FILE, NEW_NODE_FLAGS},
    [VERB_WRITE] = {OP_CREATE, OP_ONLY_FILE | OP_OVERWRITE, NEW_NODE_FLAGS | NAME_VERSION},
    [VERB_APPEND] = {OP_CREATE, OP_ONLY_FILE | OP_OVERWRITE | OP_APPEND, NAME_VERSION},
    [VERB_MKDIR] = {OP_CREATE, 0, NEW_NODE_FLAGS},
    [VERB_RM] = {OP_DELETE, OP_ONLY_FILE, NAME_VERSION},
    [VERB_RMDIR] = {OP_DELETE, OP_ONLY_DIRECTORY, NAME_VERSION},
    [VERB_MV] = {OP_RENAME, 0, NAME_VERSION | NAME_SEQ},
    [VERB_LINK] = {OP_CREATE, 0, NEW_NODE_FLAGS & ~NAME_CONTAINER},
    [VERB_RMTREE] = {OP_DELETE_TREE, 0, NAME_VERSION},
};

struct transaction {
    enum {
        GATHERING,
        SUBMITTED,
        ANSWERED
    } phase;
    struct control_handle *handle;
    struct buffer request;
    VECTOR(struct op) ops;
    struct buffer paths; /* that `ops` point into */
    size_t given;        /* of the handle's content, to reads */
    size_t read_size;
    uint64_t submitted_ms;
};

static bool charge(struct transaction *transaction, size_t bytes)
{
    return control_take(transaction->handle, bytes, "user_transactions") == 0;
}

static int take_path(struct transaction *transaction, struct slice spelling, struct slice *real,
                     struct name *name)
{
    struct buffer *paths = &transaction->paths;
    size_t start = paths->length;
    int error = control_path_parse(spelling, paths, name);
    *real = slice_of(paths->data + start, paths->length - start);
    return error;
}

static bool exists(const struct transaction *transaction, struct call *call, struct address address)
{
    const struct node *node = NULL;
    struct caller caller = call_caller(call);
    return tree_resolve(transaction->handle->service->tree, address.path, &caller, &node) ==
           ERROR_NONE;
}

static int decode_step(struct transaction *transaction, struct call *call, struct reader *reader,
                       mode_t mask, struct op *op)
{
    uint8_t verb = reader_u8(reader);
    struct slice path = reader_counted(reader);
    struct slice argument = reader_counted(reader);
    if (reader->failed || verb >= VERB_COUNT)
        return EPROTO;
    const struct verb_rule *rule = &verb_rules[verb];
    *op = (struct op){.kind = rule->kind, .flags = rule->flags | OP_PLAIN_PATH};

    struct name name;
    int error = take_path(transaction, path, &op->target.path, &name);
    if (error == 0 && verb == VERB_MV) {
        if (name.kind != NAME_NODE || name.flags.set != 0)
            return EINVAL;
        error = take_path(transaction, argument, &op->to.path, &name);
    }
    if (error != 0)
        return error;
    bool writes = rule->flags & OP_OVERWRITE;
    bool versioned = name.flags.set & NAME_VERSION;
    if ((name.flags.set & ~rule->name_flags) || (name.kind == NAME_DATA && !writes) ||
        (versioned && name.flags.set != NAME_VERSION))
        return EINVAL;

    if (name.misspelt && !exists(transaction, call, verb == VERB_MV ? op->to : op->target))
        return EINVAL;

    name_guard_op(&name.flags, op);
    op->flags |= name.flags.set & NAME_SEQ ? OP_SEQUENTIAL : 0U;
    if (op->kind != OP_CREATE)
        return 0;
    op->data = verb == VERB_MKDIR ? slice_text("") : argument;
    if (versioned || name.kind == NAME_DATA) {
        op->kind = OP_SET_DATA;
        op->flags &= ~(uint32_t)(OP_OVERWRITE | OP_ONLY_FILE);
        op->flags |= name.kind == NAME_DATA ? OP_ONLY_DIRECTORY : OP_ONLY_FILE;
        return 0;
    }
    op->type = verb == VERB_MKDIR ? NODE_DIRECTORY : verb == VERB_LINK ? NODE_LINK : NODE_FILE;
    if (verb == VERB_LINK && argument.length >= PATH_MAX)
        return ENAMETOOLONG;
    if (verb == VERB_LINK && (argument.length == 0 || memchr(argument.data, 0, argument.length)))
        return EINVAL;
    mode_t mode = verb == VERB_LINK ? 0777 : (verb == VERB_MKDIR ? 0777 : 0666) & ~mask;
    /* The base says whose group a new node may inherit. The path itself stays absolute. */
    op->target.base = control_nearest_node(transaction->handle->service->tree, op->target.path);
    error = call_describe_new(call, &name.flags, mode, op);
    op->target.base = 0;
    return error;
}

/* On an error, the step at fault is the one after those in `ops`. */
static int decode(struct transaction *transaction, struct call *call)
{
    struct reader reader = reader_of(buffer_slice(&transaction->request));
    if (reader_u8(&reader) != TXN_FORMAT)
        return EPROTO;
    mode_t mask = reader_bounded(&reader, 0777);
    /* A real path is at most one byte longer than its spelling, which has a length in front. With
     * this much room the buffer never moves. */
    buffer_reserve(&transaction->paths, transaction->request.length);
    size_t ephemerals = 0;
    do {
        struct op op;
        if (transaction->ops.count == LIMIT_TXN_OPS)
            return EFBIG;
        int error = decode_step(transaction, call, &reader, mask, &op);
        if (error != 0)
            return error;
        if (op.life == LIFE_EPHEMERAL && ++ephemerals > TXN_EPHEMERALS) {
            pressure_refused("transaction_ephemerals", "uid %u",
                             transaction->handle->charge.account->uid);
            return E2BIG;
        }
        if (!charge(transaction, sizeof op + op.target.path.length + op.to.path.length))
            return ENOBUFS;
        vector_append(&transaction->ops, op);
    } while (!reader_finished(&reader));
    return 0;
}

/* What is malformed is left for decode to report. */
static void ask_for_owners(struct control_handle *handle, struct inquiry *inquiry)
{
    const struct transaction *transaction = handle->state;
    struct reader reader = reader_of(buffer_slice(&transaction->request));
    reader_u8(&reader);
    reader_varint(&reader);
    for (size_t i = 0; i < LIMIT_TXN_OPS && transaction->phase == GATHERING && !reader.failed;
         i++) {
        reader_u8(&reader);
        struct slice path = reader_counted(&reader);
        reader_counted(&reader);
        struct slice last = {0};
        while (path.length > 0) {
            struct slice part = slice_cut(&path, '/');
            last = part.length == 0 || slice_is(part, ".") ? last : part;
        }
        struct name name;
        if (name_parse(last, false, &name) == 0 && (name.flags.set & NAME_EPHEMERAL))
            inquiry_ask_for_name(inquiry, &name.flags);
    }
}

static void give_answer(struct transaction *transaction, struct call *call)
{
    transaction->phase = ANSWERED;
    const struct buffer *answer = &transaction->handle->content;
    size_t count = answer->length - transaction->given;
    count = count < transaction->read_size ? count : transaction->read_size;
    transaction->given += count;
    call_reply_data(call, slice_of(answer->data + transaction->given - count, count));
}

static void put_sequential_name(struct buffer *answer, const struct op *op, uint64_t sequence)
{
    struct slice path = op->kind == OP_RENAME ? op->to.path : op->target.path;
    const char *prefix = (const char *)memrchr(path.data, '/', path.length) + 1;
    buffer_put(answer, slice_of(prefix, (size_t)(path.data + path.length - prefix)));
    path_put_sequence(answer, sequence);
    buffer_put_u8(answer, '\n');
}

/* Each member applies a long transaction in one turn. If the next followed at once, each of the
 * dozen requests of a bystander's system call would wait for one. The other members apply it
 * after this one, so the rest is twice as long as it took. */
static void begin_rest(const struct transaction *transaction)
{
    uint64_t now = clock_monotonic_ms();
    if (transaction->ops.count >= TXN_LONG_STEPS)
        transaction->handle->charge.account->next_txn_ms =
            now + MIN(2 * (now - transaction->submitted_ms), TXN_REST_MS);
}

/* The steps are not counted yet, but each has a byte. */
static bool is_resting(const struct control_handle *handle)
{
    const struct transaction *transaction = handle->state;
    return transaction->phase == GATHERING && transaction->request.length >= TXN_LONG_STEPS &&
           clock_monotonic_ms() < handle->charge.account->next_txn_ms;
}

static void conclude(struct call *call, int error, const struct result *result, void *context)
{
    struct transaction *transaction = context;
    struct buffer *answer = &transaction->handle->content;
    begin_rest(transaction);
    bool at_a_step = result != NULL && error != 0 && result->error < ERROR_SESSION_EXPIRED;
    buffer_printf(answer, "%d %zu\n", error, at_a_step ? result->failed + 1 : 0);
    for (size_t i = 0; result != NULL && i < result->count; i++) {
        if (transaction->ops.items[i].flags & OP_SEQUENTIAL)
            put_sequential_name(answer, &transaction->ops.items[i], result->ops[i].sequence);
    }
    give_answer(transaction, call);
}

static void read_answer(struct control_handle *handle, struct call *call, size_t size)
{
    struct transaction *transaction = handle->state;
    if (transaction->phase == SUBMITTED) {
        call_reply(call, EBUSY);
        return;
    }
    transaction->read_size = size;
    if (transaction->phase == ANSWERED || transaction->request.length == 0) {
        give_answer(transaction, call);
        return;
    }
    transaction->phase = SUBMITTED;
    transaction->submitted_ms = clock_monotonic_ms();
    int error = decode(transaction, call);
    if (error == 0) {
        call_submit(call, transaction->ops.items, transaction->ops.count, conclude, transaction);
        return;
    }
    buffer_printf(&handle->content, "%d %zu\n", error, transaction->ops.count + 1);
    give_answer(transaction, call);
}

static void write_steps(struct control_handle *handle, struct call *call, struct slice data)
{
    struct transaction *transaction = handle->state;
    if (transaction->phase != GATHERING) {
        call_reply(call, EBUSY);
        return;
    }
    bool fits = data.length <= CONTROL_TXN_BYTES - transaction->request.length;
    if (fits && charge(transaction, data.length)) {
        buffer_put(&transaction->request, data);
        call_reply_written(call, data.length);
        return;
    }
    /* The steps that did fit must never be committed without the rest. */
    transaction->phase = ANSWERED;
    call_reply(call, fits ? ENOBUFS : EFBIG);
}

static int open_transaction(struct control_handle *handle, struct call *call)
{
    (void)call;
    struct transaction *transaction = allocate(sizeof *transaction);
    transaction->handle = handle;
    handle->state = transaction;
    buffer_reserve(&handle->content, 1);
    return 0;
}

static void release_transaction(struct control_handle *handle)
{
    struct transaction *transaction = handle->state;
    buffer_free(&transaction->request);
    vector_free(&transaction->ops);
    buffer_free(&transaction->paths);
    free(transaction);
}

const struct control_file txn_file = {
    .name = CONTROL_TXN,
    .mode = 0666,
    .open = open_transaction,
    .delays = is_resting,
    .ask = ask_for_owners,
    .read = read_answer,
    .write = write_steps,
    .release = release_transaction,
};

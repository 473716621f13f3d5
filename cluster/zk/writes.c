/* The requests that go through the service: each write becomes one transaction. */
#include "cluster/zk/port.h"
#include "engine/closing.h"
#include "engine/path.h"

/* The engine refuses this as ERROR_BAD_ARGUMENTS. Sending it in place of a request that makes no
 * sense keeps that error in its place among the others. */
static const struct op nonsense = {.kind = OP_CHECK};

static const struct {
    enum node_life life;
    uint32_t flags;
} create_modes[] = {
    [ZK_PERSISTENT] = {LIFE_PERSISTENT, 0},
    [ZK_EPHEMERAL] = {LIFE_EPHEMERAL, 0},
    [ZK_PERSISTENT_SEQUENTIAL] = {LIFE_PERSISTENT, OP_SEQUENTIAL},
    [ZK_EPHEMERAL_SEQUENTIAL] = {LIFE_EPHEMERAL, OP_SEQUENTIAL},
    [ZK_CONTAINER] = {LIFE_CONTAINER, 0},
    [ZK_TTL] = {LIFE_TTL, 0},
    [ZK_TTL_SEQUENTIAL] = {LIFE_TTL, OP_SEQUENTIAL},
};

static enum op_type kind_of(enum zk_opcode type)
{
    switch (type) {
    case ZK_DELETE:
        return OP_DELETE;
    case ZK_SET_DATA:
        return OP_SET_DATA;
    case ZK_SET_ACL:
        return OP_SET_ACL;
    case ZK_CHECK:
        return OP_CHECK;
    case ZK_CLOSE_SESSION:
        return OP_SESSION_CLOSE;
    default:
        return OP_CREATE;
    }
}

static void take_contender(struct op *op)
{
    struct slice name = op->target.path;
    for (struct slice rest = name; rest.length > 0;)
        name = slice_cut(&rest, '/');
    if (!slice_starts_with(name, slice_text(ZK_CONTENDER_PREFIX)))
        return;
    op->flags |= OP_CONTENDS;
    for (struct slice rest = op->data; rest.length > 0;)
        op->to.path = slice_cut(&rest, '\n');
}

static bool take_create_mode(struct op *op, const struct zk_message *request)
{
    if (request->mode < 0 || request->mode >= (int32_t)COUNT_OF(create_modes))
        return false;
    op->type = NODE_BLANK;
    op->life = create_modes[request->mode].life;
    op->flags |= create_modes[request->mode].flags;
    if (op->life == LIFE_EPHEMERAL)
        take_contender(op);
    if (op->life != LIFE_TTL)
        return request->type != ZK_CREATE_TTL || request->number < 0;
    op->number = (uint64_t)request->number;
    return request->number > 0 && op->number <= LIMIT_TTL_MS;
}

/* Appends an op to `ops` and its ACL to `acls`. The op gets only the ACL's length. */
static void put_op(struct buffer *ops, struct buffer *acls, const struct zk_message *request)
{
    struct op op = {.kind = kind_of(request->type),
                    .flags = request->null_data ? OP_NULL_DATA : 0,
                    .target.path = request->path,
                    .data = request->data};
    if (op.kind == OP_CREATE) {
        if (!take_create_mode(&op, request))
            op = nonsense;
    } else if (op.kind != OP_SESSION_CLOSE && request->version != ZK_ANY_VERSION) {
        op.flags |= OP_VERSIONED;
        op.version = request->version;
    }
    if (op.kind == OP_CREATE || op.kind == OP_SET_ACL) {
        size_t start = acls->length;
        zk_acl_from_wire(acls, request->list);
        op.acl.length = acls->length - start;
    }
    buffer_put(ops, slice_of(&op, sizeof op));
}

static bool is_receipt(const struct op *op)
{
    static const char mark[] = "/" ZK_RECEIPT_PREFIX;
    return op->kind == OP_SET_DATA &&
           memmem(op->target.path.data, op->target.path.length, mark, strlen(mark)) != NULL;
}

/* Other clients have no notion of files, but a mount means a directory by null data, and a file by
 * any other. So its empty files are files on the members' mounts too. */
static void take_types_from_mount(struct op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ops[i].kind == OP_CREATE)
            ops[i].type = (ops[i].flags & OP_NULL_DATA) != 0 ? NODE_DIRECTORY : NODE_FILE;
}

/* Good until the server's `items` and `results` are next used. */
static struct txn txn_of(struct zk_channel *channel, const struct zk_message *request)
{
    struct buffer *storage = &channel->server->items;
    struct buffer *acls = &channel->server->results;
    storage->length = 0;
    acls->length = 0;
    if (request->type == ZK_MULTI) {
        struct slice items = request->list.items;
        for (struct zk_message operation; zk_next_operation(&items, &operation);)
            put_op(storage, acls, &operation);
    } else {
        put_op(storage, acls, request);
    }
    struct op *ops = (struct op *)(void *)storage->data;
    size_t count = storage->length / sizeof *ops;
    for (size_t i = 0, offset = 0; i < count; offset += ops[i++].acl.length)
        if (ops[i].acl.length > 0)
            ops[i].acl.data = acls->data + offset;
    if (count > 1 && is_receipt(&ops[0]))
        take_types_from_mount(ops, count);
    return (struct txn){channel->session, zk_channel_caller(channel), .ops = ops, .count = count};
}

static void fill_result(struct zk_server *server, const struct zk_message *request,
                        const struct op_result *result, struct zk_message *reply)
{
    reply->stat = result->stat;
    reply->path = request->path;
    if (kind_of(request->type) == OP_CREATE && create_modes[request->mode].flags != 0) {
        server->path.length = 0;
        buffer_put(&server->path, request->path);
        path_put_sequence(&server->path, result->sequence);
        reply->path = buffer_slice(&server->path);
    }
}

static struct zk_list list_results(struct zk_server *server, struct zk_list operations,
                                   const struct result *result)
{
    struct zk_message operation;
    server->results.length = 0;
    for (size_t i = 0; zk_next_operation(&operations.items, &operation); i++) {
        struct zk_message reply = {.type = operation.type};
        if (result->error != ERROR_NONE) {
            reply.type = ZK_ERROR;
            if (i >= result->failed)
                reply.code =
                    i == result->failed ? zk_code_of(result->error) : ZK_RUNTIME_INCONSISTENCY;
        } else {
            fill_result(server, &operation, &result->ops[i], &reply);
            if (operation.type == ZK_CREATE_CONTAINER || operation.type == ZK_CREATE_TTL)
                reply.type = ZK_CREATE2;
        }
        zk_put_result(&server->results, &reply);
    }
    return (struct zk_list){operations.count, buffer_slice(&server->results)};
}

static void answer(struct zk_channel *channel, struct slice body, const struct result *result)
{
    struct zk_message request;
    struct zk_message reply = {0};
    zk_decode_request(body, &request);
    if (request.type == ZK_MULTI)
        reply.list = list_results(channel->server, request.list, result);
    else if (result->error != ERROR_NONE)
        reply.code = zk_code_of(result->error);
    else if (request.type == ZK_SYNC)
        reply.path = request.path;
    else
        fill_result(channel->server, &request, &result->ops[0], &reply);
    zk_request_answer(channel, &request, &reply);
    if (request.type == ZK_CLOSE_SESSION)
        connection_finish(&channel->connection);
}

/* The protocol has one way to say "try elsewhere" or "outcome unknown": losing the connection. */
static bool loses_connection(enum error error)
{
    return error == ERROR_NO_QUORUM || error == ERROR_TIMED_OUT || error == ERROR_SESSION_EXPIRED ||
           error == ERROR_SESSION_MOVED;
}

/* A close is answered once the last of the session's ephemerals has gone. */
static bool repeat_close(struct zk_pending *pending)
{
    struct zk_channel *channel = pending->channel;
    struct service *service = channel->server->service;
    if (!zk_channel_is_open(channel) ||
        tree_closing_session(service->tree, channel->session) == NULL)
        return false;
    pending->repeated = true;
    service_submit(service, &pending->request,
                   &(struct txn){channel->session, zk_channel_caller(channel),
                                 .ops = &(struct op){.kind = OP_SESSION_CLOSE}, .count = 1});
    return true;
}

static void on_done(struct request *request, const struct result *result)
{
    const struct result closed = {.count = 1, .ops = &(struct op_result){0}};
    struct zk_pending *pending = CONTAINER_OF(request, struct zk_pending, request);
    struct zk_channel *channel = pending->channel;
    if (result->error == ERROR_NONE && result->count == 1 && repeat_close(pending))
        return;
    if (pending->repeated && result->error == ERROR_SESSION_EXPIRED)
        result = &closed; /* the leader's own close took the last */
    bool in_turn = zk_pending_is_next(channel, request);
    if (zk_channel_is_open(channel) && in_turn && !loses_connection(result->error))
        answer(channel, pending->body, result);
    else if (zk_channel_is_open(channel))
        zk_channel_close(channel, NULL);
    zk_pending_finish(pending);
}

void zk_write(struct zk_channel *channel, const struct zk_message *request, struct slice body)
{
    struct zk_pending *pending = zk_pending_add(channel, body);
    /* With deadlines, a write could be dropped and the next one applied. Once the client has moved
     * on, the engine refuses what is left. */
    pending->request = (struct request){.done = on_done, .patient = true};
    channel->exclusive = request->type == ZK_CLOSE_SESSION;
    struct txn txn = txn_of(channel, request);
    service_submit(channel->server->service, &pending->request, &txn);
}

void zk_sync(struct zk_channel *channel, struct slice body)
{
    struct zk_pending *pending = zk_pending_add(channel, body);
    pending->request.done = on_done;
    channel->exclusive = true;
    service_sync(channel->server->service, &pending->request);
}

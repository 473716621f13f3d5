/* The order of one session's requests.
 *
 * A write is submitted as soon as it arrives, without waiting for earlier ones. A read that arrives
 * behind a write is kept with that write, and made when it finishes. The service finishes each
 * write before it applies the next, so the read sees every earlier write of its session and no
 * later one. The few requests that fit neither pattern stay in the input until the queue is empty.
 */
#include <stdlib.h>

#include "cluster/zk/port.h"

enum manner {
    READ,
    LISTING, /* a read that may take long */
    WATCHES, /* a setWatches, which may take several turns */
    WRITE,
    ALONE,
};

static enum manner manner_of(const struct zk_message *request)
{
    switch (request->type) {
    case ZK_CREATE:
    case ZK_CREATE2:
    case ZK_CREATE_CONTAINER:
    case ZK_CREATE_TTL:
    case ZK_DELETE:
    case ZK_SET_DATA:
    case ZK_SET_ACL:
    case ZK_CHECK:
    case ZK_CLOSE_SESSION:
        return WRITE;
    case ZK_MULTI:
        return request->list.count > 0 ? WRITE : READ;
    case ZK_GET_CHILDREN:
    case ZK_GET_CHILDREN2:
    case ZK_GET_ALL_CHILDREN_NUMBER:
    case ZK_GET_EPHEMERALS:
    case ZK_MULTI_READ:
        return LISTING;
    case ZK_SET_WATCHES:
    case ZK_SET_WATCHES2:
        return WATCHES;
    case ZK_SYNC:
    case ZK_RECONFIG:
    case ZK_AUTH:
    case ZK_SASL:
        return ALONE;
    default:
        return READ;
    }
}

void zk_request_answer(struct zk_channel *channel, const struct zk_message *request,
                       struct zk_message *reply)
{
    reply->type = request->type;
    reply->xid = request->xid;
    reply->zxid = tree_zxid(channel->server->service->tree);
    zk_channel_send(channel, reply);
}

void zk_request_answer_code(struct zk_channel *channel, const struct zk_message *request,
                            enum zk_code code)
{
    zk_request_answer(channel, request, &(struct zk_message){.code = code});
}

static void add_cost(struct zk_pending *pending, size_t cost)
{
    pending->cost += cost;
    pending->channel->queued_bytes += cost;
    pending->channel->server->queued_bytes += cost;
}

static size_t bytes_if_large(struct slice body)
{
    return body.length > ZK_LIMIT_SHARE_BYTES ? body.length : 0;
}

struct zk_pending *zk_pending_add(struct zk_channel *channel, struct slice body)
{
    struct zk_pending *pending = reallocate(NULL, sizeof *pending + body.length);
    *pending = (struct zk_pending){.channel = channel,
                                   .started_ms = uv_now(channel->server->loop),
                                   .body = slice_of(pending + 1, body.length)};
    slice_copy((char *)(pending + 1), body);
    list_append(&channel->queue, &pending->link);
    add_cost(pending, sizeof *pending + body.length);
    if (body.length > channel->largest_write)
        channel->largest_write = body.length;
    channel->server->large_bytes += bytes_if_large(body);
    channel->outstanding++;
    channel->server->outstanding++;
    return pending;
}

bool zk_pending_is_next(const struct zk_channel *channel, const struct request *request)
{
    return !list_is_empty(&channel->queue) &&
           &CONTAINER_OF(channel->queue.next, struct zk_pending, link)->request == request;
}

static void note_latency(struct zk_latency *latency, uint64_t ms)
{
    if (latency->count == 0 || ms < latency->least_ms)
        latency->least_ms = ms;
    if (ms > latency->most_ms)
        latency->most_ms = ms;
    latency->count++;
    latency->total_ms += ms;
    latency->last_ms = ms;
}

void zk_pending_finish(struct zk_pending *pending)
{
    struct zk_channel *channel = pending->channel;
    struct zk_server *server = channel->server;
    channel->queued_bytes -= pending->cost;
    server->queued_bytes -= pending->cost;
    server->large_bytes -= bytes_if_large(pending->body);
    if (bytes_if_large(pending->body) > 0)
        zk_server_next_turn(server);
    struct slice reads = buffer_slice(&pending->reads);
    for (struct slice body; zk_channel_is_open(channel) && zk_next_string(&reads, &body);) {
        struct zk_message request;
        zk_decode_request(body, &request);
        zk_read(channel, &request);
    }
    uint64_t took_ms = uv_now(server->loop) - pending->started_ms;
    note_latency(&server->latency, took_ms);
    note_latency(&channel->latency, took_ms);
    channel->outstanding--;
    server->outstanding--;
    list_remove(&pending->link);
    buffer_free(&pending->reads);
    free(pending);
    if (list_is_empty(&channel->queue)) {
        channel->exclusive = false;
        channel->largest_write = 0;
    }
    if (zk_channel_is_open(channel)) {
        zk_channel_touch(channel);
        zk_channel_resume(channel);
    }
    zk_channel_release(channel);
}

/* A kept read cannot be put off when its time comes, so room is set aside for its reply now. The
 * writes ahead of it may be making that longer. */
static bool start_read(struct zk_channel *channel, const struct zk_message *request,
                       struct slice body)
{
    if (list_is_empty(&channel->queue)) {
        zk_read(channel, request);
        return true;
    }
    size_t estimate = zk_read_estimate(channel, request);
    if (estimate > ZK_LIMIT_QUEUED_BYTES)
        return false;
    struct zk_pending *last = CONTAINER_OF(channel->queue.previous, struct zk_pending, link);
    zk_put_string(&last->reads, body);
    add_cost(last, body.length + estimate + channel->largest_write);
    return true;
}

static void refuse_and_close(struct zk_channel *channel, const struct zk_message *request,
                             enum zk_code code)
{
    zk_request_answer_code(channel, request, code);
    connection_finish(&channel->connection);
}

static bool start_change(struct zk_channel *channel, const struct zk_message *request,
                         struct slice body)
{
    if (channel->phase == ZK_PHASE_READ_ONLY) {
        bool local = tree_session(channel->server->service->tree, channel->session) == NULL;
        if (request->type == ZK_CLOSE_SESSION)
            refuse_and_close(channel, request, local ? ZK_OK : ZK_NOT_READ_ONLY);
        else
            zk_request_answer_code(channel, request, ZK_NOT_READ_ONLY);
    } else if (!zk_server_has_quorum(channel->server)) {
        zk_channel_wait(channel);
        return false;
    } else if (request->type == ZK_SYNC && service_is_current(channel->server->service)) {
        zk_request_answer(channel, request, &(struct zk_message){.path = request->path});
    } else if (request->type == ZK_SYNC) {
        zk_sync(channel, body);
    } else if (request->type == ZK_RECONFIG) {
        zk_reconfig(channel, request, body);
    } else {
        zk_write(channel, request, body);
    }
    return true;
}

static bool has_room(const struct zk_channel *channel)
{
    if (connection_backlog(&channel->connection) > ZK_LIMIT_BACKLOG_BYTES)
        return false;
    /* When memory is short, slow clients down well before any has to be closed. */
    return list_is_empty(&channel->queue) ||
           (!channel->exclusive &&
            (channel->queued_bytes <= ZK_LIMIT_SHARE_BYTES ||
             channel->server->queued_bytes <= ZK_LIMIT_ALL_QUEUED_BYTES) &&
            channel->server->held_bytes <= ZK_LIMIT_SERVER_BYTES / 2);
}

static enum zk_code admit(const struct zk_channel *channel, struct slice body,
                          struct zk_message *request)
{
    enum zk_code code = zk_decode_request(body, request);
    if (code == ZK_OK && channel->server->options->sasl_required && request->type != ZK_SASL &&
        request->type != ZK_AUTH && !zk_auth_has_scheme(channel, "sasl"))
        return ZK_SASL_REQUIRED;
    return code;
}

/* Does a turn's share of a request that may take long. False until it can be answered. */
static bool prepare(struct zk_channel *channel, const struct zk_message *request,
                    enum manner manner)
{
    if (manner == WATCHES)
        return zk_events_catch_up(channel, request);
    return manner != LISTING ||
           (!zk_server_is_spent(channel->server) &&
            (!list_is_empty(&channel->queue) || zk_read_prepare(channel, request)));
}

bool zk_request_start(struct zk_channel *channel, struct slice body)
{
    if (!has_room(channel))
        return false;
    /* Before it is decoded, which is itself long work that would be done at each offer. */
    if (bytes_if_large(body) > 0 && channel->server->large_bytes >= ZK_LIMIT_ALL_LARGE_BYTES) {
        zk_channel_wait(channel);
        return false;
    }
    struct zk_message request;
    enum zk_code code = admit(channel, body, &request);
    enum manner manner = code == ZK_OK ? manner_of(&request) : ALONE;
    if ((manner == ALONE || manner == WATCHES) && !list_is_empty(&channel->queue))
        return false;
    if (!prepare(channel, &request, manner)) {
        zk_channel_wait(channel);
        return false;
    }
    if (manner == READ || manner == LISTING || manner == WATCHES)
        return start_read(channel, &request, body);
    if (code != ZK_OK)
        refuse_and_close(channel, &request, code);
    else if (request.type == ZK_AUTH)
        zk_auth_request(channel, &request);
    else if (request.type == ZK_SASL)
        zk_auth_sasl(channel, &request);
    else
        return start_change(channel, &request, body);
    return true;
}

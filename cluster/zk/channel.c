/* One client's connection: its life, its frames, and the memory that it may hold. */
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/base/pressure.h"
#include "cluster/zk/port.h"
#include "cluster/zk/sasl.h"

static struct zk_channel *channel_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct zk_channel, connection);
}

struct zk_channel *zk_channel_of_session(const struct zk_server *server, uint64_t session)
{
    table_for_hash (link, &server->sessions, session) {
        struct zk_channel *channel = CONTAINER_OF(link, struct zk_channel, by_session);
        if (zk_channel_is_open(channel))
            return channel;
    }
    return NULL;
}

static void recount(struct zk_channel *channel)
{
    size_t held = 0;
    if (channel->connection.state != CONNECTION_CLOSING)
        held = connection_backlog(&channel->connection) + channel->unread_bytes +
               channel->queued_bytes + channel->watcher.bytes + channel->identities.length +
               zk_listing_bytes(channel->listing);
    channel->server->held_bytes += held - channel->held_bytes;
    channel->held_bytes = held;
}

void zk_channel_close(struct zk_channel *channel, const char *why)
{
    if (why != NULL && channel->connection.state != CONNECTION_CLOSING)
        zk_server_complain(channel->server, channel->address->host, why);
    connection_close(&channel->connection);
    channel->watcher.gone = true;
    recount(channel);
}

void zk_channel_refuse(struct zk_channel *channel, const char *cause, const char *why)
{
    if (channel->connection.state != CONNECTION_CLOSING)
        pressure_refused(cause, "%s", channel->address->host);
    zk_channel_close(channel, why);
}

/* Backlogs shrink unannounced, so count afresh before blaming anyone. */
static void close_largest(struct zk_server *server)
{
    struct zk_channel *largest = NULL;
    list_for_each (link, &server->channels) {
        struct zk_channel *channel = CONTAINER_OF(link, struct zk_channel, in_server);
        recount(channel);
        if (largest == NULL || channel->held_bytes > largest->held_bytes)
            largest = channel;
    }
    if (largest != NULL && server->held_bytes > ZK_LIMIT_SERVER_BYTES)
        zk_channel_refuse(largest, "all_connections_memory",
                          "clients hold too much memory, and it holds the most");
}

static void account(struct zk_channel *channel)
{
    recount(channel);
    if (channel->held_bytes > ZK_LIMIT_CONNECTION_BYTES)
        zk_channel_refuse(channel, "connection_memory",
                          "it has too many watches, or does not read what it is sent");
    while (channel->server->held_bytes > ZK_LIMIT_SERVER_BYTES)
        close_largest(channel->server);
}

void zk_channel_send(struct zk_channel *channel, const struct zk_message *message)
{
    if (!zk_channel_is_open(channel))
        return;
    zk_encode_reply(connection_output(&channel->connection), message);
    channel->sent++;
    channel->server->sent++;
    if (message->xid != ZK_XID_EVENT) {
        channel->last_reply.type = message->type;
        channel->last_reply.zxid = message->zxid;
        channel->last_reply.at_ms = uv_now(channel->server->loop);
    }
    if (message->xid >= 0)
        channel->last_reply.xid = message->xid;
    account(channel);
}

void zk_channel_touch(struct zk_channel *channel)
{
    struct service *service = channel->server->service;
    if (channel->phase == ZK_PHASE_HELLO || !zk_channel_is_open(channel))
        return;
    channel->deadline_ms = uv_now(channel->server->loop) + channel->timeout_ms;
    if (channel->phase == ZK_PHASE_SESSION)
        service->operations->touch(service, channel->session);
}

void zk_channel_wait(struct zk_channel *channel)
{
    if (!list_is_linked(&channel->in_waiting))
        list_append(&channel->server->waiting, &channel->in_waiting);
}

void zk_channel_resume(struct zk_channel *channel)
{
    if (channel->unread_bytes == 0)
        return;
    /* Only the end of a pause delivers unused input again. */
    connection_pause(&channel->connection);
    connection_resume(&channel->connection);
}

/* The limit on the first frame of the input. Until its type has arrived, that may be any type. */
static size_t request_limit(struct slice input)
{
    struct reader reader = reader_of(input);
    reader_u64(&reader); /* its length and its xid */
    uint32_t type = reader_u32(&reader);
    bool watches = reader.failed || type == ZK_SET_WATCHES || type == ZK_SET_WATCHES2;
    return watches ? ZK_LIMIT_SET_WATCHES_BYTES : ZK_LIMIT_REQUEST_BYTES;
}

/* Counts a request of `bytes`, unless the channel has had its share of a crowded turn. Its input
 * may be offered many times in one turn: again whenever its replies have been sent. */
static bool take_turn(struct zk_channel *channel, size_t bytes)
{
    struct zk_server *server = channel->server;
    if (channel->turn != server->turn)
        channel->started = 0;
    channel->turn = server->turn;
    if (server->started >= ZK_LIMIT_TURN_REQUESTS && channel->started >= ZK_LIMIT_SHARE_REQUESTS) {
        zk_channel_wait(channel);
        zk_server_next_turn(server);
        return false;
    }
    size_t weight = 1 + bytes / ZK_BYTES_AS_NODE;
    server->started += weight;
    channel->started += weight;
    return true;
}

/* False if nothing more can be taken for now. */
static bool take_frame(struct zk_channel *channel, struct slice *input)
{
    bool hello = channel->phase == ZK_PHASE_HELLO && !channel->exclusive;
    if (hello && zk_word_answer(channel, *input))
        return false;
    struct slice rest = *input;
    struct slice body;
    enum zk_framing framing =
        zk_take_frame(&rest, hello ? ZK_LIMIT_HELLO_BYTES : request_limit(rest), &body);
    if (framing == ZK_FRAME_TOO_LONG && hello)
        zk_channel_close(channel, "it does not speak ZooKeeper's protocol");
    else if (framing == ZK_FRAME_TOO_LONG)
        zk_channel_refuse(channel, "request_size", "it sent a request that is too long");
    if (framing != ZK_FRAME_WHOLE)
        return false;
    if (hello) {
        zk_handshake(channel, body);
    } else if (!take_turn(channel, body.length) || !zk_request_start(channel, body)) {
        /* Reading on for a while lets the pings behind it keep the session alive. */
        if (rest.length > ZK_LIMIT_UNREAD_BYTES)
            connection_pause(&channel->connection);
        return false;
    }
    channel->received++;
    channel->server->received++;
    *input = rest;
    return true;
}

static size_t on_received(struct connection *connection, struct slice bytes)
{
    struct zk_channel *channel = channel_of(connection);
    struct slice rest = bytes;
    bool arrived = bytes.length > channel->unread_bytes;
    channel->unread_bytes = 0;
    while (rest.length > 0 && zk_channel_is_open(channel) && take_frame(channel, &rest))
        continue;
    if (arrived || rest.length < bytes.length)
        zk_channel_touch(channel);
    channel->unread_bytes = rest.length;
    account(channel);
    return bytes.length - rest.length;
}

static void on_opened(struct connection *connection)
{
    zk_auth_connection(channel_of(connection));
}

static void on_drained(struct connection *connection)
{
    struct zk_channel *channel = channel_of(connection);
    recount(channel);
    if (zk_server_is_spent(channel->server))
        zk_channel_wait(channel);
    else
        zk_channel_resume(channel);
}

static struct zk_address *hold_address(struct zk_server *server, const char *host)
{
    uint64_t hash = slice_hash(slice_text(host), server->watches.seed);
    struct zk_address *address = NULL;
    table_for_hash (link, &server->addresses, hash)
        if (strcmp(CONTAINER_OF(link, struct zk_address, link)->host, host) == 0)
            address = CONTAINER_OF(link, struct zk_address, link);
    if (address == NULL) {
        address = allocate(sizeof *address + strlen(host) + 1);
        slice_copy(address->host, slice_text(host));
        table_insert(&server->addresses, &address->link, hash);
    }
    address->channels++;
    return address;
}

static void release_address(struct zk_server *server, struct zk_address *address)
{
    if (--address->channels > 0)
        return;
    table_remove(&server->addresses, &address->link);
    free(address);
}

void zk_channel_release(struct zk_channel *channel)
{
    struct zk_server *server = channel->server;
    if (!channel->closed || !list_is_empty(&channel->queue) || list_is_linked(&channel->in_server))
        return;
    free(channel);
    zk_server_release(server);
}

void zk_channels_sweep(struct zk_server *server)
{
    /* A server that is stopping has no next turn, and its last channel takes it along. */
    bool stopping = uv_is_closing((uv_handle_t *)&server->next_turn);
    server->references++;
    list_for_each (link, &server->leaving) {
        struct zk_channel *channel = CONTAINER_OF(link, struct zk_channel, in_server);
        while ((stopping || !zk_server_is_spent(server)) &&
               zk_watcher_drop_one(&server->watches, &channel->watcher))
            zk_server_spend(server, ZK_WATCH_AS_NODES);
        if (!list_is_empty(&channel->watcher.watches))
            break;
        list_remove(&channel->in_server);
        zk_channel_release(channel);
    }
    zk_server_release(server);
}

static void on_closed(struct connection *connection, const char *why)
{
    struct zk_channel *channel = channel_of(connection);
    struct zk_server *server = channel->server;
    if (why != NULL && connection->tls != NULL && !SSL_is_init_finished(connection->tls))
        zk_server_complain(server, channel->address->host, why);
    recount(channel);
    if (channel->phase == ZK_PHASE_SESSION)
        table_remove(&server->sessions, &channel->by_session);
    list_remove(&channel->in_server);
    list_remove(&channel->in_waiting);
    server->channel_count--;
    release_address(server, channel->address);
    zk_listing_free(channel->listing);
    zk_sasl_end(channel->sasl);
    buffer_free(&channel->identities);
    channel->closed = true;
    channel->watcher.gone = true;
    list_append(&server->leaving, &channel->in_server);
    zk_channels_sweep(server);
}

static const char *refusal(const struct zk_server *server, const struct zk_address *address)
{
    if (address->channels > server->most_per_address)
        return "its address has too many connections; see maxClientCnxns";
    if (server->channel_count >= server->most_channels)
        return "there are too many connections; see maxCnxns and the limit on open files";
    return NULL;
}

void zk_channel_open(struct zk_server *server, int fd, bool secure)
{
    static const struct connection_handlers handlers = {on_opened, on_received, on_drained,
                                                        on_closed};
    struct endpoint remote = endpoint_of_remote(fd);
    struct zk_address *address = hold_address(server, remote.host);
    const char *why = refusal(server, address);
    if (why != NULL) {
        pressure_refused("connections", "%s", remote.host);
        zk_server_complain(server, remote.host, why);
        release_address(server, address);
        close(fd);
        return;
    }
    struct zk_channel *channel = allocate(sizeof *channel);
    channel->server = server;
    channel->address = address;
    channel->port = remote.port;
    channel->opened_ms = clock_wall_ms();
    channel->deadline_ms = uv_now(server->loop) + ZK_LIMIT_HELLO_MS;
    list_init(&channel->queue);
    list_init(&channel->watcher.watches);
    list_append(&server->channels, &channel->in_server);
    server->channel_count++;
    server->references++;
    SSL *tls = secure ? SSL_new(server->tls) : NULL;
    CHECK(!secure || tls != NULL);
    connection_accept(&channel->connection, server->loop, fd, tls, &handlers);
}

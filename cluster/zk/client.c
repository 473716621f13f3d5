#include "cluster/zk/client.h"

#include <stdio.h>

#include "cluster/base/clock.h"
#include "cluster/zk/limits.h"
#include "cluster/zk/login.h"
#include "cluster/zk/tls.h"

/* The timer ticks this often in each timeout. A ping goes out at each tick that finds none out. */
#define TICKS_IN_TIMEOUT 6

/* Reads the clock once a millisecond of the loop's time. To err early is safe for a lease. */
static uint64_t recent_ms(struct zk_client *client)
{
    uint64_t turn = uv_now(client->timer.loop);
    if (client->clock_turn != turn || client->clock_ms == 0) {
        client->clock_turn = turn;
        client->clock_ms = clock_boot_ms();
    }
    return client->clock_ms;
}

static void give_up(struct zk_client *client, const char *why)
{
    if (client->ending)
        return;
    client->ending = true;
    client->connected = false;
    snprintf(client->why, sizeof client->why, "%s", why);
    connection_close(&client->connection);
}

static void refuse(struct zk_client *client, const char *why)
{
    client->refused = true;
    give_up(client, why);
}

void zk_client_close(struct zk_client *client)
{
    give_up(client, "");
}

static void send_call(struct zk_client *client, struct zk_call *call, struct zk_message request,
                      int32_t xid)
{
    request.xid = xid;
    call->xid = xid;
    call->type = request.type;
    call->sent_ms = recent_ms(client);
    list_append(&client->calls, &call->link);
    zk_encode_request(connection_output(&client->connection), &request);
}

static int32_t next_xid(struct zk_client *client)
{
    return client->last_xid = client->last_xid % INT32_MAX + 1;
}

void zk_client_call(struct zk_client *client, struct zk_call *call,
                    const struct zk_message *request)
{
    CHECK(client->connected);
    send_call(client, call, *request, next_xid(client));
}

static void on_tick(uv_timer_t *timer)
{
    struct zk_client *client = CONTAINER_OF(timer, struct zk_client, timer);
    if (clock_boot_ms() - client->heard_ms > (uint64_t)client->timeout_ms * 2 / 3)
        give_up(client, "the server does not answer");
    else if (client->connected && !list_is_linked(&client->ping.link))
        send_call(client, &client->ping, (struct zk_message){.type = ZK_PING}, ZK_XID_PING);
}

static void start_ticking(struct zk_client *client)
{
    uint64_t tick_ms = client->timeout_ms / TICKS_IN_TIMEOUT + 1;
    uv_timer_start(&client->timer, on_tick, tick_ms, tick_ms);
}

static void become_connected(struct zk_client *client)
{
    zk_login_end(client->login);
    client->login = NULL;
    /* Only the hello is known to have reached the leader: any server answers SASL by itself. */
    client->confirmed_ms = client->dialed_ms;
    client->connected = true;
    if (client->handlers->connected != NULL)
        client->handlers->connected(client);
}

static void send_token(struct zk_client *client, struct slice token)
{
    send_call(client, &client->token, (struct zk_message){ZK_SASL, .data = token},
              next_xid(client));
}

static void on_token(struct zk_call *call, const struct zk_message *reply)
{
    struct zk_client *client = CONTAINER_OF(call, struct zk_client, token);
    if (client->ending)
        return;
    struct slice answer;
    enum zk_login_step step = ZK_LOGIN_FAILED;
    if (reply->code == ZK_OK)
        step = zk_login_step(client->login, reply->data, &answer);
    if (step == ZK_LOGIN_GOES_ON)
        send_token(client, answer);
    else if (step == ZK_LOGIN_DONE)
        become_connected(client);
    else if (reply->code != ZK_OK)
        refuse(client, "the server refuses the SASL user or password");
    else
        refuse(client, "the server has no SASL DIGEST-MD5, or does not know the password");
}

static bool take_hello(struct zk_client *client, struct slice body)
{
    struct zk_hello hello;
    if (!zk_decode_hello(body, &hello, false))
        return false;
    if (hello.timeout_ms == 0) {
        client->expired = true;
        client->session = 0;
        give_up(client, "the session has expired");
        return true;
    }
    if (hello.password.length != sizeof client->password)
        return false;
    slice_copy(client->password, hello.password);
    client->session = hello.session;
    client->timeout_ms = hello.timeout_ms;
    start_ticking(client);
    if (client->sasl.length == 0) {
        become_connected(client);
        return true;
    }
    client->login = zk_login_begin(client->sasl);
    client->token.done = on_token;
    send_token(client, slice_text(""));
    return true;
}

static bool take_event(struct zk_client *client, struct slice body)
{
    struct zk_message event;
    if (!zk_decode_reply(body, ZK_EVENT, &event))
        return false;
    if (client->handlers->event != NULL)
        client->handlers->event(client, &event);
    return true;
}

static struct zk_call *find_call(struct zk_client *client, int32_t xid)
{
    list_for_each (link, &client->calls) {
        struct zk_call *call = CONTAINER_OF(link, struct zk_call, link);
        if (call->xid == xid)
            return call;
    }
    return NULL;
}

static void finish_call(struct zk_call *call, const struct zk_message *reply)
{
    list_remove(&call->link);
    if (call->done != NULL)
        call->done(call, reply);
}

static bool take_reply(struct zk_client *client, struct slice body)
{
    int32_t xid = zk_reply_xid(body);
    if (xid == ZK_XID_EVENT)
        return take_event(client, body);
    struct zk_call *call = find_call(client, xid);
    struct zk_message reply;
    if (call == NULL || !zk_decode_reply(body, call->type, &reply))
        return false;
    if (reply.code == ZK_SASL_REQUIRED && client->sasl.length == 0) {
        refuse(client, "the server requires SASL; pass --sasl");
        return true;
    }
    if ((int64_t)reply.zxid > (int64_t)client->last_zxid)
        client->last_zxid = reply.zxid;
    if (reply.code != ZK_SESSION_EXPIRED && call->sent_ms > client->confirmed_ms)
        client->confirmed_ms = call->sent_ms;
    finish_call(call, &reply);
    return true;
}

static size_t on_received(struct connection *connection, struct slice bytes)
{
    struct zk_client *client = CONTAINER_OF(connection, struct zk_client, connection);
    struct slice rest = bytes;
    client->heard_ms = recent_ms(client);
    while (!client->ending) {
        struct slice body;
        enum zk_framing framing = zk_take_frame(&rest, ZK_LIMIT_REPLY_BYTES, &body);
        if (framing == ZK_FRAME_PARTIAL)
            break;
        bool greeted = client->connected || client->login != NULL;
        if (framing == ZK_FRAME_TOO_LONG)
            give_up(client, "the server sent a reply that is too long, or is no ZooKeeper");
        else if (!(greeted ? take_reply(client, body) : take_hello(client, body)))
            give_up(client, "the server sent a malformed reply");
    }
    return bytes.length - rest.length;
}

static void on_timer_closed(uv_handle_t *handle)
{
    struct zk_client *client = CONTAINER_OF(handle, struct zk_client, timer);
    while (!list_is_empty(&client->calls)) {
        struct zk_call *call = CONTAINER_OF(client->calls.next, struct zk_call, link);
        finish_call(call, &(struct zk_message){.type = call->type, .code = ZK_CONNECTION_LOSS});
    }
    client->handlers->closed(client, client->why[0] == '\0' ? NULL : client->why);
}

/* An alert puts TLS back into its handshake, and an orderly close does not. */
static void explain_end(struct zk_client *client, const char *why)
{
    const SSL *tls = client->connection.tls;
    client->refused = client->connection.tls_failed && SSL_in_init(tls);
    long verdict = client->refused ? SSL_get_verify_result(tls) : X509_V_OK;
    if (verdict != X509_V_OK)
        snprintf(client->why, sizeof client->why, "its certificate is refused: %s",
                 X509_verify_cert_error_string(verdict));
    else
        snprintf(client->why, sizeof client->why, "%s%s", client->refused ? "TLS failed: " : "",
                 why);
}

static void on_closed(struct connection *connection, const char *why)
{
    struct zk_client *client = CONTAINER_OF(connection, struct zk_client, connection);
    if (!client->ending)
        explain_end(client, why);
    zk_login_end(client->login);
    client->login = NULL;
    client->ending = true;
    client->connected = false;
    uv_close((uv_handle_t *)&client->timer, on_timer_closed);
}

void zk_client_connect(struct zk_client *client, uv_loop_t *loop,
                       const struct socket_address *address, uint32_t timeout_ms,
                       const struct zk_client_handlers *handlers)
{
    static const struct connection_handlers connection_handlers = {.received = on_received,
                                                                   .closed = on_closed};
    client->handlers = handlers;
    client->timeout_ms = timeout_ms;
    client->expired = false;
    client->refused = false;
    client->ending = false;
    client->dialed_ms = clock_boot_ms();
    client->heard_ms = client->dialed_ms;
    client->connection = (struct connection){0};
    list_init(&client->calls);
    uv_timer_init(loop, &client->timer);
    start_ticking(client);

    struct zk_hello hello = {.last_zxid = client->last_zxid,
                             .timeout_ms = timeout_ms,
                             .session = client->session,
                             .password = slice_of(client->password, sizeof client->password)};
    SSL *tls = client->tls != NULL ? zk_tls_client(client->tls, client->host) : NULL;
    connection_dial(&client->connection, loop, address, tls, &connection_handlers);
    zk_encode_hello(connection_output(&client->connection), &hello, true);
}

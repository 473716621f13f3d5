/* A follower answers pings by itself, also for seconds after it has lost its leader, and tells the
 * leader which sessions it has heard from only twice a tick. A timeout is at least two ticks. So
 * the lease rests on beats that go through the leader, a quarter of the timeout apart: the answer
 * to one shows that the leader has been told of the one before. */
#include "cluster/remote/uplink.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/base/clock.h"
#include "cluster/base/random.h"
#include "cluster/remote/limits.h"

/* In parts of the session's timeout. */
#define BEAT_PART 4
#define ANSWER_PART 3
#define CLOCK_DRIFT_PART 100

static void try_next_server(uv_timer_t *timer);

static struct uplink *uplink_of(struct zk_client *client)
{
    return CONTAINER_OF(client, struct uplink, client);
}

void uplink_call(struct uplink *uplink, struct zk_call *call,
                 void (*done)(struct zk_call *call, const struct zk_message *reply),
                 const struct zk_message *request)
{
    call->done = done;
    zk_client_call(&uplink->client, call, request);
}

void uplink_call_barrier(struct uplink *uplink, struct zk_call *call,
                         void (*done)(struct zk_call *call, const struct zk_message *reply))
{
    struct buffer check = {0};
    zk_put_operation(
        &check, &(struct zk_message){ZK_CHECK, .path = slice_text("/"), .version = ZK_ANY_VERSION});
    uplink_call(uplink, call, done,
                &(struct zk_message){ZK_MULTI, .list = {1, buffer_slice(&check)}});
    buffer_free(&check);
}

enum zk_code uplink_find_failure(const struct zk_message *reply, size_t *index)
{
    *index = 0;
    if (reply->code != ZK_OK || reply->type != ZK_MULTI)
        return reply->code;
    struct slice items = reply->list.items;
    for (struct zk_message result; zk_next_result(&items, &result); ++*index)
        if (result.type == ZK_ERROR && result.code != ZK_OK)
            return result.code;
    return ZK_OK;
}

/* A check that is refused has been through the quorum too. */
bool uplink_take_barrier(struct uplink *uplink, const struct zk_message *reply)
{
    enum zk_code code = uplink_find_failure(reply, &(size_t){0});
    if (code != ZK_OK && code != ZK_NO_AUTH)
        uplink_drop(uplink, "it cannot reach its quorum");
    return uplink_is_open(uplink);
}

void uplink_drop(struct uplink *uplink, const char *why)
{
    if (uplink->opened && !uplink_is_open(uplink))
        return;
    snprintf(uplink->why, sizeof uplink->why, "%s", why);
    zk_client_close(&uplink->client);
}

static void await_answer(struct uplink *uplink, uint32_t timeout_ms);

/* On a slow link, a beat may be behind large values that are still arriving. But if a later call
 * has been answered, as a ping can be, the beat is stuck. */
static void on_silence(uv_timer_t *timer)
{
    struct uplink *uplink = timer->data;
    const struct zk_client *client = &uplink->client;
    if (uplink_is_open(uplink) && client->confirmed_ms <= uplink->beat.sent_ms &&
        clock_boot_ms() - client->heard_ms < client->timeout_ms / ANSWER_PART)
        await_answer(uplink, client->timeout_ms);
    else
        uplink_drop(uplink, "it does not answer");
}

static void await_answer(struct uplink *uplink, uint32_t timeout_ms)
{
    uv_update_time(uplink->loop);
    uv_timer_start(&uplink->timer, on_silence, timeout_ms / ANSWER_PART, 0);
}

static void send_beat(uv_timer_t *timer);

static void rest(struct uplink *uplink)
{
    uv_timer_start(&uplink->timer, send_beat, uplink->client.timeout_ms / BEAT_PART, 0);
}

static void on_beat(struct zk_call *call, const struct zk_message *reply)
{
    struct uplink *uplink = CONTAINER_OF(call, struct uplink, beat);
    if (!uplink_take_barrier(uplink, reply))
        return;
    uplink->lease_from_ms = uplink->last_beat_ms;
    uplink->last_beat_ms = call->sent_ms;
    uplink->failures = 0;
    rest(uplink);
}

/* A barrier costs the ensemble a record in its log, so it is kept for when it matters. */
static void send_beat(uv_timer_t *timer)
{
    struct uplink *uplink = timer->data;
    if (!uplink_is_open(uplink))
        return;
    if (uplink->handlers->holds(uplink))
        uplink_call_barrier(uplink, &uplink->beat, on_beat);
    else
        uplink_call(uplink, &uplink->beat, on_beat,
                    &(struct zk_message){ZK_SYNC, .path = slice_text("/")});
    await_answer(uplink, uplink->client.timeout_ms);
}

uint64_t uplink_lease_ms(const struct uplink *uplink)
{
    uint32_t timeout = uplink->timeout_ms;
    uint64_t until = uplink->lease_from_ms + timeout - timeout / CLOCK_DRIFT_PART;
    uint64_t now = clock_boot_ms();
    return uplink->lease_from_ms != 0 && until > now ? until - now : 0;
}

static void free_call(struct zk_call *call, const struct zk_message *reply)
{
    (void)reply;
    free(call);
}

static void on_connected(struct zk_client *client)
{
    struct uplink *uplink = uplink_of(client);
    uplink->opened = true;
    uplink->connections++;
    uplink->timeout_ms = client->timeout_ms;
    /* It is the leader that opens a session, or lets it move. */
    uplink->lease_from_ms = client->confirmed_ms;
    uplink->last_beat_ms = client->confirmed_ms;
    rest(uplink);
    /* Credentials that are refused end the connection. */
    for (struct slice lines = buffer_slice(&uplink->ensemble->credentials); lines.length > 0;)
        uplink_call(uplink, allocate(sizeof(struct zk_call)), free_call,
                    &(struct zk_message){ZK_AUTH, .path = slice_text("digest"),
                                         .data = slice_cut(&lines, '\n')});
    uplink->handlers->opened(uplink);
}

static void on_event(struct zk_client *client, const struct zk_message *event)
{
    uplink_of(client)->handlers->event(uplink_of(client), event);
}

static void on_timer_closed(uv_handle_t *handle)
{
    struct uplink *uplink = handle->data;
    uplink->handlers->stopped(uplink);
}

static void note_failure(struct uplink *uplink)
{
    size_t rounds = ++uplink->failures / uplink->ensemble->count;
    bool round_ends = uplink->failures % uplink->ensemble->count == 0;
    uint64_t pause_ms = round_ends ? (uint64_t)REMOTE_RETRY_MS << MIN(rounds - 1, 8) : 0;
    uplink->turn++;
    uv_timer_start(&uplink->timer, try_next_server, MIN(pause_ms, REMOTE_MOST_RETRY_MS), 0);
    if (round_ends)
        uplink->handlers->unreachable(uplink);
}

static void on_closed(struct zk_client *client, const char *why)
{
    struct uplink *uplink = uplink_of(client);
    bool opened = uplink->opened;
    uplink->dialled = false;
    uplink->opened = false;
    if (why != NULL)
        snprintf(uplink->why, sizeof uplink->why, "%s", why);
    if (client->refused)
        failure_set(&uplink->refusal, "cannot use %s: %s", endpoint_text(uplink->server).text,
                    uplink->why);
    if (client->expired)
        uplink->lease_from_ms = 0;
    if (opened || client->expired)
        uplink->handlers->lost(uplink, client->expired);
    if (uplink->stopping)
        uv_close((uv_handle_t *)&uplink->timer, on_timer_closed);
    else if (client->expired)
        uv_timer_start(&uplink->timer, try_next_server, 0, 0);
    else
        note_failure(uplink);
}

static void on_resolved(void *context, const struct socket_addresses *addresses, const char *why)
{
    static const struct zk_client_handlers handlers = {on_connected, on_event, on_closed};
    struct uplink *uplink = context;
    uplink->lookup = NULL;
    if (addresses->count == 0) {
        snprintf(uplink->why, sizeof uplink->why, "%s", why);
        note_failure(uplink);
        return;
    }
    /* One name may stand for several servers, or for one address that is not served. */
    size_t choice = uplink->turn / uplink->ensemble->count % addresses->count;
    uplink->dialled = true;
    uplink->client.host = uplink->server->host;
    zk_client_connect(&uplink->client, uplink->loop, &addresses->items[choice], uplink->timeout_ms,
                      &handlers);
    await_answer(uplink, MAX(uplink->timeout_ms, REMOTE_PATIENCE_MS));
}

static void try_next_server(uv_timer_t *timer)
{
    struct uplink *uplink = timer->data;
    uplink->server = &uplink->ensemble->servers[uplink->turn % uplink->ensemble->count];
    uplink->lookup = lookup_start(uplink->loop, uplink->server, on_resolved, uplink);
}

void uplink_start(struct uplink *uplink, uv_loop_t *loop, const struct ensemble *ensemble,
                  uint32_t timeout_ms, const struct uplink_handlers *handlers)
{
    uplink->loop = loop;
    uplink->ensemble = ensemble;
    uplink->client.tls = ensemble->tls;
    uplink->client.sasl = buffer_slice(&ensemble->sasl);
    uplink->timeout_ms = timeout_ms;
    uplink->handlers = handlers;
    /* So that many hosts with one list spread over its servers. */
    uplink->turn = (uint16_t)random_number();
    uv_timer_init(loop, &uplink->timer);
    uplink->timer.data = uplink;
    try_next_server(&uplink->timer);
}

void uplink_stop(struct uplink *uplink)
{
    if (uplink->stopping)
        return;
    uplink->stopping = true;
    uplink->lease_from_ms = 0;
    if (uplink->lookup != NULL)
        lookup_cancel(uplink->lookup);
    if (uplink->dialled)
        zk_client_close(&uplink->client);
    else
        uv_close((uv_handle_t *)&uplink->timer, on_timer_closed);
}

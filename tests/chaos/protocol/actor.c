#include "tests/chaos/protocol/actor.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/net/loop.h"

#define REDIAL_MS 50

static void on_closed(struct zk_client *client, const char *why)
{
    (void)why;
    CONTAINER_OF(client, struct actor, client)->dialed = false;
}

static void on_timer(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

static struct slice keep(struct buffer *bytes, struct slice slice)
{
    buffer_put(bytes, slice);
    return slice_of(bytes->data + bytes->length - slice.length, slice.length);
}

static void on_reply(struct zk_call *call, const struct zk_message *reply)
{
    struct actor *actor = CONTAINER_OF(call, struct actor, call);
    struct buffer *bytes = &actor->reply_bytes;
    bytes->length = 0;
    buffer_reserve(bytes, reply->path.length + reply->data.length + reply->list.items.length);
    actor->reply = *reply;
    actor->reply.path = keep(bytes, reply->path);
    actor->reply.data = keep(bytes, reply->data);
    actor->reply.list.items = keep(bytes, reply->list.items);
    actor->answered = true;
}

void actor_start(struct actor *actor)
{
    actor->loop = loop_create();
    uv_timer_init(actor->loop, &actor->timer);
}

void actor_stop(struct actor *actor)
{
    actor_call(actor, (struct zk_message){.type = ZK_CLOSE_SESSION});
    actor_disconnect(actor);
    uv_close((uv_handle_t *)&actor->timer, NULL);
    loop_destroy(actor->loop);
    buffer_free(&actor->reply_bytes);
}

void actor_pause(struct actor *actor, uint64_t milliseconds)
{
    uv_update_time(actor->loop);
    uv_timer_start(&actor->timer, on_timer, milliseconds, 0);
    while (uv_is_active((uv_handle_t *)&actor->timer))
        uv_run(actor->loop, UV_RUN_ONCE);
}

void actor_connect(struct actor *actor)
{
    static const struct zk_client_handlers handlers = {.closed = on_closed};
    while (!actor->client.connected) {
        if (!actor->dialed) {
            actor->dialed = true;
            actor->server = (size_t)random() % actor->server_count;
            zk_client_connect(&actor->client, actor->loop, &actor->servers[actor->server],
                              actor->timeout_ms, &handlers);
        }
        uv_run(actor->loop, UV_RUN_ONCE);
        if (actor->dialed)
            continue;
        actor->reply.code = ZK_OK;
        actor_record_call(actor, "tree/all give-up");
        actor_record_outcome(actor, "%s", "");
        actor_pause(actor, REDIAL_MS);
    }
}

void actor_disconnect(struct actor *actor)
{
    if (actor->dialed)
        zk_client_close(&actor->client);
    while (actor->dialed)
        uv_run(actor->loop, UV_RUN_ONCE);
}

void actor_abandon(struct actor *actor)
{
    actor_disconnect(actor);
    actor->client.session = 0;
}

const struct zk_message *actor_call(struct actor *actor, struct zk_message request)
{
    actor->reply = (struct zk_message){.code = ZK_CONNECTION_LOSS};
    actor->answered = !actor->client.connected;
    actor->call = (struct zk_call){.done = on_reply};
    if (actor->client.connected)
        zk_client_call(&actor->client, &actor->call, &request);
    while (!actor->answered)
        uv_run(actor->loop, UV_RUN_ONCE);
    return &actor->reply;
}

static struct buffer begin_line(const struct actor *actor)
{
    struct buffer line = {0};
    buffer_printf(&line, "%lld %s ", (long long)clock_ns(CLOCK_REALTIME) / 1000, actor->name);
    return line;
}

static void end_line(const struct actor *actor, struct buffer *line)
{
    buffer_put_u8(line, '\n');
    CHECK(write(actor->history, line->data, line->length) == (ssize_t)line->length);
    buffer_free(line);
}

void actor_record_call(struct actor *actor, const char *format, ...)
{
    struct buffer line = begin_line(actor);
    buffer_printf(&line, "p%zu ", actor->server + 1);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    end_line(actor, &line);
}

static const char *outcome_of(enum zk_code code)
{
    switch (code) {
    case ZK_OK:
        return "ok";
    case ZK_NO_NODE:
    case ZK_NODE_EXISTS:
    case ZK_BAD_VERSION:
        return "refused";
    case ZK_SESSION_EXPIRED:
    case ZK_SESSION_MOVED:
    case ZK_SYSTEM_ERROR: /* a full disk */
        return "failed";
    case ZK_CONNECTION_LOSS:
        return "unknown";
    default:
        return "wrong";
    }
}

bool actor_record_outcome(struct actor *actor, const char *format, ...)
{
    enum zk_code code = actor->reply.code;
    struct buffer line = begin_line(actor);
    buffer_printf(&line, "%s ", outcome_of(code));
    va_list arguments;
    va_start(arguments, format);
    if (code == ZK_OK)
        buffer_vprintf(&line, format, arguments);
    else
        buffer_printf(&line, "code %d", code);
    va_end(arguments);
    end_line(actor, &line);
    return code == ZK_OK;
}

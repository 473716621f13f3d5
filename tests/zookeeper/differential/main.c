/* differential HOST:PORT FIRST-SEED SEEDS STEPS
 * Sends a seeded script to a server, and prints a transcript. Two servers should print the same.
 * In each step one client sends a few requests without waiting, or reconnects, or starts afresh. */
#include <stdio.h>
#include <stdlib.h>

#include "cluster/zk/client.h"
#include "tests/zookeeper/differential/script.h"
#include "tests/zookeeper/differential/transcript.h"

#define TIMEOUT_MS 30000
#define MOST_PIPELINED 6

static struct actor {
    struct zk_client client;
    struct buffer heard; /* replies and events, in their order */
    bool closed;
} actors[CLIENTS];

static uv_loop_t *loop;
static struct socket_addresses server;
static struct script script;
static struct transcript transcript;
static size_t awaited;
static enum zk_code last_code;

struct call {
    struct zk_call call;
    struct actor *actor; /* NULL if the reply is not for the transcript */
};

static void await_all(void)
{
    while (awaited > 0)
        uv_run(loop, UV_RUN_ONCE);
}

/* uv_stop keeps the turn from blocking after the last thing awaited. */
static void arrived(void)
{
    awaited--;
    uv_stop(loop);
}

static bool takes_zxid(enum zk_opcode type)
{
    return type == ZK_CREATE || type == ZK_CREATE2 || type == ZK_CREATE_CONTAINER ||
           type == ZK_CREATE_TTL || type == ZK_DELETE || type == ZK_SET_DATA ||
           type == ZK_SET_ACL || type == ZK_MULTI || type == ZK_CLOSE_SESSION;
}

static void on_reply(struct zk_call *zk_call, const struct zk_message *reply)
{
    struct call *call = CONTAINER_OF(zk_call, struct call, call);
    CHECK(reply->code != ZK_CONNECTION_LOSS);
    if (takes_zxid(reply->type) && reply->code == ZK_OK &&
        (reply->type != ZK_MULTI || reply->list.count > 0))
        labels_note(&transcript.zxids, reply->zxid);
    last_code = reply->code;
    if (call->actor != NULL)
        transcript_reply(&transcript, &call->actor->heard, reply);
    free(call);
    arrived();
}

static void on_event(struct zk_client *client, const struct zk_message *event)
{
    transcript_reply(&transcript, &CONTAINER_OF(client, struct actor, client)->heard, event);
}

static void on_connected(struct zk_client *client)
{
    (void)client;
    arrived();
}

static void on_closed(struct zk_client *client, const char *why)
{
    (void)why;
    CONTAINER_OF(client, struct actor, client)->closed = true;
    uv_stop(loop);
}

static void connect_actor(struct actor *actor)
{
    static const struct zk_client_handlers handlers = {on_connected, on_event, on_closed};
    bool fresh = actor->client.session == 0;
    actor->closed = false;
    awaited++;
    zk_client_connect(&actor->client, loop, &server.items[0], TIMEOUT_MS, &handlers);
    while (awaited > 0 && !actor->closed)
        uv_run(loop, UV_RUN_ONCE);
    CHECK(actor->client.connected);
    if (fresh)
        labels_note(&transcript.sessions, actor->client.session);
}

static void await_closed(struct actor *actor)
{
    while (!actor->closed)
        uv_run(loop, UV_RUN_ONCE);
}

static struct call *send_quietly(struct actor *actor, struct zk_message request)
{
    struct call *call = allocate(sizeof *call);
    call->call.done = on_reply;
    awaited++;
    zk_client_call(&actor->client, &call->call, &request);
    return call;
}

static void send_request(struct actor *actor, struct zk_message request)
{
    transcript_request(&actor->heard, &request);
    send_quietly(actor, request)->actor = actor;
}

static void end_session(struct actor *actor)
{
    send_request(actor, (struct zk_message){.type = ZK_CLOSE_SESSION});
    await_all();
    await_closed(actor);
    actor->client.session = 0;
}

/* Whatever events a step raised are ahead of the reply to a later read. */
static void print_step(bool sorted)
{
    await_all();
    for (struct actor *actor = actors; actor < actors + CLIENTS; actor++)
        send_quietly(actor, (struct zk_message){.type = ZK_WHO_AM_I});
    await_all();
    for (struct actor *actor = actors; actor < actors + CLIENTS; actor++) {
        if (sorted)
            transcript_sort(&actor->heard);
        for (struct slice rest = buffer_slice(&actor->heard); rest.length > 0;) {
            struct slice line = slice_cut(&rest, '\n');
            printf("%td: %.*s\n", actor - actors, SLICE_FORMAT(line));
        }
        actor->heard.length = 0;
    }
}

/* Debian's ZooKeeper 3.8.0 answers `exists` for a node that the client may not read. Later releases
 * refuse it as we do, so with ZOOKEEPER_JARS that is compared too. */
static bool is_known_to_differ(struct actor *actor, const struct zk_message *request)
{
    if (request->type != ZK_EXISTS || getenv("ZOOKEEPER_JARS") != NULL)
        return false;
    send_quietly(actor, (struct zk_message){.type = ZK_GET_DATA, .path = request->path});
    await_all();
    return last_code == ZK_NO_AUTH;
}

/* ZooKeeper checks a write against the old ACL while a new one is still on its way to the log. */
static void send_some(struct actor *actor, unsigned client)
{
    for (unsigned count = 1 + script_pick(&script, MOST_PIPELINED); count > 0; count--) {
        struct zk_message request = script_request(&script, client);
        if (!is_known_to_differ(actor, &request))
            send_request(actor, request);
        if (request.type == ZK_SET_ACL)
            return;
    }
}

static void take_step(void)
{
    unsigned client = script_pick(&script, CLIENTS);
    unsigned choice = script_pick(&script, 40);
    struct actor *actor = &actors[client];
    if (choice == 0) {
        end_session(actor);
        connect_actor(actor);
    } else if (choice == 1) {
        size_t writes = labels_count(&transcript.zxids);
        size_t since = writes - 1 - script_pick(&script, 30) % writes;
        zk_client_close(&actor->client);
        await_closed(actor);
        connect_actor(actor);
        send_request(actor,
                     script_set_watches(&script, client, labels_at(&transcript.zxids, since)));
    } else if (choice < 5) {
        send_request(actor, script_auth(&script));
    } else {
        send_some(actor, client);
    }
    /* ZooKeeper deletes a session's ephemerals in no particular order. */
    print_step(choice == 0);
}

static void run_seed(unsigned seed, unsigned steps)
{
    printf("seed %u\n", seed);
    script_begin(&script, seed);
    for (struct actor *actor = actors; actor < actors + CLIENTS; actor++)
        connect_actor(actor);
    send_request(&actors[0], script_create_root(&script));
    print_step(false);
    while (steps-- > 0)
        take_step();
    for (struct actor *actor = actors; actor < actors + CLIENTS; actor++) {
        end_session(actor);
        buffer_free(&actor->heard);
    }
    script_end(&script);
    buffer_free(&transcript.zxids.numbers);
    buffer_free(&transcript.sessions.numbers);
}

static unsigned number_of(const char *text)
{
    uint64_t number;
    CHECK(slice_to_number(slice_text(text), UINT32_MAX, &number));
    return (unsigned)number;
}

int main(int count, char **arguments)
{
    struct endpoint endpoint;
    struct failure failure;
    CHECK(count == 5 && endpoint_parse(slice_text(arguments[1]), NULL, &endpoint, &failure) &&
          endpoint_resolve(&endpoint, &server, &failure));
    loop = loop_create();
    for (unsigned i = 0; i < number_of(arguments[3]); i++)
        run_seed(number_of(arguments[2]) + i, number_of(arguments[4]));
    loop_destroy(loop);
    return 0;
}

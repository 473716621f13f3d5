/* crowd TIMEOUT_MS HOST:PORT[,...] STEP...: protocol clients that take the steps in turn, with many
 * requests in flight. Any error or lost connection ends it with status 1. A node is PREFIX and a
 * number below NODES.
 *
 *   connect CLIENTS                      spread over the hosts
 *   create PREFIX NODES                  the clients share the work
 *   register PREFIX NODES                the same, as ephemerals
 *   write PREFIX NODES TIMES BYTES       likewise
 *   watch PREFIX NODES                   every client watches every node
 *   subscribe PATH                       every client watches the whole subtree
 *   read PREFIX NODES TIMES              every client asks for all of them, without waiting
 *   check PATH STEPS TIMES               every client sends multis of that many checks
 *   count PATH                           every client asks for the number of all that is below
 *   own EPHEMERALS                       every client must be told of that many of its own
 *   dropped                              waits until the server has closed every connection
 *   hear EVENTS                          waits until they have had that many in all
 *   list PATH CHILDREN                   every client must find that many
 *   await FILE                           idles until the local file exists
 *   close                                ends the sessions; without it, they are left to expire */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/net/loop.h"
#include "cluster/zk/client.h"

#define HOST_LIMIT 9
#define DIALS_AT_ONCE 100
#define CALLS_AT_ONCE 1000
#define FLOOD_CALLS 500000
#define BYTES_AT_ONCE (8 * 1024 * 1024)
#define VALUE_BYTES 100
#define TICK_MS 50

static struct {
    uv_loop_t *loop;
    uint32_t timeout_ms;
    struct socket_address hosts[HOST_LIMIT];
    size_t host_count;
    struct zk_client *clients;
    size_t client_count;
    size_t connected;
    size_t in_flight;
    size_t calls_at_once;
    size_t events;
    size_t children; /* that a listing must have */
    bool closing;
} crowd;

static const char value[LIMIT_DATA_BYTES];

static void require(bool condition, const char *what, long long number)
{
    if (condition)
        return;
    fprintf(stderr, "crowd: %s %lld\n", what, number);
    _exit(1);
}

static size_t number_of(const char *text)
{
    return strtoul(text, NULL, 10);
}

static void turn(void)
{
    uv_run(crowd.loop, UV_RUN_ONCE);
}

static void on_connected(struct zk_client *client)
{
    (void)client;
    crowd.connected++;
}

static void on_event(struct zk_client *client, const struct zk_message *event)
{
    (void)client;
    (void)event;
    crowd.events++;
}

static void on_closed(struct zk_client *client, const char *why)
{
    if (!crowd.closing)
        fprintf(stderr, "crowd: %s\n", why);
    require(crowd.closing, "lost the connection of client", client - crowd.clients);
}

static void on_reply(struct zk_call *call, const struct zk_message *reply)
{
    require(reply->code == ZK_OK, "a request ended with the code", reply->code);
    require((reply->type != ZK_GET_CHILDREN && reply->type != ZK_GET_EPHEMERALS) ||
                reply->list.count == crowd.children,
            "the number of children is", reply->list.count);
    crowd.in_flight--;
    free(call);
}

static void submit(size_t client, const struct zk_message *request)
{
    while (crowd.in_flight >= crowd.calls_at_once ||
           crowd.in_flight * request->data.length > BYTES_AT_ONCE)
        turn();
    struct zk_call *call = allocate(sizeof *call);
    call->done = on_reply;
    crowd.in_flight++;
    struct zk_client *sender = &crowd.clients[client % crowd.client_count];
    require(sender->connected, "lost the connection of client", sender - crowd.clients);
    zk_client_call(sender, call, request);
}

static void submit_for_node(size_t client, struct zk_message request, const char *prefix,
                            size_t node)
{
    char path[256];
    snprintf(path, sizeof path, "%s%zu", prefix, node);
    request.path = slice_text(path);
    submit(client, &request);
}

/* Reads are local, and other clients may have written through another member. */
static void sync_all(void)
{
    for (size_t client = 0; client < crowd.client_count; client++)
        submit(client, &(struct zk_message){.type = ZK_SYNC, .path = slice_text("/")});
}

static void step_connect(char **words)
{
    static const struct zk_client_handlers handlers = {on_connected, on_event, on_closed};
    crowd.client_count = number_of(words[0]);
    crowd.clients = allocate(crowd.client_count * sizeof *crowd.clients);
    for (size_t i = 0; i < crowd.client_count; i++) {
        while (i - crowd.connected >= DIALS_AT_ONCE)
            turn();
        zk_client_connect(&crowd.clients[i], crowd.loop, &crowd.hosts[i % crowd.host_count],
                          crowd.timeout_ms, &handlers);
    }
    while (crowd.connected < crowd.client_count)
        turn();
}

static void create_nodes(char **words, enum zk_create_mode mode)
{
    struct buffer acl = {0};
    zk_put_acl_entry(&acl,
                     (struct acl_entry){PERMIT_ALL, slice_text("world"), slice_text("anyone")});
    struct zk_message request = {.type = ZK_CREATE,
                                 .data = slice_of(value, VALUE_BYTES),
                                 .list = {1, buffer_slice(&acl)},
                                 .mode = (int32_t)mode};
    for (size_t node = 0, nodes = number_of(words[1]); node < nodes; node++)
        submit_for_node(node, request, words[0], node);
    buffer_free(&acl);
}

static void step_create(char **words)
{
    create_nodes(words, ZK_PERSISTENT);
}

static void step_register(char **words)
{
    create_nodes(words, ZK_EPHEMERAL);
}

static void step_write(char **words)
{
    size_t nodes = number_of(words[1]);
    struct zk_message request = {.type = ZK_SET_DATA,
                                 .data = slice_of(value, number_of(words[3])),
                                 .version = ZK_ANY_VERSION};
    CHECK(request.data.length <= sizeof value);
    for (size_t i = 0, writes = nodes * number_of(words[2]); i < writes; i++)
        submit_for_node(i, request, words[0], i % nodes);
}

static void step_watch(char **words)
{
    sync_all();
    for (size_t node = 0, nodes = number_of(words[1]); node < nodes; node++)
        for (size_t client = 0; client < crowd.client_count; client++)
            submit_for_node(client, (struct zk_message){.type = ZK_GET_DATA, .watch = true},
                            words[0], node);
}

static void step_subscribe(char **words)
{
    sync_all();
    for (size_t client = 0; client < crowd.client_count; client++)
        submit(client, &(struct zk_message){.type = ZK_ADD_WATCH,
                                            .path = slice_text(words[0]),
                                            .mode = ZK_ADD_RECURSIVE});
}

static void step_read(char **words)
{
    size_t nodes = number_of(words[1]);
    sync_all();
    crowd.calls_at_once = FLOOD_CALLS;
    for (size_t i = 0, reads = nodes * number_of(words[2]); i < reads; i++)
        for (size_t client = 0; client < crowd.client_count; client++)
            submit_for_node(client, (struct zk_message){.type = ZK_EXISTS}, words[0], i % nodes);
    crowd.calls_at_once = CALLS_AT_ONCE;
}

static void step_check(char **words)
{
    struct buffer items = {0};
    uint32_t steps = (uint32_t)number_of(words[1]);
    for (uint32_t i = 0; i < steps; i++)
        zk_put_operation(&items, &(struct zk_message){.type = ZK_CHECK,
                                                      .path = slice_text(words[0]),
                                                      .version = ZK_ANY_VERSION});
    for (size_t i = 0, multis = crowd.client_count * number_of(words[2]); i < multis; i++)
        submit(i, &(struct zk_message){.type = ZK_MULTI, .list = {steps, buffer_slice(&items)}});
    buffer_free(&items);
}

static void step_count(char **words)
{
    for (size_t client = 0; client < crowd.client_count; client++)
        submit(client, &(struct zk_message){.type = ZK_GET_ALL_CHILDREN_NUMBER,
                                            .path = slice_text(words[0])});
}

static void step_own(char **words)
{
    crowd.children = number_of(words[0]);
    for (size_t client = 0; client < crowd.client_count; client++)
        submit(client, &(struct zk_message){.type = ZK_GET_EPHEMERALS, .path = slice_text("/")});
}

static void step_dropped(char **words)
{
    (void)words;
    crowd.closing = true;
    for (size_t client = 0; client < crowd.client_count; client++)
        while (crowd.clients[client].connected)
            turn();
}

/* An event comes before any reply that shows its change, so a sync brings them all. */
static void step_hear(char **words)
{
    sync_all();
    while (crowd.in_flight > 0)
        turn();
    require(crowd.events == number_of(words[0]), "the number of events is",
            (long long)crowd.events);
}

static void step_list(char **words)
{
    sync_all();
    crowd.children = number_of(words[1]);
    for (size_t client = 0; client < crowd.client_count; client++)
        submit(client, &(struct zk_message){.type = ZK_GET_CHILDREN, .path = slice_text(words[0])});
}

static void step_await(char **words)
{
    while (access(words[0], F_OK) != 0)
        turn();
}

static void step_close(char **words)
{
    (void)words;
    crowd.closing = true;
    for (size_t client = 0; client < crowd.client_count; client++)
        submit(client, &(struct zk_message){.type = ZK_CLOSE_SESSION});
}

static const struct step {
    const char *name;
    int word_count;
    void (*take)(char **words);
} steps[] = {
    {"connect", 1, step_connect},     {"create", 2, step_create}, {"register", 2, step_register},
    {"write", 4, step_write},         {"watch", 2, step_watch},   {"hear", 1, step_hear},
    {"list", 2, step_list},           {"await", 1, step_await},   {"close", 0, step_close},
    {"subscribe", 1, step_subscribe}, {"read", 3, step_read},     {"check", 3, step_check},
    {"count", 1, step_count},         {"own", 1, step_own},       {"dropped", 0, step_dropped},
};

static void add_hosts(struct slice list)
{
    while (list.length > 0) {
        struct endpoint endpoint;
        struct socket_addresses found;
        struct failure failure;
        CHECK(crowd.host_count < HOST_LIMIT);
        CHECK(endpoint_parse(slice_cut(&list, ','), NULL, &endpoint, &failure));
        CHECK(endpoint_resolve(&endpoint, &found, &failure));
        crowd.hosts[crowd.host_count++] = found.items[0];
    }
}

static void on_tick(uv_timer_t *timer)
{
    (void)timer;
}

int main(int count, char **words)
{
    static uv_timer_t tick;
    CHECK(count > 3);
    signal(SIGPIPE, SIG_IGN);
    crowd.timeout_ms = (uint32_t)number_of(words[1]);
    add_hosts(slice_text(words[2]));
    crowd.calls_at_once = CALLS_AT_ONCE;
    crowd.loop = loop_create();
    uv_timer_init(crowd.loop, &tick);
    uv_timer_start(&tick, on_tick, TICK_MS, TICK_MS);
    for (int at = 3; at < count;) {
        const struct step *step = steps;
        while (strcmp(step->name, words[at]) != 0)
            CHECK(++step < steps + COUNT_OF(steps));
        CHECK(at + step->word_count < count);
        uint64_t started_ms = clock_boot_ms();
        step->take(words + at + 1);
        while (crowd.in_flight > 0)
            turn();
        printf("%s took %llu ms\n", step->name, (unsigned long long)(clock_boot_ms() - started_ms));
        fflush(stdout);
        at += 1 + step->word_count;
    }
    return 0;
}

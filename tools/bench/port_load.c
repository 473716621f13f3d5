/* Load through the ZooKeeper protocol, the same for any server.
 *
 *   port_load WORK HOST:PORT,... [NAME=NUMBER...]
 *     mix      gets and sets of /bench/0... up to `nodes`, `writes` in a hundred being sets;
 *              with sync=1, a sync is sent together with each get
 *     create   makes /bench/`first`... and so on
 *     delete   removes them
 *     watch    one set at a time, timed until every client has had its event
 *     stall    as mix, but a lost connection is made again, and counts in the operation's time
 *   clients, depth (operations in flight on each), size (of a value), ms or count, and rate */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/net/loop.h"
#include "cluster/zk/client.h"
#include "tools/bench/figures.h"

#define SESSION_TIMEOUT_MS 30000
#define RECONNECT_MS 2
#define DIAL_LIMIT 15000
#define CONNECTING_AT_ONCE 32

struct flight {
    struct zk_call call;
    struct zk_call sync;
    struct worker *worker;
    uint64_t began_ns;
};

struct worker {
    struct zk_client client;
    struct socket_address *address;
    struct flight *flights;
    struct zk_call other;
    uv_timer_t retry;
    unsigned dials;
    bool was_connected;
};

static struct {
    uv_loop_t *loop;
    struct slice work;
    struct worker *workers;
    uint64_t clients, depth, nodes, writes, next_node;
    bool syncs;
    uint64_t dialed, waiting, turn;
    struct slice value;
    struct zk_list acl;
} load;

static const struct zk_client_handlers handlers;

static void call(struct worker *worker, struct zk_call *call, enum zk_opcode type, uint64_t node,
                 void (*done)(struct zk_call *call, const struct zk_message *reply))
{
    char path[32] = "/bench";
    if (node != UINT64_MAX)
        snprintf(path, sizeof path, "/bench/%" PRIu64, node);
    call->done = done;
    zk_client_call(&worker->client, call,
                   &(struct zk_message){.type = type,
                                        .path = slice_text(path),
                                        .data = load.value,
                                        .list = load.acl,
                                        .version = ZK_ANY_VERSION});
}

static void expect(const struct zk_message *reply, enum zk_code also)
{
    if (reply->code != ZK_OK && reply->code != also)
        errx(1, "request of type %d failed with code %d", reply->type, reply->code);
}

static void session_closed(struct zk_call *call, const struct zk_message *reply)
{
    (void)call, (void)reply;
    if (--load.waiting == 0)
        exit(0);
}

static void finish(void)
{
    figures_print();
    load.work = slice_text("finished");
    load.waiting = load.clients;
    for (uint64_t i = 0; i < load.clients; i++)
        call(&load.workers[i], &load.workers[i].other, ZK_CLOSE_SESSION, 0, session_closed);
}

static void landed(struct zk_call *call, const struct zk_message *reply);

static void synced(struct zk_call *call, const struct zk_message *reply)
{
    (void)call;
    expect(reply, ZK_OK);
}

static void send_flight(struct flight *flight)
{
    uint64_t turn = slice_hash(slice_of(&load.turn, sizeof load.turn), 0);
    load.turn++;
    bool writes = turn % 100 < load.writes;
    if (load.syncs && !writes)
        call(flight->worker, &flight->sync, ZK_SYNC, UINT64_MAX, synced);
    if (slice_is(load.work, "create"))
        call(flight->worker, &flight->call, ZK_CREATE, load.next_node++, landed);
    else if (slice_is(load.work, "delete"))
        call(flight->worker, &flight->call, ZK_DELETE, load.next_node++, landed);
    else
        call(flight->worker, &flight->call, writes ? ZK_SET_DATA : ZK_GET_DATA,
             turn / 100 % load.nodes, landed);
}

static void take_off(struct flight *flight, uint64_t now)
{
    flight->began_ns = now;
    if (!figures_take_turn(&flight->began_ns)) {
        if (--load.waiting == 0)
            finish();
        return;
    }
    send_flight(flight);
}

static void landed(struct zk_call *call, const struct zk_message *reply)
{
    struct flight *flight = CONTAINER_OF(call, struct flight, call);
    if (reply->code == ZK_CONNECTION_LOSS && slice_is(load.work, "stall"))
        return;
    expect(reply, ZK_OK);
    uint64_t now = now_ns();
    figures_record(now - flight->began_ns);
    take_off(flight, now);
}

static void heard(void);

static void set_for_watchers(struct zk_call *call, const struct zk_message *reply)
{
    (void)call;
    expect(reply, ZK_OK);
    heard();
}

static void begin_round(void)
{
    struct flight *flight = load.workers[0].flights;
    flight->began_ns = now_ns();
    load.waiting = load.clients + 1;
    if (figures_take_turn(&flight->began_ns))
        call(flight->worker, &flight->call, ZK_SET_DATA, 0, set_for_watchers);
    else
        finish();
}

static void heard(void)
{
    if (--load.waiting > 0)
        return;
    figures_record(now_ns() - load.workers[0].flights->began_ns);
    begin_round();
}

static void on_event(struct zk_client *client, const struct zk_message *event)
{
    (void)client, (void)event;
    heard();
}

static void begin(void)
{
    figures_start();
    if (slice_is(load.work, "watch")) {
        begin_round();
        return;
    }
    load.waiting = load.clients * load.depth;
    for (uint64_t i = 0; i < load.clients; i++)
        for (uint64_t j = 0; j < load.depth; j++)
            take_off(&load.workers[i].flights[j], now_ns());
}

static void dial(struct worker *worker)
{
    zk_client_connect(&worker->client, load.loop, worker->address, SESSION_TIMEOUT_MS, &handlers);
}

static void prepared(struct zk_call *done, const struct zk_message *reply)
{
    (void)done;
    expect(reply, ZK_OK);
    if (load.dialed < load.clients)
        dial(&load.workers[load.dialed++]);
    if (--load.waiting == 0)
        begin();
}

/* The sync lets each client's server see the nodes that an earlier run made. */
static void has_parent(struct zk_call *done, const struct zk_message *reply)
{
    expect(reply, ZK_NODE_EXISTS);
    call(CONTAINER_OF(done, struct worker, other), done,
         slice_is(load.work, "watch") ? ZK_ADD_WATCH : ZK_SYNC, 0, prepared);
}

static void on_connected(struct zk_client *client)
{
    struct worker *worker = CONTAINER_OF(client, struct worker, client);
    if (!worker->was_connected)
        call(worker, &worker->other, ZK_CREATE, UINT64_MAX, has_parent);
    else
        for (uint64_t i = 0; i < load.depth; i++)
            send_flight(&worker->flights[i]);
    worker->was_connected = true;
}

static void dial_again(uv_timer_t *timer)
{
    dial(CONTAINER_OF(timer, struct worker, retry));
}

static void on_closed(struct zk_client *client, const char *why)
{
    struct worker *worker = CONTAINER_OF(client, struct worker, client);
    bool may_dial = slice_is(load.work, "stall") || !worker->was_connected;
    if (may_dial && ++worker->dials < DIAL_LIMIT)
        uv_timer_start(&worker->retry, dial_again, RECONNECT_MS, 0);
    else if (!slice_is(load.work, "finished"))
        errx(1, "a client lost its connection: %s", why);
}

static const struct zk_client_handlers handlers = {on_connected, on_event, on_closed};

static size_t resolve_all(struct slice hosts, struct buffer *addresses)
{
    while (hosts.length > 0) {
        struct endpoint endpoint;
        struct socket_addresses found;
        struct failure failure;
        if (!endpoint_parse(slice_cut(&hosts, ','), NULL, &endpoint, &failure) ||
            !endpoint_resolve(&endpoint, &found, &failure))
            errx(2, "%s", failure.message);
        buffer_put(addresses, slice_of(found.items, sizeof *found.items));
    }
    return addresses->length / sizeof(struct socket_address);
}

int main(int count, char **words)
{
    static struct buffer addresses;
    static struct buffer acl;
    size_t servers = count >= 3 ? resolve_all(slice_text(words[2]), &addresses) : 0;
    if (servers == 0)
        errx(2, "usage: port_load WORK HOST:PORT,... [NAME=NUMBER...]");
    settings_read(count, words);
    load.loop = loop_create();
    load.work = slice_text(words[1]);
    load.clients = load.waiting = setting("clients", 1);
    load.depth = setting("depth", 1);
    load.nodes = setting("nodes", 1000);
    load.writes = setting("writes", 100);
    load.syncs = setting("sync", 0) != 0;
    load.next_node = setting("first", 0);
    size_t size = setting("size", 100);
    load.value = slice_of(memset(allocate(size), 'v', size), size);
    zk_put_acl_entry(&acl,
                     (struct acl_entry){PERMIT_ALL, slice_text("world"), slice_text("anyone")});
    load.acl = (struct zk_list){1, buffer_slice(&acl)};

    load.workers = allocate(load.clients * sizeof *load.workers);
    for (uint64_t i = 0; i < load.clients; i++) {
        struct worker *worker = &load.workers[i];
        worker->address =
            (struct socket_address *)(void *)addresses.data + (i + setting("server", 0)) % servers;
        worker->flights = allocate(load.depth * sizeof *worker->flights);
        for (uint64_t j = 0; j < load.depth; j++)
            worker->flights[j].worker = worker;
        uv_timer_init(load.loop, &worker->retry);
    }
    while (load.dialed < load.clients && load.dialed < CONNECTING_AT_ONCE)
        dial(&load.workers[load.dialed++]);
    uv_run(load.loop, UV_RUN_DEFAULT);
    return 1;
}

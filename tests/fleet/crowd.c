/* crowd COUNT MEMBER,... KEY-FILE...
 * Simulated client mounts, COUNT for each key, in one process. Each has the real client, its own
 * copy, session and TLS link, but no mount.
 *
 * Client N of a key locks the file N of its subtree and prints "locked". When it hears that the
 * name "roll-call" was made there, it prints "kept", or "lost" if its session is another by then.
 *
 * Real hosts each have a processor for their side of a TLS handshake. These share one, so they take
 * turns, and a client's clock stands still while it waits for its turn, as that of a paused process
 * does. Otherwise it would take this process's queue for a member's silence. Its session's time
 * runs on.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/base/random.h"
#include "cluster/client/client.h"
#include "cluster/gateway/protocol.h"
#include "cluster/peer/link.h"
#include "cluster/zab/members.h"
#include "tools/cli/client_key_file.h"
#include "tools/cli/settings.h"

#define START_SPACING_MS 2
#define HANDSHAKES_AT_ONCE 128

struct call {
    struct link link; /* its `owner` is the simulated host, until that hangs up */
    struct key_handshake handshake;
};

struct simulated {
    struct client_platform platform;
    struct client *client;
    const struct client_key_file *key;
    char path[24];
    struct socket_address member;
    struct list in_line; /* for its turn to dial */
    struct call *call;
    uv_timer_t alarm;
    struct deferred flush;
    struct listener listener;
    struct request lock;
    uint64_t first_session;
};

static uv_loop_t *loop;
static SSL_CTX *tls;
static struct list line;
static unsigned handshakes;

static struct simulated *host_behind(struct client_platform *platform)
{
    return CONTAINER_OF(platform, struct simulated, platform);
}

/* For passing on an event, after which the client is due a flush. */
static struct client *wake(struct simulated *host)
{
    loop_defer(loop, &host->flush);
    return host->client;
}

static void on_alarm(uv_timer_t *alarm)
{
    wake(alarm->data);
}

static uint64_t read_clock(struct client_platform *platform)
{
    (void)platform;
    return (uint64_t)clock_ns(CLOCK_BOOTTIME) / 1000;
}

static void flush(struct deferred *deferred)
{
    struct simulated *host = CONTAINER_OF(deferred, struct simulated, flush);
    if (list_is_linked(&host->in_line))
        return;
    uint64_t due = client_flush(host->client);
    uint64_t now = read_clock(NULL);
    uv_timer_start(&host->alarm, on_alarm, due > now ? (due - now) / 1000 + 1 : 1, 0);
}

static void on_secured(struct link *link)
{
    handshakes--;
    link->stage = LINK_CHOSEN;
    client_link_up(wake(link->owner));
}

static bool on_message(struct link *link, struct slice message)
{
    client_receive(wake(link->owner), message);
    return true;
}

static void on_part(struct link *link)
{
    client_receive_part(wake(link->owner));
}

static void on_closed(struct link *link, const char *why)
{
    struct simulated *host = link->owner;
    handshakes -= link->stage == LINK_SECURING;
    if (host != NULL) {
        host->call = NULL;
        client_link_down(wake(host), why, false);
    }
    free(CONTAINER_OF(link, struct call, link));
}

static void call_member(struct simulated *host)
{
    static const struct link_handlers handlers = {
        .secured = on_secured, .message = on_message, .part = on_part, .closed = on_closed};
    handshakes++;
    client_receive_part(wake(host)); /* so that silence counts from now */
    host->call = allocate(sizeof *host->call);
    *host->call = (struct call){
        {.handlers = &handlers, .message_limit = CLIENT_MESSAGE_LIMIT, .owner = host},
        {.secret = host->key->secret, .key_id = host->key->id},
    };
    connection_dial(&host->call->link.connection, loop, &host->member,
                    cluster_key_session(tls, &host->call->handshake), &link_connection_handlers);
}

static void serve_line(struct deferred *turn)
{
    (void)turn;
    while (handshakes < HANDSHAKES_AT_ONCE && !list_is_empty(&line))
        call_member(CONTAINER_OF(list_pop(&line), struct simulated, in_line));
}

static void dial(struct client_platform *platform, const struct endpoint *member)
{
    struct simulated *host = host_behind(platform);
    struct socket_addresses addresses;
    struct failure failure;
    CHECK(endpoint_resolve(member, &addresses, &failure));
    host->member = addresses.items[0];
    list_append(&line, &host->in_line);
}

static void hang_up(struct client_platform *platform)
{
    struct simulated *host = host_behind(platform);
    list_remove(&host->in_line);
    if (host->call != NULL) {
        host->call->link.owner = NULL;
        link_close(&host->call->link, NULL);
    }
    host->call = NULL;
}

static void send_on_link(struct client_platform *platform, struct slice head, struct slice body)
{
    link_send(&host_behind(platform)->call->link, head, body);
}

/* A simulated client is never restarted. */
static void keep_nothing(struct client_platform *platform, const struct client_session *session)
{
    (void)platform;
    (void)session;
}

static uint64_t draw(struct client_platform *platform)
{
    (void)platform;
    return random_number();
}

static void on_locked(struct request *request, const struct result *result)
{
    (void)request;
    dprintf(STDOUT_FILENO, "%s\n", result->error == ERROR_NONE ? "locked" : "refused");
}

static void on_state_changed(struct listener *listener)
{
    struct simulated *host = CONTAINER_OF(listener, struct simulated, listener);
    struct service *service = client_service(wake(host));
    if (host->first_session != 0 || service->role == ROLE_LOOKING)
        return;
    host->first_session = service->session;
    const struct op lock = {OP_LOCK, OP_NO_WAIT, .target.path = slice_text(host->path), .key = 1};
    host->lock.done = on_locked;
    service_submit(
        service, &host->lock,
        &(struct txn){service->session, .caller.superuser = true, .ops = &lock, .count = 1});
}

static void on_changed(struct listener *listener, const struct change *change, struct request *own)
{
    (void)own;
    struct simulated *host = CONTAINER_OF(listener, struct simulated, listener);
    bool same = client_service(host->client)->session == host->first_session;
    if (change->kind == CHANGE_CREATED && slice_is(node_name(change->node), "roll-call"))
        dprintf(STDOUT_FILENO, "%s\n", same ? "kept" : "lost");
}

static void start_host(const struct client_options *options, const struct client_key_file *key,
                       unsigned long number)
{
    static uint64_t delay_ms;
    struct simulated *host = allocate(sizeof *host);
    *host = (struct simulated){
        .platform = {dial, hang_up, send_on_link, keep_nothing, read_clock, draw},
        .key = key,
        .flush.run = flush,
        .listener = {.changed = on_changed, .state_changed = on_state_changed},
    };
    snprintf(host->path, sizeof host->path, "/%lu", number);
    host->client = client_create(options, &host->platform);
    service_listen(client_service(host->client), &host->listener);
    uv_timer_init(loop, &host->alarm);
    host->alarm.data = host;
    uv_timer_start(&host->alarm, on_alarm, delay_ms += START_SPACING_MS, 0);
}

int main(int count, char **arguments)
{
    static struct endpoint members[MEMBERS_LIMIT];
    struct client_options options = {members, .session_timeout_ms = DEFAULT_SESSION_TIMEOUT_MS,
                                     .host = "simulated", .key_name = "crowd"};
    struct failure failure;
    CHECK(count > 3);
    for (struct slice rest = slice_text(arguments[2]); rest.length > 0; options.member_count++)
        CHECK(
            options.member_count < MEMBERS_LIMIT &&
            endpoint_parse(slice_cut(&rest, ','), NULL, &members[options.member_count], &failure));
    signal(SIGPIPE, SIG_IGN);
    loop = loop_create();
    tls = cluster_key_context();
    list_init(&line);
    loop_every_turn(loop, &(struct deferred){.run = serve_line});
    for (int i = 3; i < count; i++) {
        struct client_key_file *key = allocate(sizeof *key);
        CHECK(client_key_file_read(arguments[i], key, &failure));
        for (unsigned long number = strtoul(arguments[1], NULL, 10); number > 0; number--)
            start_host(&options, key, number);
    }
    loop_destroy(loop);
    return EXIT_FAILURE; /* it runs until it is killed */
}

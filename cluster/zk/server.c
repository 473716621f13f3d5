#include <stdlib.h>
#include <sys/resource.h>

#include "cluster/base/random.h"
#include "cluster/base/report.h"
#include "cluster/zk/port.h"
#include "cluster/zk/sasl.h"
#include "cluster/zk/tls.h"

#define DEADLINE_CHECK_MS 1000
#define COMPLAINT_GAP_MS 1000

bool zk_server_has_quorum(const struct zk_server *server)
{
    return server->service->role != ROLE_LOOKING && server->service->readable;
}

bool zk_server_is_read_only(const struct zk_server *server)
{
    return !server->serving && server->options->stale_reads && server->service->readable;
}

void zk_server_complain(struct zk_server *server, const char *host, const char *what)
{
    uint64_t now = uv_now(server->loop);
    if (server->complained_ms != 0 && now - server->complained_ms < COMPLAINT_GAP_MS)
        return;
    server->complained_ms = now;
    report(REPORT_WARNING, "closed a ZooKeeper client at %s: %s", host, what);
}

static void close_channels(struct zk_server *server)
{
    list_for_each (link, &server->channels)
        zk_channel_close(CONTAINER_OF(link, struct zk_channel, in_server), NULL);
}

/* The first in line goes last, so that one busy client cannot take every turn. */
static void wake_waiting(struct zk_server *server)
{
    struct list *link = list_pop(&server->waiting);
    if (link != NULL)
        list_append(&server->waiting, link);
    while ((link = list_pop(&server->waiting)) != NULL)
        zk_channel_resume(CONTAINER_OF(link, struct zk_channel, in_waiting));
}

static void on_next_turn(uv_idle_t *idle)
{
    struct zk_server *server = idle->data;
    uv_idle_stop(idle);
    server->effort = 0;
    server->started = 0;
    server->turn++;
    zk_channels_sweep(server);
    wake_waiting(server);
}

void zk_server_next_turn(struct zk_server *server)
{
    if (!uv_is_closing((uv_handle_t *)&server->next_turn))
        uv_idle_start(&server->next_turn, on_next_turn);
}

bool zk_server_is_spent(const struct zk_server *server)
{
    return server->effort > ZK_LIMIT_TURN_NODES;
}

void zk_server_spend(struct zk_server *server, size_t nodes)
{
    server->effort += nodes;
    if (zk_server_is_spent(server))
        zk_server_next_turn(server);
}

static void on_deadline_check(uv_timer_t *timer)
{
    struct zk_server *server = timer->data;
    if (list_is_empty(&server->channels))
        uv_timer_stop(timer);
    list_for_each (link, &server->channels) {
        struct zk_channel *channel = CONTAINER_OF(link, struct zk_channel, in_server);
        if (uv_now(server->loop) > channel->deadline_ms)
            zk_channel_close(channel, NULL);
    }
}

static void on_election_too_long(uv_timer_t *timer)
{
    struct zk_server *server = timer->data;
    server->serving = false;
    close_channels(server);
}

/* Clients stay through a short election. They must be sent away well before their sessions could
 * expire on the other side of a partition. */
static void on_state_changed(struct listener *listener)
{
    struct zk_server *server = CONTAINER_OF(listener, struct zk_server, listener);
    if (zk_server_has_quorum(server)) {
        if (zk_server_is_read_only(server))
            close_channels(server);
        server->serving = true;
        uv_timer_stop(&server->election_timer);
        wake_waiting(server);
    } else if (server->serving && !uv_is_active((uv_handle_t *)&server->election_timer)) {
        uint32_t wait_ms = server->least_timeout_ms / 4;
        uv_timer_start(&server->election_timer, on_election_too_long,
                       wait_ms < ZK_LIMIT_ELECTION_MS ? wait_ms : ZK_LIMIT_ELECTION_MS, 0);
    }
}

/* Events were skipped. A client that connects again sets its watches again, and hears of them. */
static void on_reloaded(struct listener *listener, const struct tree *old)
{
    (void)old;
    close_channels(CONTAINER_OF(listener, struct zk_server, listener));
}

static void on_changed(struct listener *listener, const struct change *change, struct request *own)
{
    struct zk_server *server = CONTAINER_OF(listener, struct zk_server, listener);
    if (change->kind != CHANGE_SESSION_ENDING && change->kind != CHANGE_SESSION_MOVED) {
        list_for_each (link, &server->listings)
            zk_listing_note(CONTAINER_OF(link, struct zk_listing, link), change);
        zk_events_of_change(server, change);
        return;
    }
    /* A channel that asked for the end still has its reply to send. */
    struct zk_channel *channel = zk_channel_of_session(server, change->session->id);
    if (channel != NULL && !zk_pending_is_next(channel, own))
        zk_channel_close(channel, NULL);
}

void zk_server_accept(struct zk_server *server, int fd, bool secure)
{
    if (!uv_is_active((uv_handle_t *)&server->deadline_timer))
        uv_timer_start(&server->deadline_timer, on_deadline_check, DEADLINE_CHECK_MS,
                       DEADLINE_CHECK_MS);
    zk_channel_open(server, fd, secure);
}

static void on_plain_accepted(void *server, int fd)
{
    zk_server_accept(server, fd, false);
}

static void on_secure_accepted(void *server, int fd)
{
    zk_server_accept(server, fd, true);
}

static uint32_t or_default(uint32_t setting, uint64_t fallback)
{
    if (setting != 0)
        return setting;
    return fallback < INT32_MAX ? (uint32_t)fallback : INT32_MAX;
}

static bool take_options(struct zk_server *server, struct failure *failure)
{
    const struct zk_options *options = server->options;
    uint64_t tick_ms = server->tick_ms = or_default(options->tick_ms, ZK_DEFAULT_TICK_MS);
    server->least_timeout_ms =
        or_default(options->least_timeout_ms, tick_ms * ZK_DEFAULT_LEAST_TICKS);
    server->most_timeout_ms = or_default(options->most_timeout_ms, tick_ms * ZK_DEFAULT_MOST_TICKS);
    if (server->least_timeout_ms > server->most_timeout_ms)
        return failure_set(failure, "minSessionTimeout (%u) is above maxSessionTimeout (%u)",
                           server->least_timeout_ms, server->most_timeout_ms);
    server->most_per_address =
        or_default(options->connections_per_address, ZK_DEFAULT_CONNECTIONS_PER_ADDRESS);

    /* Clients must never take the descriptors that the log and the peers need. */
    struct rlimit files;
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    server->most_channels = or_default(0, files.rlim_cur / 4 * 3);
    if (options->connections != 0 && options->connections < server->most_channels)
        server->most_channels = options->connections;
    return true;
}

static bool start_sasl(struct zk_server *server, struct failure *failure)
{
    const struct zk_options *options = server->options;
    if (options->jaas_file != NULL && !zk_sasl_start(options->jaas_file, &server->sasl, failure))
        return false;
    if (options->sasl_required && server->sasl == NULL)
        return failure_set(failure, "SASL is required of clients, but has no users; name a JAAS "
                                    "file that lists them in java.security.auth.login.config");
    if (options->jaas_file != NULL && server->sasl == NULL)
        report(REPORT_WARNING, "SASL is off: %s has no users in a Server section",
               options->jaas_file);
    return true;
}

static bool open_ports(struct zk_server *server, struct failure *failure)
{
    const struct zk_options *options = server->options;
    if (options->secure.port != 0) {
        server->tls = zk_tls_server_context(options, failure);
        if (server->tls != NULL)
            server->secure = acceptor_open(server->loop, &options->secure, ACCEPT_FOR_TLS,
                                           on_secure_accepted, server, failure);
        if (server->secure == NULL)
            return false;
    }
    if (options->plain.port == 0)
        return true;
    server->plain = acceptor_open(server->loop, &options->plain, ACCEPT_PLAIN, on_plain_accepted,
                                  server, failure);
    return server->plain != NULL;
}

static void init_timer(struct zk_server *server, uv_timer_t *timer)
{
    uv_timer_init(server->loop, timer);
    timer->data = server;
    server->references++;
}

struct zk_server *zk_server_start(uv_loop_t *loop, struct service *service,
                                  const struct zk_options *options, struct failure *failure)
{
    struct zk_server *server = allocate(sizeof *server);
    server->loop = loop;
    server->service = service;
    server->options = options;
    server->started_ms = uv_now(loop);
    server->serving = zk_server_has_quorum(server);
    server->listener = (struct listener){
        .changed = on_changed, .reloaded = on_reloaded, .state_changed = on_state_changed};
    server->watches.seed = random_number();
    list_init(&server->channels);
    list_init(&server->waiting);
    list_init(&server->leaving);
    list_init(&server->listings);
    init_timer(server, &server->election_timer);
    init_timer(server, &server->deadline_timer);
    uv_idle_init(loop, &server->next_turn);
    server->next_turn.data = server;
    server->references++;
    service_listen(service, &server->listener);
    if (take_options(server, failure) && start_sasl(server, failure) && open_ports(server, failure))
        return server;
    zk_server_stop(server);
    return NULL;
}

void zk_server_release(struct zk_server *server)
{
    if (--server->references > 0)
        return;
    zk_sasl_stop(server->sasl);
    SSL_CTX_free(server->tls);
    zk_watches_free(&server->watches);
    table_free(&server->addresses);
    table_free(&server->sessions);
    buffer_free(&server->path);
    buffer_free(&server->items);
    buffer_free(&server->results);
    free(server);
}

static void on_handle_closed(uv_handle_t *handle)
{
    zk_server_release(handle->data);
}

void zk_server_stop(struct zk_server *server)
{
    list_remove(&server->listener.link);
    if (server->plain != NULL)
        acceptor_close(server->plain);
    if (server->secure != NULL)
        acceptor_close(server->secure);
    close_channels(server);
    uv_close((uv_handle_t *)&server->election_timer, on_handle_closed);
    uv_close((uv_handle_t *)&server->deadline_timer, on_handle_closed);
    uv_close((uv_handle_t *)&server->next_turn, on_handle_closed);
    zk_channels_sweep(server);
}

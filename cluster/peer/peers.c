#include "cluster/peer/peers.h"

#include <stdlib.h>

#include "cluster/base/random.h"
#include "cluster/base/report.h"
#include "cluster/net/acceptor.h"
#include "cluster/net/lookup.h"
#include "cluster/peer/complaints.h"
#include "cluster/peer/link.h"
#include "engine/base/table.h"

#define CALLER_LIMIT 512 /* connections dialled in that are no member's link yet */
#define KEY_RETIRED "its key was removed from this member's key file"
#define FIRST_REDIAL_MS 10
#define LAST_REDIAL_MS 500
#define ATTEMPTS_BEFORE_COMPLAINT 8 /* members do not start at the same instant */

/* A connection, from its dialling or accepting to its close. */
struct line {
    struct link link;
    struct peers *peers;
    uint32_t dialled; /* a member's id, or 0 if the other end dialled */
    struct endpoint remote;
    struct key_handshake handshake;
    struct list in_all;
    struct list in_callers;
};

/* A member that is to be dialled, or has a link, or both. */
struct peer {
    struct peers *peers;
    uint32_t id;
    struct line *line; /* the link */
    bool listed;
    struct endpoint endpoint;
    /* An attempt is a wait, a lookup and a dial, in turn. */
    uv_timer_t wait;
    struct lookup *lookup;
    struct line *dialing;
    unsigned attempts;
    bool missed; /* the log says that it has no link */
    struct table_link by_id;
};

struct peers {
    struct peers_options options;
    uint64_t process;
    SSL_CTX *tls;
    struct acceptor *acceptor; /* NULL once closing */
    uv_timer_t tick;
    struct table by_id;
    struct list lines;
    struct list callers; /* oldest first */
    size_t caller_count;
    size_t references; /* its lines and its timer */
    struct complaints complaints;
};

static const struct link_handlers line_handlers;

static struct line *line_of(struct link *link)
{
    return CONTAINER_OF(link, struct line, link);
}

static void release(struct peers *peers)
{
    if (--peers->references > 0)
        return;
    SSL_CTX_free(peers->tls);
    table_free(&peers->by_id);
    OPENSSL_clear_free(peers, sizeof *peers);
}

static struct peer *find_peer(const struct peers *peers, uint32_t id)
{
    struct table_link *link = table_find(&peers->by_id, id);
    return link != NULL ? CONTAINER_OF(link, struct peer, by_id) : NULL;
}

static struct peer *need_peer(struct peers *peers, uint32_t id)
{
    struct peer *peer = find_peer(peers, id);
    if (peer == NULL) {
        peer = allocate(sizeof *peer);
        peer->peers = peers;
        peer->id = id;
        uv_timer_init(peers->tick.loop, &peer->wait);
        peer->wait.data = peer;
        table_insert(&peers->by_id, &peer->by_id, id);
    }
    return peer;
}

static void stop_dialing(struct peer *peer)
{
    uv_timer_stop(&peer->wait);
    if (peer->lookup != NULL)
        lookup_cancel(peer->lookup);
    if (peer->dialing != NULL)
        link_close(&peer->dialing->link, NULL);
    peer->lookup = NULL;
    peer->dialing = NULL;
}

static void free_peer(uv_handle_t *wait)
{
    free(wait->data);
}

static void forget_peer(struct peer *peer)
{
    stop_dialing(peer);
    table_remove(&peer->peers->by_id, &peer->by_id);
    uv_close((uv_handle_t *)&peer->wait, free_peer);
}

static struct line *new_line(struct peers *peers, uint32_t dialled, struct endpoint remote)
{
    struct line *line = allocate(sizeof *line);
    line->link.handlers = &line_handlers;
    line->link.message_limit = peers->options.message_limit;
    line->peers = peers;
    line->dialled = dialled;
    line->remote = remote;
    line->handshake = (struct key_handshake){.ring = &peers->options.keys,
                                             .find = peers->options.handlers->find_client_key,
                                             .context = peers->options.context};
    list_append(&peers->lines, &line->in_all);
    peers->references++;
    return line;
}

static SSL *new_session(struct line *line)
{
    return cluster_key_session(line->peers->tls, &line->handshake);
}

static void on_wait_over(uv_timer_t *wait);

/* Starts whatever the peer's state now calls for. May free it. */
static void tend(struct peer *peer)
{
    if (peer->line == NULL && !peer->listed) {
        forget_peer(peer);
    } else if (peer->line == NULL && peer->lookup == NULL && peer->dialing == NULL &&
               !uv_is_active((uv_handle_t *)&peer->wait)) {
        uint64_t delay = 0;
        for (unsigned i = 0; i < peer->attempts && delay < LAST_REDIAL_MS; i++)
            delay = delay * 2 + FIRST_REDIAL_MS;
        uv_timer_start(&peer->wait, on_wait_over, delay < LAST_REDIAL_MS ? delay : LAST_REDIAL_MS,
                       0);
    }
}

static void note_failed_attempt(struct peer *peer, const char *why)
{
    if (!peer->missed && peer->line == NULL && peer->attempts >= ATTEMPTS_BEFORE_COMPLAINT) {
        report(REPORT_WARNING, "cannot reach member %u at %s: %s", peer->id,
               endpoint_text(&peer->endpoint).text, why);
        peer->missed = true;
    }
}

static void on_resolved(void *context, const struct socket_addresses *addresses, const char *why)
{
    struct peer *peer = context;
    peer->lookup = NULL;
    if (addresses->count == 0) {
        note_failed_attempt(peer, why);
        tend(peer);
        return;
    }
    const struct key_ring *ring = &peer->peers->options.keys;
    size_t round = (peer->attempts - 1) / addresses->count;
    peer->dialing = new_line(peer->peers, peer->id, peer->endpoint);
    peer->dialing->handshake.secret = ring->keys[ring->count - 1 - round % ring->count];
    connection_dial(&peer->dialing->link.connection, peer->wait.loop,
                    &addresses->items[(peer->attempts - 1) % addresses->count],
                    new_session(peer->dialing), &link_connection_handlers);
}

static void on_wait_over(uv_timer_t *wait)
{
    struct peer *peer = wait->data;
    peer->attempts++;
    peer->lookup = lookup_start(wait->loop, &peer->endpoint, on_resolved, peer);
}

static void stop_counting_as_caller(struct line *line)
{
    line->peers->caller_count -= list_is_linked(&line->in_callers);
    list_remove(&line->in_callers);
}

static void on_accepted(void *context, int fd)
{
    struct peers *peers = context;
    if (peers->caller_count == CALLER_LIMIT) {
        struct line *oldest = CONTAINER_OF(peers->callers.next, struct line, in_callers);
        stop_counting_as_caller(oldest);
        link_close(&oldest->link, "too many others are waiting");
    }
    struct line *line = new_line(peers, 0, endpoint_of_remote(fd));
    list_append(&peers->callers, &line->in_callers);
    peers->caller_count++;
    connection_accept(&line->link.connection, peers->tick.loop, fd, new_session(line),
                      &link_connection_handlers);
}

static struct hello own_hello(const struct line *line)
{
    const struct peers_options *options = &line->peers->options;
    return (struct hello){.version = PEER_FORMAT_VERSION,
                          .id = options->id,
                          .wanted = line->dialled,
                          .cluster = options->handlers->cluster(options->context),
                          .process = line->peers->process};
}

static bool has_retired_key(const struct line *line)
{
    return !key_ring_has(&line->peers->options.keys, &line->handshake.secret);
}

static void on_secured(struct link *link)
{
    struct line *line = line_of(link);
    const struct peers_options *options = &line->peers->options;
    if (line->handshake.key_id != 0) {
        stop_counting_as_caller(line);
        list_remove(&line->in_all);
        link->stage = LINK_CHOSEN;
        options->handlers->client(options->context, link, line->handshake.key_id);
        return;
    }
    struct hello hello = own_hello(line);
    link_greet(link, &hello);
}

static void on_chosen(struct link *link)
{
    struct line *line = line_of(link);
    const struct peers_options *options = &line->peers->options;
    if (has_retired_key(line)) {
        link_close(link, KEY_RETIRED);
        return;
    }
    struct peer *peer = need_peer(line->peers, link->remote.id);
    stop_counting_as_caller(line);
    if (peer->dialing == line)
        peer->dialing = NULL;
    stop_dialing(peer);
    struct line *old = peer->line;
    peer->line = line;
    if (old != NULL) {
        link_close(&old->link, NULL);
        options->handlers->down(options->context, peer->id);
    }
    if (peer->missed)
        report(REPORT_INFO, "linked to member %u", peer->id);
    peer->missed = false;
    options->handlers->up(options->context, peer->id);
}

static void on_greeted(struct link *link)
{
    struct hello own = own_hello(line_of(link));
    const struct peer *peer = find_peer(line_of(link)->peers, link->remote.id);
    const struct hello *linked =
        peer != NULL && peer->line != NULL ? &peer->line->link.remote : NULL;
    struct failure why;
    if (!hello_is_welcome(&own, &link->remote, linked, &why)) {
        link_refuse(link, why.message);
    } else if (own.id < link->remote.id && linked != NULL) {
        link_close(link, NULL);
    } else if (own.id < link->remote.id) {
        link_choose(link);
        on_chosen(link);
    }
}

static bool on_message(struct link *link, struct slice message)
{
    const struct peers_options *options = &line_of(link)->peers->options;
    return options->handlers->message(options->context, link->remote.id, message);
}

static void on_part(struct link *link)
{
    const struct peers_options *options = &line_of(link)->peers->options;
    options->handlers->part(options->context, link->remote.id);
}

/* A member that drops the spare one of two crossing dials closes it at any stage, without an alert.
 * That is no news, and neither is a probe of the port. */
static bool was_turned_away(const struct link *link, const char *why)
{
    return link->refused ||
           (why != NULL && link->stage == LINK_SECURING && link->connection.tls_failed);
}

static void explain_refusal(struct line *line, const char *why)
{
    struct peers *peers = line->peers;
    struct failure reason;
    if (line->link.refused)
        failure_set(&reason, "%s", why);
    else if (line->handshake.verdict != KEY_FOUND || line->handshake.key_id != 0)
        failure_set(&reason, "it is a client with a key that this member does not have");
    else
        failure_set(&reason,
                    "it lacks this member's key (%s); give every member the same --key "
                    "and release",
                    why);
    if (line->dialled != 0)
        complain(&peers->complaints, uv_now(peers->tick.loop), "refused a link with %s: %s",
                 endpoint_text(&line->remote).text, reason.message);
    else
        complain(&peers->complaints, uv_now(peers->tick.loop), "refused a link from %s: %s",
                 line->remote.host, reason.message);
}

static void note_closed(struct line *line, const char *why)
{
    const struct peers_options *options = &line->peers->options;
    struct peer *peer = find_peer(line->peers, line->dialled ?: line->link.remote.id);
    bool turned_away = was_turned_away(&line->link, why);
    if (turned_away)
        explain_refusal(line, why);
    if (peer != NULL && peer->dialing == line) {
        peer->dialing = NULL;
        peer->missed |= turned_away;
        if (why != NULL)
            note_failed_attempt(peer, why);
        tend(peer);
    } else if (peer != NULL && peer->line == line) {
        if (peer->listed)
            report(REPORT_WARNING, "lost the link to member %u: %s", peer->id, why);
        peer->missed = peer->listed;
        peer->line = NULL;
        tend(peer);
        options->handlers->down(options->context, line->link.remote.id);
    }
}

void peers_free_link(struct link *link)
{
    struct peers *peers = line_of(link)->peers;
    OPENSSL_clear_free(line_of(link), sizeof(struct line));
    release(peers);
}

static void on_closed(struct link *link, const char *why)
{
    struct line *line = line_of(link);
    struct peers *peers = line->peers;
    stop_counting_as_caller(line);
    list_remove(&line->in_all);
    if (peers->acceptor != NULL)
        note_closed(line, why);
    peers_free_link(link);
}

static const struct link_handlers line_handlers = {
    .secured = on_secured,
    .greeted = on_greeted,
    .chosen = on_chosen,
    .message = on_message,
    .part = on_part,
    .closed = on_closed,
};

static void close_a_retired_link(struct peers *peers)
{
    table_for_each (link, &peers->by_id) {
        struct line *line = CONTAINER_OF(link, struct peer, by_id)->line;
        if (line != NULL && has_retired_key(line)) {
            link_close(&line->link, KEY_RETIRED);
            return;
        }
    }
}

static void on_tick(uv_timer_t *tick)
{
    struct peers *peers = tick->data;
    list_for_each (link, &peers->lines)
        link_tick(&CONTAINER_OF(link, struct line, in_all)->link, peers->options.patience_ms);
    /* Only a link that lasts earns a prompt redial, so one that fails at once cannot spin. */
    table_for_each (link, &peers->by_id) {
        struct peer *peer = CONTAINER_OF(link, struct peer, by_id);
        if (peer->line != NULL)
            peer->attempts = 0;
    }
    close_a_retired_link(peers);
}

struct peers *peers_open(uv_loop_t *loop, const struct peers_options *options,
                         struct failure *failure)
{
    struct peers *peers = allocate(sizeof *peers);
    peers->acceptor =
        acceptor_open(loop, &options->listen, ACCEPT_FOR_TLS, on_accepted, peers, failure);
    if (peers->acceptor == NULL) {
        free(peers);
        return NULL;
    }
    peers->options = *options;
    peers->process = random_number();
    peers->tls = cluster_key_context();
    list_init(&peers->lines);
    list_init(&peers->callers);
    peers->references = 1;
    uv_timer_init(loop, &peers->tick);
    peers->tick.data = peers;
    uv_timer_start(&peers->tick, on_tick, LINK_TICK_MS, LINK_TICK_MS);
    return peers;
}

static void on_tick_closed(uv_handle_t *tick)
{
    release(tick->data);
}

void peers_close(struct peers *peers)
{
    acceptor_close(peers->acceptor);
    peers->acceptor = NULL;
    table_for_each (link, &peers->by_id)
        forget_peer(CONTAINER_OF(link, struct peer, by_id));
    list_for_each (link, &peers->lines)
        link_close(&CONTAINER_OF(link, struct line, in_all)->link, NULL);
    uv_close((uv_handle_t *)&peers->tick, on_tick_closed);
}

void peers_connect(struct peers *peers, const struct members *members)
{
    for (size_t i = 0; i < members->count; i++)
        need_peer(peers, members->list[i].id);
    table_for_each (link, &peers->by_id) {
        struct peer *peer = CONTAINER_OF(link, struct peer, by_id);
        const struct member *member = members_find(members, peer->id);
        struct endpoint endpoint = {0};
        struct failure unused;
        peer->listed =
            member != NULL && endpoint_parse(slice_text(member->address), NULL, &endpoint, &unused);
        if (endpoint.port != peer->endpoint.port ||
            strcmp(endpoint.host, peer->endpoint.host) != 0) {
            stop_dialing(peer);
            peer->endpoint = endpoint;
            peer->attempts = 0;
        }
        tend(peer);
    }
}

void peers_set_keys(struct peers *peers, const struct key_ring *keys)
{
    peers->options.keys = *keys;
}

const struct key_ring *peers_keys(const struct peers *peers)
{
    return &peers->options.keys;
}

const struct cluster_key *peers_link_key(const struct peers *peers, uint32_t member)
{
    const struct peer *peer = find_peer(peers, member);
    return peer != NULL && peer->line != NULL ? &peer->line->handshake.secret : NULL;
}

void peers_send(struct peers *peers, uint32_t member, struct slice head, struct slice body)
{
    const struct peer *peer = find_peer(peers, member);
    CHECK(peer != NULL && peer->line != NULL);
    link_send(&peer->line->link, head, body);
}

size_t peers_backlog(const struct peers *peers, uint32_t member)
{
    const struct peer *peer = find_peer(peers, member);
    bool linked = peer != NULL && peer->line != NULL;
    return linked ? connection_backlog(&peer->line->link.connection) : 0;
}

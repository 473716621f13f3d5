/* What the server's files share. Nothing outside this folder includes it.
 *
 * server.c accepts connections and follows the service. Each connection is a channel (channel.c).
 * It begins with a four-letter word (words.c) or a handshake (handshake.c); then requests.c keeps
 * its requests in order and hands them to reads.c, writes.c, auth.c and reconfig.c. Changes to the
 * tree become events in events.c. */
#pragma once

#include "cluster/net/acceptor.h"
#include "cluster/net/connection.h"
#include "cluster/zk/codec.h"
#include "cluster/zk/limits.h"
#include "cluster/zk/listing.h"
#include "cluster/zk/server.h"
#include "cluster/zk/watches.h"

struct zk_latency {
    uint64_t count;
    uint64_t total_ms;
    uint64_t last_ms;
    uint64_t least_ms;
    uint64_t most_ms;
};

struct zk_server {
    uv_loop_t *loop;
    struct service *service;
    const struct zk_options *options;
    struct listener listener;
    struct acceptor *plain;
    struct acceptor *secure;
    SSL_CTX *tls;
    struct zk_reload *reload; /* NULL unless `tls` is being made again */
    struct zk_sasl *sasl;     /* NULL if there are no SASL users */
    size_t references;        /* its open handles and its channels */

    /* The options, with their defaults filled in. */
    uint32_t tick_ms;
    uint32_t least_timeout_ms;
    uint32_t most_timeout_ms;
    uint32_t most_per_address;
    uint32_t most_channels;

    /* It has a quorum, or lost it so recently that clients are asked to wait for the election. */
    bool serving;
    uv_timer_t election_timer;
    uv_timer_t deadline_timer;
    /* Active while anything waits for the next turn. Before libuv 1.45, a timer that restarts
     * itself with no delay would fire again within the same one. */
    uv_idle_t next_turn;
    size_t effort; /* these two count from when it last fired */
    size_t started;
    uint64_t turn; /* how often it has fired */

    /* What the events of the last transaction have cost. */
    struct zk_fanout {
        uint64_t zxid;
        size_t renamed;
        size_t events;
        size_t steps;
        bool abandoned;
    } fanout;

    struct list channels;
    struct list waiting; /* for the next turn, or for a quorum */
    struct list leaving; /* closed, and their watches are being removed; by `in_server` */
    struct list listings;
    struct table addresses;
    struct table sessions;
    struct zk_watches watches;
    size_t channel_count;
    size_t held_bytes;
    size_t queued_bytes;
    size_t large_bytes; /* of those, in requests over ZK_LIMIT_SHARE_BYTES */
    uint64_t complained_ms;

    /* For the four-letter words. */
    uint64_t started_ms;
    uint64_t failed_logins;
    uint64_t received;
    uint64_t sent;
    uint64_t outstanding;
    struct zk_latency latency;

    /* Room to work in, within one call. */
    struct buffer path;
    struct buffer items;
    struct buffer results;
};

/* One host's connections. */
struct zk_address {
    struct table_link link;
    uint32_t channels;
    char host[];
};

enum zk_phase {
    ZK_PHASE_HELLO,
    ZK_PHASE_SESSION,
    ZK_PHASE_READ_ONLY,
};

struct zk_channel {
    struct connection connection;
    struct zk_server *server;
    struct list in_server;
    struct list in_waiting;
    struct table_link by_session; /* linked in ZK_PHASE_SESSION */
    struct zk_address *address;
    uint16_t port;
    bool closed; /* only its queue and its watches keep it */

    enum zk_phase phase;
    bool short_hello; /* the answer must be as short */
    uint64_t session;
    uint32_t timeout_ms;
    uint64_t deadline_ms;

    bool superuser;
    struct buffer identities;
    struct zk_sasl_exchange *sasl;
    struct zk_watcher watcher;
    uint64_t event_zxid;        /* of its last event */
    size_t event_count;         /* with that zxid */
    struct zk_listing *listing; /* for the request that is first in the input, or NULL */
    size_t watches_restored;    /* of that request, if it is a setWatches */

    struct list queue; /* of zk_pending.link */
    bool exclusive;    /* no request may start until the queue is empty */
    size_t queued_bytes;
    size_t largest_write; /* in the queue */
    size_t started;       /* its part of the server's, in `turn` */
    uint64_t turn;
    size_t unread_bytes;
    size_t held_bytes;

    /* For the four-letter words. */
    int64_t opened_ms; /* since 1970 */
    uint64_t received;
    uint64_t sent;
    uint64_t outstanding;
    struct zk_latency latency;
    struct {
        enum zk_opcode type;
        int32_t xid;
        uint64_t zxid;
        uint64_t at_ms;
    } last_reply;
};

/* A request that the service is working on, and the reads that came after it. */
struct zk_pending {
    union {
        struct request request;
        struct member_request member_request;
    };
    struct zk_channel *channel;
    struct list link;
    struct buffer reads; /* their frames' bodies, each as a string */
    size_t cost;         /* its share of `queued_bytes` */
    uint64_t started_ms;
    bool repeated;     /* a close that has been applied once */
    struct slice body; /* its own frame's, copied to the end of this allocation */
};

/* server.c */

/* Takes over a connected socket. */
void zk_server_accept(struct zk_server *server, int fd, bool secure);

bool zk_server_has_quorum(const struct zk_server *server);
bool zk_server_is_read_only(const struct zk_server *server);
void zk_server_release(struct zk_server *server);

/* Counts work towards the end of this turn, in nodes visited. */
void zk_server_spend(struct zk_server *server, size_t nodes);
bool zk_server_is_spent(const struct zk_server *server);

/* Has the channels that wait offered their input again, at the next turn. */
void zk_server_next_turn(struct zk_server *server);

/* Logs what a client did wrong, at most once a second. */
void zk_server_complain(struct zk_server *server, const char *host, const char *what);

/* channel.c */

void zk_channel_open(struct zk_server *server, int fd, bool secure);

/* NULL if the session has no channel here. */
struct zk_channel *zk_channel_of_session(const struct zk_server *server, uint64_t session);

/* `why` is for the log, or NULL if the client did nothing wrong. */
void zk_channel_close(struct zk_channel *channel, const char *why);

/* Closes it for passing a limit, which `cause` names for pressure_refused. */
void zk_channel_refuse(struct zk_channel *channel, const char *cause, const char *why);

/* Removes a turn's share of the watches of closed channels. */
void zk_channels_sweep(struct zk_server *server);

/* The client has shown life. */
void zk_channel_touch(struct zk_channel *channel);

/* Offers the channel's input again at the next turn, or when the service's state changes. */
void zk_channel_wait(struct zk_channel *channel);

/* Offers it again at the end of this turn. */
void zk_channel_resume(struct zk_channel *channel);

/* This may close this channel or another, for holding too much memory. */
void zk_channel_send(struct zk_channel *channel, const struct zk_message *message);

/* Frees it, if it has closed and has no request or watch left. */
void zk_channel_release(struct zk_channel *channel);

static inline bool zk_channel_is_open(const struct zk_channel *channel)
{
    return channel->connection.state == CONNECTION_OPEN;
}

static inline struct caller zk_channel_caller(const struct zk_channel *channel)
{
    return (struct caller){channel->superuser, buffer_slice(&channel->identities)};
}

/* words.c: false if the first four bytes are no four-letter word. */
bool zk_word_answer(struct zk_channel *channel, struct slice input);

/* handshake.c */
void zk_handshake(struct zk_channel *channel, struct slice body);

/* requests.c */

/* False if the request has to wait; the channel is resumed when it is worth offering again. */
bool zk_request_start(struct zk_channel *channel, struct slice body);

/* Sends `reply`, with the xid of `request`. A `type` is taken from there too. */
void zk_request_answer(struct zk_channel *channel, const struct zk_message *request,
                       struct zk_message *reply);
void zk_request_answer_code(struct zk_channel *channel, const struct zk_message *request,
                            enum zk_code code);

struct zk_pending *zk_pending_add(struct zk_channel *channel, struct slice body);

/* Is `request`, which may be NULL or another door's, the oldest in the channel's queue? */
bool zk_pending_is_next(const struct zk_channel *channel, const struct request *request);

/* Once it is answered: answers the reads behind it, and frees it. */
void zk_pending_finish(struct zk_pending *pending);

/* reads.c */

/* Does a turn's share of a listing that is too long for one. False until zk_read can answer. */
bool zk_read_prepare(struct zk_channel *channel, const struct zk_message *request);
void zk_read(struct zk_channel *channel, const struct zk_message *request);

/* About how long the reply would be, if it were made now. */
size_t zk_read_estimate(struct zk_channel *channel, const struct zk_message *request);

/* writes.c */
void zk_write(struct zk_channel *channel, const struct zk_message *request, struct slice body);
void zk_sync(struct zk_channel *channel, struct slice body);

/* reconfig.c */
const struct node *zk_config_node(const struct zk_server *server);
void zk_reconfig(struct zk_channel *channel, const struct zk_message *request, struct slice body);

/* auth.c */

/* Notes the identities that the connection itself proves: its address and its certificate. */
void zk_auth_connection(struct zk_channel *channel);
void zk_auth_request(struct zk_channel *channel, const struct zk_message *request);
void zk_auth_sasl(struct zk_channel *channel, const struct zk_message *request);
bool zk_auth_has_scheme(const struct zk_channel *channel, const char *scheme);
struct zk_list zk_auth_list(const struct zk_channel *channel, struct buffer *storage);

/* events.c */

void zk_events_of_change(struct zk_server *server, const struct change *change);

/* ZK_SET_WATCHES and ZK_SET_WATCHES2: sets each watch again, or sends the event that it missed. It
 * does a turn's share, and returns false if the request has to be offered again. */
bool zk_events_catch_up(struct zk_channel *channel, const struct zk_message *request);

/* A client's state, part by part, and what the parts call in each other. Times are in microseconds,
 * by `now` unless they say otherwise. */
#pragma once

#include "cluster/client/client.h"
#include "cluster/gateway/protocol.h"
#include "cluster/history/historian.h"
#include "cluster/replica/limits.h"
#include "engine/base/vector.h"
#include "engine/feed.h"

#define CLIENT_TICK (50 * MILLISECOND) /* while any request has a deadline */
#define PING_PERIOD_LIMIT (500 * MILLISECOND)
#define SILENCE_LEAST (300 * MILLISECOND) /* before trying another member */
#define SILENCE_MOST (1500 * MILLISECOND)
#define REDIAL_FIRST (20 * MILLISECOND)
#define REDIAL_LAST (400 * MILLISECOND)
#define REDIAL_FOR_EACH MILLISECOND /* client of a crowd, if that comes to more */
#define ROUNDS_AT_START 3           /* a follower may not have heard of a new key yet */
#define START_PATIENCE (5 * SECOND)
#define STOP_PATIENCE (1500 * MILLISECOND)

enum link_state {
    LINK_IS_DOWN,
    LINK_IS_DIALING,
    LINK_IS_GREETING,
    LINK_IS_ATTACHED,
};

struct client {
    struct service service;
    struct historian historian;
    struct client_platform *platform;
    char host[LIMIT_HOST_BYTES + 1];
    char key_name[LIMIT_KEY_NAME_BYTES + 1];
    enum client_start start;
    uint64_t now; /* counts only the time for which this process was running */
    uint64_t boot;
    uint64_t slept; /* how long the last flush allowed */
    uint64_t stop_at;
    struct buffer head;
    struct buffer scratch;

    struct {
        VECTOR(struct endpoint) members;
        size_t given; /* the first so many came from the options, and stay */
        size_t next;
        struct endpoint member;
        uint32_t member_id;
        enum link_state state;
        uint64_t heard_at;
        uint64_t dial_at;
        uint64_t idle_dial_at;  /* unless a caller is waiting */
        uint32_t crowd;         /* how many clients the last member had */
        struct endpoint silent; /* the last member that did not answer */
        uint64_t silent_until;  /* it is passed over until then */
        size_t failures;        /* since it was last attached */
        size_t refusals;        /* of the key, among those */
        uint64_t attempt;
        bool complained;
        struct failure why; /* the last one closed */
    } link;

    struct {
        struct client_session kept;
        bool attached;        /* by this process, ever */
        uint64_t attach_zxid; /* of the last time */
        uint64_t lease_from;  /* by `boot` */
        uint64_t next_ping;
    } session;

    struct {
        struct copy *shown;
        uint64_t cluster; /* that `shown` is of, or 0 if it cannot be continued */
        uint64_t link_cluster;
        struct copy *loading;
        struct buffer pieces;  /* of `loading`, not yet whole */
        struct buffer changes; /* that are not whole, or wait for `loading` */
        uint64_t through;
    } copy;

    struct {
        struct list waiting; /* of struct pending, oldest first, as are the next two */
        struct list sent;
        struct list refused;
        size_t unanswered_bytes;
        uint64_t next_number;
        uint64_t ready_at; /* the last time that requests could be sent */
        struct request *applying;
        struct buffer results;
    } requests;

    struct {
        struct list all; /* of struct read, oldest first */
        uint64_t barrier;
        bool unanswered;
        bool unasked;
    } reads;

    struct list queries;
    uint64_t last_query;

    struct {
        uint64_t connections;
        uint64_t whole_copies;
        uint64_t received_bytes;
        uint64_t requests;
        uint64_t barriers;
    } measured;
};

static inline struct client *client_of(struct service *service)
{
    return CONTAINER_OF(service, struct client, service);
}

static inline uint64_t client_timeout(const struct client *client)
{
    return client->service.session_timeout_ms * MILLISECOND;
}

static inline bool client_is_idle(const struct client *client)
{
    return list_is_empty(&client->requests.waiting) && list_is_empty(&client->requests.sent) &&
           list_is_empty(&client->requests.refused) && list_is_empty(&client->reads.all);
}

/* link.c: choosing a member, the session and its lease. Those that take a parcel, here and below,
 * return false if it is malformed. */
void client_send(struct client *client, struct parcel parcel);
void client_drop_link(struct client *client, const char *why);
bool client_welcomed(struct client *client, const struct parcel *welcome);
bool client_learn_members(struct client *client, struct slice addresses);
uint64_t client_lease_ms(struct service *service);
uint64_t client_tend_link(struct client *client); /* returns when to do it again */

/* following.c: the copy */
void following_start(struct client *client);
bool following_take(struct client *client, const struct parcel *parcel);
void following_interrupt(struct client *client);

/* pending.c: transactions */
void pending_submit(struct service *service, struct request *request, const struct txn *txn);
bool pending_take_result(struct client *client, const struct parcel *result);
void pending_settle(struct client *client, bool resumed, uint64_t next_number);
/* Finishes those applied up to `zxid`, and returns the one applied just at `next`, or NULL. */
struct request *pending_finish(struct client *client, uint64_t zxid, uint64_t next);
void pending_flush(struct client *client);
bool pending_are_due(const struct client *client);
void pending_fail_all(struct client *client);

/* barrier.c: current reads */
void barrier_sync(struct service *service, struct request *request);
bool barrier_take_point(struct client *client, const struct parcel *point);
void barrier_interrupt(struct client *client);
void barrier_flush(struct client *client);
void barrier_fail_all(struct client *client);

/* questions.c: history */
void questions_start(struct client *client);
void questions_take_answer(struct client *client, const struct parcel *answer);
void questions_interrupt(struct client *client);

/* status.c */
json_t *client_status(struct service *service);
void client_metrics(struct service *service, struct buffer *text);

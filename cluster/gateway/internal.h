/* The gateway's state, and what its parts call in each other. Times are in microseconds. */
#pragma once

#include "cluster/gateway/gateway.h"
#include "cluster/gateway/protocol.h"
#include "cluster/history/historian.h"
#include "engine/keys.h"

#define GATEWAY_TICK 100000
#define GREETING_PATIENCE 5000000 /* for a link to say hello */
#define STALL_PATIENCE 10000000   /* for a link to take any of a whole copy */
#define NO_QUORUM_PATIENCE 1000000
#define VOUCH_PERIOD 10000

#define PIECE_BYTES (64 * 1024)
#define BACKLOG_PAUSE_BYTES (256 * 1024)       /* beyond it, changes wait in the shared feed */
#define BACKLOG_LIMIT_BYTES (16 * 1024 * 1024) /* of answers that a client does not read */
#define SMALL_COPY_BYTES (128 * 1024)          /* a larger whole copy is made by a child process */
#define FETCHES_AT_ONCE 4
#define FETCHES_FOR_A_SUBTREE 2

#define KEY_HOLD_BYTES ((size_t)128 * 1024 * 1024)
#define KEY_BUFFER_BYTES ((size_t)256 * 1024 * 1024) /* of all its links, beyond the next */
#define LINK_FREE_BYTES ((size_t)512 * 1024)         /* more than following the feed takes */
#define FEW_RESULTS 4    /* requests that are not acknowledged, and operations in each */
#define COMMAND_BYTES 64 /* of a requester's name, which `log` repeats for each change */

enum visitor_stage {
    VISITOR_GREETING,
    VISITOR_ATTACHING,
    VISITOR_QUEUED, /* for a whole copy */
    VISITOR_FOLLOWING,
    VISITOR_GONE,
};

/* The visitors of one subtree. */
struct audience {
    struct table_link link; /* keyed by the subtree's top */
    struct list visitors;
    uint64_t feed_end; /* when they were last woken */
    unsigned fetches;
};

/* The visitors of one key. */
struct key_account {
    struct table_link link; /* keyed by the key's id */
    size_t visitors;
    struct burden coming; /* of their requests that are with the service */
    size_t buffered;      /* of KEY_BUFFER_BYTES, so far in the tick `counted_in` */
    uint64_t counted_in;
};

/* It is freed once it is gone and the service has finished its requests. */
struct visitor {
    struct gateway *gateway;
    struct key_account *account;
    void *line;
    enum visitor_stage stage;
    size_t references;
    struct list in_all;
    struct list in_awake;
    struct list in_queue;
    struct list in_audience;
    struct list in_vouching;
    uint64_t heard_at;
    uint64_t sent_at;

    struct pass pass; /* of which `key` and `attempt` stay */
    uint64_t session;
    uint64_t timeout;
    struct request attach;
    struct list relayed; /* its transactions that are with the service */
    size_t unanswered;
    size_t unanswered_bytes;
    struct request sync;
    uint64_t barrier; /* 0 if none is out */
    uint64_t ping;    /* the last that came */
    uint64_t vouched_ping;

    struct audience *audience;
    uint64_t zxid;     /* that the client's copy had reached, or 0 */
    uint64_t position; /* in the feed */
    bool owes_through;
    struct query *fetch;
    uint64_t fetched_at;
    struct list queries;
};

struct gateway {
    struct service *service;
    struct gateway_transport transport;
    struct listener listener;
    bool stopped;
    uint64_t now; /* counts only the time for which this process was running */
    uint64_t boot;
    uint64_t next_tick;
    uint64_t ticks;
    uint64_t quorum_at; /* the last time that the service had one */
    bool busy;
    uint64_t zxid;         /* when the audiences were last looked at */
    uint64_t members_zxid; /* of the list that the clients have */

    struct list all;
    size_t count;      /* of all */
    struct list awake; /* those that may have something to be sent */
    struct list queue; /* for whole copies */
    struct table audiences;
    struct table accounts;
    unsigned fetches;

    struct list unvouched; /* those whose ping waits for the next round */
    struct list vouching;
    struct request vouch;
    bool vouch_is_out;
    uint64_t next_vouch;

    struct buffer head;
    struct buffer scratch;
    struct buffer ops;
};

/* gateway.c. Sending does nothing to a visitor that is gone, and dismissing frees no visitor. */
void visitor_send(struct visitor *visitor, struct parcel parcel);
bool visitor_has_room(const struct visitor *visitor);
void visitor_dismiss(struct visitor *visitor, const char *why, bool for_good);
void visitor_wake(struct visitor *visitor);

/* accounts.c: the limits of each key */
void account_join(struct visitor *visitor);
void account_leave(struct visitor *visitor);
/* Without an error, pass `burden` to account_settle once the request has its result. */
enum error account_admit(struct visitor *visitor, const struct txn *txn, struct burden *burden);
void account_settle(struct visitor *visitor, const struct burden *burden);
/* Once in each tick. False if the key's older links have left too little room for this one's. */
bool account_count_buffers(struct visitor *visitor, const struct client_key *key);

/* requests.c. Those that take a parcel return false if it is malformed or out of turn. */
bool visitor_greet(struct visitor *visitor, const struct parcel *hello);
bool visitor_submit(struct visitor *visitor, const struct parcel *submit);
bool visitor_sync(struct visitor *visitor, const struct parcel *sync);
bool visitor_ping(struct visitor *visitor, const struct parcel *ping);
void gateway_vouch(struct gateway *gateway);
void visitor_send_members(struct visitor *visitor);

/* follow.c: keeping a client's copy up to date */
void follow_begin(struct visitor *visitor, uint64_t top);
void follow_end(struct visitor *visitor);
void follow_flush(struct gateway *gateway);

/* queries.c: questions about the past */
bool queries_take(struct visitor *visitor, const struct parcel *parcel);
void queries_end(struct visitor *visitor);

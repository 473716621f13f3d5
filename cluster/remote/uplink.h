/* The connection to whichever server answers, and the session that goes from one to the next. */
#pragma once

#include "cluster/net/lookup.h"
#include "cluster/remote/ensemble.h"
#include "cluster/zk/client.h"

struct uplink;

struct uplink_handlers {
    /* Calls may be made, and have the ensemble's credentials. The session may be a new one. */
    void (*opened)(struct uplink *uplink);
    void (*event)(struct uplink *uplink, const struct zk_message *event);
    /* Every call has had its `done`. It also comes, unopened, for a session found to be over. */
    void (*lost)(struct uplink *uplink, bool expired);
    /* Each server has been tried in vain. */
    void (*unreachable)(struct uplink *uplink);
    /* Does anything depend on the session's being alive? */
    bool (*holds)(struct uplink *uplink);
    void (*stopped)(struct uplink *uplink);
};

/* Zero it first. */
struct uplink {
    /* For the owner to read. */
    struct zk_client client;
    const struct endpoint *server; /* the last that was tried */
    char why[256];                 /* the last failure */
    /* If a server and we have refused each other: which server, and why. Otherwise empty. */
    struct failure refusal;
    uint64_t connections;
    /* The module's own. */
    uv_loop_t *loop;
    const struct uplink_handlers *handlers;
    const struct ensemble *ensemble;
    uint32_t timeout_ms;
    uv_timer_t timer;
    struct lookup *lookup;
    size_t turn;
    size_t failures; /* in a row */
    bool dialled;
    bool opened;
    bool stopping;
    struct zk_call beat;
    uint64_t last_beat_ms;  /* when the last one that was answered was sent */
    uint64_t lease_from_ms; /* 0 without a session */
};

void uplink_start(struct uplink *uplink, uv_loop_t *loop, const struct ensemble *ensemble,
                  uint32_t timeout_ms, const struct uplink_handlers *handlers);

/* Leaves the session as it is. Harmless to repeat. */
void uplink_stop(struct uplink *uplink);

static inline bool uplink_is_open(const struct uplink *uplink)
{
    return uplink->client.connected;
}

/* Only while it is open. `done` may be NULL. */
void uplink_call(struct uplink *uplink, struct zk_call *call,
                 void (*done)(struct zk_call *call, const struct zk_message *reply),
                 const struct zk_message *request);

/* A transaction that changes nothing. Its reply comes after the events of all that was committed
 * before it. ZooKeeper's own sync would not do: a deposed leader answers that. */
void uplink_call_barrier(struct uplink *uplink, struct zk_call *call,
                         void (*done)(struct zk_call *call, const struct zk_message *reply));

/* Did the barrier, or a sync, go through? If not, the server is given up. */
bool uplink_take_barrier(struct uplink *uplink, const struct zk_message *reply);

/* Returns a reply's code, or that of the operation that failed a multi, and gives its index. */
enum zk_code uplink_find_failure(const struct zk_message *reply, size_t *index);

/* Gives up on this server, and moves on to the next. */
void uplink_drop(struct uplink *uplink, const char *why);

/* As the service's lease_ms. */
uint64_t uplink_lease_ms(const struct uplink *uplink);

/* Requests on their way. They go one at a time, so each is planned on a mirror that shows all those
 * before it, and at most one has an outcome that is in doubt. */
#pragma once

#include "cluster/remote/plan.h"
#include "cluster/remote/receipt.h"
#include "cluster/service.h"
#include "engine/mirror.h"

/* Of the first job. */
enum stage {
    STAGE_READY,    /* nothing of it has been applied, or only a partial plan */
    STAGE_SENT,     /* its plan awaits a reply */
    STAGE_APPLIED,  /* the mirror is about to show that */
    STAGE_IN_DOUBT, /* its reply was lost */
};

struct jobs {
    struct list queue;
    uint64_t count;   /* ever submitted */
    uint64_t covered; /* the mirror shows all that was committed before this job was submitted */
    uint64_t asked;   /* the same, once the reply that is on its way is shown */
    bool waiting;     /* for a reply, or for the feed to show it */
    struct zk_call call;
    struct deferred advance;
    uv_timer_t timer;
    struct receipt receipt;
    size_t request_limit; /* in bytes, as far as this session has learned */
    /* The first job's. */
    enum stage stage;
    struct plan plan;
    bool receipted; /* the plan went with the receipt */
    size_t sent_bytes;
    uint64_t begun_ms; /* when it was first sent, or 0 */
    uint64_t sent_ms;  /* the same since its last refusal; once applied, of the last reading */
    uint64_t readings; /* the feed's, at the last tick */
    uint64_t zxid;
    uint64_t refused; /* a hash of the last plan that the ensemble refused */
    unsigned repeats;
    unsigned hang_ups;  /* on a request that may be too long */
    enum error verdict; /* what it ends with, once the refusal is shown */
    /* Totals. */
    uint64_t barriers;
    uint64_t retries;
    uint64_t doubts;
};

void jobs_start(struct remote *remote);

/* Fails them all. */
void jobs_stop(struct remote *remote);

/* With no `txn`, it is a sync. */
void jobs_submit(struct remote *remote, struct request *request, const struct txn *txn);

/* The mirror has caught up. */
void jobs_resume(struct remote *remote);
void jobs_take_loss(struct remote *remote, bool expired);

/* The feed has shown all that came before the first job's reply. */
void jobs_take_shown(struct remote *remote);

/* The first job's request, or NULL if it has had its `done`. */
struct request *jobs_first_request(const struct remote *remote);

/* Gives the likeness of a new node its key and holder, if the first job made it as an ephemeral. */
void jobs_claim_ephemeral(struct remote *remote, struct slice path, struct likeness *likeness);

/* Ends the first job. */
void jobs_finish(struct remote *remote, enum error error);

/* exchange.c. Each asks the ensemble for something on the first job's behalf. */
void exchange_send_barrier(struct remote *remote);
void exchange_send_plan(struct remote *remote);
void exchange_send_close(struct remote *remote);
void exchange_resolve_doubt(struct remote *remote);

/* The replica's state, part by part, and what the parts call in each other. */
#pragma once

#include "cluster/replica/histogram.h"
#include "cluster/replica/limits.h"
#include "cluster/replica/record.h"
#include "cluster/replica/replica.h"
#include "cluster/zab/zab.h"
#include "engine/base/vector.h"

/* What a leader keeps for one member, itself included, until the link or the epoch ends. */
struct guest {
    struct list link;
    uint32_t id;
    struct buffer inbox;         /* forwarded requests that are not yet proposed */
    uint8_t waits[QUEUE_SHARES]; /* of each caller in admission.c, since that was last empty */
    struct {
        uint64_t stamp; /* 0 if none waits for its pong */
        uint64_t session;
        uint64_t commit;
        uint64_t round;
    } ping;
    struct {
        uint64_t round; /* 0 if none waits for its answer */
        struct message answer;
    } barrier;
    struct store_sender *sender;
    uint64_t snapshot_zxid;
    uint64_t snapshot_offset;
    unsigned snapshots_sent;
    uint64_t snapshot_retry_at;
};

/* What the leader's records up to `zxid` may still add to its tree. */
struct unapplied {
    uint64_t zxid;
    uint64_t drafts;
    uint64_t growth;
};

struct member_limit {
    uint32_t member;
    uint64_t bytes; /* 0 for none */
};

struct told_quota {
    uint64_t top;
    uint64_t silent_until;
};

enum stop_step {
    RUNNING,
    STOP_REQUESTS,
    STOP_HAND_OVER,
    STOP_SYNC,
    STOPPED
};

struct replica {
    struct service service;
    struct platform *platform;
    struct store *store;
    struct zab zab;
    struct tree *tree;
    struct configuration applied; /* as of the tree */
    struct members addresses;     /* where to dial; at first, from the options */
    struct configuration dialled; /* as of the last news to the platform; no members before any */
    bool dialled_committed;
    bool dialling_stored;
    bool mount;
    char host[LIMIT_HOST_BYTES + 1];

    /* zab.now counts only the time for which this process was running, so that its own pause is
     * not taken for others' silence. All timers use it; leases and latencies use `boot`. */
    uint64_t boot;
    uint64_t tick;
    uint64_t next_tick;
    bool ticking; /* in this flush */
    bool busy;    /* there is work for another flush at once */
    struct buffer scratch;

    struct table lanes; /* of each link, by member */
    uint64_t fed_at;    /* when bulk last came from the leader, and was not being dropped */

    struct {
        uint64_t shown;      /* committed, and no less than anything shown if the log ends there */
        uint64_t ticket;     /* of the last change */
        uint64_t written_at; /* by zab.now */
        uint64_t timed_ticket;
        uint64_t timed_since; /* by `boot` */
        uint64_t restored;    /* the zxid of a snapshot that no cluster made, or 0 */
    } storage;

    struct {
        struct list waiting; /* of struct pending, oldest first, as are the next two */
        struct list sent;
        struct list refused;
        size_t waiting_bytes;
        size_t shares[QUEUE_SHARES]; /* of those bytes */
        size_t sent_bytes;
        uint64_t sent_growth; /* the most that those can add to the tree's memory */
        uint64_t incarnation;
        uint64_t last_number;
        uint64_t acknowledged;
        uint64_t channel; /* the one that `sent` went out on */
        bool attached;
        uint64_t ready_at;        /* the last time that requests could be sent */
        struct request *applying; /* whose changes are being heard */
    } requests;

    struct {
        struct list asking;   /* of struct read, oldest first: those that lack a read point */
        struct list applying; /* those that wait for the tree to reach theirs */
        bool arrived;         /* since the last flush */
        bool renewal_due;
        /* The last barrier. Times are by `boot`. */
        uint64_t barrier;
        bool unanswered;
        uint64_t channel;
        uint64_t sent_at;
        uint64_t lease_length; /* that it asked for */
        uint64_t barrier_time; /* how long they have been taking */
        /* The read lease. */
        uint64_t lease_end;
        uint64_t lease_point;   /* what was committed when the leader granted it */
        uint64_t lease_channel; /* it is void on any other */
    } reads;

    struct {
        uint64_t id; /* service.session follows once there is a lease */
        struct request request;
        bool requesting;
        bool ever_had;
        bool closed; /* by this process, which wants no other */
        uint64_t retry_at;
        uint64_t lease_from; /* by `boot` */
        uint64_t pinged_at;
        uint64_t pinged_channel;
        struct table touched; /* of bare links, by session */
    } session;

    struct {
        struct request *request; /* NULL if there is none */
        uint64_t channel;        /* that the touches go out on */
        uint64_t stamp;          /* of the first ping after them, or 0 */
        bool wants_ping;
        uint64_t zxid; /* from the pong, or 0 */
    } vouch;

    struct {
        uint32_t epoch; /* that the rest belongs to */
        struct list guests;
        bool held_back; /* a request waits for the tree to catch up with the log, and so do all */
        struct unapplied older;
        struct unapplied newer;
        struct buffer ops; /* scratch */
        bool judging;
        struct table lives;  /* of struct life, by session */
        uint64_t last_close; /* no later record so far ends a session for its silence */
        uint64_t next_expiry;
        struct list closing;  /* of the lives of sessions that end over several records */
        uint64_t closed_zxid; /* the last such record */
        uint64_t next_reap;
        uint64_t reaped_zxid;
    } leading;

    struct {
        bool receiving;
        uint64_t channel; /* that it comes on */
        uint64_t offset;
        struct store_image image; /* installed, and shown once `ticket` is durable */
        uint64_t ticket;
    } transfer;

    struct {
        VECTOR(struct member_limit) limits; /* of the others, as they last said */
        uint64_t limit;                     /* the least of all */
        uint64_t used_when_full;
        struct table takings; /* of the room for locks, by client key; empty unless it is full */
        bool told_full;
    } memory;
    struct told_quota told_quotas[16];

    struct list changes; /* of struct member_change, oldest first */
    uint64_t change_serial;

    struct {
        uint32_t epoch; /* the last whose leader was logged */
        uint32_t disagreeing;
        uint64_t lost_at; /* by `boot`; 0 while it has a quorum */
        bool warned;
        uint64_t configuration;
    } explained;

    struct {
        struct histogram requests;
        struct histogram syncs;
        struct histogram elections;
        struct histogram barriers;
        uint64_t local_reads;
        uint64_t failed_reads;
        uint64_t read_leases;
        uint64_t records;
        uint64_t failed_requests;
        uint64_t expired_sessions;
        uint64_t snapshots_installed;
        uint64_t soft_quota_excesses;
    } measured;

    enum stop_step stop_step;
    uint64_t stop_began;
};

static inline struct replica *replica_of(struct service *service)
{
    return CONTAINER_OF(service, struct replica, service);
}

static inline uint64_t replica_session_timeout(const struct replica *replica)
{
    return replica->service.session_timeout_ms * MILLISECOND;
}

/* For how long something that began at `since` has waited for the log in vain. While bulk arrives,
 * what it waits for is coming closer. */
static inline uint64_t replica_starved_for(const struct replica *replica, uint64_t since)
{
    return replica->zab.now - (since > replica->fed_at ? since : replica->fed_at);
}

/* replica.c */
/* A message to this member itself is handled during the call. */
void replica_send(struct replica *replica, uint32_t member, struct message message);
void replica_adopt_tree(struct replica *replica, struct tree *tree);
void replica_apply_all(struct replica *replica);

/* Gives nobody up for silence during that time, or half the session timeout if that is less. */
void replica_be_patient(struct replica *replica, uint64_t duration);

/* A message that has come through the lanes. False if it is malformed. */
bool replica_take(struct replica *replica, uint32_t member, const struct message *message);
/* Fails every request, read and change of members that is not done. */
void replica_fail_all(struct replica *replica);

/* lanes.c: the order in which messages cross a link */
void lanes_open(struct replica *replica, uint32_t member);
void lanes_close(struct replica *replica, uint32_t member);
void lanes_send(struct replica *replica, uint32_t member, struct slice head, struct slice body);
size_t lanes_backlog(const struct replica *replica, uint32_t member);
bool lanes_receive(struct replica *replica, uint32_t member, struct slice bytes);
void lanes_flush(struct replica *replica);
void lanes_free(struct replica *replica);

/* storage.c: what consensus asks of the store and the platform */
bool storage_open(struct replica *replica, const struct replica_options *options, struct disk *disk,
                  struct failure *failure);
void storage_poll(struct replica *replica);
void storage_mark(struct replica *replica);
uint64_t storage_flush(struct replica *replica); /* returns a deadline by `boot` */

/* requests.c: this member's own requests */
void requests_init(struct replica *replica);
size_t requests_share_of(const struct replica *replica, const struct txn *txn);
void requests_submit(struct service *service, struct request *request, const struct txn *txn);
void requests_apply(struct replica *replica, const struct record *record);
void requests_reloaded(struct replica *replica);
void requests_flush(struct replica *replica);
bool requests_are_due(const struct replica *replica); /* submitted since the flush */
bool requests_fail_one(struct replica *replica);      /* false if there are none */

/* reads.c: this member's barriers and its read lease */
void reads_init(struct replica *replica);
bool reads_is_current(struct service *service);
void reads_sync(struct service *service, struct request *request);
uint64_t reads_lease_left(const struct replica *replica); /* UINT64_MAX for the only voter */
void reads_answered(struct replica *replica, const struct message *answer);
void reads_ask(struct replica *replica);
void reads_finish(struct replica *replica);
bool reads_are_due(const struct replica *replica); /* for another flush */
bool reads_fail_one(struct replica *replica);      /* false if there are none */

/* barriers.c: the leader's answers to them */
bool barriers_asked(struct replica *replica, uint32_t member, const struct message *barrier);
void barriers_flush(struct replica *replica);

/* session.c: the mount's session, its lease, and signs of life */
void session_touch(struct service *service, uint64_t session);
void session_vouch(struct service *service, struct request *request);
bool session_fail_vouch(struct replica *replica); /* false if there is none */
uint64_t session_lease_ms(struct service *service);
void session_changed(struct replica *replica, const struct change *change);
bool session_pong(struct replica *replica, const struct message *pong);
void session_flush(struct replica *replica);
void session_free(struct replica *replica);

/* proposals.c: the leader's guests, and what it puts in the log */
struct guest *proposals_guest(struct replica *replica, uint32_t member);
void proposals_drop_guest(struct replica *replica, uint32_t member);
void proposals_follow_epoch(struct replica *replica);
bool proposals_forwarded(struct replica *replica, uint32_t member, const struct message *forward);
bool proposals_own(struct replica *replica, uint64_t session, const struct op *op);
void proposals_flush(struct replica *replica);
void proposals_free(struct replica *replica);

/* admission.c: whether the leader may log a transaction */
/* ERROR_NONE if so, and then it must be the next record. ERROR_WOULD_BLOCK if that cannot be told
 * while records are under way. Any other error is its refusal. */
enum error admission_judge(struct replica *replica, struct guest *guest, struct slice txn_bytes);
void admission_free(struct replica *replica);

/* expiry.c: the leader's judgement of sessions and of TTL and container nodes */
bool expiry_pinged(struct replica *replica, uint32_t member, const struct message *ping);
void expiry_changed(struct replica *replica, const struct change *change);
bool expiry_spares(const struct replica *replica, uint64_t session);
void expiry_flush(struct replica *replica);
void expiry_free(struct replica *replica);

/* transfer.c: snapshots between members */
void transfer_send(struct replica *replica);
void transfer_receive(struct replica *replica, const struct message *piece);
void transfer_flush(struct replica *replica);
void transfer_free(struct replica *replica);

/* member_requests.c asks for a change of members, and reconfigure.c is the leader's side. */
void member_requests_add(struct service *service, struct member_request *request);
bool member_requests_answered(struct replica *replica, const struct message *changed);
void member_requests_flush(struct replica *replica);
bool member_requests_fail_one(struct replica *replica); /* false if there are none */
bool reconfigure_asked(struct replica *replica, uint32_t member, const struct message *change);

/* memory.c: what the tree may still take */
enum memory_verdict {
    MEMORY_FITS,
    MEMORY_WAITS, /* for this member's earlier requests */
    MEMORY_REFUSES,
};
void memory_poll(struct replica *replica);
bool memory_is_full(const struct replica *replica);
struct memory_need {
    uint64_t growth; /* see txn_growth */
    bool locking;
    uint64_t key; /* of the client mount that asks, or 0 */
};
enum memory_verdict memory_judge(const struct replica *replica, struct memory_need need);
/* As record_apply_decoded, and notes what each key takes of the room for locks. */
const struct result *memory_apply(struct replica *replica, const struct record *record);
void memory_free(struct replica *replica);

/* excess.c: the log and the counts of refusals, and of soft quotas */
void excess_refused_caller(const char *cause, const struct caller *caller);
void excess_refused(const char *cause, struct slice txn_bytes);
void excess_note_soft(struct replica *replica); /* after each record */

/* addresses.c */
void addresses_flush(struct replica *replica);

/* stop.c */
void stop_flush(struct replica *replica);

/* explain.c: the log */
void explain_flush(struct replica *replica);

/* status.c */
json_t *status_json(struct service *service);
void status_metrics(struct service *service, struct buffer *text);

/* Atomic broadcast as a pure state machine: messages and time go in, and what is to be sent or
 * stored comes out through `struct zab_actions`. docs/replication.md explains the protocol.
 *
 * Each turn, its owner sets the time, passes on what happened, calls zab_tick, takes the committed
 * records, proposes new ones, and calls zab_flush. The owner may read the fields of `struct zab`,
 * and never writes them. Times are in microseconds, on any steady clock. */
#pragma once

#include "cluster/zab/history.h"
#include "cluster/zab/message.h"
#include "engine/base/list.h"
#include "engine/error.h"

#define ZAB_BACKLOG_BYTES (1024 * 1024)   /* no records go to a link with this much queued */
#define ZAB_TAIL_BYTES (16 * 1024 * 1024) /* of records that wait to be stored or applied */

/* The longest read lease. A member that restarts relies on no leader having granted a longer one.
 */
#define ZAB_LEASE_LIMIT UINT64_C(180000)
#define ZAB_DRIFT_DIVISOR 100 /* leases allow for clocks that differ in speed by 1 in this */

struct zab;

/* Changes to the log and the promise reach the disk in the order of the calls. Each returns a
 * ticket, no lower than the last, for zab_stored. None may call back into the state machine. */
struct zab_actions {
    void (*send)(struct zab *zab, uint32_t member, struct slice head, struct slice body);
    size_t (*backlog)(struct zab *zab, uint32_t member);
    uint64_t (*save_promise)(struct zab *zab);
    uint64_t (*append)(struct zab *zab, uint64_t zxid, struct slice bytes);
    uint64_t (*truncate)(struct zab *zab, uint64_t zxid);
    bool (*has_room)(struct zab *zab, size_t bytes);
    /* Appends to `run` about `chunk_bytes` of the stored records after `zxid`. Returns the last
     * one's zxid, or 0 if they are gone. */
    uint64_t (*read)(struct zab *zab, uint64_t zxid, struct buffer *run);
    uint64_t (*random)(struct zab *zab);
};

struct zab_options {
    uint32_t id;
    uint64_t disk;
    uint64_t timeout;       /* a leader that is silent for this long is given up */
    uint32_t counter_limit; /* the last counter of an epoch */
    size_t chunk_bytes;     /* of records in one message, unless one is longer */
    bool open_root;
    uint64_t memory_limit; /* only passed on to the peers */
};

struct promise {
    uint32_t epoch;  /* no leader of a lower one is followed */
    uint32_t member; /* who was granted it, or 0 */
};

enum zab_state {
    ZAB_WAITING,     /* has no leader, and is not asking for now */
    ZAB_ASKING,      /* whether it could win, before it raises its epoch */
    ZAB_CAMPAIGNING, /* has raised it */
    ZAB_PROMISED,    /* has granted an epoch, and waits for its leader */
    ZAB_FOLLOWING,
    ZAB_LEADING,
};

enum progress {
    PROGRESS_UNKNOWN,
    PROGRESS_PROBED,
    PROGRESS_STREAMING,
    PROGRESS_SNAPSHOT, /* the owner is to send one, and then call zab_snapshot_sent */
};

/* A member that has a link to this one. It goes when the link does. */
struct peer {
    struct list link;
    uint32_t id;
    uint64_t cluster;
    uint64_t disk; /* 0 until it has said hello */
    uint64_t memory_limit;
    bool counts;  /* it has a seat, with this disk */
    bool granted; /* in the present trial or campaign */
    /* What a leader knows of it. */
    struct follower {
        enum progress progress;
        uint32_t flags; /* of its last MESSAGE_ACK */
        uint64_t sent;
        uint64_t received;
        uint64_t acked;  /* on its disk */
        bool told_match; /* it has had a MESSAGE_APPEND since its MESSAGE_FOLLOW */
        uint64_t told_commit;
        uint64_t round_sent;
        uint64_t round_acked;
        uint64_t heard_at;
    } follower;
    /* Its read lease, as a leader keeps it. */
    struct lease {
        uint64_t end;  /* 0 for none */
        uint64_t owed; /* the leader's last record when it last asked for a lease */
        uint64_t barred_until;
    } lease;
    uint64_t served_until; /* a removed member is served until it knows that this is committed */
};

struct zab {
    const struct zab_actions *actions;
    struct zab_options options;
    uint64_t heartbeat;

    /* As the owner last told. */
    uint64_t now;
    int64_t wall_ms;
    uint64_t patient_until; /* members are busy with a heavy record, so silence means nothing */
    bool short_of_room;
    bool retiring; /* it will not lead again */

    enum zab_state state;
    uint64_t deadline; /* of the state's timer */
    struct promise promise;
    uint64_t promise_ticket;
    uint32_t leader;        /* or 0 */
    uint64_t channel;       /* changes whenever messages to or from the leader may have been lost */
    bool cluster_full;      /* only essential requests are to be proposed */
    const char *cause;      /* why the last leader was given up, as "member N %s" */
    uint32_t old_leader;    /* that N, or 0 */
    uint64_t planned_until; /* the election that is going on was the leader's wish */
    struct list peers;
    uint64_t leases_end;   /* of every read lease that this member granted or heard of */
    uint64_t late_holders; /* how many leases it has had to outwait for a member that was linked */

    struct history history;
    uint64_t durable; /* the log is on disk up to here */
    uint64_t commit;
    uint64_t delivered;
    uint64_t stored_ticket;
    struct buffer unstored; /* of struct write */
    size_t unstored_bytes;

    /* Before the founding, `current` seats the first voters and has no cluster. */
    struct configuration current;
    struct configuration previous; /* committed */
    size_t quorum;
    bool counts;

    struct {
        uint64_t courteous_until; /* until then it gives way to a better candidate */
        uint32_t gave_way_to;     /* who has had its turn */
        unsigned failures;        /* campaigns in a row */
        bool answer_due;          /* once the promise is on disk */
        uint32_t disagreeing;     /* a member that would found another cluster, or 0 */
    } election;

    struct {
        uint64_t matched; /* the log is the same as the leader's up to here */
        uint64_t goal;    /* the leader's commit when it was first heard */
        uint64_t acked;
        uint64_t round;
        bool ack_due;
        uint64_t acked_at;
        bool gap; /* records were dropped, and must be asked for again */
        uint64_t gap_retry_at;
        struct buffer standings;
    } following;

    struct {
        uint64_t first; /* the epoch's first record */
        uint64_t round;
        bool round_due;
        uint64_t caught_up;  /* a member that has this much may be seated */
        uint64_t kept_up_at; /* when its own disk last held all that was committed, or took more */
        uint64_t handing_over_until;
        uint64_t outwait_until;   /* nothing commits before: a lease may run, out of its reach */
        uint64_t commit_retry_at; /* a lease that holds up the commit ends then */
        bool successor_told;
        bool more_to_send;
    } leading;

    struct buffer head; /* scratch */
    struct buffer body;
};

/* Starts from a snapshot of `zxid`, with the configuration as of then. Then zab_load gives it each
 * stored record after that, and zab_start ends the loading and saves the promise. */
void zab_init(struct zab *zab, const struct zab_actions *actions, const struct zab_options *options,
              uint64_t zxid, const struct configuration *configuration);
bool zab_load(struct zab *zab, uint64_t zxid, struct slice bytes);
void zab_start(struct zab *zab, struct promise promise, uint64_t commit,
               const struct members *first_members);
void zab_free(struct zab *zab);

/* The time never goes back, and never runs faster than a real clock. Set it before zab_start. */
void zab_set_time(struct zab *zab, uint64_t now);

/* For stamping the records that this member writes as leader. In ms since 1970. */
void zab_set_wall_time(struct zab *zab, int64_t wall_ms);
void zab_set_short_of_room(struct zab *zab, bool short_of_room);

/* Members will be busy for `duration`, and nobody is given up for being silent meanwhile. This one
 * may be called from an action. */
void zab_excuse_silence(struct zab *zab, uint64_t duration);

/* This member is stopping: it hands over if it leads, and does not lead again. */
void zab_retire(struct zab *zab);

void zab_link_up(struct zab *zab, uint32_t member);
void zab_link_down(struct zab *zab, uint32_t member);

enum zab_outcome {
    ZAB_HANDLED,
    ZAB_FOR_OWNER, /* one of the owner's types, between this epoch's leader and a follower */
    ZAB_MALFORMED,
};

enum zab_outcome zab_receive(struct zab *zab, uint32_t member, const struct message *message);

/* A message from the member is still arriving, so it is not silent. */
void zab_hear(struct zab *zab, uint32_t member);

/* Sets the epoch, and sends the message if there is a link. */
void zab_send(struct zab *zab, uint32_t member, struct message message);

void zab_stored(struct zab *zab, uint64_t ticket);
void zab_tick(struct zab *zab);

/* Gives the next record that is both committed and on this member's disk. Its body is good until
 * the next call of any function. */
bool zab_deliver(struct zab *zab, struct record *record);

/* Returns the time by which to tick again. */
uint64_t zab_flush(struct zab *zab);

/* Has it a leader with a quorum, and has it delivered all that came before that leader? */
bool zab_is_serving(const struct zab *zab);

/* NULL unless it has a link, has said hello, and is of no other cluster. */
struct peer *zab_peer(const struct zab *zab, uint32_t member);

struct standing {
    bool live;    /* the leader hears from it; with no leader, this member has a link to it */
    uint64_t lag; /* committed records that are not on its disk */
};

struct standing zab_standing(const struct zab *zab, uint32_t member);

/* A follower's store has taken a snapshot in place of the records up to `zxid`, which is beyond
 * `commit`. */
void zab_installed(struct zab *zab, uint64_t zxid, const struct configuration *configuration,
                   uint64_t ticket);

/* The rest are for a leader. */

bool zab_may_propose(const struct zab *zab);
void zab_propose(struct zab *zab, struct slice body);

/* So much waits to be stored or committed that only the leader's own few records should be added.
 */
bool zab_is_congested(const struct zab *zab);

/* Starts a round, and returns its number. Once zab_confirmed reaches that, no other leader had been
 * elected at the time of this call. */
uint64_t zab_confirm(struct zab *zab);
uint64_t zab_confirmed(const struct zab *zab);

/* Grants a read lease of `length` to the member, which may be this one, unless it is behind or was
 * late. `received` is as far as it had the log when it asked. The member may be told only once a
 * round that zab_confirm starts after this call is confirmed. */
bool zab_grant_lease(struct zab *zab, uint32_t member, uint64_t length, uint64_t received);

void zab_snapshot_sent(struct zab *zab, struct peer *peer);

/* Stops proposing, and lets a voter that has the whole log take over. False if none could. */
bool zab_hand_over(struct zab *zab);

/* Records who the members are to be. The leader, or its successors, then seat and remove them one
 * at a time. ERROR_WOULD_BLOCK means that it may be tried again shortly. */
enum error zab_reconfigure(struct zab *zab, const struct members *wanted, struct failure *failure);

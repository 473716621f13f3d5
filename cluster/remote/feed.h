/* The queue between the ensemble's events and the mirror.
 *
 * An event names a node, but its reading may find a later value, and to show that at once would put
 * it before other changes that came first. So events are shown in cuts: runs whose readings account
 * for no event beyond the run. After each, the mirror is the ensemble's tree at one instant. Only
 * when so many nodes are being rewritten that no cut comes up is a run shown anyway. */
#pragma once

#include "cluster/net/loop.h"
#include "cluster/remote/reading.h"

struct step;

enum entry_kind {
    ENTRY_CREATED = ZK_NODE_CREATED,
    ENTRY_DELETED = ZK_NODE_DELETED,
    ENTRY_WRITTEN = ZK_DATA_CHANGED,
    ENTRY_LOOK,  /* no event: the node may just differ from the mirror's */
    ENTRY_REPLY, /* the first job's; it has no reading */
};

struct entry {
    struct list link;
    enum entry_kind kind;
    bool whole; /* a reply followed it, so it is in the middle of no transaction */
    uint64_t number;
    uint64_t zxid; /* 0 if it is not known */
    struct reading *reading;
    const struct step *step; /* of the first job, if that made the event */
};

struct feed {
    /* For the other parts to read. */
    bool current; /* the mirror has caught up with this connection */
    bool own;     /* the first job made the change that is being told */
    uint64_t zxid;
    uint64_t events;
    uint64_t readings; /* ever completed */
    /* The module's own. */
    struct list entries;
    struct list *checked; /* the entries up to this one have their readings */
    uint64_t count;
    uint64_t horizon;   /* the last entry that those readings account for */
    uint64_t scan_end;  /* the last entry of the scan after a connection was made */
    uint64_t rounds;    /* of readings, since anything was shown */
    struct table paths; /* of readings that are not complete */
    struct list line;   /* of those that are not started */
    size_t in_flight;
    struct deferred start;
    uv_timer_t audit;
    uint32_t audit_cursor;
};

void feed_start(struct remote *remote);

/* Forgets what has not been shown. Only once the connection is gone. */
void feed_reset(struct remote *remote);

/* Compares the whole mirror with the ensemble, and ends with remote_caught_up. */
void feed_scan(struct remote *remote);

void feed_look(struct remote *remote, struct slice path, enum depth depth);
void feed_take_event(struct remote *remote, const struct zk_message *event);

/* `names` are the node's children as they are on the wire, if they were listed. */
void feed_take_reading(struct remote *remote, struct reading *reading, struct slice names);

/* The first job has had a reply: marks the events of the `steps` that it applied, and calls
 * jobs_take_shown right after they are shown. */
void feed_take_reply(struct remote *remote, const struct step *steps, size_t count, uint64_t zxid);

/* moves.c. If the entry, which has left the queue, is a file's arrival by a rename, moves the file
 * there in place of `replaced`. */
bool apply_move(struct remote *remote, const struct entry *entry, const struct node *replaced);

/* apply.c. Puts the entry into the mirror, as part of a run that ends with the entry `end`. */
void apply_entry(struct remote *remote, const struct entry *entry, uint64_t end);

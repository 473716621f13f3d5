/* One member of the cluster: consensus, the store and the tree, joined behind `struct service`.
 *
 * It has no loop, clock or socket of its own. A platform supplies those, so the daemon and the
 * simulator run the same code. In each turn of its loop the platform passes on what happened
 * (links, messages, the store's completions, the doors' requests), then calls replica_flush once,
 * and then sleeps until something happens or the returned deadline comes. One thread does all of
 * it. */
#pragma once

#include "cluster/service.h"
#include "cluster/store/store.h"
#include "cluster/zab/members.h"

#define REPLICA_MESSAGE_LIMIT (8 * 1024 * 1024) /* no message is longer */

struct replica;

/* None of these may call back into the replica. */
struct platform {
    /* Queues one message, `head` followed by `body`, to arrive whole and in order, or else for the
     * link to go down. It is called only for a link that is up, mostly from replica_flush: write
     * the queues out right after that. */
    void (*send)(struct platform *platform, uint32_t member, struct slice head, struct slice body);
    /* Bytes queued for the member that the network has not taken yet. The replica holds back bulk
     * while there are many, and looks again at each flush. */
    size_t (*backlog)(struct platform *platform, uint32_t member);
    /* From now on keep a link to each of these, dialling again soon whenever one is down. The list
     * leaves out this member, and is borrowed. Either end may know the other's address when the
     * other does not, so both ends dial, and links from members not listed are accepted too. */
    void (*connect)(struct platform *platform, const struct members *members);
    uint64_t (*boot_us)(struct platform *platform); /* CLOCK_BOOTTIME, read afresh */
    int64_t (*wall_ms)(struct platform *platform);  /* since 1970 */
    uint64_t (*random)(struct platform *platform);
    /* Adds what it knows of the links to the member's status. May be NULL. */
    void (*describe)(struct platform *platform, json_t *status);
};

struct replica_options {
    uint32_t id; /* 1 on one host */
    /* The first members, this one among them; it says whether this one is an observer. On one host
     * it is this member alone, with no address.
     *
     * With an empty store, a new cluster forms once all of these voters are present and empty. If
     * one of them is in a cluster already, this member joins that one instead: at once if the
     * membership names it, or else when it is added. After that the stored membership counts, and
     * these only say where to dial. */
    const struct members *members;
    uint32_t session_timeout_ms; /* the election's timing scales with it */
    bool mount;                  /* keep a mount's session */
    const char *host;            /* the name that the session shows */
    bool open_root;              /* a tree that this member founds starts as ZooKeeper's does */
    uint64_t max_memory;         /* in bytes, or 0 for no limit: see memory.c */
    /* Zero gives the defaults. The simulator makes them tiny. */
    struct store_sizes sizes;
    uint32_t counter_limit; /* an epoch's last */
    size_t chunk_bytes;     /* of a message */
};

/* Copies the options, and opens the store. The platform and the disk must outlive the replica. */
struct replica *replica_create(const struct replica_options *options, struct platform *platform,
                               struct disk *disk, struct failure *failure);

/* Requests that are not done fail first. */
void replica_destroy(struct replica *replica);

struct service *replica_service(struct replica *replica);
struct store *replica_store(struct replica *replica);

/* The cluster's id, or 0 until it is in one. A link's handshake should carry it, so that a member
 * of another cluster is refused before it displaces a link. */
uint64_t replica_cluster(const struct replica *replica);

/* There is at most one link to a member. Report a replaced link as down and then up, and a closed
 * one at once: that is what starts an election when a leader dies. */
void replica_link_up(struct replica *replica, uint32_t member);
void replica_link_down(struct replica *replica, uint32_t member);

/* One whole message, borrowed. False if it is malformed: close the link. */
bool replica_receive(struct replica *replica, uint32_t member, struct slice message);

/* More has come of a message that is not yet whole. On a slow link, a long one takes longer than
 * the election timeout. */
void replica_receive_part(struct replica *replica, uint32_t member);

/* Does what is due, sends and stores this turn's batch, applies what is committed and runs the
 * service's callbacks. Returns the boot_us by which to call it again, which may be now. */
uint64_t replica_flush(struct replica *replica);

/* Does its log hold records that wait for a disk or for the commit? */
bool replica_has_records_under_way(const struct replica *replica);

/* Begins a clean stop: finishes the requests that were submitted, hands over the leadership and
 * syncs the store. Keep the loop going until replica_is_stopped, which takes at most about 2 s,
 * quorum or not; by then every request has failed that is not done, and so do later ones. Only the
 * mount knows when its holds may go, so closing its session is up to it. */
void replica_stop(struct replica *replica);
bool replica_is_stopped(const struct replica *replica);

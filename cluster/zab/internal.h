/* What the parts of the state machine call in each other. */
#pragma once

#include "cluster/zab/zab.h"

#define HEARTBEATS_PER_TIMEOUT 5

/* The body may not remove a peer. */
#define for_each_peer(peer, zab)                                                    \
    for (struct peer * (peer) = CONTAINER_OF((zab)->peers.next, struct peer, link); \
         &(peer)->link != &(zab)->peers;                                            \
         (peer) = CONTAINER_OF((peer)->link.next, struct peer, link))

static inline bool zab_is_founded(const struct zab *zab)
{
    return zab->current.cluster != 0;
}

/* It holds a tree from a backup, and may only lead the cluster that it founds. */
static inline bool zab_is_restored(const struct zab *zab)
{
    return !zab_is_founded(zab) && zab->history.last != 0;
}

static inline bool peer_is_dismissed(const struct peer *peer)
{
    return peer->follower.told_commit >= peer->served_until;
}

/* zab.c */
bool peer_is_usable(const struct zab *zab, const struct peer *peer);
void zab_greet(struct zab *zab, uint32_t member);
void zab_promise(struct zab *zab, uint32_t epoch, uint32_t member);

/* log.c */
bool log_append(struct zab *zab, uint64_t zxid, struct slice bytes);
void log_truncate(struct zab *zab, uint64_t zxid);
void log_commit(struct zab *zab, uint64_t zxid);
bool log_contains(const struct zab *zab, uint64_t zxid);

/* election.c */
void election_begin(struct zab *zab, const char *cause);
void election_campaign(struct zab *zab, bool planned);
void election_link_up(struct zab *zab, struct peer *peer);
void election_asked(struct zab *zab, struct peer *peer, const struct message *ask);
void election_answered(struct zab *zab, struct peer *peer, const struct message *answer);
void election_tick(struct zab *zab);

/* follower.c */
void follower_heard(struct zab *zab, uint32_t leader, uint32_t epoch);
void follower_beat(struct zab *zab, const struct message *beat);
bool follower_append(struct zab *zab, const struct message *append);
void follower_flush(struct zab *zab);

/* leader.c */
void leader_begin(struct zab *zab);
void leader_write(struct zab *zab, enum record_kind kind, struct slice body);
bool leader_hears(const struct zab *zab, const struct peer *peer);
bool leader_followed(struct zab *zab, struct peer *peer, const struct message *follow);
bool leader_acked(struct zab *zab, struct peer *peer, const struct message *ack);
void leader_tick(struct zab *zab);

/* leases.c */
void leases_start(struct zab *zab);
void leases_hear_of(struct zab *zab, uint64_t remaining);
uint64_t leases_remaining(const struct zab *zab);
void leases_begin_leading(struct zab *zab);
void leases_link_down(struct zab *zab, const struct peer *peer);
/* How far the log may commit, given that a majority has it up to `held`. */
uint64_t leases_allow_commit(struct zab *zab, uint64_t held);

/* broadcast.c */
void broadcast_flush(struct zab *zab);

/* membership.c */
bool membership_counts(const struct configuration *configuration, uint32_t id, uint64_t disk);
void membership_recount(struct zab *zab);
void membership_found(struct zab *zab);
void membership_step(struct zab *zab);

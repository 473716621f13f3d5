/* Leading: proposing, counting what a majority holds, and knowing when to stop. */
#include "cluster/zab/internal.h"

/* A leader whose disk is this far behind the others' hands over. */
#define STALLED_DISK_TIMEOUTS 4

void leader_write(struct zab *zab, enum record_kind kind, struct slice body)
{
    uint64_t last = zab->history.last;
    struct record record = {
        .zxid = last < zab->leading.first ? zab->leading.first : last + 1,
        .kind = kind,
        .commit = zab->commit,
        .time = zab->wall_ms,
        .body = body,
    };
    zab->body.length = 0;
    record_encode(&zab->body, &record);
    CHECK(log_append(zab, record.zxid, buffer_slice(&zab->body)));
}

void leader_begin(struct zab *zab)
{
    zab->state = ZAB_LEADING;
    zab->leader = zab->options.id;
    zab->deadline = zab->now + zab->heartbeat;
    zab->election.failures = 0;
    zab->leading = (typeof(zab->leading)){.first = zxid_of(zab->promise.epoch, 1), .round = 1};
    zab->leading.caught_up = zab->leading.first;
    zab->leading.kept_up_at = zab->now;
    for_each_peer (peer, zab)
        peer->follower = (struct follower){.heard_at = zab->now};
    leases_begin_leading(zab);
    if (zab_is_founded(zab))
        leader_write(zab, RECORD_EPOCH, slice_of("", 0));
    else
        membership_found(zab);
}

bool zab_may_propose(const struct zab *zab)
{
    return zab->state == ZAB_LEADING && zab->commit >= zab->leading.first &&
           zab->leading.handing_over_until == 0 &&
           zxid_counter(zab->history.last) < zab->options.counter_limit;
}

bool zab_is_congested(const struct zab *zab)
{
    return zab->history.tail.length >= ZAB_TAIL_BYTES &&
           history_bytes_after(&zab->history, zab->delivered) >= ZAB_TAIL_BYTES;
}

void zab_propose(struct zab *zab, struct slice body)
{
    CHECK(zab_may_propose(zab));
    leader_write(zab, RECORD_REQUEST, body);
}

bool leader_followed(struct zab *zab, struct peer *peer, const struct message *follow)
{
    if (follow->commit > zab->history.last || !log_contains(zab, follow->commit))
        return false;
    uint64_t shared = follow->commit;
    struct reader ends = reader_of(follow->body);
    while (ends.rest.length > 0) {
        uint64_t match = history_match(&zab->history, reader_varint(&ends));
        shared = match > shared ? match : shared;
    }
    struct follower *follower = &peer->follower;
    if (follower->progress == PROGRESS_PROBED || follower->progress == PROGRESS_STREAMING) {
        follower->progress = PROGRESS_STREAMING;
        follower->sent = shared;
        follower->told_match = false;
    }
    return !ends.failed;
}

bool leader_acked(struct zab *zab, struct peer *peer, const struct message *ack)
{
    if (!log_contains(zab, ack->zxid) || !log_contains(zab, ack->commit) ||
        ack->number > zab->leading.round)
        return false;
    peer->follower.received = ack->commit;
    peer->follower.acked = ack->zxid;
    peer->follower.round_acked = ack->number;
    peer->follower.flags = ack->flags;
    return true;
}

static uint64_t acked_by(const struct peer *peer)
{
    return peer->follower.acked;
}

static uint64_t round_acked_by(const struct peer *peer)
{
    return peer->follower.round_acked;
}

static uint64_t room_of(const struct peer *peer)
{
    return !(peer->follower.flags & MESSAGE_FULL);
}

static uint64_t time_heard_from(const struct peer *peer)
{
    return peer->follower.heard_at;
}

/* The greatest value that a majority has reached, or 0. */
static uint64_t majority_value(const struct zab *zab, uint64_t own,
                               uint64_t (*value_of)(const struct peer *peer))
{
    uint64_t falling[MEMBERS_LIMIT + 1] = {own};
    size_t count = zab->counts;
    for_each_peer (peer, zab) {
        if (!peer->counts)
            continue;
        uint64_t value = value_of(peer);
        size_t place = count++;
        for (; place > 0 && falling[place - 1] < value; place--)
            falling[place] = falling[place - 1];
        falling[place] = value;
    }
    return count >= zab->quorum ? falling[zab->quorum - 1] : 0;
}

uint64_t zab_confirm(struct zab *zab)
{
    zab->leading.round_due = true;
    return zab->leading.round + 1;
}

uint64_t zab_confirmed(const struct zab *zab)
{
    return majority_value(zab, UINT64_MAX, round_acked_by);
}

static bool is_recent(const struct zab *zab, uint64_t time)
{
    return time != 0 &&
           (zab->now - time < 2 * zab->options.timeout || zab->now < zab->patient_until);
}

bool leader_hears(const struct zab *zab, const struct peer *peer)
{
    return peer->follower.progress != PROGRESS_UNKNOWN && is_recent(zab, peer->follower.heard_at);
}

/* The willing voter that holds the most. */
static const struct peer *successor(const struct zab *zab)
{
    const struct peer *best = NULL;
    for_each_peer (peer, zab)
        if (peer->counts && peer->follower.flags == 0 && leader_hears(zab, peer) &&
            (best == NULL || peer->follower.acked > best->follower.acked))
            best = peer;
    return best;
}

bool zab_hand_over(struct zab *zab)
{
    if (zab->leading.handing_over_until != 0)
        return true;
    if (successor(zab) == NULL)
        return false;
    zab->leading.handing_over_until = zab->now + 2 * zab->options.timeout;
    zab->leading.successor_told = false;
    return true;
}

static void continue_hand_over(struct zab *zab)
{
    const struct peer *next = successor(zab);
    if (zab->now >= zab->leading.handing_over_until) {
        zab->leading.handing_over_until = 0;
        if (!zab->counts)
            election_begin(zab, "is no longer a voter");
    } else if (!zab->leading.successor_told && next != NULL &&
               next->follower.acked == zab->history.last && zab->commit == zab->history.last) {
        zab->leading.successor_told = true;
        zab_send(zab, next->id, (struct message){.type = MESSAGE_TAKE_OVER});
    }
}

static void consider_leaving(struct zab *zab)
{
    if (zab->commit < zab->leading.first || zab->commit < zab->current.zxid)
        return;
    if (!zab->counts) {
        if (!zab_hand_over(zab))
            election_begin(zab, "is no longer a voter");
    } else if ((zab->short_of_room && majority_value(zab, false, room_of)) ||
               zab->now - zab->leading.kept_up_at > STALLED_DISK_TIMEOUTS * zab->options.timeout) {
        zab_hand_over(zab);
    }
}

void leader_tick(struct zab *zab)
{
    /* An earlier epoch's record may be on a majority and still be overwritten, so those commit only
     * along with this epoch's first. */
    uint64_t held = leases_allow_commit(zab, majority_value(zab, zab->durable, acked_by));
    if (held >= zab->leading.first)
        log_commit(zab, held);
    if (zab->durable >= zab->commit)
        zab->leading.kept_up_at = zab->now;

    if (!is_recent(zab, majority_value(zab, zab->now, time_heard_from))) {
        election_begin(zab, "lost its majority");
        return;
    }
    bool full = zab->short_of_room || !majority_value(zab, true, room_of);
    zab->leading.round_due |= full != zab->cluster_full;
    zab->cluster_full = full;

    if (zab->leading.handing_over_until != 0) {
        continue_hand_over(zab);
    } else if (zxid_counter(zab->history.last) >= zab->options.counter_limit) {
        if (zab->commit == zab->history.last)
            election_campaign(zab, true);
    } else {
        membership_step(zab);
        consider_leaving(zab);
    }
}

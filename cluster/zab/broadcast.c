/* What a leader sends at the end of each turn: heartbeats, records, and news of commits. */
#include "cluster/zab/internal.h"

static struct standing standing_seen_by_leader(const struct zab *zab, uint32_t member)
{
    uint64_t held = zab->durable;
    if (member != zab->options.id) {
        const struct peer *peer = zab_peer(zab, member);
        if (peer == NULL || !leader_hears(zab, peer))
            return (struct standing){0};
        held = peer->follower.acked;
    }
    uint64_t missing = history_count_after(&zab->history, held);
    uint64_t uncommitted = history_count_after(&zab->history, zab->commit);
    return (struct standing){true, missing > uncommitted ? missing - uncommitted : 0};
}

struct standing zab_standing(const struct zab *zab, uint32_t member)
{
    if (zab->state == ZAB_LEADING)
        return standing_seen_by_leader(zab, member);
    if (zab->state != ZAB_FOLLOWING)
        return (struct standing){.live =
                                     member == zab->options.id || zab_peer(zab, member) != NULL};
    struct reader reader = reader_of(buffer_slice(&zab->following.standings));
    while (reader.rest.length > 0) {
        uint64_t id = reader_varint(&reader);
        uint64_t lag = reader_varint(&reader);
        if (id == member)
            return (struct standing){true, lag};
    }
    return (struct standing){0};
}

static void send_beat(struct zab *zab, struct peer *peer, uint32_t flags)
{
    const struct members *members = &zab->current.members;
    zab->body.length = 0;
    for (size_t i = 0; i < members->count; i++) {
        struct standing standing = standing_seen_by_leader(zab, members->list[i].id);
        if (standing.live) {
            buffer_put_varint(&zab->body, members->list[i].id);
            buffer_put_varint(&zab->body, standing.lag);
        }
    }
    peer->follower.round_sent = zab->leading.round;
    zab_send(zab, peer->id,
             (struct message){MESSAGE_BEAT, flags | (zab->cluster_full ? MESSAGE_FULL : 0),
                              .commit = zab->commit, .number = zab->leading.round,
                              .lease = leases_remaining(zab), .body = buffer_slice(&zab->body)});
}

static void probe(struct zab *zab, struct peer *peer)
{
    peer->follower.progress = PROGRESS_PROBED;
    send_beat(zab, peer, MESSAGE_PROBE);
}

void zab_snapshot_sent(struct zab *zab, struct peer *peer)
{
    probe(zab, peer);
}

static void send_records(struct zab *zab, struct peer *peer)
{
    struct follower *follower = &peer->follower;
    struct message append = {MESSAGE_APPEND, .zxid = follower->sent, .commit = zab->commit};
    uint64_t last;
    if (follower->sent >= zab->history.tail_base) {
        append.body =
            history_run_after(&zab->history, follower->sent, zab->options.chunk_bytes, &last);
    } else {
        zab->body.length = 0;
        last = zab->actions->read(zab, follower->sent, &zab->body);
        if (last == 0) {
            follower->progress = PROGRESS_SNAPSHOT;
            zab->leading.more_to_send = true;
            return;
        }
        append.body = buffer_slice(&zab->body);
    }
    if (peer->lease.end != 0 && append.body.length > 0)
        append.flags = MESSAGE_AWAITED;
    zab_send(zab, peer->id, append);
    follower->sent = last;
    follower->told_match = true;
    follower->told_commit = last < zab->commit ? last : zab->commit;
    zab->leading.more_to_send |= last < zab->history.last;
}

/* Those who have no say wait for the epoch's first commit: a founding may yet come to nothing. */
static bool is_served(const struct zab *zab, const struct peer *peer)
{
    return peer_is_usable(zab, peer) && !peer_is_dismissed(peer) &&
           (peer->counts || zab->commit >= zab->leading.first);
}

void broadcast_flush(struct zab *zab)
{
    if (zab->now >= zab->deadline) {
        zab->deadline = zab->now + zab->heartbeat;
        zab->leading.round_due = true;
    }
    if (zab->leading.round_due) {
        zab->leading.round_due = false;
        zab->leading.round++;
        if (zab->leading.round % HEARTBEATS_PER_TIMEOUT == 0 &&
            zab->commit > zab->leading.caught_up)
            zab->leading.caught_up = zab->commit;
    }
    for_each_peer (peer, zab) {
        struct follower *follower = &peer->follower;
        if (!is_served(zab, peer))
            continue;
        if (follower->progress == PROGRESS_UNKNOWN)
            probe(zab, peer);
        else if (follower->round_sent < zab->leading.round)
            send_beat(zab, peer, 0);
        if (follower->progress == PROGRESS_STREAMING &&
            (!follower->told_match || follower->sent < zab->history.last ||
             follower->told_commit < zab->commit) &&
            zab->actions->backlog(zab, peer->id) < ZAB_BACKLOG_BYTES)
            send_records(zab, peer);
    }
}

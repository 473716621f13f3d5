/* Following a leader, with a vote or without. */
#include "cluster/zab/internal.h"

#define EPOCH_ENDS_LIMIT 64 /* telling of fewer only costs records that are sent again */

void follower_heard(struct zab *zab, uint32_t leader, uint32_t epoch)
{
    if (zab->leader != leader || epoch != zab->promise.epoch) {
        election_begin(zab, "was replaced");
        if (epoch != zab->promise.epoch || zab->promise.member != leader)
            zab_promise(zab, epoch, leader);
        zab->state = ZAB_FOLLOWING;
        zab->leader = leader;
        zab->election.failures = 0;
    }
    zab->deadline = zab->now + zab->options.timeout;
    /* Heartbeats may be held up behind a snapshot or long records, and the leader needs answers. */
    zab->following.ack_due |= zab->now - zab->following.acked_at >= 2 * zab->heartbeat;
}

static void tell_history(struct zab *zab)
{
    zab->following.gap = false;
    zab->following.gap_retry_at = zab->now + zab->options.timeout;
    zab->following.acked = 0;
    zab->body.length = 0;
    history_put_epoch_ends(&zab->history, zab->commit, EPOCH_ENDS_LIMIT, &zab->body);
    zab_send(
        zab, zab->leader,
        (struct message){MESSAGE_FOLLOW, .commit = zab->commit, .body = buffer_slice(&zab->body)});
}

void follower_beat(struct zab *zab, const struct message *beat)
{
    zab->cluster_full = beat->flags & MESSAGE_FULL;
    leases_hear_of(zab, beat->lease);
    zab->following.round = beat->number;
    zab->following.ack_due = true;
    zab->following.standings.length = 0;
    buffer_put(&zab->following.standings, beat->body);
    if (beat->flags & MESSAGE_PROBE) {
        zab->channel++; /* a leader does not listen to one that it has not probed */
        zab->following.goal = beat->commit;
        tell_history(zab);
    }
}

static bool has_room(struct zab *zab, uint64_t zxid, size_t bytes)
{
    /* Even a full disk takes an epoch's first record, or nothing could be committed again. */
    return zxid_counter(zxid) == 1 ||
           (zab->unstored_bytes < ZAB_TAIL_BYTES && zab->actions->has_room(zab, bytes));
}

bool follower_append(struct zab *zab, const struct message *append)
{
    uint64_t previous = append->zxid;
    if (!log_contains(zab, previous)) {
        zab->following.gap = true;
        return true;
    }
    zab->following.ack_due |= (append->flags & MESSAGE_AWAITED) != 0;
    struct reader run = reader_of(append->body);
    while (run.rest.length > 0) {
        uint64_t zxid;
        struct slice bytes = run_take(&run, &zxid);
        if (run.failed || !zxid_follows(zxid, previous) || zxid_epoch(zxid) > append->epoch)
            return false;
        if (!log_contains(zab, zxid)) {
            if (!has_room(zab, zxid, bytes.length)) {
                zab->following.gap = true;
                break;
            }
            /* Two records follow the same one, which proves that the histories part here. */
            if (previous != zab->history.last) {
                if (previous < zab->commit || previous < zab->following.matched || previous == 0)
                    return false;
                log_truncate(zab, previous);
            }
            if (!log_append(zab, zxid, bytes))
                return false;
        }
        previous = zxid;
    }
    if (previous > zab->following.matched)
        zab->following.matched = previous;
    uint64_t commit =
        append->commit < zab->following.matched ? append->commit : zab->following.matched;
    if (!log_contains(zab, commit))
        return false;
    log_commit(zab, commit);
    return true;
}

void follower_flush(struct zab *zab)
{
    if (zab->following.gap && zab->now >= zab->following.gap_retry_at)
        tell_history(zab);
    uint64_t held = zab->following.matched < zab->durable ? zab->following.matched : zab->durable;
    if (!zab->following.ack_due && held <= zab->following.acked)
        return;
    zab->following.ack_due = false;
    zab->following.acked = held;
    zab->following.acked_at = zab->now;
    uint32_t flags =
        (zab->short_of_room ? MESSAGE_FULL : 0U) | (zab->retiring ? MESSAGE_RETIRING : 0U);
    zab_send(zab, zab->leader,
             (struct message){MESSAGE_ACK, flags, .zxid = held, .commit = zab->following.matched,
                              .number = zab->following.round});
}

/* Read leases, as the leader and the voters keep them. A member with a lease reads without asking,
 * so no record may commit before that member has received it or the lease has ended.
 *
 * The leader waits for each holder that it has a link to. For any other lease, that of a lost link
 * or of an earlier leader, it commits nothing until the lease has surely ended. Heartbeats tell the
 * voters how long that is, and their votes tell the next leader. replica/reads.c is the holder. */
#include <sys/param.h>

#include "cluster/zab/internal.h"

#define LATE_HOLDER_PENALTY 2000000 /* without a lease, after writers had to outwait its last */

/* By when `duration` has passed on any other member's clock. */
static uint64_t surely_after(const struct zab *zab, uint64_t duration)
{
    return zab->now + duration + duration / ZAB_DRIFT_DIVISOR;
}

void leases_hear_of(struct zab *zab, uint64_t remaining)
{
    uint64_t end = surely_after(zab, MIN(remaining, ZAB_LEASE_LIMIT));
    zab->leases_end = MAX(zab->leases_end, end);
}

uint64_t leases_remaining(const struct zab *zab)
{
    return zab->leases_end > zab->now ? zab->leases_end - zab->now : 0;
}

/* What it heard before it stopped was never stored. A member that was removed has either received
 * that record, and so given up its lease, or was outwaited before the record committed. */
void leases_start(struct zab *zab)
{
    bool alone = zab->current.members.count == 1 && zab->commit >= zab->current.zxid;
    if (zab_is_founded(zab) && !alone)
        leases_hear_of(zab, ZAB_LEASE_LIMIT);
}

void leases_begin_leading(struct zab *zab)
{
    zab->leading.outwait_until = zab->leases_end;
    zab->leading.commit_retry_at = UINT64_MAX;
    for_each_peer (peer, zab)
        peer->lease = (struct lease){0};
}

/* A new link with the same id may lead to another process, so its word cannot end this lease. */
void leases_link_down(struct zab *zab, const struct peer *peer)
{
    zab->leading.outwait_until = MAX(zab->leading.outwait_until, peer->lease.end);
}

/* A holder would otherwise stop writers for good, if it went on asking while it took no records, or
 * lost a new link with a new lease before the last had been outwaited. */
static bool keeps_up(const struct zab *zab, const struct peer *peer, uint64_t received)
{
    return peer->follower.progress == PROGRESS_STREAMING && peer->follower.sent >= zab->commit &&
           received >= peer->lease.owed && zab->now >= peer->lease.barred_until &&
           zab->now >= zab->leading.outwait_until;
}

bool zab_grant_lease(struct zab *zab, uint32_t member, uint64_t length, uint64_t received)
{
    CHECK(zab->state == ZAB_LEADING && length <= ZAB_LEASE_LIMIT);
    if (member != zab->options.id) {
        struct peer *peer = zab_peer(zab, member);
        bool deserved = keeps_up(zab, peer, received);
        peer->lease.owed = zab->history.last;
        if (!deserved)
            return false;
        peer->lease.end = MAX(peer->lease.end, surely_after(zab, length));
    }
    leases_hear_of(zab, length);
    return true;
}

static void end_lease(struct zab *zab, struct lease *lease, bool late)
{
    lease->end = 0;
    if (late) {
        lease->barred_until = zab->now + LATE_HOLDER_PENALTY;
        zab->late_holders++;
    }
}

uint64_t leases_allow_commit(struct zab *zab, uint64_t held)
{
    uint64_t allowed = held;
    zab->leading.commit_retry_at = UINT64_MAX;
    for_each_peer (peer, zab) {
        struct lease *lease = &peer->lease;
        if (lease->end == 0)
            continue;
        bool awaited = held > zab->commit && held > peer->follower.received;
        if (zab->now >= lease->end) {
            end_lease(zab, lease, awaited);
        } else if (awaited) {
            allowed = MIN(allowed, peer->follower.received);
            zab->leading.commit_retry_at = MIN(zab->leading.commit_retry_at, lease->end);
        }
    }
    if (zab->now >= zab->leading.outwait_until)
        return allowed;
    zab->leading.commit_retry_at = MIN(zab->leading.commit_retry_at, zab->leading.outwait_until);
    return 0;
}

/* A clean stop, step by step. Each step is given up at its time, so a stop needs no quorum. */
#include "cluster/replica/internal.h"

void replica_stop(struct replica *replica)
{
    if (replica->stop_step != RUNNING)
        return;
    replica->stop_step = STOP_REQUESTS;
    replica->stop_began = replica->zab.now;
}

bool replica_is_stopped(const struct replica *replica)
{
    return replica->stop_step == STOPPED;
}

static bool majority_is_linked(const struct zab *zab)
{
    size_t votes = zab->counts;
    list_for_each (link, &zab->peers)
        votes += CONTAINER_OF(link, struct peer, link)->counts;
    return votes >= zab->quorum;
}

static bool requests_are_dealt_with(const struct replica *replica, uint64_t elapsed)
{
    if (list_is_empty(&replica->requests.waiting) && list_is_empty(&replica->requests.sent))
        return true;
    return elapsed >= STOP_REQUESTS_BY ||
           (replica->zab.leader == 0 && !majority_is_linked(&replica->zab));
}

/* It stays for the election, which may need its vote. */
static bool leadership_is_dealt_with(struct replica *replica, uint64_t elapsed)
{
    struct zab *zab = &replica->zab;
    if (elapsed >= STOP_HAND_OVER_BY)
        return true;
    if (zab->state == ZAB_LEADING)
        return !zab_hand_over(zab);
    return zab_is_serving(zab) || zab->now >= zab->planned_until;
}

void stop_flush(struct replica *replica)
{
    enum stop_step step = replica->stop_step;
    uint64_t elapsed = replica->zab.now - replica->stop_began;
    if (step == STOP_REQUESTS && requests_are_dealt_with(replica, elapsed)) {
        zab_retire(&replica->zab);
        replica->stop_step = STOP_HAND_OVER;
    } else if (step == STOP_HAND_OVER && leadership_is_dealt_with(replica, elapsed)) {
        storage_mark(replica);
        replica->stop_step = STOP_SYNC;
    } else if (step == STOP_SYNC &&
               (replica->zab.stored_ticket >= replica->storage.ticket || elapsed >= STOP_SYNC_BY)) {
        replica->stop_step = STOPPED;
    }
    replica->busy |= replica->stop_step != step;
    if (replica->stop_step >= STOP_SYNC)
        replica_fail_all(replica);
}

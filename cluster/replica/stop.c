/* A clean stop, step by step. Each step is given up at its time, so a stop needs no quorum. */
#include "cluster/replica/internal.h"

void replica_stop(struct replica *replica)
{
    if (replica->stop_step != RUNNING)
        return;
    replica->stop_step = STOP_SESSION;
    replica->stop_began = replica->zab.now;
}

bool replica_is_stopped(const struct replica *replica)
{
    return replica->stop_step == STOPPED;
}

static bool session_is_dealt_with(const struct replica *replica, uint64_t elapsed)
{
    const struct zab *zab = &replica->zab;
    bool hopeless = zab->now - replica->requests.ready_at > 2 * zab->options.timeout;
    return (replica->session.id == 0 && !replica->session.requesting) || hopeless ||
           elapsed >= STOP_SESSION_BY;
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
    if (step == STOP_SESSION && session_is_dealt_with(replica, elapsed)) {
        replica->zab.retiring = true;
        replica->stop_step = STOP_HAND_OVER;
        if (replica->zab.state == ZAB_LEADING)
            zab_hand_over(&replica->zab);
    } else if (step == STOP_HAND_OVER && leadership_is_dealt_with(replica, elapsed)) {
        storage_mark(replica);
        replica->stop_step = STOP_SYNC;
    } else if (step == STOP_SYNC &&
               (replica->zab.stored_ticket >= replica->storage.ticket || elapsed >= STOP_SYNC_BY)) {
        replica->stop_step = STOPPED;
    }
    replica->busy |= replica->stop_step != step;
}

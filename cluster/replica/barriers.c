/* The leader's side of a read barrier. It notes its commit point when the barrier arrives, and
 * answers once a majority has confirmed that no other leader had been elected by then. The
 * heartbeat that asks for this also tells the voters of the lease. */
#include "cluster/replica/internal.h"

bool barriers_asked(struct replica *replica, uint32_t member, const struct message *barrier)
{
    struct zab *zab = &replica->zab;
    /* A member asks only once it has seen this leader commit. */
    if (barrier->lease > ZAB_LEASE_LIMIT || zxid_epoch(zab->commit) != zab->promise.epoch)
        return false;
    bool granted =
        barrier->lease != 0 && zab_grant_lease(zab, member, barrier->lease, barrier->zxid);
    struct guest *guest = proposals_guest(replica, member);
    guest->barrier.answer = (struct message){
        MESSAGE_READ_POINT,
        .commit = zab->commit,
        .number = barrier->number,
        .lease = granted ? barrier->lease : 0,
    };
    guest->barrier.round = zab_confirm(zab);
    return true;
}

void barriers_flush(struct replica *replica)
{
    list_for_each (link, &replica->leading.guests) {
        struct guest *guest = CONTAINER_OF(link, struct guest, link);
        if (guest->barrier.round == 0 || zab_confirmed(&replica->zab) < guest->barrier.round)
            continue;
        guest->barrier.round = 0;
        replica_send(replica, guest->id, guest->barrier.answer);
    }
}

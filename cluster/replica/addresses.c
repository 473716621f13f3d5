/* Whom to dial, and where. An address from the options wins over the stored one, until the members
 * are changed to give another. */
#include "cluster/base/report.h"
#include "cluster/replica/internal.h"

static void learn(struct replica *replica, const struct member *member)
{
    const struct member *before = members_find(&replica->dialled.members, member->id);
    bool moved = replica->dialled.cluster != 0 &&
                 (before == NULL || strcmp(before->address, member->address) != 0);
    if (member->id != replica->service.member_id && member->address[0] != '\0' &&
        (moved || members_find(&replica->addresses, member->id) == NULL))
        members_put(&replica->addresses, member);
}

/* Returns whether the configuration is news. */
static bool follow_configuration(struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    const struct members *members = &zab->current.members;
    struct members *addresses = &replica->addresses;
    bool committed = zab->commit >= zab->current.zxid;
    if (replica->dialled.members.count > 0 && replica->dialled.zxid == zab->current.zxid &&
        replica->dialled_committed == committed)
        return false;

    /* One that is not in this configuration has yet to catch up, and needs all that it was told. A
     * tree from one host dials on too, so that it is noticed if the others are such trees. */
    bool alone = zab->current.founding && members->count == 1;
    if (alone && addresses->count > 1 && replica->dialled.members.count == 0)
        report(REPORT_WARNING,
               "this data directory is a cluster of one, and --peers adds no members; "
               "run quorumfs member add");
    if (committed && !alone && members_find(members, replica->service.member_id) != NULL)
        for (size_t i = addresses->count; i-- > 0;)
            if (members_find(members, addresses->list[i].id) == NULL)
                members_remove(addresses, addresses->list[i].id);
    for (size_t i = 0; i < members->count; i++)
        learn(replica, &members->list[i]);
    replica->dialled = zab->current;
    replica->dialled_committed = committed;
    return true;
}

/* The options may be out of date, and a member that is far behind may not know of its leader. So a
 * leader tries the stored address of an absent member by turns. */
void addresses_flush(struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    bool stored = zab->state == ZAB_LEADING && zab->now / ADDRESS_TURN % 2 == 1;
    if (!follow_configuration(replica) && stored == replica->dialling_stored)
        return;
    replica->dialling_stored = stored;
    struct members others = replica->addresses;
    for (size_t i = 0; i < zab->current.members.count && stored; i++)
        if (zab_peer(zab, zab->current.members.list[i].id) == NULL)
            members_put(&others, &zab->current.members.list[i]);
    members_remove(&others, replica->service.member_id);
    replica->platform->connect(replica->platform, &others);
}

/* What the replica says in the log: each election, why there is no quorum, and changes of members.
 * One host that is well says nothing. */
#include <inttypes.h>

#include "cluster/base/report.h"
#include "cluster/replica/internal.h"

static void explain_leader(const struct replica *replica, uint64_t gap_us)
{
    const struct zab *zab = &replica->zab;
    if (zab->old_leader == 0)
        report(REPORT_INFO, "member %u leads epoch %u", zab->leader, zab->promise.epoch);
    else
        report(REPORT_INFO, "member %u leads epoch %u, %" PRIu64 " ms after member %u %s",
               zab->leader, zab->promise.epoch, gap_us / MILLISECOND, zab->old_leader, zab->cause);
}

static void explain_absence(const struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    const struct members *members = &zab->current.members;
    struct buffer absent = {0};
    uint32_t in_cluster = 0;
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->list[i];
        const struct peer *peer = zab_peer(zab, member->id);
        if (peer != NULL && peer->cluster != 0)
            in_cluster = member->id;
        if (member->seated &&
            !(member->id == zab->options.id ? zab->counts : peer != NULL && peer->counts))
            buffer_printf(&absent, "%s%u", absent.length > 0 ? ", " : "", member->id);
    }
    if (zab->state == ZAB_LEADING)
        report(REPORT_INFO, "this member leads, and waits for a majority to store its log");
    else if (zab->leader != 0)
        report(REPORT_INFO, "catching up with member %u", zab->leader);
    else if (zab->current.cluster == 0 && in_cluster != 0)
        report(REPORT_WARNING,
               "member %u is in a cluster already, and this one waits to be taken in; %s",
               in_cluster,
               zab->history.last != 0 ? "a restored tree needs members with empty data directories"
                                      : "if it is new there, run quorumfs member add");
    else if (members_find(members, zab->options.id) == NULL)
        report(REPORT_WARNING, "this member has been removed from the cluster; stop it");
    else if (members_find(members, zab->options.id)->seated && !zab->counts)
        report(REPORT_WARNING,
               "this member's disk was lost or damaged, and only a majority of the other voters "
               "can repair it; start them, or if there is none run quorumfs recover");
    else if (absent.length == 0)
        report(REPORT_WARNING, "no leader, though every voter is in touch; this member may have "
                               "been removed while it was away");
    else if (zab->current.cluster == 0)
        report(REPORT_WARNING, "a new cluster needs all its voters; waiting for %s", absent.data);
    else
        report(REPORT_WARNING, "no quorum: %zu votes are needed, and there are none from %s",
               zab->quorum, absent.data);
    buffer_free(&absent);
}

static void explain_quorum(struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    uint64_t lost_at = replica->explained.lost_at;
    if (!zab_is_serving(zab)) {
        if (lost_at == 0) {
            replica->explained.lost_at = replica->boot;
        } else if (!replica->explained.warned && replica->boot - lost_at >= QUORUM_WAIT) {
            replica->explained.warned = true;
            explain_absence(replica);
        }
        return;
    }
    bool elected = zab->promise.epoch != replica->explained.epoch;
    uint64_t gap = lost_at != 0 ? replica->boot - lost_at : 0;
    if (elected && replica->explained.epoch != 0)
        histogram_add(&replica->measured.elections, gap);
    if (elected && zab->current.members.count > 1)
        explain_leader(replica, gap);
    else if (replica->explained.warned)
        report(REPORT_INFO, "member %u still leads, and this one is back with it", zab->leader);
    replica->explained.epoch = zab->promise.epoch;
    replica->explained.lost_at = 0;
    replica->explained.warned = false;
}

static const char *seat_name(const struct member *member)
{
    if (member->leaving)
        return "leaving";
    if (member->seated)
        return member->disk != 0 ? "voter" : "voter whose disk was lost";
    return member->observer ? "observer" : "joining";
}

static void explain_members(const struct configuration *configuration)
{
    struct buffer text = {0};
    for (size_t i = 0; i < configuration->members.count; i++) {
        const struct member *member = &configuration->members.list[i];
        buffer_printf(&text, "%s%u (%s)", i > 0 ? ", " : "", member->id, seat_name(member));
    }
    report(REPORT_INFO, "the members are now %s", text.data);
    buffer_free(&text);
}

void explain_flush(struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    explain_quorum(replica);
    if (replica->applied.zxid > replica->explained.configuration) {
        replica->explained.configuration = replica->applied.zxid;
        if (!replica->applied.founding)
            explain_members(&replica->applied);
    }
    if (zab->election.disagreeing != 0 && replica->explained.disagreeing == 0) {
        replica->explained.disagreeing = zab->election.disagreeing;
        report(REPORT_WARNING,
               "cannot found a cluster with member %u: give every member the same voters in "
               "--peers, and restore a backup on one of them only",
               zab->election.disagreeing);
    }
}

/* The replica's account of itself and its cluster, as JSON and as Prometheus text. */
#include <inttypes.h>

#include "cluster/base/metrics.h"
#include "cluster/replica/internal.h"
#include "engine/memory.h"

static bool has_vote(const struct zab *zab, const struct member *member)
{
    if (member->id == zab->options.id)
        return zab->counts;
    const struct peer *peer = zab_peer(zab, member->id);
    return peer != NULL ? peer->counts : member->seated && member->disk != 0;
}

/* How many more voters may fail; -1 without a quorum. */
static int failures_survivable(const struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    const struct members *members = &zab->current.members;
    int spare = -(int)zab->quorum;
    for (size_t i = 0; i < members->count; i++)
        spare += has_vote(zab, &members->list[i]) && zab_standing(zab, members->list[i].id).live;
    if (replica->service.role == ROLE_LOOKING)
        return -1;
    return spare > 0 ? spare : 0;
}

static const char *role_of(const struct replica *replica, const struct member *member)
{
    const struct zab *zab = &replica->zab;
    if (member->id == zab->options.id)
        return service_role_name(replica->service.role);
    if (member->id == zab->leader)
        return service_role_name(ROLE_LEADER);
    if (!zab_standing(zab, member->id).live)
        return "down";
    if (zab->leader == 0)
        return service_role_name(ROLE_LOOKING);
    return service_role_name(has_vote(zab, member) ? ROLE_FOLLOWER : ROLE_OBSERVER);
}

static json_t *member_json(const struct replica *replica, const struct member *member)
{
    const struct zab *zab = &replica->zab;
    const struct member *dialled = members_find(&replica->addresses, member->id);
    struct standing standing = zab_standing(zab, member->id);
    return json_pack("{sI so? sb ss so sb}", "id", (json_int_t)member->id, "address",
                     json_string((dialled != NULL ? dialled : member)->address), "observer",
                     member->observer, "role", role_of(replica, member), "lag",
                     standing.live && zab->leader != 0 ? json_integer((json_int_t)standing.lag)
                                                       : json_null(),
                     "counts", has_vote(zab, member));
}

static void put_number(json_t *object, const char *name, uint64_t number)
{
    json_object_set_new(object, name, json_integer((json_int_t)number));
}

json_t *status_json(struct service *service)
{
    const struct replica *replica = replica_of(service);
    const struct zab *zab = &replica->zab;
    struct tree_totals totals = tree_totals(replica->tree);
    int survivable = failures_survivable(replica);
    json_t *status =
        json_pack("{ss sb}", "role", service_role_name(service->role), "quorum", survivable >= 0);
    put_number(status, "id", service->member_id);
    json_object_set_new(status, "cluster", json_sprintf("%016" PRIx64, zab->current.cluster));
    put_number(status, "leader", zab->leader);
    put_number(status, "epoch", zab->promise.epoch);
    json_object_set_new(status, "zxid", json_sprintf("0x%" PRIx64, tree_zxid(replica->tree)));
    json_object_set_new(status, "digest", json_sprintf("%016" PRIx64, tree_digest(replica->tree)));
    put_number(status, "voters", members_seats(&zab->current.members));
    put_number(status, "survives", survivable > 0 ? (uint64_t)survivable : 0);
    put_number(status, "nodes", totals.nodes);
    put_number(status, "sessions", totals.sessions);
    put_number(status, "ephemerals", totals.ephemerals);
    put_number(status, "locks", totals.locks);
    json_t *members = json_array();
    for (size_t i = 0; i < zab->current.members.count; i++)
        json_array_append_new(members, member_json(replica, &zab->current.members.list[i]));
    json_object_set_new(status, "members", members);
    if (replica->platform->describe != NULL)
        replica->platform->describe(replica->platform, status);
    return status;
}

static void put_member_metrics(struct buffer *text, const struct zab *zab)
{
    const struct members *members = &zab->current.members;
    metrics_put_heading(text, "member_up", "Whether the member is in touch.");
    for (size_t i = 0; i < members->count; i++)
        buffer_printf(text, "quorumfs_member_up{member=\"%u\"} %d\n", members->list[i].id,
                      zab_standing(zab, members->list[i].id).live);
    metrics_put_heading(text, "member_lag_records",
                        "Committed records that are not on the member's disk.");
    for (size_t i = 0; i < members->count; i++) {
        struct standing standing = zab_standing(zab, members->list[i].id);
        if (standing.live && zab->leader != 0)
            buffer_printf(text, "quorumfs_member_lag_records{member=\"%u\"} %" PRIu64 "\n",
                          members->list[i].id, standing.lag);
    }
}

void status_metrics(struct service *service, struct buffer *text)
{
    const struct replica *replica = replica_of(service);
    struct tree_totals tree = tree_totals(replica->tree);
    struct store_totals store = store_totals(replica->store);
    int survivable = failures_survivable(replica);
    const struct metric metrics[] = {
        {"quorum", survivable >= 0, "Whether this member is serving with a quorum."},
        {"leader", service->role == ROLE_LEADER, "Whether this member leads."},
        {"failures_survivable", survivable > 0 ? (uint64_t)survivable : 0,
         "More voters that may fail."},
        {"epoch", replica->zab.promise.epoch, "The latest epoch."},
        {"sessions", tree.sessions, "Open sessions."},
        {"log_bytes", store.log_bytes, "The size of the log."},
        {"snapshot_bytes", store.snapshot_bytes, "The size of the snapshot."},
        {"history_bytes", store.history_bytes,
         "The size of the old snapshots and log that are kept."},
        {"disk_full", replica->zab.short_of_room, "Whether this member's disk is short of room."},
        {"memory_bytes", tree_memory(replica->tree), "The memory that the tree takes."},
        {"memory_limit_bytes", service->tree_memory_limit, "What it may take before writes stop."},
        {"memory_full", memory_is_full(replica), "Whether writes are refused for lack of memory."},
        {"soft_quota_excesses_total", replica->measured.soft_quota_excesses,
         "Changes that made a subtree grow past a soft quota."},
        {"read_lease", reads_lease_left(replica) > 0,
         "Whether this member may read without asking the leader."},
        {"reads_local_total", replica->measured.local_reads,
         "Reads that found the tree current, and did not wait."},
        {"reads_failed_total", replica->measured.failed_reads,
         "Reads and syncs that found no quorum or answer."},
        {"read_leases_total", replica->measured.read_leases,
         "Read leases and renewals that this member was granted."},
        {"read_leases_outwaited_total", replica->zab.late_holders,
         "Read leases that held up a commit to their end, while this member led."},
        {"records_applied_total", replica->measured.records, "Records applied to the tree."},
        {"log_batches_total", store.batches, "Batches synced to the log."},
        {"snapshots_total", store.snapshots, "Snapshots written."},
        {"snapshots_installed_total", replica->measured.snapshots_installed,
         "Snapshots taken from a leader."},
        {"requests_failed_total", replica->measured.failed_requests,
         "Requests that found no room, quorum or answer."},
        {"sessions_expired_total", replica->measured.expired_sessions,
         "Sessions that this member ended as leader."},
    };
    service_put_tree_metrics(service, text);
    metrics_put(text, metrics, COUNT_OF(metrics));
    put_member_metrics(text, &replica->zab);
    histogram_format(text, &replica->measured.requests, "quorumfs_request_seconds",
                     "From the submission of a change to its result.");
    histogram_format(text, &replica->measured.barriers, "quorumfs_barrier_seconds",
                     "From asking the leader what is committed to its answer.");
    histogram_format(text, &replica->measured.syncs, "quorumfs_sync_seconds",
                     "From queueing a batch to its being on disk.");
    histogram_format(text, &replica->measured.elections, "quorumfs_election_seconds",
                     "From giving up a leader to serving under the next.");
}

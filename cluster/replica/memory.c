/* Keeping the tree within memory. Every member must hold all of it, so the least limit of any
 * member counts, and each judges its own requests against that before it sends them.
 *
 * Writes stop when the tree has three quarters of the limit, or less of a small one. The rest is
 * for requests in flight, buffers and locks. With the default limit, half of what the process may
 * have, that leaves room for a second tree: the pages that a snapshot's child keeps, or a snapshot
 * that is being installed. */
#include <inttypes.h>
#include <sys/param.h>

#include "cluster/base/report.h"
#include "cluster/replica/internal.h"
#include "engine/memory.h"

#define MEBIBYTE (UINT64_C(1024) * 1024)
#define SPARE_DIVISOR 4
#define SPARE_BYTES (32 * MEBIBYTE) /* at least, unless that is over half of the limit */
#define LOCKS_DIVISOR 8             /* of the limit, for locks in a tree that is over it already */
#define MENDED_DIVISOR 64 /* the log tells of room again once this much of the limit is free */

static struct member_limit *limit_of(struct replica *replica, uint32_t member)
{
    for (size_t i = 0; i < replica->memory.limits.count; i++)
        if (replica->memory.limits.items[i].member == member)
            return &replica->memory.limits.items[i];
    return NULL;
}

/* A member's limit is remembered while it is down, or it could come back to a tree too large. */
static struct member_limit least_limit(struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    struct member_limit least = {zab->options.id, zab->options.memory_limit};
    for (size_t i = 0; i < zab->current.members.count; i++) {
        uint32_t id = zab->current.members.list[i].id;
        const struct peer *peer = zab_peer(zab, id);
        if (peer != NULL && limit_of(replica, id) == NULL)
            vector_append(&replica->memory.limits, (struct member_limit){.member = id});
        struct member_limit *known = limit_of(replica, id);
        if (peer != NULL)
            known->bytes = peer->memory_limit;
        if (known != NULL && known->bytes != 0 && (least.bytes == 0 || known->bytes < least.bytes))
            least = *known;
    }
    return least;
}

static void tell_if_changed(struct replica *replica, struct member_limit limit, uint64_t used)
{
    uint64_t room = replica->service.tree_memory_limit;
    bool full = used + (replica->memory.told_full ? limit.bytes / MENDED_DIVISOR : 0) >= room;
    if (full == replica->memory.told_full)
        return;
    replica->memory.told_full = full;
    if (full)
        report(REPORT_WARNING,
               "memory is full: the tree takes %" PRIu64 " MiB, and may take %" PRIu64
               " of the %" PRIu64 " MiB that member %u allows; refusing writes until nodes are "
               "deleted or its --max-memory is raised",
               used / MEBIBYTE, room / MEBIBYTE, limit.bytes / MEBIBYTE, limit.member);
    else
        report(REPORT_INFO, "memory has room again");
}

void memory_poll(struct replica *replica)
{
    struct member_limit limit = least_limit(replica);
    if (limit.bytes == 0)
        limit.bytes = INT64_MAX;
    uint64_t used = tree_memory(replica->tree);
    replica->memory.limit = limit.bytes;
    replica->service.tree_memory_limit =
        limit.bytes - MAX(limit.bytes / SPARE_DIVISOR, MIN(SPARE_BYTES, limit.bytes / 2));
    if (!replica->memory.told_full || replica->service.role == ROLE_LOOKING)
        replica->memory.used_when_full = used;
    tell_if_changed(replica, limit, used);
}

bool memory_is_full(const struct replica *replica)
{
    return tree_memory(replica->tree) >= replica->service.tree_memory_limit;
}

enum memory_verdict memory_judge(const struct replica *replica, uint64_t growth, bool locking)
{
    if (growth == 0)
        return MEMORY_FITS;
    uint64_t limit = replica->memory.limit;
    if (locking)
        limit = MAX(limit, replica->memory.used_when_full + limit / LOCKS_DIVISOR);
    else if (memory_is_full(replica))
        return MEMORY_REFUSES;
    /* Every member may be sending as much at this moment. */
    uint64_t in_flight = replica->requests.sent_growth;
    uint64_t members = MAX(replica->zab.current.members.count, 1);
    if (tree_memory(replica->tree) + (in_flight + growth) * members <= limit)
        return MEMORY_FITS;
    return in_flight > 0 ? MEMORY_WAITS : MEMORY_REFUSES;
}

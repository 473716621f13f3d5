/* Keeping the tree within memory. Every member must hold all of it, so the least limit of any
 * member counts, and each judges its own requests against that before it sends them. The leader
 * has the last word: see admission.c.
 *
 * Writes stop when the tree has three quarters of the limit, or less of a small one. The rest is
 * for requests in flight, buffers and locks. With the default limit, half of what the process may
 * have, that leaves room for a second tree: the pages that a snapshot's child keeps, or a snapshot
 * that is being installed. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/base/report.h"
#include "cluster/replica/internal.h"
#include "engine/closing.h"
#include "engine/keys.h"
#include "engine/memory.h"

#define MEBIBYTE (UINT64_C(1024) * 1024)
#define SPARE_DIVISOR 4
#define SPARE_BYTES (32 * MEBIBYTE) /* at least, unless that is over half of the limit */
#define LOCKS_DIVISOR 8             /* of the limit, for locks in a tree that is over it already */
#define KEY_LOCKS_DIVISOR 32        /* likewise, for the locks of one client key in a full tree */
#define MENDED_DIVISOR 64 /* the log tells of room again once this much of the limit is free */

/* What the sessions of one client key have added to the tree since it became full. */
struct taking {
    struct table_link link;
    uint64_t bytes;
};

static struct taking *taking_of(const struct replica *replica, uint64_t key)
{
    struct table_link *link = table_find(&replica->memory.takings, key);
    return link != NULL ? CONTAINER_OF(link, struct taking, link) : NULL;
}

static void forget_takings(struct replica *replica)
{
    table_for_each (link, &replica->memory.takings)
        free(CONTAINER_OF(link, struct taking, link));
    table_free(&replica->memory.takings);
}

void memory_free(struct replica *replica)
{
    forget_takings(replica);
    vector_free(&replica->memory.limits);
}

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
    if (!memory_is_full(replica) && replica->memory.takings.count > 0)
        forget_takings(replica);
    tell_if_changed(replica, limit, used);
}

bool memory_is_full(const struct replica *replica)
{
    return tree_memory(replica->tree) >= replica->service.tree_memory_limit;
}

/* By its session, so that the leader's close of one that has expired counts too. */
static uint64_t key_of(const struct tree *tree, const struct record *record)
{
    struct reader reader = reader_of(record->body);
    struct envelope envelope;
    struct txn txn;
    envelope_decode(&reader, &envelope);
    if (record->kind != RECORD_REQUEST || !txn_decode_head(&reader, &txn))
        return 0;
    const struct session *session =
        tree_session(tree, txn.session) ?: tree_closing_session(tree, txn.session);
    return session != NULL && session->key != NULL ? session->key->id : 0;
}

const struct result *memory_apply(struct replica *replica, const struct record *record)
{
    uint64_t key = memory_is_full(replica) ? key_of(replica->tree, record) : 0;
    if (key == 0)
        return record_apply_decoded(replica->tree, record);
    uint64_t before = tree_memory(replica->tree);
    const struct result *result = record_apply_decoded(replica->tree, record);
    struct taking *taking = taking_of(replica, key);
    if (taking == NULL) {
        taking = allocate(sizeof *taking);
        table_insert(&replica->memory.takings, &taking->link, key);
    }
    taking->bytes = MAX(taking->bytes + tree_memory(replica->tree), before) - before;
    return result;
}

static bool has_room(const struct replica *replica, struct memory_need need, uint64_t in_flight)
{
    /* Every member may be sending as much at this moment. */
    uint64_t coming = (in_flight + need.growth) * MAX(replica->zab.current.members.count, 1);
    uint64_t limit = replica->memory.limit;
    if (!need.locking)
        return !memory_is_full(replica) && tree_memory(replica->tree) + coming <= limit;
    if (need.key != 0 && memory_is_full(replica)) {
        const struct taking *taking = taking_of(replica, need.key);
        if ((taking != NULL ? taking->bytes : 0) + coming > limit / KEY_LOCKS_DIVISOR)
            return false;
    }
    limit = MAX(limit, replica->memory.used_when_full + limit / LOCKS_DIVISOR);
    return tree_memory(replica->tree) + coming <= limit;
}

enum memory_verdict memory_judge(const struct replica *replica, struct memory_need need)
{
    if (need.growth == 0 || has_room(replica, need, replica->requests.sent_growth))
        return MEMORY_FITS;
    return has_room(replica, need, 0) ? MEMORY_WAITS : MEMORY_REFUSES;
}

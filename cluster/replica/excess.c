/* Telling the operator who meets a quota, a full memory or another limit. */
#include <inttypes.h>

#include "cluster/base/pressure.h"
#include "cluster/base/report.h"
#include "cluster/replica/internal.h"
#include "engine/quota.h"

#define SOFT_QUOTA_SILENCE (60 * SECOND)

void excess_refused_caller(const char *cause, const struct caller *caller)
{
    struct acl_entry who = {.scheme = slice_text("world"), .id = slice_text("anyone")};
    struct slice identities = caller->identities;
    for (struct acl_entry each; acl_next(&identities, &each);)
        if (slice_is(each.scheme, "uid") || slice_is(each.scheme, "ip"))
            who = each;
    pressure_refused(cause, "%.*s %.*s", SLICE_FORMAT(who.scheme), SLICE_FORMAT(who.id));
}

void excess_refused(const char *cause, struct slice txn_bytes)
{
    struct buffer storage = {0};
    struct txn txn;
    if (txn_decode(txn_bytes, &txn, &storage))
        excess_refused_caller(cause, &txn.caller);
    buffer_free(&storage);
}

/* Each quota is logged once a minute, and only so many of them. */
static bool may_tell(struct replica *replica, uint64_t top)
{
    struct told_quota *vacant = NULL;
    for (size_t i = 0; i < COUNT_OF(replica->told_quotas); i++) {
        struct told_quota *told = &replica->told_quotas[i];
        if (replica->zab.now >= told->silent_until)
            vacant = told;
        else if (told->top == top)
            return false;
    }
    if (vacant != NULL)
        *vacant = (struct told_quota){top, replica->zab.now + SOFT_QUOTA_SILENCE};
    return vacant != NULL;
}

void excess_note_soft(struct replica *replica)
{
    const struct node *top = tree_over_soft_quota(replica->tree);
    if (top == NULL || replica->service.role == ROLE_LOOKING)
        return;
    replica->measured.soft_quota_excesses++;
    if (!may_tell(replica, top->id))
        return;
    struct buffer path = {0};
    node_path(top, &path);
    struct usage usage = node_usage_with_drafts(replica->tree, top);
    report(REPORT_WARNING,
           "%s is over its soft quota, with %" PRIu64 " nodes and %" PRIu64 " bytes", path.data,
           usage.nodes, usage.bytes);
    buffer_free(&path);
}

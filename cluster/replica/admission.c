/* The leader's last word on what a request may add to the tree.
 *
 * An append is copied into every draft of its file. No member can tell how many those will be,
 * since drafts and renames may be on their way through others. The leader knows all that comes
 * before a request, so it assumes the worst: every draft, in the tree or in a record that is not
 * yet applied, is of that file. Nearly always even that fits. If not, the request waits until the
 * tree has caught up with the log, and a rehearsal tells what it will really copy. Its member's
 * later requests wait behind it, so one caller gets only a few such waits in a row.
 *
 * Members have let other writes in without knowing of those copies, so these are judged again. */
#include "cluster/replica/internal.h"
#include "engine/apply.h"
#include "engine/memory.h"

/* Two sums stand for all the records. The newer takes additions until the older is applied. */
static struct unapplied unapplied_now(struct replica *replica)
{
    struct unapplied *older = &replica->leading.older;
    struct unapplied *newer = &replica->leading.newer;
    if (newer->zxid <= replica->zab.delivered)
        *newer = (struct unapplied){0};
    if (older->zxid <= replica->zab.delivered) {
        *older = *newer;
        *newer = (struct unapplied){0};
    }
    return (struct unapplied){.drafts = older->drafts + newer->drafts,
                              .growth = older->growth + newer->growth};
}

struct excess {
    enum error refusal;
    const char *cause;
};

/* Copies stay out of the room that is kept for requests in flight and for locks. */
static struct excess excess_of(const struct replica *replica, const struct txn *txn, uint64_t used,
                               uint64_t growth, struct copies copies)
{
    if (txn->count > 1 && copies.count > LIMIT_TXN_COPIES)
        return (struct excess){ERROR_TOO_BIG, "draft_copies"};
    if (copies.bytes > LIMIT_TXN_COPIED_BYTES)
        return (struct excess){ERROR_NO_SPACE, "draft_copies"};
    if ((copies.bytes > 0 && used + copies.bytes > replica->service.tree_memory_limit) ||
        (growth > 0 && used + copies.bytes + growth > replica->memory.limit))
        return (struct excess){ERROR_NO_SPACE, "max_memory"};
    return (struct excess){0};
}

enum error admission_judge(struct replica *replica, struct guest *guest, struct slice txn_bytes)
{
    struct tree *tree = replica->tree;
    struct txn txn;
    /* The sums lack the records of earlier leaders. */
    if (!zab_is_serving(&replica->zab))
        return ERROR_WOULD_BLOCK;
    if (!txn_decode(txn_bytes, &txn, &replica->leading.ops) || txn_copies_when_published(&txn))
        return ERROR_BAD_ARGUMENTS;

    struct unapplied before = unapplied_now(replica);
    uint64_t used = tree_memory(tree) + before.growth;
    uint64_t growth = txn_is_locking(&txn) ? 0 : txn_growth(tree, &txn);
    struct copies copies = txn_copies_at_most(&txn, tree_totals(tree).drafts + before.drafts);
    struct excess excess = excess_of(replica, &txn, used, growth, copies);
    if (excess.refusal != ERROR_NONE) {
        uint8_t *waits = &guest->waits[requests_share_of(replica, &txn)];
        if (!replica_has_records_under_way(replica)) {
            if (*waits < WAITS_IN_A_ROW)
                ++*waits;
            copies = tree_rehearse(tree, &txn);
            excess = excess_of(replica, &txn, used, growth, copies);
        } else if (*waits < WAITS_IN_A_ROW) {
            return ERROR_WOULD_BLOCK;
        }
    }
    if (excess.refusal != ERROR_NONE) {
        excess_refused_caller(excess.cause, &txn.caller);
        return excess.refusal;
    }

    struct unapplied *newer = &replica->leading.newer;
    newer->zxid = replica->zab.history.last + 1;
    newer->drafts += txn.count == 1 && (txn.ops[0].flags & OP_DRAFT);
    newer->growth += growth + copies.bytes;
    return ERROR_NONE;
}

void admission_free(struct replica *replica)
{
    replica->leading.older = replica->leading.newer = (struct unapplied){0};
    buffer_free(&replica->leading.ops);
}

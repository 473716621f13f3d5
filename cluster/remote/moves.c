/* To the ensemble a rename is one transaction that writes a file and deletes another. In the mirror
 * the file moves, so that it keeps its id and watchers hear of a move. Another host's rename is
 * known by that shape, unless later changes have covered the traces. */
#include "cluster/base/clock.h"
#include "cluster/remote/internal.h"
#include "engine/apply.h"

static const struct entry *entry_after(const struct feed *feed, const struct list *link)
{
    return link->next != &feed->entries ? CONTAINER_OF(link->next, struct entry, link) : NULL;
}

/* The deletion that comes next, if it had the zxid of this write. Where events have no zxids, the
 * look at its parent that follows a deletion tells. */
static const struct entry *deletion_with(const struct feed *feed, const struct entry *write)
{
    const struct entry *next = entry_after(feed, &feed->entries);
    if (next != NULL && write->kind == ENTRY_CREATED && next->kind == ENTRY_LOOK)
        next = entry_after(feed, &next->link);
    if (write->whole || next == NULL || next->kind != ENTRY_DELETED ||
        next->reading->verdict == VERDICT_SAME || next->reading->verdict == VERDICT_PENDING)
        return NULL;
    if (next->zxid != 0)
        return next->zxid == write->zxid ? next : NULL;
    const struct entry *look = entry_after(feed, &next->link);
    const struct finding *parent =
        look != NULL && look->kind == ENTRY_LOOK ? look->reading->finding : NULL;
    return parent != NULL && parent->stat.pzxid == write->reading->finding->stat.mzxid ? next
                                                                                       : NULL;
}

static const struct node *find_source(struct remote *remote, const struct entry *entry)
{
    const struct reading *reading = entry->reading;
    const struct finding *finding = reading->finding;
    if ((entry->kind != ENTRY_CREATED && entry->kind != ENTRY_WRITTEN) ||
        reading->verdict != VERDICT_READ || reading->deleted > entry->number ||
        !finding->has_data || finding->null_data)
        return NULL;
    const struct entry *deletion = deletion_with(&remote->feed, entry);
    const struct node *source =
        deletion != NULL ? remote_path_find(remote, reading_path(deletion->reading)).node : NULL;
    if (source == NULL || node_is_unreadable(source) || locks_are_on(remote, source))
        return NULL;
    /* One with no czxid went before it could be read. */
    if (source->czxid != 0 && !slice_equal(node_data(source), buffer_slice(&finding->data)))
        return NULL;
    tree_advance(remote->tree, entry->zxid != 0 ? entry->zxid : finding->stat.mzxid);
    return source;
}

bool apply_move(struct remote *remote, const struct entry *entry, const struct node *replaced)
{
    const struct step *step = entry->step;
    if (step != NULL && step->source.length == 0)
        return false;
    const struct node *source = step != NULL
                                    ? remote_path_find(remote, buffer_slice(&step->source)).node
                                    : find_source(remote, entry);
    if (source == NULL)
        return false;
    /* The reading counts on the mirror for an ACL that is about to be replaced by the source's. */
    struct finding *finding = entry->reading->finding;
    if (replaced != NULL && entry->reading->verdict == VERDICT_READ && !finding->has_acl) {
        buffer_put(&finding->acl, replaced->acl->entries);
        finding->has_acl = true;
    }
    mirror_move(remote->tree, source, remote_path_in_mirror(remote, reading_path(entry->reading)),
                clock_wall_ms());
    return true;
}

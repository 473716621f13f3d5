/* Putting what was read into the mirror.
 *
 * ZooKeeper's nodes have no type. A node is a directory if it has ever had a child or if its data
 * is null, and otherwise a file, so an empty file is one whose data is no bytes. */
#include <sys/stat.h>

#include "cluster/base/clock.h"
#include "cluster/remote/internal.h"
#include "engine/apply.h"
#include "engine/path.h"

/* In a copy, a client may yet turn an empty directory into a file by writing it. */
static enum node_type type_of(const struct remote *remote, const struct likeness *likeness)
{
    if (likeness->sequence > 0)
        return NODE_DIRECTORY;
    if (!likeness->null_data)
        return NODE_FILE;
    return remote->copy != NULL ? NODE_BLANK : NODE_DIRECTORY;
}

static struct likeness likeness_of_read(const struct remote *remote, const struct finding *finding,
                                        const struct node *node)
{
    struct likeness likeness = {
        .stat = finding->stat,
        .sequence = sequence_of(&finding->stat),
        .data = finding->has_data ? buffer_slice(&finding->data) : node_data(node),
        .null_data = finding->has_data ? finding->null_data : node->null_data,
        .acl = finding->has_acl ? buffer_slice(&finding->acl) : node->acl->entries,
    };
    likeness.type = type_of(remote, &likeness);
    if (remote->copy == NULL)
        likeness.acl_bits = access_bits(likeness.acl);
    else if (node != NULL) /* an imported root stays sticky */
        likeness.acl_bits = node->acl->bits & S_ISVTX;
    return likeness;
}

/* Every way into a directory meets the refusal, so that is what a node is in doubt. */
static struct likeness likeness_of_unreadable(const struct remote *remote,
                                              const struct finding *finding,
                                              const struct node *node)
{
    struct likeness likeness = {.acl_bits = ACL_UNREADABLE | ACL_HIDDEN(0111)};
    if (finding != NULL)
        likeness.stat = finding->stat;
    else if (node != NULL)
        tree_stat(remote->tree, node, &likeness.stat);
    likeness.sequence = sequence_of(&likeness.stat);
    bool file = node != NULL ? !node_is_directory(node) : likeness.stat.data_length > 0;
    likeness.type = file && likeness.sequence == 0 ? NODE_FILE : NODE_DIRECTORY;
    return likeness;
}

static void remove_children(struct remote *remote, const struct node *node)
{
    struct buffer ids = {0};
    size_t cursor = 0;
    for (const struct node *child; (child = tree_next_child(remote->tree, node, &cursor));)
        if (!child->reserved)
            buffer_put_u64(&ids, child->id);
    for (struct reader reader = reader_of(buffer_slice(&ids)); reader.rest.length > 0;)
        mirror_remove(remote->tree, tree_node(remote->tree, reader_u64(&reader)), clock_wall_ms());
    buffer_free(&ids);
}

/* The root stays, as one that cannot be read. */
static void remove_node(struct remote *remote, const struct node *node)
{
    if (node->parent != NULL) {
        mirror_remove(remote->tree, node, clock_wall_ms());
        return;
    }
    remove_children(remote, node);
    mirror_update(remote->tree, node, &(struct likeness){.acl_bits = ACL_UNREADABLE});
}

static bool is_read_node(const struct reading *reading, const struct node *node)
{
    return reading->verdict == VERDICT_SAME ||
           (reading->finding != NULL && reading->finding->stat.czxid == node->czxid);
}

static bool has_room(struct mirror_dentry dentry)
{
    return dentry.parent != NULL && dentry.parent->life != LIFE_EPHEMERAL &&
           !node_is_unreadable(dentry.parent);
}

static void put(struct remote *remote, const struct entry *entry, struct mirror_dentry dentry,
                struct likeness likeness)
{
    if (dentry.node != NULL && (dentry.node->reserved || node_child_count(dentry.node) > 0))
        likeness.stat.ephemeral_owner = 0;
    if (dentry.node == NULL || entry->step != NULL)
        jobs_claim_ephemeral(remote, reading_path(entry->reading), &likeness);
    if (likeness.stat.mzxid != 0 &&
        (dentry.node == NULL || dentry.node->mzxid != likeness.stat.mzxid))
        tree_advance(remote->tree, likeness.stat.mzxid);
    if (dentry.node != NULL)
        mirror_update(remote->tree, dentry.node, &likeness);
    else
        mirror_add(remote->tree, dentry.parent, dentry.name, &likeness);
}

/* A node that went before it could be read still raises its events. Nobody gets to read it. */
static void apply_passing(struct remote *remote, const struct entry *entry,
                          struct mirror_dentry dentry)
{
    const struct step *step = entry->step;
    struct likeness likeness = {.type = step != NULL ? step->type : NODE_FILE,
                                .acl = dentry.parent->acl->entries,
                                .acl_bits = dentry.parent->acl->bits};
    if (step != NULL && step->key != 0)
        likeness.stat.ephemeral_owner = remote->service.session;
    put(remote, entry, dentry, likeness);
}

static void apply_reading(struct remote *remote, const struct entry *entry,
                          struct mirror_dentry dentry)
{
    const struct reading *reading = entry->reading;
    const struct finding *finding = reading->finding;
    if (dentry.node != NULL && reading->verdict != VERDICT_SECRET &&
        !is_read_node(reading, dentry.node) && (dentry.parent != NULL || finding == NULL)) {
        remove_node(remote, dentry.node);
        dentry.node = NULL;
    }
    if (reading->verdict == VERDICT_ABSENT || (dentry.node == NULL && !has_room(dentry)))
        return;
    if (reading->verdict == VERDICT_DENIED || reading->verdict == VERDICT_SECRET) {
        if (dentry.node != NULL)
            remove_children(remote, dentry.node);
        put(remote, entry, dentry, likeness_of_unreadable(remote, finding, dentry.node));
    } else if (finding != NULL &&
               (dentry.node != NULL || (finding->has_data && finding->has_acl))) {
        put(remote, entry, dentry, likeness_of_read(remote, finding, dentry.node));
    } else if (dentry.node == NULL) {
        /* The reading left out what the mirror had then, and has since lost. */
        feed_look(remote, reading_path(reading), DEPTH_MISSING);
    }
}

/* Is it no node for the mirror? */
static bool is_left_out(struct remote *remote, const struct entry *entry,
                        struct mirror_dentry dentry)
{
    const struct reading *reading = entry->reading;
    struct slice path = reading_path(reading);
    if (dentry.node != NULL && (dentry.parent == NULL || !dentry.node->reserved))
        return false;
    bool persistent = reading->finding != NULL && reading->finding->stat.ephemeral_owner == 0;
    if (dentry.node == NULL && path_check_name(dentry.name) == ERROR_NONE)
        return remote_path_name_starts(path, OWN_PREFIX) && !persistent;
    if (persistent && remote->copy != NULL)
        copy_note_unfit(remote->copy, path);
    return true;
}

void apply_entry(struct remote *remote, const struct entry *entry, uint64_t end)
{
    const struct reading *reading = entry->reading;
    struct mirror_dentry dentry = remote_path_find(remote, reading_path(reading));
    tree_advance(remote->tree, entry->zxid != 0 ? entry->zxid : reading->zxid);
    if (is_left_out(remote, entry, dentry)) {
        locks_take_reading(remote, reading, reading->last <= end);
        return;
    }
    if (apply_move(remote, entry, dentry.node))
        dentry = remote_path_find(remote, reading_path(reading));
    if (entry->kind == ENTRY_DELETED || reading->deleted > end) {
        if (dentry.node != NULL && !is_read_node(reading, dentry.node))
            remove_node(remote, dentry.node);
    } else if (reading->deleted < entry->number) {
        apply_reading(remote, entry, dentry);
    } else if (entry->kind == ENTRY_CREATED && dentry.node == NULL && has_room(dentry)) {
        apply_passing(remote, entry, dentry);
    }
}

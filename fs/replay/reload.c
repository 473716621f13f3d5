/* After catching up from a snapshot, the changes that were never heard are made up from the
 * difference between the two trees. A node that moved or changed type counts as gone and new. */
#include <stdlib.h>

#include "engine/base/vector.h"
#include "fs/replay/events.h"
#include "fs/state.h"

struct difference {
    enum change_kind kind;
    const struct node *node;
    size_t depth;
};

typedef VECTOR(struct difference) difference_vector;

static void note(difference_vector *differences, enum change_kind kind, const struct node *node)
{
    struct difference difference = {kind, node, 0};
    for (; node != NULL; node = node->parent)
        difference.depth++;
    vector_append(differences, difference);
}

/* The same node, of the same type and under the same name, in the other tree. */
static const struct node *counterpart(const struct tree *tree, const struct node *node)
{
    const struct node *other = tree_node(tree, node->id);
    if (other == NULL || node->parent == NULL)
        return other;
    bool same = other->parent->id == node->parent->id &&
                slice_equal(node_name(other), node_name(node)) &&
                node_file_type(other) == node_file_type(node);
    return same ? other : NULL;
}

static void compare(struct fs *fs, const struct node *old, difference_vector *differences)
{
    const struct node *now = counterpart(fs_tree(fs), old);
    if (now == NULL) {
        note(differences, CHANGE_DELETED, old);
        return;
    }
    if (now->mzxid != old->mzxid)
        note(differences, CHANGE_DATA, now);
    if (now->acl->bits != old->acl->bits || !slice_equal(now->acl->entries, old->acl->entries) ||
        (now->mzxid == old->mzxid && now->mtime != old->mtime))
        note(differences, CHANGE_ACL, now);
}

static void compare_children(struct fs *fs, const struct tree *old_tree, const struct node *old,
                             difference_vector *differences)
{
    size_t cursor = 0;
    const struct node *child = NULL;
    while ((child = tree_next_child(old_tree, old, &cursor)) != NULL) {
        if (inode_next_of(fs, child->id, NULL) == NULL) /* else it has its own turn */
            compare(fs, child, differences);
    }
    const struct node *now = counterpart(fs_tree(fs), old);
    cursor = 0;
    while (now != NULL && (child = tree_next_child(fs_tree(fs), now, &cursor)) != NULL) {
        if (counterpart(old_tree, child) == NULL)
            note(differences, CHANGE_CREATED, child);
    }
}

/* Deletions come first, from the leaves up. The rest follow in the order of their last writes. */
static int compare_differences(const void *left, const void *right)
{
    const struct difference *a = left;
    const struct difference *b = right;
    if ((a->kind == CHANGE_DELETED) != (b->kind == CHANGE_DELETED))
        return a->kind == CHANGE_DELETED ? -1 : 1;
    if (a->kind == CHANGE_DELETED)
        return (a->depth < b->depth) - (a->depth > b->depth);
    return (a->node->mzxid > b->node->mzxid) - (a->node->mzxid < b->node->mzxid);
}

void events_reload(struct fs *fs, const struct tree *old_tree)
{
    difference_vector differences = {0};
    list_for_each (link, &fs->inodes.all) {
        struct inode *inode = CONTAINER_OF(link, struct inode, in_mount);
        const struct node *old = inode->node != 0 ? tree_node(old_tree, inode->node) : NULL;
        if (old != NULL && inode == inode_next_of(fs, old->id, NULL))
            compare(fs, old, &differences);
        if (old != NULL && inode->plain && inode->seen && inode->type == S_IFDIR)
            compare_children(fs, old_tree, old, &differences);
    }
    if (differences.count > 0)
        qsort(differences.items, differences.count, sizeof *differences.items, compare_differences);
    for (size_t i = 0; i < differences.count; i++) {
        const struct difference *difference = &differences.items[i];
        events_hear(fs, &(struct change){difference->kind, .node = difference->node}, NULL);
    }
    vector_free(&differences);
}

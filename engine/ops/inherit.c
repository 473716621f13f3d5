/* What a node that is made with a mode takes from its directory.
 *
 * A mode cannot name a protocol client, and a umask knows nothing of who shares a directory. So
 * where a directory's ACL was spelled out, by a client or through user.zk.acl, that ACL decides for
 * all that is made below it. Such nodes are marked ACL_INHERITED. Elsewhere the mode alone counts.
 */
#include <sys/stat.h>

#include "engine/ops/ops.h"

static bool has_inherited(const struct node *node)
{
    return (node->acl->bits & ACL_INHERITED) != 0;
}

static bool passes_on(const struct node *directory)
{
    return directory != NULL && (has_inherited(directory) || node_acl_is_explicit(directory));
}

/* cp -a and tar keep a directory private while they fill it. It hides its contents meanwhile, so
 * they can have what the directory above it gives. */
static const struct acl *source_for(const struct node *directory)
{
    while (has_inherited(directory) && passes_on(directory->parent) &&
           (acl_ownership(directory->acl, true).mode & (S_IRWXG | S_IRWXO)) == 0)
        directory = directory->parent;
    return directory->acl;
}

/* Rewrites what the tree's `entries` give the group and others, and returns their new bits. */
static uint32_t share(struct tree *tree, const struct node *directory, uint32_t bits)
{
    struct buffer by_mode = {0};
    buffer_put(&by_mode, buffer_slice(&tree->entries));
    tree->entries.length = 0;
    bits = acl_put_shared(&tree->entries, &(struct acl){buffer_slice(&by_mode), .bits = bits},
                          source_for(directory));
    buffer_free(&by_mode);
    return bits | ACL_INHERITED;
}

uint32_t inherit_at_birth(struct tree *tree, const struct node *directory, uint32_t bits)
{
    if (tree->format_1 || !passes_on(directory))
        return bits;
    acl_put_for_clients(&tree->entries, directory->acl->entries);
    return share(tree, directory, bits);
}

/* Copying tools make a node private, fill it, and only then give it its mode. */
uint32_t inherit_at_chmod(struct tree *tree, const struct node *node, uint32_t mode, uint32_t bits)
{
    if (tree->format_1)
        return bits;
    if (node_acl_is_explicit(node))
        return bits | ACL_EXPLICIT;
    bool opens = (mode & ~acl_ownership(node->acl, node_is_directory(node)).mode & S_IROTH) != 0;
    if (opens && has_inherited(node) && passes_on(node->parent))
        return share(tree, node->parent, bits);
    return bits | (node->acl->bits & ACL_INHERITED);
}

/* An editor's temporary file has the old one's mode, but only its directory's entries for clients.
 * One who may move a file but not change its ACL must not get to add readers to it this way. */
void inherit_at_replacement(const struct run *run, struct node *node, const struct node *old)
{
    struct tree *tree = run->tree;
    struct buffer *entries = &tree->entries;
    entries->length = 0;
    acl_put_beyond_mode(entries, node->acl->entries);
    if ((entries->length > 0 && !has_inherited(node)) ||
        (!tree->format_1 && !acl_allows(node->acl, run->caller, PERMIT_ADMIN)))
        return;
    entries->length = 0;
    acl_put_without_clients(entries, node->acl->entries);
    acl_put_beyond_mode(entries, old->acl->entries);
    uint32_t bits = node->acl->bits;
    if (has_inherited(node) && node_acl_is_explicit(old))
        bits = (bits & ~ACL_INHERITED) | ACL_EXPLICIT;
    edit_set_acl(tree, node, buffer_slice(entries), bits);
}

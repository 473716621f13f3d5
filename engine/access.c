#include "engine/access.h"

#include "engine/mirror.h"

bool node_may(const struct node *node, const struct caller *caller, uint32_t permissions)
{
    return !node_is_unreadable(node) && acl_allows(node->acl, caller, permissions);
}

bool node_may_use_value(const struct node *node, const struct caller *caller, uint32_t permissions)
{
    return node_may(node, caller, permissions) &&
           (!node_is_directory(node) || acl_allows_search(node->acl, caller));
}

/* Imported nodes and those of format 1 have no mark, but a mode always names an owner and never a
 * client. */
bool node_acl_is_explicit(const struct node *node)
{
    const struct acl *acl = node->acl;
    if (acl->bits & (ACL_EXPLICIT | ACL_INHERITED))
        return (acl->bits & ACL_EXPLICIT) != 0;
    return acl_names_clients(acl->entries) ||
           (!node->reserved && acl_ownership(acl, false).uid == ACL_NOBODY);
}

void acl_put_masked(struct buffer *to, struct slice entries)
{
    struct buffer id = {0};
    for (struct acl_entry entry; acl_next(&entries, &entry); acl_put(to, entry)) {
        if (slice_is(entry.scheme, "digest")) {
            id.length = 0;
            buffer_put(&id, slice_cut(&entry.id, ':'));
            buffer_put(&id, slice_text(":x"));
            entry.id = buffer_slice(&id);
        }
    }
    buffer_free(&id);
}

/* A digest is enough to guess passwords with, so only a node's administrators see it. */
bool node_put_visible_acl(struct buffer *entries, const struct node *node,
                          const struct caller *caller)
{
    if (!node_may(node, caller, PERMIT_READ | PERMIT_ADMIN))
        return false;
    if (node_may(node, caller, PERMIT_ADMIN))
        buffer_put(entries, node->acl->entries);
    else
        acl_put_masked(entries, node->acl->entries);
    return true;
}

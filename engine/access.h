/* Who may read a node. The mount, its control files and the ZooKeeper port all ask these functions.
 * The rules for changes are in ops/, which every transaction passes through. */
#pragma once

#include "engine/node.h"

/* Has the caller any one of `permissions` on the node itself? PERMIT_READ lists its children. */
bool node_may(const struct node *node, const struct caller *caller, uint32_t permissions);

/* The same for its value. A directory's is inside it, as `.data`, so it must be searchable too. */
bool node_may_use_value(const struct node *node, const struct caller *caller, uint32_t permissions);

/* Was its ACL spelled out, by a client or through user.zk.acl, and not made from a mode? */
bool node_acl_is_explicit(const struct node *node);

/* Appends the entries, with "x" in place of the hash in each digest. */
void acl_put_masked(struct buffer *to, struct slice entries);

/* Appends the node's ACL entries as the caller may see them. False if it may not see them. */
bool node_put_visible_acl(struct buffer *entries, const struct node *node,
                          const struct caller *caller);

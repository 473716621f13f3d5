/* A tree's ACLs, each kept once however many nodes have it. */
#pragma once

#include "engine/state/state.h"

/* Returns a reference to the ACL with these contents, which are copied. */
const struct acl *acls_acquire(struct tree *tree, struct slice entries, uint32_t bits);
void acls_release(struct tree *tree, const struct acl *acl);

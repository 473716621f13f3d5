#include "engine/state/acls.h"

#include <stdlib.h>

const struct acl *acls_acquire(struct tree *tree, struct slice entries, uint32_t bits)
{
    /* Not by the tree's seed, since this hash goes into the digest. */
    uint64_t hash = slice_hash(entries, bits);
    table_for_hash (link, &tree->acls, hash) {
        struct acl *acl = CONTAINER_OF(link, struct acl, link);
        if (acl->bits == bits && slice_equal(acl->entries, entries)) {
            acl->references++;
            return acl;
        }
    }
    struct acl *acl = allocate(sizeof *acl + entries.length);
    slice_copy((char *)(acl + 1), entries);
    *acl = (struct acl){slice_of(acl + 1, entries.length), bits, .references = 1};
    tree->ledger.acl_bytes += entries.length;
    table_insert(&tree->acls, &acl->link, hash);
    return acl;
}

void acls_release(struct tree *tree, const struct acl *acl)
{
    struct acl *owned = (struct acl *)acl;
    if (--owned->references > 0)
        return;
    tree->ledger.acl_bytes -= acl->entries.length;
    table_remove(&tree->acls, &owned->link);
    free(owned);
}

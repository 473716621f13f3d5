#include "tools/cli/push/permissions.h"

#include <sys/stat.h>
#include <unistd.h>

#include "engine/access.h"

#define OTHERS ((uint32_t)(S_IRWXG | S_IRWXO))

uint32_t permissions_pushed(const struct subtree_node *present, const struct subtree_node *wanted)
{
    uint32_t old = present->ownership.mode;
    uint32_t mode = wanted->ownership.mode | (is_directory(present) ? old & S_ISGID : 0);
    bool ownerless = present->ownership.uid == ACL_NOBODY;
    if (present->type == NODE_LINK)
        return old;
    if (!ownerless && !(present->acl_bits & (ACL_EXPLICIT | ACL_INHERITED)))
        return mode;
    /* Where an ACL was spelled out, it decides what others get, unless the source is private. */
    uint32_t others = old & OTHERS & (mode & S_IROTH ? OTHERS : mode);
    return ((ownerless ? old : mode) & ~OTHERS) | others;
}

bool permissions_adopt(struct pairs *pairs, struct subtree_node *wanted,
                       const struct subtree_node *present)
{
    struct ownership old = wanted->ownership;
    struct ownership given = old;
    given.uid = present != NULL ? present->ownership.uid : geteuid();
    if (old.gid != ACL_NOBODY && old.gid != getegid() && !group_member(old.gid))
        given.gid = present != NULL ? present->ownership.gid : getegid();
    if (given.uid == old.uid && given.gid == old.gid)
        return false;
    if (given.gid != old.gid)
        given.mode = (given.mode & ~(uint32_t)S_IRWXG) | (given.mode & S_IRWXO) << 3;
    if (!is_directory(wanted))
        given.mode &= ~(uint32_t)(S_ISUID | S_ISGID);
    struct buffer entries = {0};
    uint32_t origin = wanted->acl_bits & (ACL_EXPLICIT | ACL_INHERITED);
    wanted->acl_bits = origin | acl_put_ownership(&entries, &(struct acl){.entries = wanted->acl},
                                                  given, is_directory(wanted));
    wanted->acl = pairs_keep_acl(pairs, buffer_slice(&entries));
    wanted->ownership = given;
    buffer_free(&entries);
    return given.uid != old.uid;
}

bool permissions_are_masked(const struct subtree_node *node)
{
    struct slice entries = node->acl;
    for (struct acl_entry entry; acl_next(&entries, &entry);) {
        slice_cut(&entry.id, ':');
        if (slice_is(entry.scheme, "digest") && slice_is(entry.id, "x"))
            return true;
    }
    return false;
}

bool permissions_are_equal(const struct subtree_node *a, const struct subtree_node *b)
{
    if (a->acl_bits != b->acl_bits)
        return false;
    if (!permissions_are_masked(a) && !permissions_are_masked(b))
        return slice_equal(a->acl, b->acl);
    struct buffer masked[2] = {0};
    acl_put_masked(&masked[0], a->acl);
    acl_put_masked(&masked[1], b->acl);
    bool equal = slice_equal(buffer_slice(&masked[0]), buffer_slice(&masked[1]));
    buffer_free(&masked[0]);
    buffer_free(&masked[1]);
    return equal;
}

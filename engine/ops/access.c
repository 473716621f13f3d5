/* Setting a node's ACL, as entries or as a mode and owners. */
#include <sys/stat.h>

#include "engine/ops/ops.h"

#define SET_ID_BITS ((uint32_t)(S_ISUID | S_ISGID))

enum error access_prepare(struct run *run, uint32_t *bits)
{
    const struct op *op = run->op;
    struct buffer *entries = &run->tree->entries;
    entries->length = 0;
    if (op->kind == OP_CREATE && run_has(run, OP_MODE)) {
        *bits = acl_put_ownership(entries, NULL, op->ownership, op->type == NODE_DIRECTORY);
        return ERROR_NONE;
    }
    *bits = run->tree->format_1 ? 0 : ACL_EXPLICIT;
    return acl_resolve(entries, op->acl, run->caller) ? ERROR_NONE : ERROR_INVALID_ACL;
}

/* As with chown, only the superuser names a new owner, or a group that the caller is not in. The
 * owner and the group of `known` may stay. */
static enum error guard_owners(const struct run *run, struct ownership asked,
                               const struct node *known)
{
    const struct caller *caller = run->caller;
    struct ownership old = acl_ownership(known->acl, false);
    bool user = asked.uid == ACL_NOBODY || asked.uid == old.uid;
    bool group =
        asked.gid == ACL_NOBODY || asked.gid == old.gid || caller_is(caller, "gid", asked.gid);
    return (user && group) || caller->superuser || run->tree->format_1 ? ERROR_NONE
                                                                       : ERROR_CHANGES_OWNER;
}

/* For the ACL that the operation spells out, which is in the tree's `entries`. */
static enum error guard_entries(const struct run *run, const struct node *known)
{
    struct acl asked = {.entries = buffer_slice(&run->tree->entries)};
    if (!run->tree->format_1 && !acl_fits_mode(asked.entries))
        return ERROR_INVALID_ACL;
    return guard_owners(run, acl_ownership(&asked, false), known);
}

/* Settles an OP_EXACT ACL, which is in the tree's `entries`. It gives nobody but the superuser a
 * power that chmod and user.zk.acl do not: a node keeps its owner or is the caller's own, and
 * setuid and setgid need the caller to be that user and in that group. */
static enum error settle_exact(struct run *run, bool owner_stays, const struct node *known,
                               bool directory, uint32_t *bits)
{
    const struct caller *caller = run->caller;
    struct acl acl = {.entries = buffer_slice(&run->tree->entries)};
    struct ownership asked = acl_ownership(&acl, false);
    *bits = run->op->ownership.mode;
    if ((*bits & ~(07111 | ACL_HIDDEN(0111) | ACL_EXPLICIT | ACL_INHERITED)) ||
        !acl_fits_mode(acl.entries))
        return ERROR_INVALID_ACL;
    if (caller->superuser)
        return ERROR_NONE;
    if (owner_stays ? asked.uid != acl_ownership(known->acl, false).uid
                    : !caller_is(caller, "uid", asked.uid))
        return ERROR_CHANGES_OWNER;
    if (!directory && !caller_is(caller, "uid", asked.uid))
        *bits &= ~(uint32_t)S_ISUID;
    if (!directory && !caller_is(caller, "gid", asked.gid))
        *bits &= ~(uint32_t)S_ISGID;
    return guard_owners(run, (struct ownership){.uid = ACL_NOBODY, .gid = asked.gid}, known);
}

enum error access_place(struct run *run, const struct node *directory, uint32_t *bits)
{
    if (run_has(run, OP_EXACT))
        return settle_exact(run, false, directory, run->op->type == NODE_DIRECTORY, bits);
    /* Clients often copy the parent's ACL, with the owner that it names. */
    if (!run_has(run, OP_MODE))
        return guard_entries(run, directory);
    *bits = inherit_at_birth(run->tree, directory, *bits);
    return ERROR_NONE;
}

/* A program must not run as a user or a group that did not write it. The caller's identities count
 * even where it acts as the superuser, as a write to an open file does. */
void access_at_write(struct run *run)
{
    const struct caller *caller = run->caller;
    struct node *node = run->node;
    uint32_t bits = node->acl->bits;
    if ((bits & SET_ID_BITS) == 0 || node_is_directory(node) || run->tree->format_1 ||
        caller_is(caller, "uid", 0) || (caller->superuser && caller_is_client(caller)))
        return;
    struct ownership ownership = acl_ownership(node->acl, false);
    if (!caller_is(caller, "uid", ownership.uid))
        bits &= ~(uint32_t)S_ISUID;
    if (!caller_is(caller, "gid", ownership.gid))
        bits &= ~(uint32_t)S_ISGID;
    if (bits == node->acl->bits)
        return;
    edit_open(run->tree, node);
    edit_set_acl(run->tree, node, node->acl->entries, bits);
    edit_close(run->tree, node);
    state_tell(run->tree, (struct change){CHANGE_ACL, .node = node});
}

/* Gives the target the tree's `entries`. */
static enum error set_acl(struct run *run, uint32_t bits)
{
    struct tree *tree = run->tree;
    struct counters counters = node_counters(run->node);
    if (run_has(run, OP_VERSIONED) && counters.aversion != run->op->version)
        return ERROR_BAD_VERSION;
    if (counters.aversion == LIMIT_VERSION)
        return ERROR_EXHAUSTED;
    counters.aversion++;
    edit_open(tree, run->node);
    edit_set_acl(tree, run->node, buffer_slice(&tree->entries), bits);
    edit_close(tree, run->node);
    edit_set_counters(tree, run->node, counters);
    state_tell(tree, (struct change){CHANGE_ACL, .node = run->node});
    return ERROR_NONE;
}

enum error op_set_acl(struct run *run)
{
    uint32_t bits;
    enum error found = find_target(run, PERMIT_ADMIN);
    if (found == ERROR_BAD_ARGUMENTS)
        return found;
    TRY(access_prepare(run, &bits));
    TRY(found);
    if (run_has(run, OP_EXACT)) {
        TRY(settle_exact(run, true, run->node, run->node->type == NODE_DIRECTORY, &bits));
        return set_acl(run, bits);
    }
    TRY(guard_entries(run, run->node));
    struct buffer *entries = &run->tree->entries;
    if (run->tree->format_1)
        return set_acl(run, acl_bits_after(run->node->acl, buffer_slice(entries)));
    acl_keep_owners(entries, run->node->acl);
    bits = acl_bits_after(run->node->acl, buffer_slice(entries));
    return set_acl(run, (bits & ~ACL_INHERITED) | ACL_EXPLICIT);
}

/* The kernel asks for this before some writes to a setuid or setgid file, whoever makes them. */
static bool only_drops_set_id(const struct run *run, uint32_t mode)
{
    uint32_t asked = run->op->ownership.mode;
    return !run->tree->format_1 && run_has(run, OP_MODE) && !run_has(run, OP_UID | OP_GID) &&
           (asked & ~mode) == 0 && (mode & ~asked & ~SET_ID_BITS) == 0 && asked != mode;
}

enum error op_set_ownership(struct run *run)
{
    TRY(find_target(run, PERMIT_ADMIN | PERMIT_WRITE));
    const struct node *node = run->node;
    bool directory = node_is_directory(node);
    struct ownership asked = run->op->ownership;
    struct ownership ownership = acl_ownership(node->acl, directory);
    if (!acl_allows(node->acl, run->caller, PERMIT_ADMIN) &&
        !only_drops_set_id(run, ownership.mode))
        return ERROR_NOT_ALLOWED;
    TRY(guard_owners(run,
                     (struct ownership){.uid = run_has(run, OP_UID) ? asked.uid : ACL_NOBODY,
                                        .gid = run_has(run, OP_GID) ? asked.gid : ACL_NOBODY},
                     node));
    if (run_has(run, OP_MODE))
        ownership.mode = asked.mode;
    if (run_has(run, OP_UID) || ownership.uid == ACL_NOBODY)
        ownership.uid = asked.uid;
    if (run_has(run, OP_GID) || ownership.gid == ACL_NOBODY)
        ownership.gid = asked.gid;
    struct buffer *entries = &run->tree->entries;
    entries->length = 0;
    uint32_t bits = acl_put_ownership(entries, node->acl, ownership, directory);
    return set_acl(run, inherit_at_chmod(run->tree, node, ownership.mode, bits));
}

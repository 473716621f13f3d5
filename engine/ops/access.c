/* Setting a node's ACL, as entries or as a mode and owners. */
#include "engine/ops/ops.h"

enum error access_prepare(struct run *run, uint32_t *bits)
{
    const struct op *op = run->op;
    struct buffer *entries = &run->tree->entries;
    entries->length = 0;
    *bits = 0;
    if (op->kind == OP_CREATE && run_has(run, OP_MODE)) {
        *bits = acl_put_ownership(entries, NULL, op->ownership, op->type == NODE_DIRECTORY);
        return ERROR_NONE;
    }
    return acl_resolve(entries, op->acl, run->caller) ? ERROR_NONE : ERROR_INVALID_ACL;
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
    return set_acl(run, acl_bits_after(run->node->acl, buffer_slice(&run->tree->entries)));
}

enum error op_set_ownership(struct run *run)
{
    TRY(find_target(run, PERMIT_ADMIN));
    bool directory = node_is_directory(run->node);
    struct ownership asked = run->op->ownership;
    struct ownership ownership = acl_ownership(run->node->acl, directory);
    if (run_has(run, OP_MODE))
        ownership.mode = asked.mode;
    if (run_has(run, OP_UID) || ownership.uid == ACL_NOBODY)
        ownership.uid = asked.uid;
    if (run_has(run, OP_GID) || ownership.gid == ACL_NOBODY)
        ownership.gid = asked.gid;
    struct buffer *entries = &run->tree->entries;
    entries->length = 0;
    return set_acl(run, acl_put_ownership(entries, run->node->acl, ownership, directory));
}

/* Finding what an operation means, and the checks that several operations share. Errors come in
 * ZooKeeper's order. */
#include "engine/ops/ops.h"

#include <sys/stat.h>

#include "engine/path.h"

static enum error check_address(struct address address, bool sequential)
{
    if (address.base == 0)
        return path_check(address.path, sequential);
    if (address.path.length == 0 && !sequential)
        return ERROR_NONE;
    return path_check_relative(address.path, sequential);
}

/* Each entry of an ACL is compared with each identity, so long ones count towards the limit on one
 * transaction's work. A byte takes about as long as two directories do to climb. */
static void count_acl(const struct run *run, const struct acl *acl)
{
    uint64_t bytes = acl->entries.length * (1 + run->caller->identities.length / 64);
    if (bytes > LIMIT_TXN_FREE_ACL_BYTES)
        run->tree->ledger.climbed += 2 * (bytes - LIMIT_TXN_FREE_ACL_BYTES);
}

/* Several rules walk up from a node, and an id names a deep one in a few bytes. */
static void count_depth(const struct run *run, const struct node *base)
{
    for (; run->tree->trial && base != NULL && base->parent != NULL; base = base->parent)
        run->tree->ledger.climbed++;
}

enum error find_dentry(struct run *run, struct address address, bool sequential,
                       struct dentry *dentry)
{
    TRY(check_address(address, sequential));
    struct slice rest = address.path;
    if (address.base == 0)
        slice_cut(&rest, '/');
    struct node *top = run_top(run);
    struct node *at = address.base <= ID_ROOT ? top : state_node(run->tree, address.base);
    count_depth(run, at);
    if (at == NULL || (run_is_confined(run) && !node_is_within(at, top)))
        return ERROR_NO_NODE;
    if (rest.length == 0 && !sequential) {
        *dentry = (struct dentry){at != top ? at->parent : NULL, node_name(at), at};
        return ERROR_NONE;
    }
    for (;;) {
        if (run_has(run, OP_PLAIN_PATH) && !node_is_directory(at))
            return ERROR_NOT_DIRECTORY;
        if (at->acl->bits & ACL_HIDDEN(0111))
            count_acl(run, at->acl);
        if (!acl_allows_search(at->acl, run->caller))
            return ERROR_NOT_ALLOWED;
        size_t length = rest.length;
        struct slice name = slice_cut(&rest, '/');
        bool last = name.length == length;
        *dentry = (struct dentry){at, name,
                                  last && sequential ? NULL : children_find(run->tree, at, name)};
        if (last)
            return ERROR_NONE;
        at = dentry->node;
        if (at == NULL)
            return ERROR_NO_NODE;
    }
}

enum error guard_permission(const struct run *run, const struct node *node, uint32_t any)
{
    if (!(any & PERMIT_READ) && !run->caller->superuser && !run->tree->format_1 &&
        node_is_in_shadows(node))
        return ERROR_NOT_ALLOWED;
    count_acl(run, node->acl);
    return acl_allows(node->acl, run->caller, any) ? ERROR_NONE : ERROR_NOT_ALLOWED;
}

enum error find_target(struct run *run, uint32_t permission)
{
    struct dentry dentry;
    TRY(find_dentry(run, run->op->target, false, &dentry));
    run->node = dentry.node;
    return dentry.node == NULL ? ERROR_NO_NODE : guard_permission(run, dentry.node, permission);
}

/* What has no owner was made by a protocol client, and counts as every client's own. */
static bool owns_in_sticky(const struct run *run, const struct node *node)
{
    return acl_is_owner(node->parent->acl, run->caller) || acl_is_owner(node->acl, run->caller) ||
           (!run->tree->format_1 && caller_is_client(run->caller) &&
            acl_ownership(node->acl, false).uid == ACL_NOBODY);
}

enum error guard_removal(const struct run *run, const struct dentry *dentry)
{
    if (dentry->parent == NULL || (dentry->node != NULL && dentry->node->reserved))
        return ERROR_RESERVED;
    TRY(guard_permission(run, dentry->parent, PERMIT_DELETE));
    if (dentry->node == NULL)
        return ERROR_NO_NODE;
    if ((dentry->parent->acl->bits & S_ISVTX) && !owns_in_sticky(run, dentry->node))
        return ERROR_NOT_ALLOWED;
    return ERROR_NONE;
}

static enum error number_name(struct run *run, struct dentry *dentry)
{
    uint64_t sequence = node_counters(dentry->parent).created;
    struct buffer *name = &run->tree->name;
    struct slice prefix = dentry->name;
    do {
        if (sequence > LIMIT_SEQUENCE)
            return ERROR_EXHAUSTED;
        name->length = 0;
        buffer_put(name, prefix);
        path_put_sequence(name, sequence);
        run->result->sequence = sequence++;
        dentry->name = buffer_slice(name);
        dentry->node = children_find(run->tree, dentry->parent, dentry->name);
    } while (dentry->node != NULL && run_minds_numbers(run));
    return dentry->node == NULL ? ERROR_NONE : ERROR_NODE_EXISTS;
}

enum error guard_arrival(struct run *run, struct dentry *dentry)
{
    if (dentry->parent == NULL)
        return ERROR_NODE_EXISTS;
    TRY(guard_permission(run, dentry->parent, PERMIT_CREATE));
    if (run_has(run, OP_SEQUENTIAL))
        TRY(number_name(run, dentry));
    if (dentry->parent->life == LIFE_EPHEMERAL)
        return ERROR_EPHEMERAL_PARENT;
    if (dentry->parent->id == ID_CONFIG)
        return ERROR_RESERVED;
    size_t depth = 0;
    for (const struct node *above = dentry->parent; above != NULL; above = above->parent)
        if (++depth > LIMIT_DEPTH)
            return ERROR_NAME_TOO_LONG;
    return dentry->node == NULL && draft_claims_name(run, dentry) ? ERROR_NODE_EXISTS : ERROR_NONE;
}

/* The hold of `node`, if that is an ephemeral of the transaction's session. After other operations,
 * a trial could not tell whose the node is. */
static const struct hold *own_ephemeral(const struct run *run, const struct node *node)
{
    const struct hold *hold = run->first ? holds_ephemeral(run->tree, node) : NULL;
    return hold != NULL && hold->session == run->session ? hold : NULL;
}

enum error guard_version(const struct run *run, const struct node *node)
{
    if (run_has(run, OP_OWNED)) {
        const struct hold *hold = node != NULL ? own_ephemeral(run, node) : NULL;
        if (hold == NULL || hold->key != run->op->key)
            return ERROR_BAD_VERSION;
    }
    if (run_has(run, OP_VERSIONED) &&
        (node == NULL || op_version_of(run->op, node->version, node->mzxid) != run->op->version ||
         draft_claims_version(run, node)))
        return ERROR_BAD_VERSION;
    return guard_since(run, node);
}

enum error guard_reuse(const struct run *run, const struct node *node)
{
    if (run->op->life != LIFE_EPHEMERAL)
        return ERROR_NONE;
    const struct hold *hold = own_ephemeral(run, node);
    bool own = hold != NULL && hold->holder.pid == run->op->holder.pid &&
               hold->holder.stamp == run->op->holder.stamp;
    return own ? ERROR_NONE : ERROR_NODE_EXISTS;
}

enum error guard_life(const struct run *run)
{
    const struct op *op = run->op;
    if ((op->life == LIFE_EPHEMERAL && run->session == NULL) ||
        (op->life == LIFE_TTL && (op->number == 0 || op->number > LIMIT_TTL_MS)))
        return ERROR_BAD_ARGUMENTS;
    return ERROR_NONE;
}

enum error guard_type(const struct run *run, const struct node *node)
{
    if (node_is_directory(node))
        return run_has(run, OP_ONLY_FILE) ? ERROR_IS_DIRECTORY : ERROR_NONE;
    return run_has(run, OP_ONLY_DIRECTORY) ? ERROR_NOT_DIRECTORY : ERROR_NONE;
}

/* The rules of quotas: what may grow, and what a rename does to them. A draft is charged when it is
 * stored, so that its publishing, whose error a shell would not see, cannot be refused. */
#include "engine/ops/ops.h"

#include <sys/param.h>

#include "engine/state/usage.h"

struct growth {
    struct run *run;
    struct usage amount;
    const struct node *moved; /* if not NULL, the quotas that it is under already see no growth */
    bool refused;
    uint64_t over_soft;
};

static bool passes(uint64_t used, uint64_t added, uint64_t limit)
{
    return (int64_t)added > 0 && used + added > limit;
}

static bool outgrows(struct usage used, struct usage added, struct usage limit)
{
    return passes(used.nodes, added.nodes, limit.nodes) ||
           passes(used.bytes, added.bytes, limit.bytes);
}

static void judge(void *context, const struct node *top, const struct quota *quota)
{
    struct growth *growth = context;
    struct usage used = node_usage_with_drafts(growth->run->tree, top);
    bool hard = outgrows(used, growth->amount, quota->hard);
    bool soft = outgrows(used, growth->amount, quota->soft);
    if ((!hard && !soft) || node_is_within(growth->moved, top))
        return;
    growth->refused |= hard;
    growth->over_soft = top->id;
}

/* The subtree of `node` is about to grow by `amount`, whose parts may be negative. */
static enum error admit(struct run *run, const struct node *node, struct usage amount,
                        const struct node *moved)
{
    struct tree *tree = run->tree;
    if (tree->format_1 || run->late != NULL ||
        ((int64_t)amount.nodes <= 0 && (int64_t)amount.bytes <= 0))
        return ERROR_NONE;
    struct growth growth = {run, amount, .moved = moved};
    node_each_quota(tree, node, judge, &growth);
    if (growth.over_soft == 0 || node_is_in_shadows(node))
        return ERROR_NONE;
    if (growth.refused && !run->tried)
        return ERROR_QUOTA;
    if (!tree->trial)
        tree->over_soft_quota = growth.over_soft;
    return ERROR_NONE;
}

/* What the operation's own draft is charged to `node` for, if it is of that kind. */
static struct usage own_draft(const struct run *run, const struct node *node, enum op_type kind)
{
    const struct hold *hold = run_hold(run, run->op->draft);
    if (hold == NULL || hold->node != node->id || hold->draft->op.kind != kind)
        return (struct usage){0};
    return (struct usage){1, hold->draft->data.length};
}

/* A quota outlives its node, so a name that a node comes to may have one of its own. */
static enum error admit_at_name(const struct run *run, const struct node *parent, struct slice name,
                                struct usage used, struct usage amount)
{
    struct quota quota;
    bool refused = !run->tree->format_1 && !run->tried && run->late == NULL &&
                   name_quota(run->tree, parent, name, &quota) &&
                   outgrows(used, amount, quota.hard);
    return refused ? ERROR_QUOTA : ERROR_NONE;
}

enum error quota_admit_child(struct run *run, const struct node *parent, struct slice name,
                             size_t length)
{
    struct usage drafted = own_draft(run, parent, OP_CREATE);
    struct usage amount = usage_minus((struct usage){1, length}, drafted);
    TRY(admit_at_name(run, parent, name, drafted, amount));
    return admit(run, parent, amount, NULL);
}

enum error quota_admit_value(struct run *run, const struct node *node, size_t length)
{
    const struct node_holds *holds =
        run->tree->ledger.totals.drafts > 0 ? holds_on(run->tree, node->id) : NULL;
    uint64_t drafted = holds != NULL ? holds->drafted_value_bytes : 0;
    uint64_t others = drafted - own_draft(run, node, OP_SET_DATA).bytes;
    uint64_t before = MAX(node->data_length, drafted);
    uint64_t after =
        run_has(run, OP_DRAFT) ? MAX(node->data_length, others + length) : MAX(length, others);
    return admit(run, node, (struct usage){0, after - before}, NULL);
}

enum error quota_admit_move(struct run *run, const struct node *node, const struct dentry *to)
{
    struct tree *tree = run->tree;
    struct usage arriving = node_usage_with_drafts(tree, node);
    struct usage replaced =
        to->node != NULL ? node_usage_with_drafts(tree, to->node) : (struct usage){0};
    struct usage amount = usage_minus(arriving, replaced);
    TRY(admit_at_name(run, to->parent, to->name, replaced, amount));
    return admit(run, to->parent, amount, node);
}

/* Makes what is missing of the directory's shadow. NULL if an ephemeral is in the way. */
static struct node *make_shadow(struct run *run, const struct node *directory)
{
    struct tree *tree = run->tree;
    VECTOR(const struct node *) path = {0};
    for (; directory->parent != NULL; directory = directory->parent)
        vector_append(&path, directory);
    struct node *shadow = state_node(tree, ID_QUOTA);
    while (path.count > 0 && shadow->life != LIFE_EPHEMERAL) {
        struct dentry dentry = {shadow, .name = node_name(path.items[--path.count])};
        shadow = children_find(tree, dentry.parent, dentry.name);
        if (shadow != NULL)
            continue;
        tree->entries.length = 0;
        buffer_put(&tree->entries, dentry.parent->acl->entries);
        family_make(run, &dentry, dentry.parent->acl->bits);
        shadow = run->node;
    }
    vector_free(&path);
    return shadow->life != LIFE_EPHEMERAL ? shadow : NULL;
}

struct node *quota_to_follow(const struct run *run, const struct node *node)
{
    struct tree *tree = run->tree;
    const struct node *shadow =
        tree->format_1 || !node_is_directory(node) ? NULL : node_shadow(tree, node);
    return shadow != NULL && !node_is_in_shadows(node) ? state_node(tree, shadow->id) : NULL;
}

/* The node that holds a quota's limits also serves as the shadow of a directory of that name. */
static bool is_spare(const struct node *shadow)
{
    return node_is_directory(shadow) && node_child_count(shadow) == 0 && shadow->data_length == 0;
}

void quota_follow(const struct run *run, struct node *shadow, const struct node *node)
{
    struct tree *tree = run->tree;
    if (node_is_in_shadows(node))
        return;
    struct run inner = {tree, &(struct op){.type = NODE_DIRECTORY}, &(struct op_result){0},
                        .caller = &(struct caller){.superuser = true}};
    struct dentry to = {make_shadow(&inner, node->parent), .name = node_name(node)};
    if (to.parent == NULL)
        return;
    to.node = children_find(tree, to.parent, to.name);
    if (to.node != NULL && !is_spare(to.node))
        return;
    struct node *left = shadow->parent;
    rename_move(&inner, shadow, &to);
    while (!left->reserved && is_spare(left)) {
        struct node *above = left->parent;
        family_delete(tree, left);
        left = above;
    }
}

#include "engine/state/usage.h"

#include "engine/state/holds.h"

static struct weight plus(struct weight a, struct weight b)
{
    return (struct weight){usage_plus(a.stored, b.stored), usage_plus(a.drafted, b.drafted)};
}

static struct weight minus(struct weight a, struct weight b)
{
    return (struct weight){usage_minus(a.stored, b.stored), usage_minus(a.drafted, b.drafted)};
}

struct weight usage_of_node(const struct tree *tree, const struct node *node)
{
    struct weight weight = {.stored = {1, node->data_length}};
    const struct node_holds *holds =
        tree->ledger.totals.drafts > 0 ? holds_on(tree, node->id) : NULL;
    if (holds != NULL) {
        weight.drafted = (struct usage){holds->drafted_children, holds->drafted_children_bytes};
        if (holds->drafted_value_bytes > node->data_length)
            weight.drafted.bytes += holds->drafted_value_bytes - node->data_length;
    }
    return weight;
}

struct weight usage_of_subtree(const struct tree *tree, const struct node *node)
{
    struct weight own = usage_of_node(tree, node);
    return node->has_extra ? plus(own, node_extra(node)->below) : own;
}

static void add_to_parent(const struct node *node, struct weight change)
{
    struct weight *below = &node_extra(node->parent)->below;
    *below = plus(*below, change);
}

static void add_above(struct tree *tree, const struct node *node, struct weight change)
{
    if (memcmp(&change, &(struct weight){0}, sizeof change) == 0)
        return;
    for (; node->linked; node = node->parent) {
        add_to_parent(node, change);
        tree->ledger.climbed++;
    }
}

void usage_changed(struct tree *tree, const struct node *node, struct weight before)
{
    add_above(tree, node, minus(usage_of_node(tree, node), before));
}

void usage_link(struct tree *tree, struct node *node)
{
    node->linked = true;
    add_above(tree, node, usage_of_subtree(tree, node));
}

void usage_unlink(struct tree *tree, struct node *node)
{
    add_above(tree, node, minus((struct weight){0}, usage_of_subtree(tree, node)));
    node->linked = false;
}

void usage_link_to_parent(struct tree *tree, struct node *node)
{
    node->linked = true;
    add_to_parent(node, usage_of_subtree(tree, node));
}

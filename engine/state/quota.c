#include "engine/quota.h"

#include <inttypes.h>

#include "engine/base/vector.h"
#include "engine/state/usage.h"

/* Every write below a quota reads its text, so a longer one is no quota. */
#define LIMITS_TEXT_BYTES 256

typedef VECTOR(const struct node *) node_vector;

struct usage node_usage(const struct tree *tree, const struct node *node)
{
    return usage_of_subtree(tree, node).stored;
}

struct usage node_usage_with_drafts(const struct tree *tree, const struct node *node)
{
    return weight_in_all(usage_of_subtree(tree, node));
}

bool tree_keeps_quotas(const struct tree *tree)
{
    return state_node(tree, ID_QUOTA) != NULL;
}

bool node_is_in_shadows(const struct node *node)
{
    while (node != NULL && !node->reserved)
        node = node->parent;
    return node != NULL && node->id == ID_QUOTA;
}

/* ZooKeeper writes "count=5,bytes=-1=;byteHardLimit=9;countHardLimit=-1". As there, what follows a
 * second "=" is ignored, and a negative number is no limit. */
static void decode_pair(struct slice pair, struct quota *quota)
{
    struct slice key = slice_trim(slice_cut(&pair, '='));
    uint64_t *limit = slice_is(key, "count")            ? &quota->soft.nodes
                      : slice_is(key, "bytes")          ? &quota->soft.bytes
                      : slice_is(key, "countHardLimit") ? &quota->hard.nodes
                      : slice_is(key, "byteHardLimit")  ? &quota->hard.bytes
                                                        : NULL;
    if (limit != NULL && !slice_to_number(slice_trim(slice_cut(&pair, '=')), INT64_MAX, limit))
        *limit = QUOTA_UNLIMITED;
}

void quota_encode(struct buffer *text, const struct quota *quota)
{
    buffer_printf(text,
                  "count=%" PRId64 ",bytes=%" PRId64 "=;byteHardLimit=%" PRId64
                  ";countHardLimit=%" PRId64,
                  (int64_t)quota->soft.nodes, (int64_t)quota->soft.bytes,
                  (int64_t)quota->hard.bytes, (int64_t)quota->hard.nodes);
}

static bool quota_of_shadow(const struct tree *tree, const struct node *shadow, struct quota *quota)
{
    *quota = QUOTA_NONE;
    const struct node *limits =
        shadow != NULL ? children_find(tree, shadow, slice_text(QUOTA_LIMITS_NAME)) : NULL;
    if (limits == NULL || limits->data_length > LIMITS_TEXT_BYTES)
        return false;
    for (struct slice rest = node_data(limits); rest.length > 0;)
        for (struct slice group = slice_cut(&rest, ';'); group.length > 0;)
            decode_pair(slice_cut(&group, ','), quota);
    return memcmp(quota, &QUOTA_NONE, sizeof *quota) != 0;
}

/* The nodes from `node` up to `top`, which is left out. */
static node_vector ancestry(const struct node *node, uint64_t top)
{
    node_vector nodes = {0};
    for (; node->id != top; node = node->parent)
        vector_append(&nodes, node);
    return nodes;
}

/* Follows the node's path through the shadows, and returns its own. `visit` may be NULL. */
static const struct node *descend(const struct tree *tree, const struct node *node,
                                  quota_visitor *visit, void *context)
{
    const struct node *shadow = state_node(tree, ID_QUOTA);
    if (shadow == NULL || node_child_count(shadow) == 0)
        return NULL;
    node_vector path = ancestry(node, ID_ROOT);
    for (const struct node *top = tree_root(tree); shadow != NULL;) {
        struct quota quota;
        if (visit != NULL && quota_of_shadow(tree, shadow, &quota))
            visit(context, top, &quota);
        if (path.count == 0)
            break;
        top = path.items[--path.count];
        shadow = children_find(tree, shadow, node_name(top));
    }
    vector_free(&path);
    return shadow != NULL && node_child_count(shadow) > 0 ? shadow : NULL;
}

const struct node *node_shadow(const struct tree *tree, const struct node *node)
{
    return descend(tree, node, NULL, NULL);
}

bool node_quota(const struct tree *tree, const struct node *node, struct quota *quota)
{
    for (size_t i = 0; i < tree->copied_quotas.count; i++) {
        *quota = tree->copied_quotas.items[i].quota;
        if (tree->copied_quotas.items[i].node == node->id)
            return true;
    }
    return quota_of_shadow(tree, node_shadow(tree, node), quota);
}

bool name_quota(const struct tree *tree, const struct node *parent, struct slice name,
                struct quota *quota)
{
    const struct node *above = node_shadow(tree, parent);
    return quota_of_shadow(tree, above != NULL ? children_find(tree, above, name) : NULL, quota);
}

void node_each_quota(const struct tree *tree, const struct node *node, quota_visitor *visit,
                     void *context)
{
    if (tree->copied_quotas.count == 0) {
        descend(tree, node, visit, context);
        return;
    }
    node_vector path = ancestry(node, ID_ROOT);
    vector_append(&path, tree_root(tree));
    while (path.count > 0) {
        const struct node *top = path.items[--path.count];
        struct quota quota;
        if (node_quota(tree, top, &quota))
            visit(context, top, &quota);
    }
    vector_free(&path);
}

bool node_put_quota_stats(const struct tree *tree, const struct node *node, struct buffer *text)
{
    if (!slice_is(node_name(node), QUOTA_STATS_NAME) || !node_is_in_shadows(node))
        return false;
    node_vector path = ancestry(node->parent, ID_QUOTA);
    const struct node *top = tree_root(tree);
    while (top != NULL && path.count > 0)
        top = children_find(tree, top, node_name(path.items[--path.count]));
    vector_free(&path);
    struct usage usage = top != NULL ? node_usage(tree, top) : (struct usage){0};
    buffer_printf(text, "count=%" PRIu64 ",bytes=%" PRIu64, usage.nodes, usage.bytes);
    return true;
}

const struct node *tree_over_soft_quota(const struct tree *tree)
{
    return state_node(tree, tree->over_soft_quota);
}

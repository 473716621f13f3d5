/* Quotas, as their readers see them. They are stored as ZooKeeper stores them, so zkCli, snapshots
 * and backups need nothing more: the limits of /a/b are the text of the node
 * /zookeeper/quota/a/b/zookeeper_limits. Its parent is the *shadow* of /a/b. The rules are in
 * ops/quota.c. */
#pragma once

#include "engine/tree.h"

#define QUOTA_PATH "/zookeeper/quota"
#define QUOTA_LIMITS_NAME "zookeeper_limits"
#define QUOTA_STATS_NAME "zookeeper_stats"
#define QUOTA_UNLIMITED UINT64_MAX

/* Bytes are those of values. Names and ACLs are not counted. */
struct usage {
    uint64_t nodes;
    uint64_t bytes;
};

struct quota {
    struct usage hard; /* growth past these is refused */
    struct usage soft; /* and past these it is logged */
};

#define QUOTA_NONE \
    ((struct quota){{QUOTA_UNLIMITED, QUOTA_UNLIMITED}, {QUOTA_UNLIMITED, QUOTA_UNLIMITED}})

/* Of the node and all below it. Each takes constant time. */
struct usage node_usage(const struct tree *tree, const struct node *node);
struct usage node_usage_with_drafts(const struct tree *tree, const struct node *node);

/* False for a mirror of another tree, whose /zookeeper means nothing here. */
bool tree_keeps_quotas(const struct tree *tree);

/* Is it /zookeeper/quota, or below that? */
bool node_is_in_shadows(const struct node *node);

/* NULL if no quota is set at the node's path or below it. */
const struct node *node_shadow(const struct tree *tree, const struct node *node);

/* The node's own quota. False, with QUOTA_NONE, if it has none. */
bool node_quota(const struct tree *tree, const struct node *node, struct quota *quota);

/* The same for a name in `parent`, whether or not a node has it. */
bool name_quota(const struct tree *tree, const struct node *parent, struct slice name,
                struct quota *quota);

/* Calls `visit` for each quota on `node` or above it, outermost first. */
typedef void quota_visitor(void *context, const struct node *top, const struct quota *quota);
void node_each_quota(const struct tree *tree, const struct node *node, quota_visitor *visit,
                     void *context);

/* Appends the text of a zookeeper_limits node. */
void quota_encode(struct buffer *text, const struct quota *quota);

/* What a zookeeper_stats node stores is never shown. If `node` is one, appends the usage that is
 * shown instead, and returns true. */
bool node_put_quota_stats(const struct tree *tree, const struct node *node, struct buffer *text);

/* The top of a subtree that the last record made grow past a soft limit, or NULL. */
const struct node *tree_over_soft_quota(const struct tree *tree);

/* The nodes that every tree starts with, as ZooKeeper's does. */
#include <sys/stat.h>

#include "engine/apply.h"
#include "engine/state/edit.h"

/* Open. */
static void permit_world(struct tree *tree, struct node *node, uint32_t permissions, uint32_t bits)
{
    tree->entries.length = 0;
    acl_put(&tree->entries,
            (struct acl_entry){permissions, slice_text("world"), slice_text("anyone")});
    edit_set_acl(tree, node, buffer_slice(&tree->entries), bits);
}

static void add(struct tree *tree, uint64_t id, uint64_t parent, const char *name,
                enum node_type type)
{
    struct node *node = edit_make(tree);
    CHECK(node->id == id);
    node->parent = state_node(tree, parent);
    node->type = type & 3;
    node->reserved = true;
    edit_set_value(tree, node, slice_text(name), slice_of("", 0));
    permit_world(tree, node, PERMIT_READ, 0);
    edit_close(tree, node);
    if (node->parent == NULL)
        return;
    /* These do not count as made: the root's first sequential child is number 0. */
    edit_set_counters(tree, node->parent, node_counters(node->parent));
    edit_link(tree, node);
}

struct tree *tree_create(uint64_t seed)
{
    struct tree *tree = state_create(seed);
    add(tree, ID_ROOT, 0, "", NODE_DIRECTORY);
    add(tree, ID_ZOOKEEPER, ID_ROOT, "zookeeper", NODE_DIRECTORY);
    add(tree, ID_CONFIG, ID_ZOOKEEPER, "config", NODE_FILE);
    add(tree, ID_QUOTA, ID_ZOOKEEPER, "quota", NODE_DIRECTORY);
    return tree;
}

void tree_open_root(struct tree *tree, bool sticky)
{
    static const uint64_t ids[] = {ID_ROOT, ID_ZOOKEEPER, ID_QUOTA};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        struct node *node = state_node(tree, ids[i]);
        edit_open(tree, node);
        permit_world(tree, node, PERMIT_ALL, sticky ? S_ISVTX : 0);
        edit_close(tree, node);
        state_tell(tree, (struct change){CHANGE_ACL, .node = node});
    }
}

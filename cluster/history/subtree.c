#include "cluster/history/subtree.h"

static struct subtree_node describe(const struct tree *tree, const struct node *node)
{
    struct subtree_node shown = {
        .name = node_name(node),
        .data = node_data(node),
        .null_data = node->null_data,
        .type = node->type,
        .life = node->life,
        .acl_bits = node->acl->bits,
        .ownership = acl_ownership(node->acl, node_is_directory(node)),
        .modified = node_modified(node),
        .ttl_ms = node_ttl_ms(node),
        .locked = tree_is_locked(tree, node),
    };
    tree_stat(tree, node, &shown.stat);
    shown.sequence = ((uint64_t)shown.stat.cversion + shown.stat.num_children) / 2;
    return shown;
}

static void refuse(struct answer_writer *writer, struct slice path)
{
    answer_put_text(writer, PART_FAILURE, "you may not read %.*s, or might not then",
                    SLICE_FORMAT(path));
}

static bool put_nodes(struct answer_writer *writer, const struct tree *tree, const struct node *top,
                      size_t top_depth, struct rights *rights)
{
    struct buffer path = {0};
    struct buffer acl = {0};
    const struct node *node = NULL;
    while (writer->error == 0 && (node = tree_next_within(tree, top, node)) != NULL) {
        rights_path(rights, node, &path);
        size_t depth = count_names(buffer_slice(&path)) - top_depth;
        unsigned granted =
            rights_on(rights, (struct sighting){node, buffer_slice(&path), .unknown_names = depth});
        if (!(granted & MAY_READ)) {
            refuse(writer, buffer_slice(&path));
            break;
        }
        struct part part = {PART_NODE, .node = describe(tree, node)};
        part.node.depth = (uint32_t)depth;
        part.node.acl = rights_show_acl(node->acl->entries, granted, &acl);
        answer_put(writer, &part);
    }
    buffer_free(&path);
    buffer_free(&acl);
    return node == NULL;
}

void subtree_answer(struct answer_writer *writer, const struct tree *tree, struct slice path,
                    struct rights *rights)
{
    if (!rights_reach(rights, tree, path)) {
        refuse(writer, path);
        return;
    }
    const struct node *top = rights_find(rights, tree, path);
    answer_put(writer, &(struct part){PART_INSTANT, .zxid = tree_zxid(tree)});
    if (top == NULL || put_nodes(writer, tree, top, count_names(path), rights))
        answer_put(writer, &(struct part){.kind = PART_END});
}

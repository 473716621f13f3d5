#include "engine/node.h"

#include "engine/state/state.h"

_Static_assert(sizeof(struct node) <= 72, "a million small nodes must fit in 200 MB");

uint32_t node_slot(const struct node *node)
{
    return slot_of_id(node->id);
}

uint32_t node_child_count(const struct node *node)
{
    return node->has_extra ? node_extra(node)->children.count : 0;
}

int64_t node_modified(const struct node *node)
{
    int64_t children_time = node_counters(node).children_time;
    return children_time != 0 ? children_time : node->mtime;
}

uint64_t node_ttl_ms(const struct node *node)
{
    return node_counters(node).ttl_ms;
}

uint64_t node_moved_zxid(const struct node *node)
{
    return node_counters(node).moved;
}

void node_path(const struct node *node, struct buffer *path)
{
    size_t length = node->parent == NULL;
    for (const struct node *at = node; at->parent != NULL; at = at->parent)
        length += 1 + (size_t)at->name_length;
    char *start = buffer_reserve(path, length + 1);
    char *end = start + length;
    path->length += length;
    *start = '/';
    *end = '\0';
    for (const struct node *at = node; at->parent != NULL; at = at->parent) {
        end -= at->name_length;
        slice_copy(end, node_name(at));
        *--end = '/';
    }
}

bool node_is_within(const struct node *node, const struct node *top)
{
    while (node != NULL && node != top)
        node = node->parent;
    return node != NULL;
}

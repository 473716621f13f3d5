#include "cluster/history/copies.h"

#include <stdlib.h>

struct copy {
    struct table_link link;
    struct ownership ownership;
    uint32_t data_length;
    uint32_t acl_length;
    char bytes[]; /* the data, then the ACL */
};

struct entry_state state_of_node(const struct node *node)
{
    return (struct entry_state){true, node_data(node),
                                acl_ownership(node->acl, node_is_directory(node)),
                                node->acl->entries};
}

struct entry_state copies_find(const struct table *copies, uint64_t id)
{
    struct table_link *link = table_find(copies, id);
    if (link == NULL)
        return (struct entry_state){0};
    const struct copy *copy = CONTAINER_OF(link, struct copy, link);
    return (struct entry_state){true, slice_of(copy->bytes, copy->data_length), copy->ownership,
                                slice_of(copy->bytes + copy->data_length, copy->acl_length)};
}

void copies_put(struct table *copies, const struct node *node)
{
    struct entry_state state = state_of_node(node);
    struct copy *copy = reallocate(NULL, sizeof *copy + state.data.length + state.acl.length);
    copy->ownership = state.ownership;
    copy->data_length = (uint32_t)state.data.length;
    copy->acl_length = (uint32_t)state.acl.length;
    slice_copy(slice_copy(copy->bytes, state.data), state.acl);
    copies_remove(copies, node->id);
    table_insert(copies, &copy->link, node->id);
}

void copies_put_subtree(struct table *copies, const struct tree *tree, const struct node *top)
{
    for (const struct node *node = NULL; (node = tree_next_within(tree, top, node)) != NULL;)
        copies_put(copies, node);
}

void copies_remove(struct table *copies, uint64_t id)
{
    struct table_link *link = table_find(copies, id);
    if (link == NULL)
        return;
    table_remove(copies, link);
    free(CONTAINER_OF(link, struct copy, link));
}

void copies_clear(struct table *copies)
{
    table_for_each (link, copies)
        free(CONTAINER_OF(link, struct copy, link));
    table_free(copies);
    *copies = (struct table){0};
}

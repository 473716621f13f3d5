#include "engine/state/sparse.h"

#include "engine/state/edit.h"

struct sparse_slot {
    struct table_link link;
    struct node node;
};

struct tree *sparse_create(uint64_t seed)
{
    struct tree *tree = state_create(seed);
    tree->sparse = true;
    tree->ledger.slot_count = UINT32_MAX;
    return tree;
}

struct node *state_sparse_slot(const struct tree *tree, uint32_t slot)
{
    static struct node vacant; /* nothing writes to it */
    struct table_link *link = table_find(&tree->sparse_slots, slot);
    return link != NULL ? &CONTAINER_OF(link, struct sparse_slot, link)->node : &vacant;
}

struct node *sparse_add(struct tree *tree, uint64_t id)
{
    struct sparse_slot *slot = allocate(sizeof *slot);
    slot->node.id = id;
    table_insert(&tree->sparse_slots, &slot->link, slot_of_id(id));
    return &slot->node;
}

void sparse_remove(struct tree *tree, uint64_t id)
{
    struct table_link *link = table_find(&tree->sparse_slots, slot_of_id(id));
    table_remove(&tree->sparse_slots, link);
    free(CONTAINER_OF(link, struct sparse_slot, link));
    tree->ledger.vacant = NULL;
}

void sparse_clear(struct tree *tree)
{
    table_for_each (link, &tree->sparse_slots) {
        struct sparse_slot *slot = CONTAINER_OF(link, struct sparse_slot, link);
        edit_free_parts(tree, &slot->node);
        free(slot);
    }
    table_free(&tree->sparse_slots);
    tree->ledger.slot_count = 0;
}

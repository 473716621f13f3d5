#include "engine/state/slots.h"

#include <sys/param.h>

#include "engine/state/edit.h"

/* A sweep waits for this many empty chunks, and for one in this many to be empty. */
#define SWEEP_CHUNKS 8

/* Retired chunks point here, so that readers find vacant slots. Nothing writes to it. */
static struct node no_slots[SLOTS_PER_CHUNK];

bool chunk_is_retired(const struct chunk *chunk)
{
    return chunk->slots == no_slots;
}

static uint32_t whole_chunks(const struct tree *tree)
{
    return tree->ledger.slot_count / SLOTS_PER_CHUNK;
}

struct node *slots_add(struct tree *tree)
{
    uint32_t slot = tree->ledger.slot_count++;
    CHECK(slot < UINT32_MAX);
    if (slot / SLOTS_PER_CHUNK == tree->chunks.count)
        vector_append(&tree->chunks, (struct chunk){.slots = pool_take_page(&tree->pool)});
    struct node *node = state_slot(tree, slot);
    *node = (struct node){.id = slot + 1};
    return node;
}

bool slots_add_retired(struct tree *tree, uint32_t tenants)
{
    if (tree->ledger.slot_count % SLOTS_PER_CHUNK != 0 || tree->ledger.slot_count > INT32_MAX)
        return false;
    vector_append(&tree->chunks, ((struct chunk){no_slots, .tenants = tenants}));
    tree->ledger.slot_count += SLOTS_PER_CHUNK;
    tree->retired_chunks++;
    return true;
}

void slots_count(struct tree *tree, const struct node *slot, bool taken)
{
    if (tree->trial || tree->sparse)
        return;
    struct chunk *chunk = &tree->chunks.items[node_slot(slot) / SLOTS_PER_CHUNK];
    if (taken)
        tree->used_chunks += chunk->taken++ == 0;
    else
        tree->used_chunks -= --chunk->taken == 0;
}

void slots_count_all(struct tree *tree)
{
    for (uint32_t slot = 0; slot < tree->ledger.slot_count; slot++)
        if (state_slot(tree, slot)->bytes != NULL)
            slots_count(tree, state_slot(tree, slot), true);
}

/* Puts the chunk's vacant slots first in the list, in their order. */
static void list_vacant(struct tree *tree, uint32_t index)
{
    uint32_t first = index * SLOTS_PER_CHUNK;
    for (uint32_t slot = MIN(first + SLOTS_PER_CHUNK, tree->ledger.slot_count); slot-- > first;) {
        struct node *node = state_slot(tree, slot);
        if (node->bytes == NULL && edit_may_reuse(node)) {
            node->parent = tree->ledger.vacant;
            tree->ledger.vacant = node;
        }
    }
}

bool slots_revive(struct tree *tree)
{
    for (uint32_t index = 0; tree->retired_chunks > 0 && index < whole_chunks(tree); index++) {
        struct chunk *chunk = &tree->chunks.items[index];
        struct node model = {.id = ((uint64_t)chunk->tenants << 32) + index * SLOTS_PER_CHUNK};
        if (!chunk_is_retired(chunk) || !edit_may_reuse(&model))
            continue;
        chunk->slots = pool_take_page(&tree->pool);
        for (uint32_t i = 0; i < SLOTS_PER_CHUNK; i++)
            chunk->slots[i] = (struct node){.id = model.id + i + 1};
        tree->retired_chunks--;
        list_vacant(tree, index);
        return true;
    }
    return false;
}

void slots_retire(struct tree *tree, const struct node *slot)
{
    struct chunk *chunk = &tree->chunks.items[node_slot(slot) / SLOTS_PER_CHUNK];
    for (uint32_t i = 0; i < SLOTS_PER_CHUNK; i++)
        chunk->tenants = MAX(chunk->tenants, (uint32_t)(chunk->slots[i].id >> 32));
    pool_give_page(&tree->pool, chunk->slots);
    chunk->slots = no_slots;
    tree->retired_chunks++;
}

void slots_sweep(struct tree *tree)
{
    uint32_t chunks = howmany(tree->ledger.slot_count, SLOTS_PER_CHUNK);
    /* A trial that was refused may have added some. */
    while (tree->chunks.count > chunks)
        pool_give_page(&tree->pool, tree->chunks.items[--tree->chunks.count].slots);
    uint32_t empty = chunks - tree->retired_chunks - tree->used_chunks;
    if (empty < SWEEP_CHUNKS || empty < tree->used_chunks / SWEEP_CHUNKS)
        return;
    tree->ledger.vacant = NULL;
    for (uint32_t index = chunks; index-- > 0;) {
        const struct chunk *chunk = &tree->chunks.items[index];
        if (chunk_is_retired(chunk) || chunk->taken == SLOTS_PER_CHUNK)
            continue;
        if (chunk->taken == 0 && index < whole_chunks(tree))
            slots_retire(tree, chunk->slots);
        else
            list_vacant(tree, index);
    }
}

#include "engine/state/state.h"

#include <stdlib.h>

#include "engine/state/edit.h"
#include "engine/state/feed_items.h"
#include "engine/state/holds.h"
#include "engine/state/keys.h"
#include "engine/state/origins.h"
#include "engine/state/sparse.h"

/* AddressSanitizer sees a stray access only in a block that came from malloc. */
#ifdef __SANITIZE_ADDRESS__
#define LARGEST_POOLED 0
#else
#define LARGEST_POOLED POOL_LARGEST
#endif

struct tree *state_create(uint64_t seed)
{
    struct tree *tree = allocate(sizeof *tree);
    tree->seed = seed;
    pool_init(&tree->pool, LARGEST_POOLED);
    list_init(&tree->mortals);
    list_init(&tree->holds);
    return tree;
}

void tree_destroy(struct tree *tree)
{
    if (tree == NULL)
        return;
    tree->listener = NULL;
    list_for_each (link, &tree->holds)
        holds_remove(tree, CONTAINER_OF(link, struct hold, in_tree));
    table_for_each (link, &tree->sessions)
        sessions_remove(tree, CONTAINER_OF(link, struct session, link));
    origins_clear(tree);
    keys_clear(tree);
    vector_free(&tree->copied_quotas);
    if (tree->sparse)
        sparse_clear(tree);
    for (uint32_t slot = 0; slot < tree->ledger.slot_count; slot++)
        edit_free_parts(tree, state_slot(tree, slot));
    pool_free(&tree->pool);
    vector_free(&tree->chunks);
    table_for_each (link, &tree->acls)
        free(CONTAINER_OF(link, struct acl, link));
    table_free(&tree->acls);
    table_free(&tree->sessions);
    table_free(&tree->holds_by_key);
    table_free(&tree->holds_by_node);
    table_free(&tree->rivals);
    buffer_free(&tree->journal);
    buffer_free(&tree->ops);
    buffer_free(&tree->op_results);
    buffer_free(&tree->name);
    buffer_free(&tree->entries);
    free(tree);
}

struct node *state_node(const struct tree *tree, uint64_t id)
{
    if (slot_of_id(id) >= tree->ledger.slot_count)
        return NULL;
    struct node *node = state_slot(tree, slot_of_id(id));
    return node->id == id && node->bytes != NULL ? node : NULL;
}

struct counters node_counters(const struct node *node)
{
    return node->has_extra ? node_extra(node)->counters : (struct counters){.pzxid = node->czxid};
}

void state_tell(struct tree *tree, struct change change)
{
    change.zxid = tree->zxid;
    if (tree->shares.count > 0 && !tree->trial)
        feeds_note_change(tree, &change);
    if (tree->listener != NULL && !tree->trial)
        tree->listener(tree->listener_context, &change);
}

void state_toggle(struct tree *tree, const uint64_t *fields, size_t count, struct slice bytes)
{
    if (tree->blind)
        return;
    uint64_t portable[16];
    CHECK(count <= COUNT_OF(portable));
    for (size_t i = 0; i < count; i++)
        portable[i] = htole64(fields[i]);
    tree->ledger.digest ^=
        slice_hash(slice_of(portable, count * sizeof *portable), slice_hash(bytes, 0));
}

int64_t state_read_time(struct reader *reader)
{
    int64_t time = (int64_t)reader_varint(reader);
    if (time >= -LIMIT_TIME_MS && time <= LIMIT_TIME_MS)
        return time;
    reader_fail(reader);
    return 0;
}

#include "tests/unit/engine/world.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/snapshot.h"

static void hear(void *context, const struct change *change)
{
    static const char *const words[] = {
        [CHANGE_CREATED] = "created", [CHANGE_DELETED] = "deleted", [CHANGE_DATA] = "data",
        [CHANGE_ACL] = "acl",         [CHANGE_MTIME] = "mtime",     [CHANGE_RENAMED] = "renamed",
        [CHANGE_RETYPED] = "retyped", [CHANGE_GRANTED] = "granted",
    };
    struct buffer *heard = &((struct world *)context)->heard;
    if (change->kind >= COUNT_OF(words))
        return;
    buffer_printf(heard, "%s%s ", heard->length > 0 ? ", " : "", words[change->kind]);
    if (change->node != NULL)
        node_path(change->node, heard);
    else
        buffer_printf(heard, "%" PRIu64, change->hold->key);
}

int world_set_up(void **state)
{
    struct world *world = allocate(sizeof *world);
    *world = (struct world){tree_create(1), .time = 1000, .caller.superuser = true};
    tree_listen(world->tree, hear, world);
    *state = world;
    return 0;
}

int world_tear_down(void **state)
{
    struct world *world = *state;
    world_reload(world); /* whatever a test leaves must survive a snapshot */
    tree_destroy(world->tree);
    buffer_free(&world->heard);
    buffer_free(&world->scratch);
    free(world);
    return 0;
}

enum error world_apply(struct world *world, const struct op *ops, size_t count)
{
    struct buffer bytes = {0};
    assert_true(txn_encode(&bytes, &(struct txn){world->session, world->caller, .ops = ops,
                                                 .count = count, .format_1 = world->format_1}));
    world->result = *tree_apply(world->tree, tree_zxid(world->tree) + 1, world->time,
                                &(struct envelope){0}, buffer_slice(&bytes));
    buffer_free(&bytes);
    return world->result.error;
}

uint64_t world_open_session(struct world *world)
{
    world->session = 0;
    DO(world, OP(OP_SESSION_OPEN, .number = 5000, .data = TEXT("0123456789abcdef")));
    world->session = world->result.ops[0].id;
    return world->session;
}

static bool load(void *loader, struct slice piece)
{
    return snapshot_load_piece(loader, piece);
}

struct tree *copy_by_snapshot(const struct tree *tree, uint64_t seed)
{
    struct snapshot_loader *loader = snapshot_load_begin(seed);
    assert_true(snapshot_encode(tree, load, loader));
    struct tree *copy = snapshot_load_end(loader);
    assert_non_null(copy);
    struct tree_totals totals[] = {tree_totals(tree), tree_totals(copy)};
    assert_memory_equal(&totals[0], &totals[1], sizeof *totals);
    assert_int_equal(tree_zxid(copy), tree_zxid(tree));
    return copy;
}

void world_reload(struct world *world)
{
    struct tree *copy = copy_by_snapshot(world->tree, 2);
    tree_destroy(world->tree);
    world->tree = copy;
    tree_listen(copy, hear, world);
}

const struct node *world_node(struct world *world, const char *path)
{
    const struct node *node;
    tree_resolve(world->tree, slice_text(path), &(struct caller){.superuser = true}, &node);
    return node;
}

struct node_stat world_stat(struct world *world, const char *path)
{
    struct node_stat stat;
    assert_non_null(world_node(world, path));
    tree_stat(world->tree, world_node(world, path), &stat);
    return stat;
}

static const char *as_string(struct world *world, struct slice text)
{
    world->scratch.length = 0;
    buffer_printf(&world->scratch, "%.*s", SLICE_FORMAT(text));
    return world->scratch.data;
}

const char *world_data(struct world *world, const char *path)
{
    const struct node *node = world_node(world, path);
    return node != NULL ? as_string(world, node_data(node)) : "(absent)";
}

const char *world_take_heard(struct world *world)
{
    const char *heard = as_string(world, buffer_slice(&world->heard));
    world->heard.length = 0;
    return heard;
}

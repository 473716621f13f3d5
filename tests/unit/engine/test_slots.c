/* Chunks of slots that are retired and revived. */
#include <stdlib.h>

#include "engine/memory.h"
#include "engine/state/state.h"
#include "tests/unit/engine/world.h"

#define NODES 6000

static uint64_t ids[3][NODES];

static void make_all(struct world *world, uint64_t *made)
{
    for (size_t i = 0; i < NODES; i++) {
        DO(world, CREATE("/n", .flags = OP_SEQUENTIAL), OP(OP_CHECK, .target = AT("/")));
        made[i] = world->result.ops[0].id;
    }
}

static void delete_all(struct world *world, const uint64_t *made)
{
    for (size_t i = 0; i < NODES; i++)
        DO(world, OP(OP_DELETE, .target.base = made[i * 7 % NODES]));
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

static void no_id_is_given_twice_and_a_reloaded_copy_gives_the_same(void **state)
{
    struct world *world = *state;
    uint64_t idle = tree_memory(world->tree);
    make_all(world, ids[0]);
    delete_all(world, ids[0]);
    assert_true(world->tree->retired_chunks > 0);
    assert_int_equal(tree_memory(world->tree), idle);

    struct world copy = *world;
    copy.tree = copy_by_snapshot(world->tree, 5);
    uint32_t slots = world->tree->ledger.slot_count;
    for (size_t round = 1; round < COUNT_OF(ids); round++) {
        make_all(&copy, ids[round]);
        make_all(world, ids[round]);
        assert_int_equal(tree_digest(copy.tree), tree_digest(world->tree));
        assert_int_equal(tree_memory(copy.tree), tree_memory(world->tree));
        delete_all(&copy, ids[round]);
        delete_all(world, ids[round]);
    }
    assert_int_equal(world->tree->ledger.slot_count, slots);
    tree_destroy(copy.tree);

    uint64_t *all = (uint64_t *)ids;
    qsort(all, sizeof ids / sizeof *all, sizeof *all, compare);
    for (size_t i = 1; i < sizeof ids / sizeof *all; i++)
        assert_true(all[i] != all[i - 1]);
}

static void a_log_of_format_1_gets_the_ids_that_it_got_before(void **state)
{
    struct world *world = *state;
    world->format_1 = true;
    make_all(world, ids[0]);
    delete_all(world, ids[0]);
    make_all(world, ids[1]);
    for (size_t i = 0; i < NODES; i++)
        assert_int_equal(ids[1][NODES - 1 - i], ids[0][i * 7 % NODES] + ((uint64_t)1 << 32));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(no_id_is_given_twice_and_a_reloaded_copy_gives_the_same),
        WORLD_TEST(a_log_of_format_1_gets_the_ids_that_it_got_before),
    };
    return cmocka_run_group_tests_name("engine slots", tests, NULL, NULL);
}

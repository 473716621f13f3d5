/* A rehearsal tells no less than a transaction copies into drafts, and leaves no trace. */
#include <stdlib.h>

#include "engine/state/holds.h"
#include "tests/unit/engine/world.h"

#define DRAFT_KEYS 8

static uint32_t below(uint32_t limit)
{
    return (uint32_t)random() % limit;
}

static struct address random_address(void)
{
    static const char *const paths[] = {"/a", "/b", "/a/a", "/b/a", "/a0000000003"};
    if (below(8) == 0)
        return (struct address){5 + below(3) + ((uint64_t)below(2) << 32), slice_of("a", below(2))};
    return (struct address){0, slice_text(paths[below(COUNT_OF(paths))])};
}

static struct op random_op(bool alone)
{
    static const enum op_type kinds[] = {OP_CREATE, OP_CREATE, OP_CREATE, OP_SET_DATA,
                                         OP_RENAME, OP_DELETE, OP_RELEASE};
    static const uint32_t flags[] = {OP_APPEND, OP_APPEND,     OP_APPEND,    OP_KEEP,
                                     OP_EARLY,  OP_SEQUENTIAL, OP_VERSIONED, 0};
    struct op op = {kinds[below(COUNT_OF(kinds) - !alone)], .acl = OPEN_ACL};
    op.flags = flags[below(COUNT_OF(flags))];
    op.flags |= below(8) != 0 ? OP_OVERWRITE : 0;
    op.target = random_address();
    op.to = random_address();
    op.data = slice_of("some data", below(9));
    op.version = below(2);
    op.key = 1 + below(DRAFT_KEYS);
    if (alone && op.kind <= OP_SET_DATA && op.kind != OP_DELETE && below(4) != 0) {
        op.draft = op.key;
        op.flags |= below(6) != 0 && !(op.flags & OP_KEEP) ? OP_DRAFT : 0;
    }
    return op;
}

static uint64_t drafted_bytes(const struct world *world)
{
    uint64_t bytes = 0;
    for (uint64_t key = 1; key <= DRAFT_KEYS; key++) {
        const struct hold *hold = tree_hold(world->tree, world->session, key);
        bytes += hold != NULL ? hold->draft->data.length : 0;
    }
    return bytes;
}

/* Returns whether anything was copied. */
static bool apply_random(struct world *world)
{
    struct op ops[4];
    struct txn txn = {world->session, world->caller, .ops = ops, below(3) != 0 ? 1 : 2 + below(3)};
    for (size_t i = 0; i < txn.count; i++)
        ops[i] = random_op(txn.count == 1);
    uint64_t digest = tree_digest(world->tree);
    uint64_t before = drafted_bytes(world);
    uint64_t most = txn_copies_at_most(&txn, tree_totals(world->tree).drafts).bytes;
    world_take_heard(world);
    uint64_t rehearsed = tree_rehearse(world->tree, &txn).bytes;
    assert_int_equal(tree_digest(world->tree), digest);
    assert_heard(world, "");
    world_apply(world, ops, txn.count);
    if (ops[0].flags & OP_DRAFT)
        return false;
    assert_in_range(drafted_bytes(world), 0, before + rehearsed);
    assert_in_range(drafted_bytes(world), 0, before + most);
    return drafted_bytes(world) > before;
}

static void no_transaction_copies_more_than_was_foreseen(void **state)
{
    size_t copying = 0;
    for (unsigned seed = 1; seed <= 1000; seed++) {
        srandom(seed);
        world_set_up(state);
        world_open_session(*state);
        for (int step = 0; step < 100; step++)
            copying += apply_random(*state);
        world_tear_down(state);
    }
    assert_true(copying > 1000);
}

static void a_rehearsal_runs_at_the_zxid_that_the_transaction_will_have(void **state)
{
    struct world *world = *state;
    world_open_session(world);
    DO(world, CREATE("/f"));
    DO(world, SET("/f", "", .flags = OP_DRAFT, .draft = 1));
    struct op ops[] = {CREATE("/new"),
                       OP(OP_CHECK, .flags = OP_VERSIONED | OP_BY_MZXID, .target = AT("/new"),
                          .version = (int64_t)tree_zxid(world->tree) + 1),
                       SET("/f", "more", .flags = OP_APPEND)};
    struct txn txn = {world->session, world->caller, .ops = ops, COUNT_OF(ops)};
    assert_int_equal(tree_rehearse(world->tree, &txn).bytes, 4);
    assert_int_equal(world_apply(world, ops, COUNT_OF(ops)), ERROR_NONE);
}

static void a_copy_for_a_deep_file_counts_as_several(void **state)
{
    struct world *world = *state;
    world_open_session(world);
    struct address deep = {tree_root(world->tree)->id, TEXT("d")};
    for (int depth = 0; depth < 160; depth++) {
        DO(world, OP(OP_CREATE, .target = deep, .acl = OPEN_ACL));
        deep.base = world->result.ops[0].id;
    }
    DO(world, OP(OP_SET_DATA, .flags = OP_DRAFT, .target.base = deep.base, .draft = 1));
    struct op append = OP(OP_SET_DATA, .flags = OP_APPEND, .target.base = deep.base);
    struct txn txn = {world->session, world->caller, .ops = &append, 1};
    assert_int_equal(tree_rehearse(world->tree, &txn).count, 11);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_transaction_copies_more_than_was_foreseen),
        WORLD_TEST(a_rehearsal_runs_at_the_zxid_that_the_transaction_will_have),
        WORLD_TEST(a_copy_for_a_deep_file_counts_as_several),
    };
    return cmocka_run_group_tests_name("engine copies", tests, NULL, NULL);
}

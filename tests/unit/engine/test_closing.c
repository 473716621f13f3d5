#include "engine/closing.h"
#include "tests/unit/engine/world.h"

#define CLOSE OP(OP_SESSION_CLOSE)
#define LOCK(name) OP(OP_LOCK, .target = AT("/f"), .key = (name))

/* As a member's sessions are, it is opened from an origin. */
static uint64_t open_with_ephemerals(struct world *world, size_t count)
{
    struct envelope envelope = {.origin = 1, .incarnation = 1};
    struct buffer txn = {0};
    tree_apply(world->tree, tree_zxid(world->tree) + 1, 0, &envelope, slice_of("", 0));
    envelope.number = 1;
    txn_encode(&txn, &(struct txn){.ops = &OP(OP_SESSION_OPEN, .number = 1000), .count = 1});
    world->session =
        tree_apply(world->tree, tree_zxid(world->tree) + 1, 0, &envelope, buffer_slice(&txn))
            ->ops[0]
            .id;
    buffer_free(&txn);
    for (size_t i = 0; i < count; i++)
        DO(world, CREATE("/e", .life = LIFE_EPHEMERAL, .flags = OP_SEQUENTIAL));
    return world->session;
}

static void a_session_at_the_limit_ends_at_one_zxid(void **state)
{
    struct world *world = *state;
    open_with_ephemerals(world, HOLDS_PER_CLOSE);
    DO(world, CLOSE);
    assert_int_equal(tree_totals(world->tree).ephemerals, 0);
    assert_int_equal(tree_totals(world->tree).sessions, 0);
}

static void a_larger_one_is_over_at_once_and_ends_in_parts(void **state)
{
    struct world *world = *state;
    uint64_t session = open_with_ephemerals(world, 2 * HOLDS_PER_CLOSE + 1);
    DO(world, CLOSE);
    world_reload(world);
    assert_null(tree_session(world->tree, session));
    assert_non_null(tree_closing_session(world->tree, session));
    EXPECT(world, ERROR_SESSION_EXPIRED, CREATE("/late"));
    EXPECT(world, ERROR_SESSION_EXPIRED, OP(OP_SESSION_MOVE, .number = 1000));
    DO(world, CLOSE);
    assert_int_equal(tree_totals(world->tree).ephemerals, 1);
    DO(world, CLOSE);
    assert_int_equal(tree_totals(world->tree).sessions, 0);
    EXPECT(world, ERROR_SESSION_EXPIRED, CLOSE);
}

static void a_closing_session_is_granted_no_lock(void **state)
{
    struct world *world = *state;
    uint64_t holder = world_open_session(world);
    DO(world, CREATE("/f", .data = TEXT("x")));
    DO(world, LOCK(1));
    uint64_t waiter = open_with_ephemerals(world, HOLDS_PER_CLOSE);
    DO(world, LOCK(2));
    DO(world, CLOSE);
    world->session = holder;
    DO(world, OP(OP_RELEASE, .key = 1));
    DO(world, LOCK(3));
    assert_int_equal(tree_hold(world->tree, waiter, 2)->held, LOCK_MODE_NONE);
    world->session = waiter;
    DO(world, CLOSE);
    assert_int_equal(tree_hold(world->tree, holder, 3)->held, LOCK_MODE_EXCLUSIVE);
}

static void a_close_of_format_1_replays_at_one_zxid(void **state)
{
    struct world *world = *state;
    open_with_ephemerals(world, HOLDS_PER_CLOSE + 1);
    world->format_1 = true;
    DO(world, CLOSE);
    assert_int_equal(tree_totals(world->tree).sessions, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_session_at_the_limit_ends_at_one_zxid),
        WORLD_TEST(a_larger_one_is_over_at_once_and_ends_in_parts),
        WORLD_TEST(a_closing_session_is_granted_no_lock),
        WORLD_TEST(a_close_of_format_1_replays_at_one_zxid),
    };
    return cmocka_run_group_tests_name("engine closing", tests, NULL, NULL);
}

#include <stdlib.h>

#include "engine/state/holds.h"
#include "tests/unit/engine/world.h"

#define LOCK(name, ...) OP(OP_LOCK, .target = AT("/f"), .key = (name), __VA_ARGS__)
#define RELEASE(name, ...) OP(OP_RELEASE, .key = (name), __VA_ARGS__)
#define CLOSE OP(OP_SESSION_CLOSE)
#define DRAFT(value) SET("/f", value, .flags = OP_DRAFT, .draft = 9)

static struct world *with_file(void **state)
{
    struct world *world = *state;
    world_open_session(world);
    DO(world, CREATE("/f", .data = TEXT("old")));
    world_take_heard(world);
    return world;
}

static void close_session(struct world *world, uint64_t session)
{
    world->session = session;
    DO(world, CLOSE);
    world->session = 0;
}

static void an_ephemeral_ends_with_its_key_or_its_session(void **state)
{
    struct world *world = with_file(state);
    DO(world, CREATE("/a", .life = LIFE_EPHEMERAL, .key = 1), CREATE("/b", .life = LIFE_EPHEMERAL));
    EXPECT(world, ERROR_EPHEMERAL_PARENT, CREATE("/a/child"));
    DO(world, RENAME("/a", "/moved"));
    world_take_heard(world);
    DO(world, RELEASE(1));
    assert_heard(world, "deleted /moved");
    DO(world, CLOSE);
    assert_heard(world, "deleted /b");
    EXPECT(world, ERROR_SESSION_EXPIRED, SET("/f", "from the ended session"));
}

static void an_ephemeral_name_has_one_writer(void **state)
{
    struct world *world = with_file(state);
    struct op op =
        CREATE("/master", .life = LIFE_EPHEMERAL, .flags = OP_OVERWRITE, .holder.pid = 1);
    DO(world, op);
    DO(world, op);
    op.holder.pid = 2;
    EXPECT(world, ERROR_NODE_EXISTS, op);
    op.holder.pid = 1;
    world_open_session(world);
    EXPECT(world, ERROR_NODE_EXISTS, op);
}

static void locks_are_granted_in_order_of_arrival(void **state)
{
    struct world *world = with_file(state);
    DO(world, LOCK(1, .flags = OP_SHARED));
    assert_true(world->result.ops[0].granted);
    DO(world, LOCK(2));
    assert_false(world->result.ops[0].granted);
    EXPECT(world, ERROR_WOULD_BLOCK, LOCK(3, .flags = OP_SHARED | OP_NO_WAIT));
    DO(world, LOCK(3, .flags = OP_SHARED));
    DO(world, LOCK(4, .flags = OP_SHARED));
    DO(world, LOCK(5));
    world_reload(world);
    DO(world, RELEASE(1));
    assert_heard(world, "granted 2");
    assert_int_equal(tree_hold(world->tree, world->session, 2)->zxid, world->result.zxid);
    DO(world, RELEASE(2));
    assert_heard(world, "granted 3, granted 4");
}

static void an_upgrade_keeps_its_shared_lock_while_it_waits(void **state)
{
    struct world *world = with_file(state);
    DO(world, LOCK(1, .flags = OP_SHARED));
    DO(world, LOCK(2, .flags = OP_SHARED));
    DO(world, LOCK(3));
    EXPECT(world, ERROR_WOULD_BLOCK, LOCK(2, .flags = OP_NO_WAIT));
    DO(world, LOCK(2));
    EXPECT(world, ERROR_DEADLOCK, LOCK(1));
    DO(world, RELEASE(1));
    assert_heard(world, "granted 2");
}

static void a_lock_excludes_across_replacement_and_deletion(void **state)
{
    struct world *world = with_file(state);
    DO(world, LOCK(1));
    DO(world, CREATE("/new", .type = NODE_FILE), RENAME("/new", "/f"));
    uint64_t id = world->result.ops[0].id;
    EXPECT(world, ERROR_WOULD_BLOCK, LOCK(2, .flags = OP_NO_WAIT));
    DO(world, DELETE("/f"));
    EXPECT(world, ERROR_WOULD_BLOCK, OP(OP_LOCK, .target.base = id, .key = 2, .flags = OP_NO_WAIT));
    DO(world, RELEASE(1));
    EXPECT(world, ERROR_NO_NODE, OP(OP_LOCK, .target.base = id, .key = 2));
    DO(world, OP(OP_LOCK, .target.base = id, .key = 2, .flags = OP_DETACHED));
}

static void an_ending_session_publishes_before_its_locks_go(void **state)
{
    struct world *world = with_file(state);
    uint64_t first = world->session;
    DO(world, LOCK(1));
    DO(world, LOCK(2));
    DO(world, DRAFT("ne"));
    DO(world, SET("/f", "w", .flags = OP_DRAFT, .draft = 9, .offset = 2));
    assert_data(world, "/f", "old");
    world_open_session(world);
    DO(world, LOCK(3));
    world_reload(world);
    close_session(world, first);
    assert_heard(world, "data /f, granted 3");
    assert_data(world, "/f", "new");
}

static void a_draft_is_not_published_over_a_later_value(void **state)
{
    struct world *world = with_file(state);
    DO(world, DRAFT("draft"));
    DO(world, SET("/f", "later"));
    DO(world, CREATE("/g", .flags = OP_DRAFT | OP_OVERWRITE, .draft = 8));
    DO(world, CREATE("/g"), DELETE("/g"));
    DO(world, CLOSE);
    assert_data(world, "/f", "later");
    assert_data(world, "/g", "(absent)");
}

static void the_younger_of_two_late_drafts_wins(void **state)
{
    struct world *world = with_file(state);
    uint64_t first = world->session;
    DO(world, DRAFT("older"));
    uint64_t second = world_open_session(world);
    DO(world, DRAFT("younger"));
    close_session(world, first);
    close_session(world, second);
    assert_data(world, "/f", "younger");
}

#define MANY_DRAFTS 12

/* Two sessions write drafts of one file in a random order, and the first then ends its own. Appends
 * what came of that. */
static void end_random_drafts(unsigned seed, bool at_once, struct buffer *outcome)
{
    void *state;
    srandom(seed);
    world_set_up(&state);
    struct world *world = state;
    if (seed % 2)
        DO(world, CREATE("/f"));
    uint64_t sessions[] = {world_open_session(world), world_open_session(world)};
    for (uint64_t step = 0; step < 3 * MANY_DRAFTS; step++) {
        uint64_t key = 1 + (step < MANY_DRAFTS ? step : (uint64_t)random() % MANY_DRAFTS);
        char value = (char)('A' + step);
        world->session = sessions[step >= MANY_DRAFTS && random() % 2];
        DO(world, CREATE("/f", .data = slice_of(&value, 1), .flags = OP_DRAFT | OP_OVERWRITE,
                         .draft = key));
    }
    world->session = sessions[0];
    for (uint64_t key = 1; key <= MANY_DRAFTS && !at_once; key++)
        DO(world, RELEASE(key));
    DO(world, CLOSE);
    buffer_printf(outcome, "%s at %d;", world_data(world, "/f"), world_stat(world, "/f").version);
    for (uint64_t key = 1; key <= MANY_DRAFTS; key++) {
        const struct hold *hold = tree_hold(world->tree, sessions[1], key);
        buffer_printf(outcome, " %d", hold != NULL ? hold->draft->superseded : -1);
    }
    world_tear_down(&state);
}

static void a_session_that_ends_publishes_its_drafts_as_if_one_by_one(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 500; seed++) {
        struct buffer at_once = {0};
        struct buffer one_by_one = {0};
        end_random_drafts(seed, true, &at_once);
        end_random_drafts(seed, false, &one_by_one);
        assert_string_equal(at_once.data, one_by_one.data);
        buffer_free(&at_once);
        buffer_free(&one_by_one);
    }
}

static void an_append_comes_after_a_late_draft(void **state)
{
    struct world *world = with_file(state);
    DO(world, DRAFT("a"));
    DO(world, SET("/f", "b", .flags = OP_APPEND));
    DO(world, CREATE("/g", .data = TEXT("a"), .flags = OP_DRAFT | OP_OVERWRITE, .draft = 8));
    DO(world, CREATE("/g", .data = TEXT("b"), .flags = OP_OVERWRITE | OP_APPEND));
    DO(world, CLOSE);
    assert_data(world, "/f", "ab");
    assert_data(world, "/g", "ab");
}

static void a_draft_claims_its_version_or_its_name(void **state)
{
    struct world *world = with_file(state);
    DO(world, SET("/f", "a", .flags = OP_DRAFT | OP_VERSIONED, .draft = 1));
    EXPECT(world, ERROR_BAD_VERSION, SET("/f", "b", .flags = OP_DRAFT | OP_VERSIONED, .draft = 2));
    EXPECT(world, ERROR_BAD_VERSION, DELETE("/f", .flags = OP_VERSIONED));
    DO(world, SET("/f", "a", .flags = OP_VERSIONED, .draft = 1));
    DO(world, CREATE("/m", .life = LIFE_EPHEMERAL, .flags = OP_DRAFT | OP_OVERWRITE, .draft = 3));
    EXPECT(world, ERROR_NODE_EXISTS, CREATE("/m"));
    DO(world, RELEASE(3, .flags = OP_DISCARD));
    DO(world, CREATE("/m"));
    assert_int_equal(tree_totals(world->tree).drafts, 0);
}

static void a_reservation_excludes_rivals_and_publishes_nothing(void **state)
{
    struct world *world = with_file(state);
    DO(world, SET("/f", "", .flags = OP_DRAFT | OP_RESERVE | OP_VERSIONED, .draft = 1));
    DO(world, CREATE("/g", .flags = OP_DRAFT | OP_RESERVE, .draft = 2));
    world_reload(world);
    EXPECT(world, ERROR_BAD_VERSION, SET("/f", "rival", .flags = OP_VERSIONED));
    EXPECT(world, ERROR_NODE_EXISTS, CREATE("/g"));
    assert_int_equal(tree_claim(world->tree, tree_root(world->tree), TEXT("g"))->key, 2);
    assert_null(tree_claim(world->tree, tree_root(world->tree), TEXT("h")));
    DO(world, CLOSE);
    assert_data(world, "/f", "old");
    assert_data(world, "/g", "(absent)");
}

static void a_draft_can_start_again_and_outlive_an_early_creation(void **state)
{
    struct world *world = with_file(state);
    DO(world, CREATE("/g", .data = TEXT("longer"), .flags = OP_DRAFT, .draft = 1));
    DO(world, CREATE("/g", .data = TEXT("new"), .flags = OP_DRAFT | OP_RESTART, .draft = 1));
    DO(world, CREATE("/g", .flags = OP_EARLY, .draft = 1));
    world_reload(world);
    assert_data(world, "/g", "");
    DO(world, CLOSE);
    assert_data(world, "/g", "new");
}

static void a_failed_write_discards_the_draft(void **state)
{
    struct world *world = with_file(state);
    DO(world, DRAFT("half"));
    EXPECT(world, ERROR_TOO_BIG,
           SET("/f", "x", .flags = OP_DRAFT, .draft = 9, .offset = LIMIT_DATA_BYTES));
    DO(world, CLOSE);
    assert_data(world, "/f", "old");
}

static void a_resumed_mount_keeps_its_locks_and_publishes_its_drafts(void **state)
{
    struct world *world = *state;
    struct op open = OP(OP_SESSION_OPEN, .flags = OP_MOUNT, .number = 5000);
    DO(world, open);
    uint64_t session = world->session = world->result.ops[0].id;
    DO(world, CREATE("/f"));
    DO(world, LOCK(1));
    DO(world, CREATE("/t-", .data = TEXT("task"), .flags = OP_DRAFT | OP_SEQUENTIAL, .draft = 2));
    world->session = 0;
    DO(world, open);
    assert_int_equal(world->result.ops[0].id, session);
    assert_non_null(tree_hold(world->tree, session, 1));
    assert_data(world, "/t-0000000001", "task");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(an_ephemeral_ends_with_its_key_or_its_session),
        WORLD_TEST(an_ephemeral_name_has_one_writer),
        WORLD_TEST(locks_are_granted_in_order_of_arrival),
        WORLD_TEST(an_upgrade_keeps_its_shared_lock_while_it_waits),
        WORLD_TEST(a_lock_excludes_across_replacement_and_deletion),
        WORLD_TEST(an_ending_session_publishes_before_its_locks_go),
        WORLD_TEST(a_draft_is_not_published_over_a_later_value),
        WORLD_TEST(the_younger_of_two_late_drafts_wins),
        cmocka_unit_test(a_session_that_ends_publishes_its_drafts_as_if_one_by_one),
        WORLD_TEST(an_append_comes_after_a_late_draft),
        WORLD_TEST(a_draft_claims_its_version_or_its_name),
        WORLD_TEST(a_reservation_excludes_rivals_and_publishes_nothing),
        WORLD_TEST(a_draft_can_start_again_and_outlive_an_early_creation),
        WORLD_TEST(a_failed_write_discards_the_draft),
        WORLD_TEST(a_resumed_mount_keeps_its_locks_and_publishes_its_drafts),
    };
    return cmocka_run_group_tests_name("engine holds", tests, NULL, NULL);
}

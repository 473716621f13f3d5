/* Quotas in the engine: what is counted, what is refused, and where a quota goes. */
#include <stdlib.h>

#include "engine/quota.h"
#include "tests/unit/engine/world.h"

#define SHADOW(path) QUOTA_PATH path
#define LIMITS(path) QUOTA_PATH path "/" QUOTA_LIMITS_NAME
#define DIRECTORY(path) CREATE(path, .type = NODE_DIRECTORY, .flags = OP_KEEP)
#define LIMIT(path, text) \
    DIRECTORY(SHADOW(path)), CREATE(LIMITS(path), .data = TEXT(text), .flags = OP_OVERWRITE)

static void assert_usage(struct world *world, const char *path, uint64_t nodes, uint64_t bytes)
{
    struct usage usage = node_usage(world->tree, world_node(world, path));
    assert_int_equal(usage.nodes, nodes);
    assert_int_equal(usage.bytes, bytes);
}

static void hard_limits_refuse_growth_and_nothing_else(void **state)
{
    struct world *world = *state;
    DO(world, DIRECTORY("/t"), CREATE("/t/a", .data = TEXT("123456")),
       LIMIT("/t", "count=-1,bytes=-1=;byteHardLimit=4;countHardLimit=3"));
    EXPECT(world, ERROR_QUOTA, SET("/t/a", "x", .flags = OP_APPEND));
    DO(world, SET("/t/a", "12345"));
    DO(world, CREATE("/t/empty"));
    EXPECT(world, ERROR_QUOTA, CREATE("/t/third"));
    EXPECT(world, ERROR_QUOTA, SET("/t/a", ""),
           SET("/t/empty", "", .flags = OP_RESIZE, .number = 5));
    assert_usage(world, "/t", 3, 5);
    DO(world, DELETE("/t/a"), CREATE("/t/b", .data = TEXT("1234")));
    DO(world, CREATE("/outside", .data = TEXT("123456")));
}

static void a_soft_limit_is_only_noted(void **state)
{
    struct world *world = *state;
    DO(world, DIRECTORY("/t"), LIMIT("/t", "count=2,bytes=-1"));
    DO(world, CREATE("/t/a"));
    assert_null(tree_over_soft_quota(world->tree));
    DO(world, CREATE("/t/b"), CREATE("/c"));
    assert_ptr_equal(tree_over_soft_quota(world->tree), world_node(world, "/t"));
}

static void a_move_is_charged_only_to_the_quotas_that_it_enters(void **state)
{
    struct world *world = *state;
    DO(world, DIRECTORY("/t"), DIRECTORY("/t/in"), DIRECTORY("/t/d"),
       CREATE("/t/d/f", .data = TEXT("123")), CREATE("/g", .data = TEXT("123")),
       LIMIT("/t", "byteHardLimit=3"), LIMIT("/t/in", "countHardLimit=2"));
    EXPECT(world, ERROR_QUOTA, RENAME("/t/d", "/t/in/d"));
    DO(world, RENAME("/t/d/f", "/t/in/f"));
    EXPECT(world, ERROR_QUOTA, RENAME("/g", "/t/g"));
    DO(world, RENAME("/g", "/t/in/f"));
    assert_usage(world, "/t", 4, 3);
    DO(world, RENAME("/t/in/f", "/f"));
    assert_usage(world, "/t", 3, 0);
}

static void a_quota_follows_a_rename_and_outlives_a_delete(void **state)
{
    struct world *world = *state;
    DO(world, DIRECTORY("/a"), DIRECTORY("/a/t"), DIRECTORY("/b"), DIRECTORY(SHADOW("/a")),
       LIMIT("/a/t", "countHardLimit=1"));
    DO(world, RENAME("/a", "/b/c"));
    assert_data(world, SHADOW("/a"), "(absent)");
    EXPECT(world, ERROR_QUOTA, CREATE("/b/c/t/f"));
    EXPECT(world, ERROR_QUOTA, RENAME("/b/c/t", "/t"), CREATE("/t/f"));
    DO(world, RENAME("/b/c/t", "/t"));
    assert_data(world, SHADOW("/b"), "(absent)");
    DO(world, DELETE("/t"));
    EXPECT(world, ERROR_QUOTA, RENAME("/b", "/t"));
    EXPECT(world, ERROR_QUOTA, DIRECTORY("/t"), CREATE("/t/f"));
    EXPECT(world, ERROR_QUOTA, CREATE("/t", .data = TEXT("x")), LIMIT("/u", "byteHardLimit=0"),
           CREATE("/u", .data = TEXT("x")));
}

static void drafts_are_charged_at_once_and_then_always_publish(void **state)
{
    struct world *world = *state;
    world_open_session(world);
    DO(world, DIRECTORY("/t"), CREATE("/t/f", .data = TEXT("1234")),
       LIMIT("/t", "byteHardLimit=6;countHardLimit=3"));
    DO(world, SET("/t/f", "abcde", .flags = OP_DRAFT, .draft = 1));
    EXPECT(world, ERROR_QUOTA, SET("/t/f", "ab", .flags = OP_DRAFT, .draft = 2));
    EXPECT(world, ERROR_QUOTA, CREATE("/t/g", .data = TEXT("12"), .flags = OP_DRAFT, .draft = 2));
    DO(world, CREATE("/t/g", .data = TEXT("1"), .flags = OP_DRAFT, .draft = 2));
    world_reload(world);
    EXPECT(world, ERROR_QUOTA, CREATE("/t/h"));
    DO(world, LIMIT("/t", "byteHardLimit=0;countHardLimit=0"));
    DO(world, CREATE("/t/g", .data = TEXT("1"), .draft = 2));
    DO(world, OP(OP_SESSION_CLOSE));
    assert_usage(world, "/t", 3, 6);
}

static void only_the_superuser_changes_a_quota(void **state)
{
    struct world *world = *state;
    tree_open_root(world->tree, false);
    DO(world, DIRECTORY("/t"), LIMIT("/t", "countHardLimit=1"));
    world->caller.superuser = false;
    EXPECT(world, ERROR_NOT_ALLOWED, SET(LIMITS("/t"), ""));
    EXPECT(world, ERROR_NOT_ALLOWED, CREATE(LIMITS("/t"), .flags = OP_OVERWRITE));
    EXPECT(world, ERROR_NOT_ALLOWED, DELETE(LIMITS("/t")));
    EXPECT(world, ERROR_NOT_ALLOWED, RENAME(SHADOW("/t"), "/gone"));
    EXPECT(world, ERROR_NOT_ALLOWED, CREATE(SHADOW("/u")));
    DO(world, OP(OP_CHECK, .target = AT(LIMITS("/t"))));
}

static void a_log_of_format_1_replays_as_if_there_were_no_quotas(void **state)
{
    struct world *world = *state;
    tree_open_root(world->tree, false);
    world->format_1 = true;
    world->caller.superuser = false;
    DO(world, DIRECTORY("/t"), LIMIT("/t", "countHardLimit=1"), CREATE("/t/f"), RENAME("/t", "/u"));
    assert_data(world, LIMITS("/t"), "countHardLimit=1");
    assert_usage(world, "/u", 2, 0);
}

static uint32_t below(uint32_t limit)
{
    return (uint32_t)random() % limit;
}

static struct address random_address(void)
{
    static const char *const paths[] = {"/a",   "/b",   "/c",     "/a/a",  "/a/b",
                                        "/b/a", "/b/b", "/a/a/a", "/b/a/a"};
    return (struct address){0, slice_text(paths[below(COUNT_OF(paths))])};
}

static struct op random_op(bool alone)
{
    static const enum op_type kinds[] = {OP_CREATE, OP_CREATE, OP_DELETE, OP_SET_DATA, OP_RENAME};
    static const uint32_t flags[] = {0, 0, OP_APPEND, OP_RESIZE, OP_OVERWRITE, OP_EARLY};
    struct op op = {.kind = kinds[below(COUNT_OF(kinds))], .acl = OPEN_ACL};
    op.flags = flags[below(COUNT_OF(flags))];
    op.target = random_address();
    op.to = random_address();
    op.data = slice_of("some data", below(9));
    op.type = below(2) == 0 ? NODE_DIRECTORY : NODE_FILE;
    op.life = below(8) == 0 ? LIFE_EPHEMERAL : LIFE_PERSISTENT;
    op.number = below(9);
    if (alone && below(3) == 0) {
        op.draft = 1 + below(3);
        op.flags |= below(3) != 0 ? OP_DRAFT : 0;
    }
    return op;
}

/* Loading a snapshot counts the drafts afresh. */
static void assert_usage_is_a_recount(const struct tree *tree)
{
    struct tree *copy = copy_by_snapshot(tree, 3);
    const struct node *root = tree_root(tree);
    for (const struct node *top = NULL; (top = tree_next_within(tree, root, top)) != NULL;) {
        struct usage counted = {0};
        for (const struct node *at = NULL; (at = tree_next_within(tree, top, at)) != NULL;)
            counted = (struct usage){counted.nodes + 1, counted.bytes + at->data_length};
        struct usage kept[] = {node_usage(tree, top), node_usage_with_drafts(tree, top),
                               node_usage_with_drafts(copy, tree_node(copy, top->id))};
        assert_memory_equal(&kept[0], &counted, sizeof counted);
        assert_memory_equal(&kept[1], &kept[2], sizeof counted);
    }
    tree_destroy(copy);
}

static void usage_equals_a_recount_after_random_work(void **state)
{
    struct world *world = *state;
    tree_listen(world->tree, NULL, NULL);
    world_open_session(world);
    DO(world, LIMIT("/a", "countHardLimit=3;byteHardLimit=20"), LIMIT("/b", "byteHardLimit=12"));
    srandom(1);
    unsigned refusals = 0;
    for (int step = 0; step < 10000; step++) {
        struct op ops[3];
        size_t count = 1 + below(2) * below(3);
        for (size_t i = 0; i < count; i++)
            ops[i] = random_op(count == 1);
        refusals += world_apply(world, ops, count) == ERROR_QUOTA;
        if (below(100) == 0) {
            DO(world, OP(OP_SESSION_CLOSE));
            world_open_session(world);
        }
        assert_usage_is_a_recount(world->tree);
    }
    assert_true(refusals > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(hard_limits_refuse_growth_and_nothing_else),
        WORLD_TEST(a_soft_limit_is_only_noted),
        WORLD_TEST(a_move_is_charged_only_to_the_quotas_that_it_enters),
        WORLD_TEST(a_quota_follows_a_rename_and_outlives_a_delete),
        WORLD_TEST(drafts_are_charged_at_once_and_then_always_publish),
        WORLD_TEST(only_the_superuser_changes_a_quota),
        WORLD_TEST(a_log_of_format_1_replays_as_if_there_were_no_quotas),
        WORLD_TEST(usage_equals_a_recount_after_random_work),
    };
    return cmocka_run_group_tests_name("engine quotas", tests, NULL, NULL);
}

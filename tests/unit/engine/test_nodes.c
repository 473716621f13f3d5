#include "engine/path.h"
#include "engine/state/edit.h"
#include "tests/unit/engine/world.h"

static void stat_counts_as_zookeeper_does(void **state)
{
    struct world *world = *state;
    assert_int_equal(world_stat(world, "/").cversion, -1);
    DO(world, CREATE("/a", .data = TEXT("one")));
    world->time = 2000;
    DO(world, SET("/a", "three"));
    DO(world, CREATE("/a/b"));
    DO(world, CREATE("/a/c"));
    DO(world, DELETE("/a/b"));
    struct node_stat expected = {.czxid = 1,
                                 .mzxid = 2,
                                 .pzxid = 5,
                                 .ctime = 1000,
                                 .mtime = 2000,
                                 .cversion = 3,
                                 .version = 1,
                                 .data_length = 5,
                                 .num_children = 1};
    struct node_stat stat = world_stat(world, "/a");
    assert_memory_equal(&stat, &expected, sizeof stat);
}

static void refusals_name_their_cause(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/a"), CREATE("/a/b", .type = NODE_FILE));
    EXPECT(world, ERROR_NODE_EXISTS, CREATE("/a"));
    EXPECT(world, ERROR_NODE_EXISTS, CREATE("/"));
    EXPECT(world, ERROR_NO_NODE, CREATE("/x/y"));
    EXPECT(world, ERROR_NOT_EMPTY, DELETE("/a"));
    EXPECT(world, ERROR_BAD_VERSION, DELETE("/a/b", .flags = OP_VERSIONED, .version = 1));
    EXPECT(world, ERROR_NOT_DIRECTORY, DELETE("/a/b", .flags = OP_ONLY_DIRECTORY));
    EXPECT(world, ERROR_IS_DIRECTORY, SET("/a", "x", .flags = OP_ONLY_FILE));
    EXPECT(world, ERROR_NOT_DIRECTORY, CREATE("/a/b/c", .flags = OP_PLAIN_PATH));
    EXPECT(world, ERROR_BAD_ARGUMENTS, CREATE("/link", .type = NODE_LINK),
           SET("/link", "x", .flags = OP_PLAIN_PATH));
    EXPECT(world, ERROR_RESERVED, DELETE("/"));
    EXPECT(world, ERROR_RESERVED, RENAME("/zookeeper", "/z"));
    EXPECT(world, ERROR_RESERVED, SET("/zookeeper/config", "x"));
    EXPECT(world, ERROR_BAD_ARGUMENTS, CREATE("/e", .life = LIFE_EPHEMERAL));
    DO(world, SET("/a/b", "", .flags = OP_RESIZE, .number = LIMIT_DATA_BYTES));
    EXPECT(world, ERROR_TOO_BIG, SET("/a/b", "x", .flags = OP_APPEND));
}

static void names_follow_zookeepers_rules(void **state)
{
    (void)state;
    static const char *const good[] = {"/",     "/a b",         "/...",
                                       "/a/.b", "/caf\xc3\xa9", "/\xe6\x97\xa5"};
    static const char *const bad[] = {
        "",      "a",         "/a/",       "//a",           "/a//b",
        "/.",    "/a/..",     "/a\n",      "/\x7f",         "/\xc2\x85",
        "/\xff", "/\xc0\xaf", "/\xe6\x97", "/\xee\x80\x80", "/\xf0\x9f\x98\x80"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_int_equal(path_check(slice_text(good[i]), false), ERROR_NONE);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(path_check(slice_text(bad[i]), false), ERROR_BAD_ARGUMENTS);
    assert_int_equal(path_check(TEXT("/a/"), true), ERROR_NONE);
    char name[LIMIT_NAME_BYTES + 1];
    memset(name, 'n', sizeof name);
    assert_int_equal(path_check_name(slice_of(name, sizeof name - 1)), ERROR_NONE);
    assert_int_equal(path_check_name(slice_of(name, sizeof name)), ERROR_NAME_TOO_LONG);
}

static void sequence_numbers_count_children_ever_made(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/q"), CREATE("/q/plain"), CREATE("/q/t-", .flags = OP_SEQUENTIAL));
    DO(world, DELETE("/q/plain"), DELETE("/q/t-0000000001"));
    world_reload(world);
    world_take_heard(world);
    DO(world, CREATE("/q/", .flags = OP_SEQUENTIAL));
    assert_int_equal(world->result.ops[0].sequence, 2);
    assert_heard(world, "created /q/0000000002");
}

static void counters_stop_at_their_limits(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/q"));
    struct node *node = state_node(world->tree, world->result.ops[0].id);
    edit_open(world->tree, node);
    node->version = LIMIT_VERSION - 1;
    edit_close(world->tree, node);
    edit_set_counters(world->tree, node, (struct counters){.created = LIMIT_SEQUENCE});
    DO(world, CREATE("/q/n", .flags = OP_SEQUENTIAL), SET("/q", "last"));
    assert_non_null(world_node(world, "/q/n9999999999"));
    EXPECT(world, ERROR_EXHAUSTED, CREATE("/q/n", .flags = OP_SEQUENTIAL));
    EXPECT(world, ERROR_EXHAUSTED, SET("/q", "wrapped"));
}

static void a_clients_node_takes_its_type_from_its_use(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/a"));
    assert_true(node_is_directory(world_node(world, "/a")));
    DO(world, SET("/a", "x"), SET("/a", ""));
    assert_false(node_is_directory(world_node(world, "/a")));
    DO(world, CREATE("/a/b"), DELETE("/a/b"), SET("/a", "y"));
    assert_true(node_is_directory(world_node(world, "/a")));
    assert_heard(world, "created /a, retyped /a, data /a, data /a, retyped /a, created /a/b, "
                        "deleted /a/b, data /a");
}

static void a_failed_transaction_leaves_no_trace(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/a", .data = TEXT("old")), CREATE("/b"));
    world_take_heard(world);
    uint64_t digest = tree_digest(world->tree);
    EXPECT(world, ERROR_NO_NODE, SET("/a", "new"), DELETE("/b"), CREATE("/c"), RENAME("/a", "/c/a"),
           DELETE("/b"));
    assert_int_equal(world->result.failed, 4);
    assert_int_equal(tree_digest(world->tree), digest);
    assert_data(world, "/a", "old");
    assert_heard(world, "");
}

static void a_transaction_cannot_ask_for_unbounded_work(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/a"));
    struct op ops[100];
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        ops[i] = SET("/a", "", .flags = OP_RESIZE, .number = LIMIT_DATA_BYTES);
    assert_int_equal(world_apply(world, ops, COUNT_OF(ops)), ERROR_TOO_BIG);
}

static void depth_is_limited(void **state)
{
    struct world *world = *state;
    struct op op = CREATE("/d");
    size_t depth = 0;
    for (; world_apply(world, &op, 1) == ERROR_NONE; depth++) {
        op.target = (struct address){world->result.ops[0].id, TEXT("d")};
        world->heard.length = 0;
    }
    assert_int_equal(depth, LIMIT_DEPTH);
    assert_int_equal(world->result.error, ERROR_NAME_TOO_LONG);
}

static void a_file_renamed_over_another_is_its_next_version(void **state)
{
    struct world *world = *state;
    uint64_t session = world_open_session(world);
    DO(world, CREATE("/f", .data = TEXT("old"), .life = LIFE_EPHEMERAL));
    DO(world, CREATE("/temporary", .data = TEXT("new")));
    uint64_t id = world->result.ops[0].id;
    struct node_stat before = world_stat(world, "/f");
    EXPECT(world, ERROR_BAD_VERSION,
           RENAME("/temporary", "/f", .flags = OP_VERSIONED, .version = 1));
    EXPECT(world, ERROR_NODE_EXISTS, RENAME("/temporary", "/f", .flags = OP_NO_REPLACE));
    DO(world, RENAME("/temporary", "/f", .flags = OP_VERSIONED));
    struct node_stat after = world_stat(world, "/f");
    assert_int_equal(after.czxid, before.czxid);
    assert_int_equal(after.version, 1);
    assert_int_equal(after.ephemeral_owner, session);
    assert_int_equal(world_node(world, "/f")->id, id);
    assert_data(world, "/f", "new");
}

static void replacing_a_file_moves_its_directorys_mtime_but_not_its_stat(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/d"), CREATE("/d/f", .type = NODE_FILE), CREATE("/new", .type = NODE_FILE));
    struct node_stat before = world_stat(world, "/d");
    world->time = 2000;
    DO(world, RENAME("/new", "/d/f"));
    struct node_stat after = world_stat(world, "/d");
    assert_memory_equal(&after, &before, sizeof after);
    assert_int_equal(node_modified(world_node(world, "/d")), 2000);
}

static void a_directory_moves_whole_but_not_into_itself(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/a"), CREATE("/a/b"), CREATE("/a/b/f", .data = TEXT("x")), CREATE("/empty"));
    EXPECT(world, ERROR_BAD_ARGUMENTS, RENAME("/a", "/a/b/c"));
    EXPECT(world, ERROR_NOT_EMPTY, RENAME("/empty", "/a"));
    EXPECT(world, ERROR_IS_DIRECTORY, RENAME("/a/b/f", "/empty"));
    DO(world, RENAME("/a", "/empty"));
    assert_data(world, "/empty/b/f", "x");
    assert_int_equal(node_moved_zxid(world_node(world, "/empty")), world->result.zxid);
}

static void an_id_is_not_used_again(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/a"), DELETE("/a"), CREATE("/a"));
    uint64_t dead = world->result.ops[0].id;
    assert_null(tree_node(world->tree, dead));
    EXPECT(world, ERROR_NO_NODE, OP(OP_SET_DATA, .target.base = dead));
}

static void reap(void *context, uint64_t node)
{
    buffer_put(context, slice_of(&OP(OP_REAP, .target.base = node), sizeof(struct op)));
}

static void ttl_and_container_nodes_go_only_when_due(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/unused", .life = LIFE_CONTAINER), CREATE("/used", .life = LIFE_CONTAINER),
       CREATE("/used/x"), DELETE("/used/x"), CREATE("/idle", .life = LIFE_TTL, .number = 50),
       CREATE("/busy", .life = LIFE_TTL, .number = 50),
       CREATE("/young", .life = LIFE_TTL, .number = 500, .flags = OP_MTIME, .mtime = 1));
    world->time += 100;
    struct buffer due = {0};
    tree_each_due(world->tree, world->time, 100, reap, &due);
    assert_int_equal(due.length, 3 * sizeof(struct op));
    DO(world, SET("/busy", "written since the leader looked"));
    world_take_heard(world);
    assert_int_equal(world_apply(world, (void *)due.data, 3), ERROR_NONE);
    assert_heard(world, "deleted /used, deleted /idle");
    buffer_free(&due);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(stat_counts_as_zookeeper_does),
        WORLD_TEST(refusals_name_their_cause),
        cmocka_unit_test(names_follow_zookeepers_rules),
        WORLD_TEST(sequence_numbers_count_children_ever_made),
        WORLD_TEST(counters_stop_at_their_limits),
        WORLD_TEST(a_clients_node_takes_its_type_from_its_use),
        WORLD_TEST(a_failed_transaction_leaves_no_trace),
        WORLD_TEST(a_transaction_cannot_ask_for_unbounded_work),
        WORLD_TEST(depth_is_limited),
        WORLD_TEST(a_file_renamed_over_another_is_its_next_version),
        WORLD_TEST(replacing_a_file_moves_its_directorys_mtime_but_not_its_stat),
        WORLD_TEST(a_directory_moves_whole_but_not_into_itself),
        WORLD_TEST(an_id_is_not_used_again),
        WORLD_TEST(ttl_and_container_nodes_go_only_when_due),
    };
    return cmocka_run_group_tests_name("engine nodes", tests, NULL, NULL);
}

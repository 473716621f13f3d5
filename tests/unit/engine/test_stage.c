#include "engine/stage.h"
#include "tests/unit/engine/world.h"

#define STAGE(world, key, ...) \
    stage(world, key, (struct op[]){__VA_ARGS__}, COUNT_OF(((struct op[]){__VA_ARGS__})))
#define COMMIT(top, keys) OP(OP_COMMIT, .target = AT(top), .data = TEXT(keys), .number = 10)
#define ALICE TEXT("\000\003uid\0011")

static void stage(struct world *world, uint64_t key, const struct op *ops, size_t count)
{
    struct buffer piece = {0};
    for (size_t i = 0; i < count; i++)
        op_encode(&piece, &ops[i]);
    DO(world, OP(OP_STAGE, .key = key, .data = buffer_slice(&piece)));
    buffer_free(&piece);
}

static void pieces_are_unseen_until_their_commit_and_survive_a_snapshot(void **state)
{
    struct world *world = *state;
    world_open_session(world);
    DO(world, CREATE("/top"));
    STAGE(world, 1, CREATE("/a", .data = TEXT("one")));
    STAGE(world, 2, SET("/a", "two"), CREATE("/a/b"));
    world_reload(world);
    assert_data(world, "/top/a", "(absent)");
    DO(world, COMMIT("/top", "\1\2"));
    assert_data(world, "/top/a", "two");
    assert_int_equal(world_stat(world, "/top/a/b").czxid, world_stat(world, "/top/a").czxid);
    assert_false(tree_has_staged(world->tree));
}

static void a_commit_that_fails_leaves_nothing(void **state)
{
    struct world *world = *state;
    world_open_session(world);
    DO(world, CREATE("/a", .data = TEXT("old")));
    uint64_t digest = tree_digest(world->tree);
    STAGE(world, 1, SET("/a", "new"), CREATE("/b"), DELETE("/c"));
    EXPECT(world, ERROR_NO_NODE, COMMIT("/", "\1"));
    assert_int_equal(world->result.failed, 2);
    STAGE(world, 1, CREATE("/b"));
    EXPECT(world, ERROR_BAD_ARGUMENTS, COMMIT("/", "\1\1"));
    STAGE(world, 1, RENAME("/a", "/b"));
    EXPECT(world, ERROR_BAD_ARGUMENTS, COMMIT("/", "\1"));
    STAGE(world, 1, CREATE("/zookeeper/quota/a"));
    EXPECT(world, ERROR_RESERVED, COMMIT("/", "\1"));
    assert_data(world, "/a", "old");
    assert_int_equal(tree_digest(world->tree), digest);
}

static void what_a_user_stages_is_bounded_and_ends_with_the_session(void **state)
{
    struct world *world = *state;
    world_open_session(world);
    world->caller = (struct caller){.identities = ALICE};
    uint64_t key = 1;
    for (uint32_t uid = 1; uid <= LIMIT_STAGED_SHARES; uid++) {
        for (size_t i = 0; i < LIMIT_STAGED_PIECES; i++)
            DO(world, OP(OP_STAGE, .key = key++, .ownership.uid = uid));
        EXPECT(world, ERROR_TOO_BIG, OP(OP_STAGE, .key = key, .ownership.uid = uid));
    }
    EXPECT(world, ERROR_TOO_BIG, OP(OP_STAGE, .key = key, .ownership.uid = 99));
    world->caller.superuser = true;
    DO(world, OP(OP_STAGE, .key = key));
    DO(world, OP(OP_SESSION_CLOSE));
    assert_false(tree_has_staged(world->tree));
}

static void an_exact_acl_gives_a_user_no_new_power(void **state)
{
    struct world *world = *state;
    struct op op = OP(OP_CREATE, .flags = OP_EXACT, .target = AT("/open/f"), .type = NODE_FILE,
                      .acl = TEXT("\037\003uid\0010"), .ownership.mode = 06111);
    DO(world, CREATE("/open"));
    world->caller = (struct caller){.identities = ALICE};
    EXPECT(world, ERROR_CHANGES_OWNER, op);
    op.acl = TEXT("\037\003uid\0011\001\003gid\0010");
    EXPECT(world, ERROR_CHANGES_OWNER, op);
    op.acl = TEXT("\037\003uid\0011");
    DO(world, op);
    assert_int_equal(world_node(world, "/open/f")->acl->bits, 04111);
    op.kind = OP_SET_ACL;
    op.acl = OPEN_ACL;
    EXPECT(world, ERROR_CHANGES_OWNER, op);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(pieces_are_unseen_until_their_commit_and_survive_a_snapshot),
        WORLD_TEST(a_commit_that_fails_leaves_nothing),
        WORLD_TEST(what_a_user_stages_is_bounded_and_ends_with_the_session),
        WORLD_TEST(an_exact_acl_gives_a_user_no_new_power),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

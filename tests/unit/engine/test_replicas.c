/* What replication needs of the engine: requests apply once, and every copy does the same. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/engine/world.h"

static const struct result *request(struct tree *tree, struct envelope envelope, struct txn txn)
{
    struct buffer bytes = {0};
    assert_true(txn_encode(&bytes, &txn));
    uint64_t zxid = tree_zxid(tree) + 1;
    const struct result *result =
        tree_apply(tree, zxid, (int64_t)zxid, &envelope, buffer_slice(&bytes));
    buffer_free(&bytes);
    return result;
}

static void print_result(void *text, uint64_t number, const struct result *result)
{
    buffer_printf(text, "%d:%d ", (int)number,
                  result->count > 0 ? result->ops[0].stat.version : -1);
}

static void a_request_applies_once_and_its_result_survives_a_snapshot(void **state)
{
    struct world *world = *state;
    struct txn append = {0, world->caller,
                         .ops = &CREATE("/f", .data = TEXT("x"), .flags = OP_OVERWRITE | OP_APPEND),
                         1};
    assert_null(request(world->tree, (struct envelope){1, 77, .number = 1}, append));
    assert_non_null(request(world->tree, (struct envelope){1, 77, .number = 0}, append));
    assert_null(request(world->tree, (struct envelope){1, 77, .number = 2}, append));
    assert_non_null(request(world->tree, (struct envelope){1, 77, .number = 1}, append));
    assert_non_null(request(world->tree, (struct envelope){1, 77, .number = 0}, append));
    assert_null(request(world->tree, (struct envelope){1, 77, .number = 1}, append));
    assert_non_null(request(world->tree, (struct envelope){1, 77, .number = 2}, append));
    assert_non_null(request(world->tree, (struct envelope){1, 77, 3, 1, ERROR_NO_SPACE}, append));
    world_reload(world);
    tree_each_result(world->tree, 1, print_result, &world->scratch);
    assert_string_equal(world->scratch.data, "2:1 3:-1 ");
    assert_non_null(request(world->tree, (struct envelope){1, 78, .number = 0}, append));
    assert_null(request(world->tree, (struct envelope){1, 77, .number = 4}, append));
    assert_data(world, "/f", "xx");
}

static void a_session_that_moved_is_refused_at_its_old_member(void **state)
{
    struct world *world = *state;
    struct txn txn = {world_open_session(world), world->caller, .ops = &CREATE("/f"), 1};
    struct op move = OP(OP_SESSION_MOVE, .number = 9, .data = TEXT("wrong password.."));
    request(world->tree, (struct envelope){.origin = 1}, txn);
    assert_int_equal(request(world->tree, (struct envelope){1, .number = 1}, txn)->error,
                     ERROR_SESSION_MOVED);
    struct txn moving = {txn.session, .ops = &move, 1};
    assert_int_equal(request(world->tree, (struct envelope){1, .number = 2}, moving)->error,
                     ERROR_SESSION_EXPIRED);
    move.data = TEXT("0123456789abcdef");
    assert_int_equal(request(world->tree, (struct envelope){1, .number = 3}, moving)->error,
                     ERROR_NONE);
    assert_int_equal(request(world->tree, (struct envelope){1, .number = 4}, txn)->error,
                     ERROR_NONE);
}

static uint32_t below(uint32_t limit)
{
    return (uint32_t)random() % limit;
}

static struct address random_address(void)
{
    static const char *const paths[] = {"/a", "/b", "/c", "/a/a", "/a/b", "/b/a", "/a/a/a", "/"};
    if (below(8) == 0)
        return (struct address){below(12) + ((uint64_t)below(3) << 32), slice_of("a", below(2))};
    return (struct address){0, slice_text(paths[below(COUNT_OF(paths))])};
}

static struct op random_op(bool alone)
{
    static const enum op_type kinds[] = {
        OP_CREATE,        OP_CREATE,    OP_CREATE,         OP_DELETE, OP_DELETE,
        OP_SET_DATA,      OP_RENAME,    OP_RENAME,         OP_CHECK,  OP_SET_ACL,
        OP_SET_OWNERSHIP, OP_SET_MTIME, OP_MAKE_DIRECTORY, OP_REAP,   OP_LOCK,
        OP_LOCK,          OP_LOCK,      OP_RELEASE,        OP_RELEASE};
    struct op op = {.kind = kinds[below(COUNT_OF(kinds) - (alone ? 0 : 5))], .acl = OPEN_ACL};
    op.target = random_address();
    op.to = random_address();
    op.data = slice_of("some data", below(9));
    op.type = below(4);
    op.life = below(2) * below(4);
    op.version = (int32_t)below(2);
    op.number = below(20);
    op.key = below(6);
    op.ownership.mode = below(010000);
    for (int i = 0; i < 3; i++)
        op.flags |= 1U << below(30);
    if (below(4) != 0)
        op.flags &= ~(uint32_t)OP_SEQUENTIAL;
    if (alone && op.kind <= OP_SET_DATA && below(3) == 0) {
        op.draft = 4 + below(4);
        op.flags |= below(4) != 0 ? OP_DRAFT | OP_OVERWRITE : 0;
    }
    return op;
}

/* One copy is reloaded again and again, with other hash seeds, and rehearses each transaction. The
 * other does neither. */
static void run_copies(unsigned seed, size_t *applied)
{
    srandom(seed);
    struct tree *trees[] = {tree_create(seed), tree_create(~seed)};
    uint64_t sessions[3] = {0};
    for (int step = 0; step < 400; step++) {
        uint64_t *session = &sessions[below(COUNT_OF(sessions))];
        struct op ops[4];
        struct txn txn = {
            *session, {.superuser = true}, .ops = ops, below(2) == 0 ? 1 : 1 + below(4)};
        for (size_t i = 0; i < txn.count; i++)
            ops[i] = random_op(txn.count == 1);
        if (*session == 0 || below(40) == 0) {
            ops[0] = OP(*session == 0 ? OP_SESSION_OPEN : OP_SESSION_CLOSE, .number = 1);
            txn.count = 1;
            *session = *session == 0 ? tree_zxid(trees[0]) + 1 : 0;
        }
        tree_rehearse(trees[1], &txn);
        uint64_t before = tree_digest(trees[0]);
        enum error error = request(trees[0], (struct envelope){0}, txn)->error;
        if (request(trees[1], (struct envelope){0}, txn)->error != error ||
            tree_digest(trees[0]) != tree_digest(trees[1]) ||
            (error != ERROR_NONE && ops[0].draft == 0 && tree_digest(trees[0]) != before))
            fail_msg("seed %u went wrong at step %d", seed, step);
        *applied += error == ERROR_NONE && txn.count > 1;
        if (below(10) == 0) {
            struct tree *copy = copy_by_snapshot(trees[1], below(100));
            tree_destroy(trees[1]);
            trees[1] = copy;
        }
    }
    tree_end_sessions(trees[0], 1000, 1000);
    struct tree_totals left = tree_totals(trees[0]);
    assert_int_equal(left.sessions + left.ephemerals + left.locks + left.drafts, 0);
    tree_destroy(trees[0]);
    tree_destroy(trees[1]);
}

static void copies_agree_under_random_transactions(void **state)
{
    (void)state;
    size_t applied = 0;
    for (unsigned seed = 1; seed <= 500; seed++)
        run_copies(seed, &applied);
    assert_true(applied > 1000);
}

static void a_large_directory_keeps_every_child(void **state)
{
    struct world *world = *state;
    tree_listen(world->tree, NULL, NULL);
    for (int i = 0; i < 20000; i++)
        DO(world, CREATE("/n", .flags = OP_SEQUENTIAL));
    char path[20];
    for (int i = 0; i < 20000; i++) {
        snprintf(path, sizeof path, "/n%010d", i);
        if (i % 100 != 0)
            DO(world, OP(OP_DELETE, .target.path = slice_text(path)));
    }
    size_t count = 0;
    const struct node *root = tree_root(world->tree);
    for (const struct node *at = NULL; (at = tree_next_within(world->tree, root, at)) != NULL;)
        count++;
    assert_int_equal(count, 200 + 4);
    assert_non_null(world_node(world, "/n0000019900"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_request_applies_once_and_its_result_survives_a_snapshot),
        WORLD_TEST(a_session_that_moved_is_refused_at_its_old_member),
        cmocka_unit_test(copies_agree_under_random_transactions),
        WORLD_TEST(a_large_directory_keeps_every_child),
    };
    return cmocka_run_group_tests_name("engine replicas", tests, NULL, NULL);
}

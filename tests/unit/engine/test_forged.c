/* Transactions that no honest client mount sends. Whoever holds a key can, and every member applies
 * them, so none may crash the engine, spoil a snapshot, reach outside or escape a limit. */
#include "engine/keys.h"
#include "engine/memory.h"
#include "engine/snapshot.h"
#include "engine/stage.h"
#include "tests/unit/engine/world.h"

#define KEY 7
#define SECRET TEXT("0123456789abcdef0123456789abcdef")

struct client {
    struct world *world;
    uint64_t session;
    struct pass pass;
};

static enum error send_ops(struct client *client, const struct op *ops, size_t count)
{
    struct world *world = client->world;
    struct buffer bytes = {0};
    assert_true(txn_encode(&bytes, &(struct txn){client->session, world->caller, .ops = ops,
                                                 .count = count, .pass = client->pass}));
    client->pass.number++;
    world->result = *tree_apply(world->tree, tree_zxid(world->tree) + 1, world->time,
                                &(struct envelope){0}, buffer_slice(&bytes));
    buffer_free(&bytes);
    return world->result.error;
}

#define SEND(client, error, ...)                                                      \
    assert_string_equal(error_text(send_ops(client, (struct op[]){__VA_ARGS__},       \
                                            COUNT_OF(((struct op[]){__VA_ARGS__})))), \
                        error_text(error))

static enum error send_copies(struct client *client, struct op op, size_t count)
{
    VECTOR(struct op) ops = {0};
    while (ops.count < count)
        vector_append(&ops, op);
    enum error error = send_ops(client, ops.items, count);
    vector_free(&ops);
    return error;
}

static struct client attach(struct world *world)
{
    struct client client = {world, .pass = {KEY, .attempt = 1}};
    SEND(&client, ERROR_NONE,
         OP(OP_SESSION_ATTACH, .number = 5000, .data = TEXT("0123456789abcdef")));
    client.session = world->result.ops[0].id;
    return client;
}

/* A client of /team, which holds the file /team/f. */
static struct client first_client(struct world *world)
{
    DO(world, CREATE("/team", .type = NODE_DIRECTORY), CREATE("/team/f", .type = NODE_FILE));
    DO(world, OP(OP_KEY_ADD, .target = AT("/team"), .to = AT("a"), .key = KEY, .data = SECRET));
    return attach(world);
}

static void a_lock_that_a_rename_moves_cannot_fail_a_transaction_half_way(void **state)
{
    struct client client = first_client(*state);
    SEND(&client, ERROR_NONE, OP(OP_LOCK, .target = AT("/f"), .key = 1));
    SEND(&client, ERROR_BAD_VERSION, CREATE("/new", .type = NODE_FILE), RENAME("/new", "/f"),
         DELETE("/f", .since = UINT64_MAX));
    assert_data(client.world, "/team/new", "(absent)");
}

static void an_early_create_takes_no_ephemeral_for_its_draft(void **state)
{
    struct client client = first_client(*state);
    SEND(&client, ERROR_NONE,
         CREATE("/e", .flags = OP_EARLY, .life = LIFE_EPHEMERAL, .key = 1, .draft = 1));
    assert_int_equal(tree_totals(client.world->tree).ephemerals, 1);
    world_reload(client.world);
}

static void a_staged_piece_cannot_become_an_oversized_draft(void **state)
{
    struct client client = first_client(*state);
    struct buffer piece = {0};
    buffer_resize(&piece, LIMIT_PIECE_BYTES);
    SEND(&client, ERROR_NONE, OP(OP_STAGE, .key = 1, .data = buffer_slice(&piece)));
    enum error error = send_ops(&client, &SET("/f", "", .flags = OP_DRAFT, .draft = 1), 1);
    world_reload(client.world);
    assert_int_equal(error, ERROR_BAD_ARGUMENTS);
    buffer_free(&piece);
}

static void a_draft_learns_nothing_of_a_file_that_has_left_the_subtree(void **state)
{
    struct world *world = *state;
    struct client client = first_client(world);
    SEND(&client, ERROR_NONE, SET("/f", "mine", .flags = OP_DRAFT, .draft = 1));
    DO(world, RENAME("/team/f", "/outside"));
    DO(world, SET("/outside", "secret", .flags = OP_APPEND));
    SEND(&client, ERROR_NONE, CREATE("/loot", .flags = OP_DRAFT, .draft = 1));
    SEND(&client, ERROR_NONE, OP(OP_RELEASE, .key = 1));
    assert_data(world, "/team/loot", "mine");
    assert_data(world, "/outside", "secret");
}

static void a_new_key_cannot_follow_the_feed_from_before_it_was_added(void **state)
{
    struct world *world = *state;
    first_client(world);
    uint64_t before = tree_zxid(world->tree);
    uint64_t position;
    DO(world, SET("/team/f", "secret"), RENAME("/team/f", "/outside"));
    DO(world, OP(OP_KEY_ADD, .target = AT("/team"), .to = AT("b"), .key = KEY + 1, .data = SECRET));
    assert_true(key_seek_feed(tree_key(world->tree, KEY), before, &position));
    assert_false(key_seek_feed(tree_key(world->tree, KEY + 1), before, &position));
    assert_true(key_seek_feed(tree_key(world->tree, KEY + 1), tree_zxid(world->tree), &position));
}

static bool add_length(void *total, struct slice piece)
{
    *(size_t *)total += piece.length;
    return true;
}

static size_t snapshot_bytes(const struct world *world)
{
    size_t total = 0;
    assert_true(snapshot_encode(world->tree, add_length, &total));
    return total;
}

static void a_draft_keeps_nothing_that_the_memory_limit_does_not_count(void **state)
{
    struct client client = first_client(*state);
    struct buffer ballast = {0};
    buffer_resize(&ballast, LIMIT_DATA_BYTES);
    SEND(&client, ERROR_NONE,
         SET("/f", "", .flags = OP_DRAFT, .draft = 1, .to.path = buffer_slice(&ballast)));
    assert_true(snapshot_bytes(client.world) < tree_memory(client.world->tree));
    buffer_free(&ballast);
}

static void the_results_that_a_key_leaves_unacknowledged_are_bounded(void **state)
{
    struct world *world = *state;
    struct client honest = first_client(world);
    struct op check = OP(OP_CHECK, .target = AT("/f"));
    enum error error = ERROR_NONE;
    for (int i = 0; i < 100 && error == ERROR_NONE; i++) {
        struct client hoarder = attach(world);
        error = send_copies(&hoarder, check, LIMIT_TXN_OPS);
    }
    assert_int_equal(error, ERROR_EXHAUSTED);
    assert_true(snapshot_bytes(world) < LIMIT_KEY_RESULT_BYTES);
    world_reload(world);
    assert_int_equal(send_copies(&honest, check, LIMIT_TXN_OPS), ERROR_EXHAUSTED);
    SEND(&honest, ERROR_NONE, OP(OP_LOCK, .target = AT("/f"), .key = 1));
}

static void the_way_up_from_a_deep_node_counts_as_work(void **state)
{
    struct client client = first_client(*state);
    struct address deep = {world_node(client.world, "/team")->id, TEXT("d")};
    for (int depth = 0; depth < 1000; depth++) {
        SEND(&client, ERROR_NONE, OP(OP_CREATE, .target = deep, .acl = OPEN_ACL));
        deep.base = client.world->result.ops[0].id;
    }
    struct op touch = OP(OP_SET_MTIME, .target.base = deep.base);
    assert_int_equal(send_copies(&client, touch, 100), ERROR_NONE);
    assert_int_equal(send_copies(&client, touch, LIMIT_TXN_OPS), ERROR_TOO_BIG);
}

static void a_clients_locks_count_against_memory(void **state)
{
    struct client client = first_client(*state);
    struct txn txn = {client.session, .ops = &OP(OP_LOCK, .target = AT("/f"), .key = 1), .count = 1,
                      .pass = client.pass};
    assert_true(txn_growth(client.world->tree, &txn) > 0);
    assert_true(txn_is_locking(&txn));
}

static void a_draft_excuses_only_what_it_holds_from_the_memory_limit(void **state)
{
    struct client client = first_client(*state);
    const struct tree *tree = client.world->tree;
    struct op op = CREATE("/new", .flags = OP_DRAFT, .draft = 1, .data = TEXT("value"));
    struct txn txn = {client.session, .ops = &op, .count = 1, .pass = client.pass};
    SEND(&client, ERROR_NONE, op);
    op.flags = 0;
    assert_int_equal(txn_growth(tree, &txn), 0);
    op.acl = TEXT("\037\005world\006anyone\037\002ip\0071.2.3.4");
    assert_true(txn_growth(tree, &txn) > 0);

    /* An early create keeps the draft, so it could be repeated without end. */
    op = CREATE("/new", .flags = OP_EARLY, .draft = 1, .data = TEXT("value"));
    assert_true(txn_growth(tree, &txn) > 0);
    op.data = TEXT("");
    assert_int_equal(txn_growth(tree, &txn), 0);
    SEND(&client, ERROR_NONE, op);
    op.target.path = TEXT("/another");
    assert_true(txn_growth(tree, &txn) > 0);
}

static void an_append_counts_for_each_draft_that_it_reaches(void **state)
{
    static const char bytes[10000];
    struct client client = first_client(*state);
    for (uint64_t key = 1; key <= 100; key++) {
        SEND(&client, ERROR_NONE, SET("/f", "", .flags = OP_DRAFT, .draft = key));
        SEND(&client, ERROR_NONE,
             CREATE("/new", .flags = OP_DRAFT | OP_OVERWRITE, .draft = 100 + key));
    }
    static const struct {
        const char *path;
        uint64_t copies;
    } cases[] = {{"/f", 100}, {"/other", 0}, {"/new", 100}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct op op = {OP_CREATE, OP_OVERWRITE | OP_APPEND,
                        .target.path = slice_text(cases[i].path),
                        .data = slice_of(bytes, sizeof bytes), .acl = OPEN_ACL};
        struct txn txn = {client.session, .ops = &op, .count = 1, .pass = client.pass};
        txn.caller = client.world->caller;
        assert_int_equal(tree_rehearse(client.world->tree, &txn).bytes,
                         cases[i].copies * sizeof bytes);
        uint64_t before = tree_memory(client.world->tree);
        SEND(&client, ERROR_NONE, op);
        uint64_t grown = tree_memory(client.world->tree) - before;
        assert_in_range(grown / sizeof bytes, cases[i].copies, cases[i].copies + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_draft_excuses_only_what_it_holds_from_the_memory_limit),
        WORLD_TEST(an_append_counts_for_each_draft_that_it_reaches),
        WORLD_TEST(a_lock_that_a_rename_moves_cannot_fail_a_transaction_half_way),
        WORLD_TEST(an_early_create_takes_no_ephemeral_for_its_draft),
        WORLD_TEST(a_staged_piece_cannot_become_an_oversized_draft),
        WORLD_TEST(a_draft_learns_nothing_of_a_file_that_has_left_the_subtree),
        WORLD_TEST(a_new_key_cannot_follow_the_feed_from_before_it_was_added),
        WORLD_TEST(a_draft_keeps_nothing_that_the_memory_limit_does_not_count),
        WORLD_TEST(the_results_that_a_key_leaves_unacknowledged_are_bounded),
        WORLD_TEST(the_way_up_from_a_deep_node_counts_as_work),
        WORLD_TEST(a_clients_locks_count_against_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

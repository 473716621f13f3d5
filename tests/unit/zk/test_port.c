/* What depends on when the service finishes a request, which real processes cannot pin down. */
#include <unistd.h>

#include "tests/unit/engine/world.h"
#include "tests/unit/zk/stage.h"

#define SEND(...) stage_send(&stage, &client, (struct zk_message){__VA_ARGS__})
#define SET_VALUE(value) \
    SEND(.type = ZK_SET_DATA, .path = TEXT("/a"), .data = TEXT(value), .version = -1)
#define GET_VALUE(...) SEND(.type = ZK_GET_DATA, .path = TEXT("/a"), __VA_ARGS__)

static struct stage stage;
static struct stage_client client;

static int set_up(void **state)
{
    (void)state;
    client = (struct stage_client){0};
    stage_start(&stage);
    stage_connect(&stage, &client);
    return (int)stage_apply(&stage, CREATE("/a", .data = TEXT("0")));
}

static int tear_down(void **state)
{
    (void)state;
    stage_hang_up(&client);
    stage_end(&stage);
    return 0;
}

static struct zk_message expect(enum zk_opcode type)
{
    struct slice body;
    struct zk_message reply;
    assert_true(stage_receive(&stage, &client, &body));
    assert_int_equal(zk_reply_xid(body) == ZK_XID_EVENT, type == ZK_EVENT);
    assert_true(zk_decode_reply(body, type, &reply));
    assert_int_equal(reply.code, ZK_OK);
    return reply;
}

static void expect_silence(bool closed)
{
    struct slice body;
    assert_false(stage_receive(&stage, &client, &body));
    assert_int_equal(client.closed, closed);
}

static void a_read_sees_the_write_before_it_and_not_the_one_after(void **state)
{
    (void)state;
    SET_VALUE("1");
    GET_VALUE(.watch = true);
    SET_VALUE("2");
    GET_VALUE();
    expect_silence(false);
    assert_true(stage_commit(&stage));
    assert_true(stage_commit(&stage)); /* it did not wait for the first */
    assert_int_equal(expect(ZK_SET_DATA).stat.version, 1);
    assert_true(slice_is(expect(ZK_GET_DATA).data, "1"));
    assert_int_equal(expect(ZK_EVENT).mode, ZK_DATA_CHANGED);
    assert_int_equal(expect(ZK_SET_DATA).stat.version, 2);
    assert_true(slice_is(expect(ZK_GET_DATA).data, "2"));
}

static void nothing_overtakes_a_sync(void **state)
{
    (void)state;
    SEND(.type = ZK_SYNC, .path = TEXT("/"));
    GET_VALUE();
    SET_VALUE("mine");
    assert_int_equal(stage_apply(&stage, SET("/a", "theirs")), ERROR_NONE);
    assert_true(stage_commit(&stage));
    assert_false(stage_commit(&stage));
    expect(ZK_SYNC);
    assert_true(slice_is(expect(ZK_GET_DATA).data, "theirs"));
}

static void writes_wait_through_an_election(void **state)
{
    (void)state;
    stage_set_role(&stage, ROLE_LOOKING);
    GET_VALUE();
    SET_VALUE("1");
    expect(ZK_GET_DATA);
    assert_false(stage_commit(&stage));
    stage_set_role(&stage, ROLE_FOLLOWER);
    assert_true(stage_commit(&stage));
    expect(ZK_SET_DATA);
}

static void a_resumed_session_is_safe_from_its_old_connections_writes(void **state)
{
    (void)state;
    struct stage_client old = client;
    stage_greet(&stage, &client);
    stage_send(&stage, &old,
               (struct zk_message){.type = ZK_DELETE, .path = TEXT("/a"), .version = -1});
    while (stage_commit(&stage))
        continue;
    assert_non_null(tree_child(stage.tree, tree_root(stage.tree), TEXT("a")));
    close(old.fd); /* its buffer is the client's */
}

static void a_wrong_password_leaves_the_sessions_connection_alone(void **state)
{
    (void)state;
    struct stage_client stranger = {.session = client.session};
    stage_connect(&stage, &stranger);
    assert_int_equal(stranger.session, 0);
    GET_VALUE();
    expect(ZK_GET_DATA);
    stage_hang_up(&stranger);
}

static void a_client_that_is_behind_with_its_reading_keeps_its_session(void **state)
{
    (void)state;
    static const char value[LIMIT_DATA_BYTES];
    const size_t pings = 3;
    struct op write = OP(OP_SET_DATA, .target.path = TEXT("/a"), .data = {value, sizeof value});
    assert_int_equal(stage_apply(&stage, write), ERROR_NONE);
    GET_VALUE();
    stage.touches = 0;
    for (size_t i = 1; i <= pings; i++) {
        SEND(.type = ZK_PING);
        assert_int_equal(stage.touches, i);
    }
    assert_int_equal(expect(ZK_GET_DATA).data.length, sizeof value);
    for (size_t i = 0; i < pings; i++)
        expect(ZK_PING);
}

static void a_reload_disconnects_clients_rather_than_lose_their_events(void **state)
{
    (void)state;
    SET_VALUE("1");
    GET_VALUE();
    service_tell_reloaded(&stage.service, stage.tree);
    assert_true(stage_commit(&stage));
    expect_silence(true);
}

static void the_server_outlives_its_requests(void **state)
{
    (void)state;
    SET_VALUE("1");
    GET_VALUE();
    stage_stop_server(&stage);
    expect_silence(true);
    assert_true(stage_commit(&stage));
    assert_non_null(tree_session(stage.tree, client.session));
}

static void a_huge_rename_disconnects_only_those_that_watch_it(void **state)
{
    (void)state;
    struct stage_client other = {0};
    struct slice body;
    stage_connect(&stage, &other);
    stage_send(&stage, &other, (struct zk_message){.type = ZK_ADD_WATCH, .path = TEXT("/ab")});
    assert_true(stage_receive(&stage, &other, &body));
    for (int i = 0; i < ZK_LIMIT_RENAME_NODES; i++)
        assert_int_equal(stage_apply(&stage, CREATE("/a/", .flags = OP_SEQUENTIAL)), ERROR_NONE);
    SEND(.type = ZK_EXISTS, .path = TEXT("/a/0000000007"), .watch = true);
    expect(ZK_EXISTS);
    assert_int_equal(stage_apply(&stage, RENAME("/a", "/b")), ERROR_NONE);
    expect_silence(true);
    assert_false(stage_receive(&stage, &other, &body));
    assert_false(other.closed);
    stage_hang_up(&other);
}

static void a_huge_rename_disconnects_the_watchers_of_its_destination_and_from_above(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        int32_t mode;
        bool closed;
    } watches[] = {
        {"/to/b/absent", ZK_ADD_PERSISTENT, true}, {"/to", ZK_ADD_RECURSIVE, true},
        {"/from", ZK_ADD_RECURSIVE, true},         {"/", ZK_ADD_PERSISTENT, false},
        {"/to/bb", ZK_ADD_RECURSIVE, false},
    };
    struct stage_client watchers[COUNT_OF(watches)] = {0};
    struct slice body;
    assert_int_equal(stage_apply(&stage, CREATE("/from")), ERROR_NONE);
    assert_int_equal(stage_apply(&stage, CREATE("/to")), ERROR_NONE);
    assert_int_equal(stage_apply(&stage, RENAME("/a", "/from/a")), ERROR_NONE);
    for (int i = 0; i < ZK_LIMIT_RENAME_NODES; i++)
        assert_int_equal(stage_apply(&stage, CREATE("/from/a/", .flags = OP_SEQUENTIAL)),
                         ERROR_NONE);
    for (size_t i = 0; i < COUNT_OF(watches); i++) {
        stage_connect(&stage, &watchers[i]);
        stage_send(&stage, &watchers[i],
                   (struct zk_message){.type = ZK_ADD_WATCH,
                                       .path = slice_text(watches[i].path),
                                       .mode = watches[i].mode});
        assert_true(stage_receive(&stage, &watchers[i], &body));
    }
    assert_int_equal(stage_apply(&stage, RENAME("/from/a", "/to/b")), ERROR_NONE);
    for (size_t i = 0; i < COUNT_OF(watches); i++) {
        assert_false(stage_receive(&stage, &watchers[i], &body));
        assert_int_equal(watchers[i].closed, watches[i].closed);
        stage_hang_up(&watchers[i]);
    }
}

static void expect_success(struct request *request, const struct result *result)
{
    (void)request;
    assert_int_equal(result->error, ERROR_NONE);
}

static void many_renames_in_one_transaction_share_the_limit(void **state)
{
    (void)state;
    for (int i = 0; i < ZK_LIMIT_RENAME_NODES / 2; i++)
        assert_int_equal(stage_apply(&stage, CREATE("/a/", .flags = OP_SEQUENTIAL)), ERROR_NONE);
    SEND(.type = ZK_ADD_WATCH, .path = TEXT("/b/absent"));
    expect(ZK_ADD_WATCH);
    assert_int_equal(stage_apply(&stage, RENAME("/a", "/b")), ERROR_NONE);
    expect_silence(false);
    const struct op ops[] = {RENAME("/b", "/a"), RENAME("/a", "/b")};
    struct request request = {.done = expect_success};
    service_submit(&stage.service, &request,
                   &(struct txn){0, {.superuser = true}, .ops = ops, .count = COUNT_OF(ops)});
    assert_true(stage_commit(&stage));
    expect_silence(true);
}

static void a_long_listing_lets_others_work_and_is_still_exact(void **state)
{
    (void)state;
    struct buffer bytes = {0};
    for (int i = 0; i < 4 * ZK_LIMIT_TURN_NODES; i++)
        assert_int_equal(stage_apply(&stage, CREATE("/a/", .flags = OP_SEQUENTIAL)), ERROR_NONE);
    /* One turn at a time: in the several that SEND takes, a slow machine finishes the listing. */
    zk_encode_request(&bytes, &(struct zk_message){.type = ZK_GET_CHILDREN2, .path = TEXT("/a")});
    assert_int_equal(send(client.fd, bytes.data, bytes.length, 0), bytes.length);
    for (int turn = 0; turn < 1000 && list_is_empty(&stage.server->listings); turn++)
        uv_run(stage.loop, UV_RUN_NOWAIT);
    assert_false(list_is_empty(&stage.server->listings));
    const struct op changes[] = {
        DELETE("/a/0000000001"),
        CREATE("/a/new"),
        CREATE("/a/brief"),
        DELETE("/a/brief"),
        RENAME("/a/0000000002", "/a/renamed"),
        RENAME("/a/0000000003", "/a/0000000004"),
        RENAME("/a/0000000005", "/away"),
        RENAME("/a/0000000006", "/trip"),
        RENAME("/trip", "/a/back"),
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_int_equal(stage_apply(&stage, changes[i]), ERROR_NONE);

    /* Each name must be there to delete, once, and none must be left. */
    struct zk_message reply = expect(ZK_GET_CHILDREN2);
    assert_int_equal(reply.list.count, reply.stat.num_children);
    for (struct slice name; zk_next_string(&reply.list.items, &name);) {
        bytes.length = 0;
        buffer_printf(&bytes, "/a/%.*s", SLICE_FORMAT(name));
        assert_int_equal(stage_apply(&stage, OP(OP_DELETE, .target.path = buffer_slice(&bytes))),
                         ERROR_NONE);
    }
    assert_int_equal(stage_apply(&stage, DELETE("/a")), ERROR_NONE);
    buffer_free(&bytes);
}

static void a_request_may_come_a_byte_at_a_time(void **state)
{
    (void)state;
    struct buffer bytes = {0};
    zk_encode_request(&bytes, &(struct zk_message){.type = ZK_GET_DATA, .path = TEXT("/a")});
    for (size_t i = 0; i < bytes.length; i++) {
        expect_silence(false);
        stage_write(&stage, &client, slice_of(bytes.data + i, 1));
    }
    assert_true(slice_is(expect(ZK_GET_DATA).data, "0"));
    buffer_free(&bytes);
}

int main(void)
{
#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_read_sees_the_write_before_it_and_not_the_one_after),
        TEST(nothing_overtakes_a_sync),
        TEST(writes_wait_through_an_election),
        TEST(a_resumed_session_is_safe_from_its_old_connections_writes),
        TEST(a_wrong_password_leaves_the_sessions_connection_alone),
        TEST(a_client_that_is_behind_with_its_reading_keeps_its_session),
        TEST(a_reload_disconnects_clients_rather_than_lose_their_events),
        TEST(the_server_outlives_its_requests),
        TEST(a_huge_rename_disconnects_only_those_that_watch_it),
        TEST(a_huge_rename_disconnects_the_watchers_of_its_destination_and_from_above),
        TEST(many_renames_in_one_transaction_share_the_limit),
        TEST(a_long_listing_lets_others_work_and_is_still_exact),
        TEST(a_request_may_come_a_byte_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

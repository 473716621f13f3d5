/* What one key can make a member hold, over any number of sessions, while another key goes on. */
#include "cluster/gateway/internal.h"
#include "engine/stage.h"
#include "tests/unit/clients/guest.h"
#include "tests/unit/engine/world.h"

#define OTHER_KEY 9

static struct harness harness;
static struct guest hogs[3];
static struct guest other;

static int set_up(void **state)
{
    (void)state;
    harness_start(&harness);
    struct op add = {OP_KEY_ADD, .target.base = harness.top, .key = OTHER_KEY,
                     .to.path = TEXT("other"), .data = TEXT("another key's, also 32 letters..")};
    assert_int_equal(harness_apply(&harness, add), ERROR_NONE);
    for (size_t i = 0; i < COUNT_OF(hogs); i++)
        guest_arrive(&harness, &hogs[i], HARNESS_KEY, 0);
    guest_arrive(&harness, &other, OTHER_KEY, 0);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(hogs); i++)
        guest_leave(&hogs[i]);
    guest_leave(&other);
    harness_end(&harness);
    return 0;
}

static uint64_t burden(enum burden_kind kind)
{
    return tree_key(harness.tree, HARNESS_KEY)->burden.of[kind];
}

static enum error ask_and_acknowledge(struct guest *guest, const struct op *ops, size_t count)
{
    guest_send(guest, (struct txn){.ops = ops, .count = count}, guest->next - 1);
    harness_settle(&harness);
    guest_listen(guest);
    return guest->error;
}

/* Has the hogs ask in turn, each time under a new hold key, until one is refused. */
static enum error press(struct op op, size_t *done)
{
    for (*done = 0; *done < 10000; ++*done) {
        op.key = *done + 1;
        op.draft = op.flags & OP_DRAFT ? op.key : 0;
        op.ownership.uid = (uint32_t)*done;
        enum error error = ask_and_acknowledge(&hogs[*done % COUNT_OF(hogs)], &op, 1);
        if (error != ERROR_NONE)
            return error;
    }
    return ERROR_NONE;
}

static void a_key_stages_as_many_pieces_as_one_user(void **state)
{
    (void)state;
    size_t done;
    struct op piece = {OP_STAGE, .data = TEXT("x"), .key = 1};
    assert_int_equal(press(piece, &done), ERROR_TOO_BIG);
    assert_int_equal(done, LIMIT_STAGED_PIECES);
    assert_int_equal(guest_ask(&harness, &other, piece), ERROR_NONE);
    assert_int_equal(ask_and_acknowledge(&hogs[0], &OP(OP_RELEASE, .key = 1), 1), ERROR_NONE);

    /* What is on its way counts too. */
    for (size_t i = 0; i < COUNT_OF(hogs); i++)
        guest_send(&hogs[i], (struct txn){.ops = &OP(OP_STAGE, .key = 5000), .count = 1},
                   hogs[i].next - 1);
    harness_settle(&harness);
    assert_int_equal(burden(BURDEN_STAGED_PIECES), LIMIT_STAGED_PIECES);
}

static void a_key_stages_as_many_bytes_as_one_user(void **state)
{
    (void)state;
    static char bytes[LIMIT_DATA_BYTES];
    size_t done;
    struct op piece = {OP_STAGE, .data = slice_of(bytes, sizeof bytes), .key = 1};
    assert_int_equal(press(piece, &done), ERROR_TOO_BIG);
    assert_int_equal(done, LIMIT_STAGED_BYTES / sizeof bytes);
    assert_int_equal(guest_ask(&harness, &other, piece), ERROR_NONE);
}

static void a_keys_locks_and_drafts_are_bounded_though_no_quota_counts_them(void **state)
{
    (void)state;
    static char bytes[LIMIT_DATA_BYTES];
    size_t done;
    struct op lock = {OP_LOCK, OP_SHARED, .target = AT("/a"), .key = 100000};
    assert_int_equal(guest_ask(&harness, &hogs[0], lock), ERROR_NONE);
    struct op draft = {OP_SET_DATA, OP_DRAFT, .target = AT("/a"),
                       .acl = slice_of(bytes, sizeof bytes)};
    assert_int_equal(press(draft, &done), ERROR_NO_SPACE);
    assert_in_range(burden(BURDEN_HOLD_BYTES), KEY_HOLD_BYTES - 2 * sizeof bytes, KEY_HOLD_BYTES);
    struct op more = lock;
    do
        more.key++;
    while (more.key < lock.key + 10000 && ask_and_acknowledge(&hogs[0], &more, 1) == ERROR_NONE);
    assert_int_equal(hogs[0].error, ERROR_NO_SPACE);
    assert_int_equal(ask_and_acknowledge(&hogs[0], &lock, 1), ERROR_NONE);
    assert_int_equal(guest_ask(&harness, &other, lock), ERROR_NONE);
}

static void past_its_results_a_key_is_served_only_as_it_acknowledges(void **state)
{
    (void)state;
    struct op check = {OP_CHECK, .target = AT("/")};
    for (int i = 0; i < 100; i++)
        assert_int_equal(guest_ask(&harness, &hogs[0], check), ERROR_NONE);
    assert_true(burden(BURDEN_RESULT_BYTES) > 1000);

    /* As if the key's other sessions had left that much. */
    struct client_key *key = (struct client_key *)tree_key(harness.tree, HARNESS_KEY);
    key->burden.of[BURDEN_RESULT_BYTES] += LIMIT_KEY_RESULT_BYTES;
    assert_int_equal(guest_ask(&harness, &hogs[0], check), ERROR_EXHAUSTED);
    assert_int_equal(ask_and_acknowledge(&hogs[0], &check, 1), ERROR_NONE);
    struct op checks[] = {check, check, check, check, check};
    assert_int_equal(ask_and_acknowledge(&hogs[0], checks, COUNT_OF(checks)), ERROR_EXHAUSTED);
    for (int i = 0; i < FEW_RESULTS; i++)
        assert_int_equal(guest_ask(&harness, &hogs[1], check), ERROR_NONE);
    assert_int_equal(guest_ask(&harness, &hogs[1], check), ERROR_EXHAUSTED);
    for (int i = 0; i < 100; i++)
        assert_int_equal(guest_ask(&harness, &other, check), ERROR_NONE);

    /* A release gets no error, which would leave its lock held. It comes again on a new link. */
    struct buffer release = {0};
    txn_encode(&release, &(struct txn){.ops = &OP(OP_RELEASE, .key = 1), .count = 1});
    size_t results = hogs[1].results;
    harness_send(&hogs[1].line, (struct parcel){PARCEL_SUBMIT, true, hogs[1].next,
                                                .body = buffer_slice(&release)});
    buffer_free(&release);
    guest_listen(&hogs[1]);
    assert_null(hogs[1].line.visitor);
    assert_int_equal(hogs[1].results, results);
}

static void the_links_of_a_key_share_their_buffers(void **state)
{
    (void)state;
    hogs[0].line.arriving = other.line.arriving = LINK_FREE_BYTES + KEY_BUFFER_BYTES;
    hogs[1].line.arriving = LINK_FREE_BYTES + 1;
    hogs[2].line.arriving = LINK_FREE_BYTES;
    for (int tick = 0; tick < 3; tick++) {
        harness.now += GATEWAY_TICK;
        harness_settle(&harness);
    }
    assert_non_null(hogs[0].line.visitor);
    assert_null(hogs[1].line.visitor);
    assert_non_null(hogs[2].line.visitor);
    assert_non_null(other.line.visitor);
}

static void a_long_command_name_does_not_reach_the_history(void **state)
{
    (void)state;
    static const char name[COMMAND_BYTES + 1];
    uint64_t zxid = tree_zxid(harness.tree);
    guest_send(&hogs[0], (struct txn){.requester = {1, slice_of(name, sizeof name)}}, 0);
    harness_settle(&harness);
    assert_null(hogs[0].line.visitor);
    assert_int_equal(tree_zxid(harness.tree), zxid);
}

static void a_draft_is_published_by_one_request_at_a_time(void **state)
{
    (void)state;
    struct op op = CREATE("/new", .flags = OP_SEQUENTIAL | OP_DRAFT, .draft = 1);
    assert_int_equal(guest_ask(&harness, &hogs[0], op), ERROR_NONE);
    op.flags = OP_SEQUENTIAL;
    guest_send(&hogs[0], (struct txn){.ops = &op, .count = 1}, 0);
    assert_non_null(hogs[0].line.visitor);
    guest_send(&hogs[0], (struct txn){.ops = &op, .count = 1}, 0);
    assert_null(hogs[0].line.visitor);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_key_stages_as_many_pieces_as_one_user),
        TEST(a_key_stages_as_many_bytes_as_one_user),
        TEST(a_keys_locks_and_drafts_are_bounded_though_no_quota_counts_them),
        TEST(past_its_results_a_key_is_served_only_as_it_acknowledges),
        TEST(a_draft_is_published_by_one_request_at_a_time),
        TEST(the_links_of_a_key_share_their_buffers),
        TEST(a_long_command_name_does_not_reach_the_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

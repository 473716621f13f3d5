/* An append is copied into every draft of its file. However the drafts and the append come
 * together, the tree stays within its memory, and others can still append. */
#include "engine/memory.h"
#include "tests/sim/scene.h"

#define MEMORY_LIMIT ((uint64_t)16 * 1024 * 1024)
#define DRAFTS 200
#define TOO_MUCH (2 * MEMORY_LIMIT / DRAFTS)

static struct host *drafter;
static struct host *appender;

static struct op on(enum op_type kind, const char *path, uint32_t flags, size_t bytes)
{
    static const char data[LIMIT_DATA_BYTES];
    return (struct op){kind, flags | OP_MODE, .target.path = slice_text(path),
                       .data = slice_of(data, bytes), .type = NODE_FILE};
}

static struct op append(const char *path, size_t bytes)
{
    return on(OP_CREATE, path, OP_OVERWRITE | OP_APPEND, bytes);
}

static struct op move(const char *from, const char *to)
{
    return (struct op){OP_RENAME, .target.path = slice_text(from), .to.path = slice_text(to)};
}

static struct call *submit(struct host *host, struct op op)
{
    return clients_submit(host, host->service->session, &op, 1);
}

static enum error outcome_of(const struct op *ops, size_t count)
{
    return finished(clients_submit(appender, 0, ops, count))->error;
}

static struct call *send_drafts(const char *path)
{
    struct op op = on(OP_CREATE, path, OP_OVERWRITE | OP_DRAFT, 0);
    struct call *last = NULL;
    for (op.draft = 1; op.draft <= DRAFTS; op.draft++)
        last = submit(drafter, op);
    return last;
}

static void start_with_limit(uint64_t limit)
{
    struct plan plan = plan_calm(3, 3);
    plan.sizes = (struct store_sizes){0};
    start_world(plan);
    for_each_host (host, world)
        host->replica->zab.options.memory_limit = limit;
    drafter = with_role(ROLE_LEADER);
    appender = with_role(ROLE_FOLLOWER);
    assert_int_equal(finished(make_node(drafter, "/file", 0))->error, ERROR_NONE);
    wait_for(SECOND);
}

static void assert_refused(struct call *call)
{
    finished(call);
    wait_for(SECOND);
    assert_in_range(tree_memory(drafter->service->tree), 0, MEMORY_LIMIT);
    assert_int_equal(call->error, ERROR_NO_SPACE);
}

static void drafts_on_their_way_through_another_member_count(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    send_drafts("/file");
    assert_refused(submit(appender, append("/file", TOO_MUCH)));
}

static void drafts_on_their_way_through_the_same_member_count(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    drafter = appender;
    send_drafts("/new");
    assert_refused(submit(appender, append("/new", TOO_MUCH)));
}

static void drafts_that_a_rename_is_bringing_count(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    finished(send_drafts("/file"));
    submit(drafter, move("/file", "/moved"));
    assert_refused(submit(appender, append("/moved", TOO_MUCH)));
}

static void drafts_that_an_earlier_step_brings_count(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    finished(send_drafts("/new"));
    struct op ops[] = {append("/new", 0), move("/new", "/moved"), append("/moved", TOO_MUCH)};
    assert_refused(clients_submit(appender, 0, ops, COUNT_OF(ops)));
}

static void appends_on_their_way_count_together(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    send_drafts("/file");
    struct call *first = submit(appender, append("/file", TOO_MUCH / 20));
    for (int i = 0; i < 20; i++)
        submit(appender, append("/file", TOO_MUCH / 20));
    assert_refused(submit(appender, append("/file", TOO_MUCH / 20)));
    assert_int_equal(first->error, ERROR_NONE);
}

/* The only member leaves no room for others, and has let the writes in before it sees the copies.
 */
static void writes_behind_an_append_do_not_count_on_the_room_that_it_takes(void **state)
{
    (void)state;
    start_world(plan_calm(1, 1));
    drafter = appender = with_role(ROLE_LEADER);
    drafter->replica->zab.options.memory_limit = MEMORY_LIMIT;
    send_drafts("/new");
    struct call *copied = submit(appender, append("/new", TOO_MUCH / 5));
    struct call *last = NULL;
    for (uint64_t key = DRAFTS + 1; key <= DRAFTS + 12; key++) {
        struct op far = on(OP_CREATE, "/far", OP_OVERWRITE | OP_DRAFT, 0);
        far.offset = LIMIT_DATA_BYTES;
        far.draft = key;
        last = submit(drafter, far);
    }
    assert_refused(last);
    assert_int_equal(copied->error, ERROR_NONE);
}

static void a_new_leader_counts_the_drafts_that_it_has_not_applied(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    struct host *old = drafter;
    drafter = appender;
    send_drafts("/file");
    while (appender->replica->zab.history.last < appender->replica->zab.delivered + DRAFTS)
        wait_for(10);
    host_crash(old, false, FOR_GOOD);
    assert_refused(submit(appender, append("/file", TOO_MUCH)));
}

static enum error forged_error;

static void note_forged(struct request *request, const struct result *result)
{
    (void)request;
    forged_error = result->error;
}

/* Its publishing, which nothing may refuse, would append its value to the other drafts. */
static void a_draft_that_would_append_is_refused(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    finished(send_drafts("/file"));
    struct op draft = on(OP_SET_DATA, "/file", OP_DRAFT | OP_KEEP, TOO_MUCH);
    draft.draft = DRAFTS + 1;
    struct request forged = {.done = note_forged};
    service_submit(drafter->service, &forged,
                   &(struct txn){drafter->service->session, {.superuser = true}, .ops = &draft, 1});
    finished(submit(drafter, (struct op){OP_RELEASE, .key = draft.draft}));
    assert_in_range(tree_memory(drafter->service->tree), 0, MEMORY_LIMIT);
    assert_int_equal(forged_error, ERROR_BAD_ARGUMENTS);
}

static void with_memory_to_spare_the_copies_of_one_transaction_are_still_bounded(void **state)
{
    (void)state;
    static struct op ops[LIMIT_TXN_COPIES / DRAFTS + 1];
    start_with_limit(0);
    send_drafts("/file");
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        ops[i] = append("/file", 0);
    assert_int_equal(outcome_of(ops, COUNT_OF(ops)), ERROR_TOO_BIG);
    assert_int_equal(outcome_of(ops, COUNT_OF(ops) - 1), ERROR_NONE);
    ops[0] = append("/file", LIMIT_TXN_COPIED_BYTES / DRAFTS + 1);
    assert_int_equal(outcome_of(ops, 1), ERROR_NO_SPACE);
    ops[0].data.length--;
    assert_int_equal(outcome_of(ops, 1), ERROR_NONE);
}

static void drafts_of_one_file_stop_no_append_to_another(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    send_drafts("/new");
    struct op ops[] = {move("/file", "/moved"), append("/moved", TOO_MUCH),
                       append("/other", TOO_MUCH)};
    assert_int_equal(outcome_of(ops, COUNT_OF(ops)), ERROR_NONE);
}

/* Each of these appends waits until the leader has applied all before it. */
static void members_take_turns_with_appends_that_wait(void **state)
{
    (void)state;
    start_with_limit(MEMORY_LIMIT);
    finished(send_drafts("/file"));
    struct call *first[4] = {0};
    struct call *last[4] = {0};
    for (int i = 0; i < 10; i++) {
        for_each_host (host, world) {
            last[host->id] = submit(host, append("/file", TOO_MUCH / 2));
            first[host->id] = first[host->id] ?: last[host->id];
        }
    }
    for_each_host (host, world)
        assert_refused(last[host->id]);
    for_each_host (host, world)
        for_each_host (other, world)
            assert_true(first[host->id]->answered < last[other->id]->answered);
}

static size_t crowd_outcomes[ERROR_COUNT];

static void count_outcome(struct request *request, const struct result *result)
{
    (void)request;
    crowd_outcomes[result->error]++;
}

/* Each of them would wait for a commit, and the member's other requests behind them. They fail
 * at their last step, since the oracle allows changes only by calls with an identity each. */
static void one_callers_crowd_of_appends_does_not_hold_up_its_member(void **state)
{
    (void)state;
    static struct request crowd[1000];
    start_with_limit(MEMORY_LIMIT);
    finished(send_drafts("/file"));
    struct op ops[] = {append("/a", 0), append("/b", 0), append("/c", 0),       append("/d", 0),
                       append("/e", 0), append("/f", 0), move("/missing", "/g")};
    struct txn txn = {0, {.superuser = true}, .ops = ops, COUNT_OF(ops)};
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        crowd[i].done = count_outcome;
        service_submit(appender->service, &crowd[i], &txn);
    }
    struct call *bystander = finished(make_node(appender, "/bystander", 1));
    assert_int_equal(bystander->error, ERROR_NONE);
    assert_in_range(bystander->answered - bystander->submitted, 0, 100 * MILLISECOND);
    size_t applied = crowd_outcomes[ERROR_NO_NODE];
    assert_true(applied >= WAITS_IN_A_ROW);
    assert_int_equal(applied + crowd_outcomes[ERROR_TOO_BIG], COUNT_OF(crowd));

    service_submit(appender->service, &crowd[0], &txn);
    wait_for(SECOND);
    assert_int_equal(crowd_outcomes[ERROR_NO_NODE], applied + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(drafts_on_their_way_through_another_member_count),
        TEST(drafts_on_their_way_through_the_same_member_count),
        TEST(drafts_that_a_rename_is_bringing_count),
        TEST(drafts_that_an_earlier_step_brings_count),
        TEST(appends_on_their_way_count_together),
        TEST(writes_behind_an_append_do_not_count_on_the_room_that_it_takes),
        TEST(a_new_leader_counts_the_drafts_that_it_has_not_applied),
        TEST(a_draft_that_would_append_is_refused),
        TEST(with_memory_to_spare_the_copies_of_one_transaction_are_still_bounded),
        TEST(drafts_of_one_file_stop_no_append_to_another),
        TEST(members_take_turns_with_appends_that_wait),
        TEST(one_callers_crowd_of_appends_does_not_hold_up_its_member),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

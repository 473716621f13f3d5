/* The replica's promises, one scene each, in simulated time and under the oracle's checks. */
#include "engine/apply.h"
#include "engine/keys.h"
#include "tests/sim/scene.h"

static void a_killed_leader_is_a_pause_of_a_few_round_trips(void **state)
{
    (void)state;
    start_world(plan_calm(5, 5));
    host_crash(with_role(ROLE_LEADER), false, FOR_GOOD);
    assert_write(with_role(ROLE_FOLLOWER), ERROR_NONE, 0, 10 * MILLISECOND);
}

static void a_frozen_leader_is_a_pause_of_one_timeout(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    with_role(ROLE_LEADER)->paused_until = world->now + FOR_GOOD;
    assert_write(with_role(ROLE_FOLLOWER), ERROR_NONE, 0, 320 * MILLISECOND);
}

static void a_longer_session_timeout_suits_slow_links(void **state)
{
    (void)state;
    start_on_slow_links();
    size_t leaders = world->oracle.leaders.count;
    wait_for(120 * SECOND);
    assert_write(with_role(ROLE_FOLLOWER), ERROR_NONE, 0, 3 * SECOND);
    assert_int_equal(world->oracle.leaders.count, leaders);
    assert_int_equal(world->oracle.expiries, 0);
}

static void without_a_quorum_a_write_fails_after_two_seconds(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    struct host *survivor = with_role(ROLE_LEADER);
    crash_all_but(survivor);
    wait_for(MILLISECOND);
    assert_write(survivor, ERROR_NO_QUORUM, 2 * SECOND, 2200 * MILLISECOND);
    assert_true(survivor->service->operations->session_lease_ms(survivor->service) > 0);
    wait_for(SESSION_TIMEOUT - 2 * SECOND);
    assert_int_equal(survivor->service->operations->session_lease_ms(survivor->service), 0);
}

static void a_write_that_was_sent_times_out_with_the_session(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    struct host *follower = with_role(ROLE_FOLLOWER);
    for_each_host (host, world)
        follower->wires[host->id].blocked_until = world->now + 2 * SESSION_TIMEOUT;
    uint64_t session = follower->service->session;
    assert_write(follower, ERROR_TIMED_OUT, SESSION_TIMEOUT, SESSION_TIMEOUT + 200 * MILLISECOND);
    wait_for(2 * SESSION_TIMEOUT);
    assert_true(follower->service->session > session);
    assert_write(follower, ERROR_NONE, 0, SECOND);
}

static void a_pause_of_every_member_ends_no_session_or_epoch(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    for_each_host (host, world)
        host->paused_until = world->now + 10 * SESSION_TIMEOUT + host->id * 30 * MILLISECOND;
    wait_for(12 * SESSION_TIMEOUT);
    assert_int_equal(world->oracle.leaders.count, 1);
    assert_int_equal(world->oracle.expiries, 0);
}

static void the_next_leader_finishes_the_end_of_a_huge_session(void **state)
{
    (void)state;
    enum {
        BATCHES = 50,
        BATCH = 1000
    };
    struct plan plan = plan_calm(3, 3);
    plan.sizes = (struct store_sizes){0};
    start_world(plan);
    struct host *leader = with_role(ROLE_LEADER);
    static struct op ops[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        ops[i] = (struct op){.kind = OP_CREATE,
                             .flags = OP_MODE | OP_SEQUENTIAL,
                             .life = LIFE_EPHEMERAL,
                             .target.path = slice_text("/e")};
    for (size_t i = 0; i < BATCHES; i++)
        assert_int_equal(
            finished(clients_submit(leader, leader->service->session, ops, BATCH))->error,
            ERROR_NONE);
    wait_for(SECOND);
    host_stop(leader, true);
    while (leader->replica != NULL)
        wait_for(MILLISECOND);
    leader->start_at = leader->wake = FOR_GOOD;
    assert_in_range(tree_totals(world->oracle.tree).ephemerals, 1, BATCHES * BATCH - 1);
    wait_for(SECOND);
    assert_int_equal(tree_totals(world->oracle.tree).ephemerals, 0);
}

static size_t refused_writes;

static void count_refused(struct request *request, const struct result *result)
{
    (void)request;
    refused_writes += result->error == ERROR_NO_QUORUM;
}

static void one_caller_cannot_fill_a_members_queue(void **state)
{
    (void)state;
    static const char value[LIMIT_DATA_BYTES];
    static struct request requests[QUEUE_BYTES / LIMIT_DATA_BYTES];
    start_world(plan_calm(1, 1));
    struct host *host = with_role(ROLE_LEADER);
    struct op op = {OP_CHECK, .target.path = slice_text("/"),
                    .data = slice_of(value, sizeof value)};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        requests[i].done = count_refused;
        service_submit(host->service, &requests[i], &(struct txn){.ops = &op, .count = 1});
    }
    size_t waiting = host->replica->requests.waiting_bytes;
    assert_in_range(waiting, QUEUE_BYTES / 4, QUEUE_BYTES / 4 + LIMIT_TXN_BYTES);
    struct call *other = clients_submit(host, 0, &op, 1);
    assert_true(host->replica->requests.waiting_bytes > waiting);
    replica_fail_all(host->replica);
    assert_int_equal(finished(other)->error, ERROR_NO_QUORUM);
    assert_int_equal(refused_writes, COUNT_OF(requests));
}

/* A client mount's session, as a member's gateway would use it, or with no key a member's user.
 * The oracle does not know these requests, so retire it first. */
struct keyed {
    struct host *host;
    struct txn txn;
    size_t unanswered;
    size_t errors[ERROR_COUNT];
};

struct keyed_request {
    struct request request;
    struct keyed *keyed;
};

static void count_keyed(struct request *request, const struct result *result)
{
    struct keyed_request *own = CONTAINER_OF(request, struct keyed_request, request);
    struct keyed *keyed = own->keyed;
    keyed->unanswered--;
    keyed->errors[result->error]++;
    if (keyed->txn.session == 0 && keyed->txn.pass.key != 0)
        keyed->txn.session = result->ops[0].id;
    free(own);
}

static void submit_keyed(struct keyed *keyed, struct op op, bool patient)
{
    struct keyed_request *own = allocate(sizeof *own);
    *own = (struct keyed_request){{count_keyed, patient}, keyed};
    struct txn txn = keyed->txn;
    txn.ops = &op;
    txn.pass.acknowledged = txn.pass.number;
    keyed->txn.pass.number++;
    keyed->unanswered++;
    service_submit(keyed->host->service, &own->request, &txn);
    host_wake(keyed->host, world->now);
}

/* As after a new link, the numbers of the last requests that were refused are used again. */
static void settle_keyed(struct keyed *keyed)
{
    while (keyed->unanswered > 0)
        wait_for(MILLISECOND);
    keyed->txn.pass.number =
        tree_next_request(keyed->host->service->tree, origin_of_client(keyed->txn.session), 0);
}

static enum error ask_as_member(struct host *host, struct op op)
{
    struct keyed user = {host, .txn = {0, {.superuser = true}, .count = 1}};
    submit_keyed(&user, op, false);
    settle_keyed(&user);
    enum error error = ERROR_NONE;
    while (user.errors[error] == 0)
        error++;
    return error;
}

static void attach_with_new_key(struct keyed *keyed, struct host *host, const char *name)
{
    static const char secret[CLIENT_SECRET_BYTES];
    struct op add = {OP_KEY_ADD, .target.path = slice_text("/"), .to.path = slice_text(name),
                     .data = slice_of(secret, sizeof secret), .key = (uint64_t)name[0]};
    assert_int_equal(ask_as_member(host, add), ERROR_NONE);
    *keyed = (struct keyed){host, .txn = {0, {.superuser = true}, .count = 1, .pass.key = add.key}};
    submit_keyed(keyed,
                 (struct op){OP_SESSION_ATTACH, .data = slice_of(secret, SESSION_PASSWORD_BYTES),
                             .number = LIMIT_CLIENT_TIMEOUT_MS},
                 false);
    settle_keyed(keyed);
    keyed->errors[ERROR_NONE] = 0;
}

static void a_key_has_one_share_of_the_queue_whatever_it_claims(void **state)
{
    (void)state;
    static const char value[LIMIT_DATA_BYTES];
    start_world(plan_calm(1, 1));
    struct host *host = with_role(ROLE_LEADER);
    struct keyed hog;
    oracle_retire(world);
    attach_with_new_key(&hog, host, "hog");
    struct op op = {OP_CHECK, .target.path = slice_text("/"),
                    .data = slice_of(value, sizeof value)};
    for (uint32_t user = 0; user < 100; user++) {
        hog.txn.caller.identities = slice_of(&user, sizeof user);
        submit_keyed(&hog, op, user % 2);
    }
    assert_in_range(host->replica->requests.waiting_bytes, 0, QUEUE_BYTES / 4 + LIMIT_TXN_BYTES);
    replica_fail_all(host->replica);
}

static struct op lock_on_root(uint64_t key)
{
    return (struct op){OP_LOCK, .target.path = slice_text("/"), .key = key};
}

static void one_key_cannot_take_the_room_for_locks_in_a_full_tree(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    struct host *host = with_role(ROLE_FOLLOWER);
    struct keyed hogs[3];
    struct keyed other;
    assert_int_equal(finished(make_node(host, "/filler", LIMIT_DATA_BYTES))->error, ERROR_NONE);
    oracle_retire(world);
    attach_with_new_key(&hogs[0], host, "locks");
    attach_with_new_key(&hogs[1], host, "containers");
    attach_with_new_key(&hogs[2], host, "appends");
    attach_with_new_key(&other, with_role(ROLE_LEADER), "other");
    for_each_host (each, world)
        each->replica->zab.options.memory_limit = 2 * LIMIT_DATA_BYTES;
    wait_for(SECOND);
    assert_true(memory_is_full(host->replica));

    struct op container = {OP_CREATE, OP_SEQUENTIAL | OP_MODE, .target.path = slice_text("/c"),
                           .life = LIFE_CONTAINER};
    static const char bytes[800];
    struct op append = {OP_CREATE,
                        OP_OVERWRITE | OP_APPEND | OP_MODE,
                        .target.path = slice_text("/a"),
                        .data = slice_of(bytes, sizeof bytes),
                        .life = LIFE_EPHEMERAL,
                        .key = 1};
    for (uint64_t i = 1; i <= 5000; i++) {
        submit_keyed(&hogs[0], lock_on_root(i), false);
        submit_keyed(&hogs[1], container, false);
        submit_keyed(&hogs[2], append, false);
    }
    for (size_t i = 0; i < COUNT_OF(hogs); i++) {
        settle_keyed(&hogs[i]);
        assert_in_range(hogs[i].errors[ERROR_NONE], 50, 500);
        assert_int_equal(hogs[i].errors[ERROR_NO_SPACE], 5000 - hogs[i].errors[ERROR_NONE]);
    }
    submit_keyed(&other, lock_on_root(1), false);
    settle_keyed(&other);
    assert_int_equal(other.errors[ERROR_NONE], 1);
    assert_int_equal(ask_as_member(host, container), ERROR_NONE);

    /* What a key gives back it may take again. */
    hogs[0].errors[ERROR_NONE] = 0;
    for (uint64_t key = 2; key < 12; key++)
        submit_keyed(&hogs[0], (struct op){OP_RELEASE, .key = key}, true);
    settle_keyed(&hogs[0]);
    submit_keyed(&hogs[0], lock_on_root(2), false);
    settle_keyed(&hogs[0]);
    assert_int_equal(hogs[0].errors[ERROR_NONE], 11);
}

static void a_restart_resumes_the_session(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    struct host *host = with_role(ROLE_LEADER);
    uint64_t session = host->service->session;
    host_crash(host, true, SESSION_TIMEOUT / 2);
    wait_for(2 * SESSION_TIMEOUT);
    assert_int_equal(host->service->session, session);
}

static bool is_readable_alone_after(uint64_t idle)
{
    start_world(plan_calm(3, 3));
    struct host *host = with_role(ROLE_FOLLOWER);
    assert_write(host, ERROR_NONE, 0, SECOND);
    wait_for(idle);
    crash_all_but(host);
    host_crash(host, true, 0);
    wait_for(SECOND);
    return host->service->readable;
}

static void a_lone_survivor_can_be_read_unless_it_might_go_back_in_time(void **state)
{
    (void)state;
    assert_false(is_readable_alone_after(0));
    world_destroy(world);
    assert_true(is_readable_alone_after(2 * IDLE_BEFORE_MARK));
}

static uint64_t time_to_stop(struct host *host, bool close_session)
{
    uint64_t began = world->now;
    host_stop(host, close_session);
    while (host->replica != NULL)
        wait_for(MILLISECOND);
    host->start_at = host->wake = FOR_GOOD;
    return world->now - began;
}

static void a_clean_stop_hands_over_and_leaves_the_session_to_the_mount(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    struct host *leader = with_role(ROLE_LEADER);
    uint64_t session = leader->service->session;
    assert_in_range(time_to_stop(leader, true), 0, 20 * MILLISECOND);
    assert_null(tree_session(with_role(ROLE_LEADER)->service->tree, session));

    struct host *follower = with_role(ROLE_FOLLOWER);
    session = follower->service->session;
    assert_in_range(time_to_stop(follower, false), 0, 20 * MILLISECOND);
    assert_non_null(tree_session(world->oracle.tree, session));
    wait_for(MILLISECOND);
    assert_in_range(time_to_stop(with_role(ROLE_LOOKING), true), 0, 20 * MILLISECOND);
}

static void a_session_that_the_mount_closes_is_not_replaced(void **state)
{
    (void)state;
    start_world(plan_calm(1, 1));
    struct host *host = with_role(ROLE_LEADER);
    clients_submit(host, host->service->session, &(struct op){.kind = OP_SESSION_CLOSE}, 1);
    wait_for(SECOND);
    assert_int_equal(host->service->session, 0);
    assert_int_equal(tree_totals(host->service->tree).sessions, 0);
}

static void a_member_attaches_again_if_another_process_used_its_id(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    struct host *host = with_role(ROLE_LEADER);
    struct buffer attach = {0};
    envelope_encode(&attach, &(struct envelope){.origin = host->id, .incarnation = 1});
    zab_propose(&host->replica->zab, buffer_slice(&attach));
    buffer_free(&attach);
    assert_write(host, ERROR_TIMED_OUT, 0, SECOND);
    assert_write(host, ERROR_NONE, 0, SECOND);
}

static void a_full_disk_takes_deletes_and_recovers(void **state)
{
    (void)state;
    start_world(plan_calm(1, 1));
    struct host *host = with_role(ROLE_LEADER);
    assert_write(host, ERROR_NONE, 0, SECOND);
    sim_disk_set_capacity(host->disk, sim_disk_used(host->disk));
    assert_int_equal(finished(make_node(host, "/big", 100000))->error, ERROR_NO_SPACE);
    struct op op = {.kind = OP_DELETE, .target.path = slice_text("/node")};
    assert_int_equal(finished(clients_submit(host, 0, &op, 1))->error, ERROR_NONE);
    sim_disk_set_capacity(host->disk, UINT64_MAX);
    assert_int_equal(finished(make_node(host, "/big", 100000))->error, ERROR_NONE);
}

static void a_leader_with_room_only_for_small_writes_hands_over(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    struct host *leader = with_role(ROLE_LEADER);
    struct host *writer = with_role(ROLE_FOLLOWER);
    sim_disk_set_capacity(leader->disk, sim_disk_used(leader->disk) + 80000);
    assert_write(writer, ERROR_NONE, 0, SECOND);
    assert_int_equal(finished(make_node(writer, "/big", 100000))->error, ERROR_NO_SPACE);
    assert_int_equal(finished(make_node(writer, "/big", 100000))->error, ERROR_NONE);
    sim_disk_set_capacity(leader->disk, UINT64_MAX);
}

static void a_flood_of_the_largest_values_waits_its_turn(void **state)
{
    (void)state;
    struct plan plan = plan_calm(3, 3);
    plan.sizes = (struct store_sizes){0};
    start_world(plan);
    struct host *host = with_role(ROLE_FOLLOWER);
    assert_int_equal(finished(make_node(host, "/big", LIMIT_TXN_BYTES))->error, ERROR_TOO_BIG);
    struct call *last = NULL;
    for (int i = 0; i < 3 * WINDOW_BYTES / LIMIT_DATA_BYTES; i++)
        last = make_node(host, "/big", LIMIT_DATA_BYTES);
    wait_for(1);
    assert_in_range(host->replica->requests.sent_bytes, 1, WINDOW_BYTES + 2 * LIMIT_DATA_BYTES);
    assert_int_equal(finished(last)->error, ERROR_NONE);
}

static void assert_change(struct host *host, struct member_request request, enum error error,
                          const char *why)
{
    host_change_members(host, request);
    while (host->changing_members)
        wait_for(MILLISECOND);
    assert_int_equal(host->change_error, error);
    assert_non_null(strstr(host->change_why.message, why));
}

#define ADD(text) ((struct member_request){.joining = slice_text(text)})
#define REMOVE(text) ((struct member_request){.leaving = slice_text(text)})

static void one_host_grows_to_five_and_leaves(void **state)
{
    (void)state;
    start_world(plan_calm(1, 5));
    struct host *first = &world->hosts[1];
    assert_change(first, ADD("2=h2:1"), ERROR_BAD_ARGUMENTS, "no network address");
    host_crash(first, false, 0);
    wait_for(SECOND);
    assert_change(first, ADD("2=h2:1,3=h3:1"), ERROR_NONE, "");
    assert_int_equal(members_seats(&world->oracle.configuration.members), 3);
    assert_change(&world->hosts[2], ADD("4=h4:1,5=h5:1"), ERROR_NONE, "");
    assert_change(first, REMOVE("1"), ERROR_NONE, "use an odd number");
    assert_int_equal(members_seats(&world->oracle.configuration.members), 4);
    assert_write(&world->hosts[5], ERROR_NONE, 0, 100 * MILLISECOND);
    wait_for(SECOND);
    assert_int_equal(first->service->role, ROLE_LOOKING);
}

static void an_unsafe_or_senseless_change_is_refused(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    host_crash(&world->hosts[3], false, FOR_GOOD);
    wait_for(MILLISECOND);
    struct host *host = &world->hosts[2];
    struct member_request outdated = ADD("9=h9:1:observer");
    outdated.from_config = 1;
    assert_change(host, REMOVE("1"), ERROR_NO_QUORUM, "would lose its quorum");
    assert_change(host, REMOVE("1,2,3"), ERROR_BAD_ARGUMENTS, "no voter");
    assert_change(host, REMOVE("9"), ERROR_BAD_ARGUMENTS, "there is no member 9");
    assert_change(host, ADD("9=h1:1"), ERROR_BAD_ARGUMENTS, "both at h1:1");
    assert_change(host, outdated, ERROR_BAD_VERSION, "version");
    assert_change(host, ADD("9=h9:1"), ERROR_NONE, "member 9 gets its vote once");
    assert_write(host, ERROR_NONE, 0, SECOND);
}

static void a_follower_knows_how_the_others_stand(void **state)
{
    (void)state;
    start_world(plan_calm(5, 5));
    host_crash(&world->hosts[5], false, FOR_GOOD);
    wait_for(SECOND);
    struct service *service = with_role(ROLE_FOLLOWER)->service;
    json_t *status = service->operations->status(service);
    json_t *members = json_object_get(status, "members");
    assert_int_equal(json_integer_value(json_object_get(status, "survives")), 1);
    assert_string_equal(json_string_value(json_object_get(json_array_get(members, 4), "role")),
                        "down");
    json_decref(status);

    struct buffer text = {0};
    service->operations->metrics(service, &text);
    assert_non_null(strstr(text.data, "\nquorumfs_member_up{member=\"5\"} 0\n"));
    assert_non_null(strstr(text.data, "\nquorumfs_request_seconds_bucket{le=\"+Inf\"} 1\n"));
    buffer_free(&text);
}

static void assert_cannot_start(uint32_t id, const char *address, const char *why)
{
    struct host *host = &world->hosts[1];
    struct members members = {.count = 1, .list = {{.id = id}}};
    slice_copy(members.list[0].address, slice_text(address));
    struct replica_options options = {.id = id, .members = &members, .session_timeout_ms = 5000};
    struct failure failure;
    assert_null(replica_create(&options, &host->platform, host->disk, &failure));
    assert_non_null(strstr(failure.message, why));
}

static void another_members_data_is_refused(void **state)
{
    (void)state;
    start_world(plan_calm(3, 3));
    crash_all_but(NULL);
    assert_cannot_start(2, "h2:1", "belongs to member 1");
    assert_cannot_start(1, "", "pass its --id, --peers and --key");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_killed_leader_is_a_pause_of_a_few_round_trips),
        TEST(a_frozen_leader_is_a_pause_of_one_timeout),
        TEST(a_longer_session_timeout_suits_slow_links),
        TEST(without_a_quorum_a_write_fails_after_two_seconds),
        TEST(a_write_that_was_sent_times_out_with_the_session),
        TEST(a_pause_of_every_member_ends_no_session_or_epoch),
        TEST(the_next_leader_finishes_the_end_of_a_huge_session),
        TEST(one_caller_cannot_fill_a_members_queue),
        TEST(a_key_has_one_share_of_the_queue_whatever_it_claims),
        TEST(one_key_cannot_take_the_room_for_locks_in_a_full_tree),
        TEST(a_restart_resumes_the_session),
        TEST(a_lone_survivor_can_be_read_unless_it_might_go_back_in_time),
        TEST(a_clean_stop_hands_over_and_leaves_the_session_to_the_mount),
        TEST(a_session_that_the_mount_closes_is_not_replaced),
        TEST(a_member_attaches_again_if_another_process_used_its_id),
        TEST(a_full_disk_takes_deletes_and_recovers),
        TEST(a_leader_with_room_only_for_small_writes_hands_over),
        TEST(a_flood_of_the_largest_values_waits_its_turn),
        TEST(one_host_grows_to_five_and_leaves),
        TEST(an_unsafe_or_senseless_change_is_refused),
        TEST(a_follower_knows_how_the_others_stand),
        TEST(another_members_data_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What current reads cost, and whom, in simulated time. The oracle checks that each is current. */
#include "tests/sim/scene.h"

#define LAN_WRITE (2 * MILLISECOND) /* the longest, on plan_calm's network and disks */
#define ONE_LEASE (READ_LEASE_LEAST + MILLISECOND) /* with the allowance for drift */

static void start_cluster(size_t observers, uint64_t network_delay)
{
    struct plan plan = plan_calm(3, 3 + observers);
    plan.observers = observers;
    plan.network_delay = network_delay;
    plan.read_gap = MILLISECOND;
    start_world(plan);
}

static void keep_reading(struct host *host)
{
    host->reading_until = NEVER;
    host_wake(host, world->now);
    wait_for(SECOND);
    assert_true(reads_lease_left(host->replica) > 0);
}

static void keep_reading_all(void)
{
    for_each_host (host, world)
        keep_reading(host);
}

static struct host *other_follower(const struct host *follower)
{
    for_each_host (host, world)
        if (host != follower && host->service->role == ROLE_FOLLOWER)
            return host;
    world_fail(world, "there is no other follower");
}

static uint64_t messages_for_writes(struct host *host)
{
    uint64_t before = world->messages;
    for (int i = 0; i < 1000; i++) {
        assert_write(host, ERROR_NONE, 0, LAN_WRITE);
        wait_for(LAN_WRITE);
    }
    return world->messages - before;
}

static void a_read_needs_no_message_while_its_lease_runs(void **state)
{
    (void)state;
    start_cluster(1, 200);
    for_each_host (host, world) {
        assert_int_equal(finished(clients_read(host))->error, ERROR_NONE);
        uint64_t barrier = host->replica->reads.barrier;
        for (int i = 0; i < 10; i++) {
            assert_null(clients_read(host));
            const struct call *sync = finished(clients_sync(host));
            assert_in_range(sync->answered - sync->submitted, 0, 10);
        }
        assert_int_equal(host->replica->reads.barrier, barrier);
    }
}

/* Of about 8,000 reads. */
static uint64_t reads_that_wait(uint64_t network_delay)
{
    start_cluster(1, network_delay);
    keep_reading_all();
    uint64_t waited = world->acknowledged;
    uint64_t local = world->local_reads;
    wait_for(2 * SECOND);
    assert_in_range(world->local_reads - local, 7000, 9000);
    return world->acknowledged - waited;
}

static void a_member_that_is_being_read_keeps_its_lease(void **state)
{
    (void)state;
    assert_int_equal(reads_that_wait(200), 0);
}

/* Round trips take 20 ms on average, and anything up to 40 ms. */
static void over_a_far_link_under_one_read_in_twenty_waits(void **state)
{
    (void)state;
    assert_in_range(reads_that_wait(20 * MILLISECOND), 0, 400);
}

static void reads_that_wait_together_share_a_barrier_and_log_nothing(void **state)
{
    (void)state;
    start_cluster(0, 200);
    struct host *host = with_role(ROLE_FOLLOWER);
    uint64_t records = world->oracle.records.count;
    struct call *last = NULL;
    for (int i = 0; i < 100; i++)
        last = clients_read(host);
    assert_int_equal(finished(last)->error, ERROR_NONE);
    assert_int_equal(host->replica->reads.barrier, 1);
    assert_int_equal(world->oracle.records.count, records);
}

static void the_only_voter_is_always_current(void **state)
{
    (void)state;
    start_world(plan_calm(1, 1));
    struct host *host = with_role(ROLE_LEADER);
    assert_null(clients_read(host));
    make_node(host, "/node", 1);
    wait_for(1);
    assert_null(clients_read(host));
    host->paused_until = world->now + SESSION_TIMEOUT;
    wait_for(SESSION_TIMEOUT - 1);
    assert_null(clients_read(host));
}

static void members_that_are_no_longer_read_cost_writers_nothing(void **state)
{
    (void)state;
    start_cluster(0, 200);
    struct host *writer = with_role(ROLE_FOLLOWER);
    uint64_t never_read = messages_for_writes(writer);
    keep_reading_all();
    assert_true(messages_for_writes(writer) > never_read * 11 / 10);
    for_each_host (host, world)
        host->reading_until = 0;
    wait_for(2 * ONE_LEASE);
    assert_in_range(messages_for_writes(writer), 0, never_read * 102 / 100);
    other_follower(writer)->paused_until = FOR_GOOD;
    assert_write(writer, ERROR_NONE, 0, LAN_WRITE);
}

static void a_killed_leader_pauses_writers_for_one_lease(void **state)
{
    (void)state;
    start_cluster(0, 200);
    keep_reading_all();
    host_crash(with_role(ROLE_LEADER), false, FOR_GOOD);
    assert_write(with_role(ROLE_FOLLOWER), ERROR_NONE, READ_LEASE_LEAST / 3,
                 ONE_LEASE + 10 * MILLISECOND);
}

static void a_frozen_reader_pauses_writers_for_one_lease_once(void **state)
{
    (void)state;
    start_cluster(0, 200);
    keep_reading_all();
    struct host *writer = with_role(ROLE_FOLLOWER);
    struct host *reader = other_follower(writer);
    reader->paused_until = world->now + 100 * MILLISECOND;
    assert_write(writer, ERROR_NONE, READ_LEASE_LEAST / 3, ONE_LEASE + LAN_WRITE);
    assert_write(writer, ERROR_NONE, 0, LAN_WRITE);

    /* It was late, so for a while its reads use barriers, and its next pause costs nothing. */
    wait_for(SECOND);
    assert_int_equal(finished(clients_read(reader))->error, ERROR_NONE);
    reader->paused_until = world->now + 100 * MILLISECOND;
    assert_write(writer, ERROR_NONE, 0, LAN_WRITE);
    wait_for(2 * SECOND);
    assert_null(clients_read(reader));
}

static void a_reader_that_takes_no_records_cannot_stop_writers(void **state)
{
    (void)state;
    start_cluster(0, 200);
    struct host *writer = with_role(ROLE_FOLLOWER);
    struct host *reader = other_follower(writer);
    keep_reading(reader);
    sim_disk_set_capacity(reader->disk, sim_disk_used(reader->disk));
    const struct call *call = finished(make_node(writer, "/big", 100000));
    assert_int_equal(call->error, ERROR_NONE);
    assert_in_range(call->answered - call->submitted, READ_LEASE_LEAST / 3, 2 * ONE_LEASE);
    for (int i = 0; i < 100; i++) {
        wait_for(50 * MILLISECOND);
        assert_write(writer, ERROR_NONE, 0, 2 * LAN_WRITE);
    }
    /* It cannot catch up, so it is out of the quorum. */
    assert_int_equal(reader->service->role, ROLE_LOOKING);
    assert_int_equal(finished(clients_read(reader))->error, ERROR_NO_QUORUM);
    sim_disk_set_capacity(reader->disk, UINT64_MAX);
}

static void a_reader_whose_link_keeps_closing_cannot_stop_writers(void **state)
{
    (void)state;
    start_cluster(0, 200);
    struct host *leader = with_role(ROLE_LEADER);
    struct host *reader = with_role(ROLE_FOLLOWER);
    keep_reading(reader);
    network_close(leader, reader, false);
    const struct call *call = make_node(leader, "/node", 1);
    while (call->answered == 0 && world->now < call->submitted + SECOND) {
        network_dial(world);
        wait_for(10 * MILLISECOND);
        network_close(leader, reader, false);
    }
    assert_int_equal(call->error, ERROR_NONE);
    assert_in_range(call->answered, call->submitted, call->submitted + ONE_LEASE + LAN_WRITE);
}

static void cut_off(struct host *victim, uint64_t duration)
{
    for_each_host (host, world) {
        victim->wires[host->id].blocked_until = world->now + duration;
        host->wires[victim->id].blocked_until = world->now + duration;
    }
}

/* The oracle reads the holder at the instant of the commit. */
static void a_lease_on_a_slow_clock_is_outwaited(void **state)
{
    (void)state;
    start_cluster(0, 200);
    struct host *leader = with_role(ROLE_LEADER);
    struct host *reader = with_role(ROLE_FOLLOWER);
    leader->drift = reader->drift + 9;
    keep_reading(reader);
    cut_off(reader, SECOND);
    assert_write(leader, ERROR_NONE, READ_LEASE_LEAST / 3, ONE_LEASE + LAN_WRITE);
}

/* The others elect a leader while the old one suspects nothing, and still has its lease. */
static void a_lease_outlasts_members_with_a_shorter_timeout(void **state)
{
    (void)state;
    start_cluster(0, 200);
    struct host *leader = with_role(ROLE_LEADER);
    struct host *writer = with_role(ROLE_FOLLOWER);
    keep_reading(leader);
    for_each_host (host, world)
        if (host != leader)
            host->replica->zab.options.timeout = 5 * MILLISECOND;
    uint64_t leases = leader->replica->measured.read_leases;
    while (leader->replica->measured.read_leases == leases)
        wait_for(100);
    cut_off(leader, SECOND);
    for_each_host (host, world) {
        if (host != leader) {
            host->replica->zab.deadline = host->replica->zab.now;
            host_wake(host, world->now);
        }
    }
    wait_for(READ_LEASE_LEAST * 4 / 5);
    assert_true(writer->replica->zab.promise.epoch > leader->replica->zab.promise.epoch);
    assert_true(reads_lease_left(leader->replica) > 0);
    assert_write(writer, ERROR_NONE, READ_LEASE_LEAST / 10, ONE_LEASE);
}

/* The leader may commit all that a holder has said it received, whatever it sends that one later.
 */
static void an_older_snapshot_takes_back_nothing_that_was_received(void **state)
{
    (void)state;
    start_cluster(0, 200);
    struct zab *zab = &with_role(ROLE_FOLLOWER)->replica->zab;
    for_each_host (host, world)
        host->disk_due = FOR_GOOD;
    for (int i = 0; i < 2; i++) {
        make_node(with_role(ROLE_LEADER), "/node", 1);
        wait_for(LAN_WRITE);
    }
    uint64_t received = zab->following.matched;
    assert_int_equal(received, zab->commit + 2);
    zab_installed(zab, received - 1, &zab->current, zab->stored_ticket);
    assert_int_equal(zab->following.matched, received);
}

static void a_reader_whose_disk_hangs_times_out_and_holds_up_nobody(void **state)
{
    (void)state;
    start_cluster(0, 200);
    struct host *writer = with_role(ROLE_FOLLOWER);
    struct host *reader = other_follower(writer);
    keep_reading(reader);
    reader->disk_due = FOR_GOOD;
    assert_write(writer, ERROR_NONE, 0, LAN_WRITE);
    assert_int_equal(finished(clients_read(reader))->error, ERROR_TIMED_OUT);
}

static void a_hand_over_pauses_readers_and_fails_none(void **state)
{
    (void)state;
    start_cluster(1, 200);
    keep_reading_all();
    struct host *leader = with_role(ROLE_LEADER);
    host_change_members(leader, (struct member_request){.action = MEMBER_STEP_DOWN});
    wait_for(SECOND);
    assert_ptr_not_equal(with_role(ROLE_LEADER), leader);
    size_t count;
    struct call **calls = clients_calls(world, &count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(finished(calls[i])->error, ERROR_NONE);
        assert_in_range(calls[i]->answered - calls[i]->submitted, 0, ONE_LEASE + 10 * MILLISECOND);
    }
}

static void a_read_that_is_cut_off_fails_after_two_seconds(void **state)
{
    (void)state;
    static const enum service_role roles[] = {ROLE_FOLLOWER, ROLE_OBSERVER, ROLE_LEADER};
    start_cluster(1, 200);
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        struct host *reader = with_role(roles[i]);
        for_each_host (host, world)
            reader->wires[host->id].blocked_until = world->now + 3 * SECOND;
        const struct call *call = finished(clients_read(reader));
        assert_int_equal(call->error, ERROR_NO_QUORUM);
        assert_in_range(call->answered - call->submitted, 1900 * MILLISECOND, 2100 * MILLISECOND);
        wait_for(3 * SECOND);
    }
}

static void links_too_slow_for_a_lease_use_barriers(void **state)
{
    (void)state;
    start_on_slow_links();
    struct host *host = with_role(ROLE_FOLLOWER);
    for (int i = 0; i < 10; i++)
        assert_int_equal(finished(clients_sync(host))->error, ERROR_NONE);
    assert_int_equal(host->replica->reads.lease_length, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_read_needs_no_message_while_its_lease_runs),
        TEST(a_member_that_is_being_read_keeps_its_lease),
        TEST(over_a_far_link_under_one_read_in_twenty_waits),
        TEST(reads_that_wait_together_share_a_barrier_and_log_nothing),
        TEST(the_only_voter_is_always_current),
        TEST(members_that_are_no_longer_read_cost_writers_nothing),
        TEST(a_killed_leader_pauses_writers_for_one_lease),
        TEST(a_frozen_reader_pauses_writers_for_one_lease_once),
        TEST(a_reader_that_takes_no_records_cannot_stop_writers),
        TEST(a_reader_whose_link_keeps_closing_cannot_stop_writers),
        TEST(a_lease_on_a_slow_clock_is_outwaited),
        TEST(a_lease_outlasts_members_with_a_shorter_timeout),
        TEST(an_older_snapshot_takes_back_nothing_that_was_received),
        TEST(a_reader_whose_disk_hangs_times_out_and_holds_up_nobody),
        TEST(a_hand_over_pauses_readers_and_fails_none),
        TEST(a_read_that_is_cut_off_fails_after_two_seconds),
        TEST(links_too_slow_for_a_lease_use_barriers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

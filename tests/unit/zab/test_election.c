#include "tests/unit/zab/council.h"

#define LONG_MS (10 * COUNCIL_TIMEOUT_MS)

static void propose(struct council *council, uint32_t leader)
{
    zab_propose(council_zab(council, leader), slice_text("request"));
    council_settle(council);
}

static void a_cluster_forms_only_with_all_its_voters(void **state)
{
    struct council *council = *state = council_create(3);
    council_link(council, 1, 2);
    council_wait(council, LONG_MS);
    assert_null(memmem(council->trace.data, council->trace.length, "asks", strlen("asks")));
    council_join(council, 3);
    council_wait(council, COUNCIL_TIMEOUT_MS / 2);
    for (uint32_t id = 1; id <= 3; id++) {
        assert_int_equal(council_zab(council, id)->commit, zxid_of(1, 1));
        assert_int_equal(council_zab(council, id)->current.cluster,
                         council_zab(council, 1)->current.cluster);
    }
}

static void a_closed_link_starts_an_election_with_no_wait_or_split(void **state)
{
    struct council *council = *state = council_found(3);
    council_isolate(council, 1);
    council_expect(council, "3 would grant 2 epoch 2\n"
                            "2 asks 3 for epoch 2\n"
                            "3 grants 2 epoch 2\n"
                            "2 leads epoch 2\n");
    assert_int_equal(council_zab(council, 3)->commit, zxid_of(2, 1));
}

static void a_frozen_leader_is_replaced_after_the_timeout(void **state)
{
    struct council *council = *state = council_found(3);
    council->members[1].frozen = true;
    council_wait(council, COUNCIL_TIMEOUT_MS / 2);
    council_expect(council, "");
    council_wait(council, COUNCIL_TIMEOUT_MS / 2);
    assert_int_equal(council_zab(council, 3)->leader, 2);
    council->members[1].frozen = false;
    council_wait(council, COUNCIL_TIMEOUT_MS);
    assert_int_equal(council_zab(council, 1)->leader, 2);
    assert_int_equal(council_zab(council, 1)->promise.epoch, 2);
}

static void assert_slow_message_unseats_nobody(struct council *council, uint32_t from, uint32_t to)
{
    council_isolate(council, 3);
    council->members[from].muted[to] = true;
    for (unsigned ms = 0; ms < LONG_MS; ms += 10) {
        zab_hear(council_zab(council, to), from);
        council_wait(council, 10);
        assert_int_equal(council_zab(council, 1)->leader, 1);
        assert_int_equal(council_zab(council, 2)->leader, 1);
    }
}

static void a_follower_answers_a_leader_whose_heartbeats_are_held_up(void **state)
{
    assert_slow_message_unseats_nobody(*state = council_found(3), 1, 2);
}

static void a_leader_waits_for_a_follower_whose_message_is_arriving(void **state)
{
    assert_slow_message_unseats_nobody(*state = council_found(3), 2, 1);
}

static void the_longest_log_wins(void **state)
{
    struct council *council = *state = council_found(3);
    council->members[1].muted[2] = true;
    propose(council, 1);
    council_isolate(council, 1);
    council_expect(council, "2 would grant 3 epoch 2\n"
                            "3 asks 2 for epoch 2\n"
                            "2 grants 3 epoch 2\n"
                            "3 leads epoch 2\n");
}

static void a_promise_is_on_disk_before_it_is_sent(void **state)
{
    struct council *council = *state = council_found(3);
    council->members[3].disk_stalled = true;
    council_isolate(council, 1);
    council_expect(council, "3 would grant 2 epoch 2\n"
                            "2 asks 3 for epoch 2\n");
    council->members[3].disk_stalled = false;
    council_expect(council, "3 grants 2 epoch 2\n"
                            "2 leads epoch 2\n");
}

static void a_flapping_member_does_not_unseat_the_leader(void **state)
{
    struct council *council = *state = council_found(3);
    council_isolate(council, 3);
    council_wait(council, LONG_MS);
    council_link(council, 2, 3);
    council_wait(council, LONG_MS);
    council_link(council, 1, 3);
    council_expect(council, "");
    assert_int_equal(council_zab(council, 3)->leader, 1);
}

static void a_member_whose_campaign_failed_can_rejoin(void **state)
{
    struct council *council = *state = council_found(3);
    council->members[1].muted[3] = true;
    zab_receive(council_zab(council, 3), 1, &(struct message){MESSAGE_TAKE_OVER, .epoch = 1});
    council_isolate(council, 3);
    council_wait(council, LONG_MS);
    council->members[1].muted[3] = false;
    council_link(council, 1, 3);
    council_wait(council, 1);
    council_expect(council, "3 tells 1 of epoch 2\n"
                            "2 would grant 1 epoch 3\n"
                            "3 would grant 1 epoch 3\n"
                            "1 asks 2 for epoch 3\n"
                            "1 asks 3 for epoch 3\n"
                            "2 grants 1 epoch 3\n"
                            "3 grants 1 epoch 3\n"
                            "1 leads epoch 3\n");
    assert_int_equal(council_zab(council, 3)->leader, 1);
}

static void a_leader_that_hears_no_majority_steps_down(void **state)
{
    struct council *council = *state = council_found(3);
    council->members[2].muted[1] = council->members[3].muted[1] = true;
    uint64_t round = zab_confirm(council_zab(council, 1));
    council_wait(council, COUNCIL_TIMEOUT_MS);
    assert_true(zab_confirmed(council_zab(council, 1)) < round);
    council_wait(council, 2 * COUNCIL_TIMEOUT_MS);
    assert_int_equal(council_zab(council, 1)->leader, 0);
    assert_int_equal(council_zab(council, 3)->leader, 2);
}

static void only_records_on_a_majority_of_disks_commit(void **state)
{
    struct council *council = *state = council_found(3);
    council->members[1].disk_stalled = council->members[2].disk_stalled = true;
    propose(council, 1);
    assert_int_equal(council_zab(council, 1)->commit, zxid_of(1, 1));
    council->members[2].disk_stalled = false;
    council_settle(council);
    assert_int_equal(council_zab(council, 3)->commit, zxid_of(1, 2));
}

static void a_log_is_cut_only_where_it_diverges(void **state)
{
    struct council *council = *state = council_found(3);
    propose(council, 1);
    council->members[1].muted[2] = council->members[1].muted[3] = true;
    propose(council, 1);
    council_isolate(council, 1);
    council_settle(council);
    council->trace.length = 0;
    council->members[1].muted[2] = council->members[1].muted[3] = false;
    council_join(council, 1);
    council_expect(council, "1 truncates to 1:2\n");
    assert_int_equal(council_zab(council, 1)->commit, zxid_of(2, 1));
}

static void a_wiped_voter_counts_again_only_after_a_majority_without_it(void **state)
{
    struct council *council = *state = council_found(3);
    council_wipe(council, 3);
    council->members[2].disk_stalled = true;
    council_join(council, 3);
    propose(council, 1);
    council_wait(council, LONG_MS);
    assert_int_equal(council_zab(council, 3)->durable, council_zab(council, 1)->history.last);
    assert_int_equal(council_zab(council, 1)->commit, zxid_of(1, 1));
    assert_false(council_zab(council, 3)->counts);
    council->members[2].disk_stalled = false;
    council_wait(council, COUNCIL_TIMEOUT_MS);
    assert_true(council_zab(council, 3)->counts);
}

static void a_dead_link_to_an_old_disk_costs_no_seat(void **state)
{
    struct council *council = *state = council_found(3);
    council->members[3].muted[2] = true;
    zab_peer(council_zab(council, 2), 3)->disk++;
    zab_hand_over(council_zab(council, 1));
    council_wait(council, COUNCIL_TIMEOUT_MS);
    assert_int_equal(council_zab(council, 1)->leader, 2);
    assert_int_equal(council_zab(council, 1)->current.zxid, zxid_of(1, 1));
}

static void two_wiped_voters_found_nothing_and_elect_nobody(void **state)
{
    struct council *council = *state = council_found(3);
    council_wipe(council, 1);
    council_wipe(council, 2);
    council_join(council, 1);
    council_join(council, 2);
    council_wait(council, LONG_MS);
    assert_null(memmem(council->trace.data, council->trace.length, "asks", strlen("asks")));
}

static void a_leader_hands_over_without_a_trial(void **state)
{
    struct council *council = *state = council_found(3);
    assert_true(zab_hand_over(council_zab(council, 1)));
    assert_false(zab_may_propose(council_zab(council, 1)));
    council_expect(council, "1 hands over to 2\n"
                            "2 asks 3 for epoch 2\n"
                            "2 asks 1 for epoch 2\n"
                            "1 grants 2 epoch 2\n"
                            "3 grants 2 epoch 2\n"
                            "2 leads epoch 2\n");
}

static void the_counter_running_out_starts_a_new_epoch(void **state)
{
    struct council *council = *state = council_found(3);
    council_zab(council, 1)->options.counter_limit = 2;
    propose(council, 1);
    council_expect(council, "1 asks 2 for epoch 2\n"
                            "1 asks 3 for epoch 2\n"
                            "2 grants 1 epoch 2\n"
                            "3 grants 1 epoch 2\n"
                            "1 leads epoch 2\n");
    assert_true(zab_may_propose(council_zab(council, 1)));
}

static int tear_down(void **state)
{
    council_destroy(*state);
    return 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_cluster_forms_only_with_all_its_voters),
        TEST(a_closed_link_starts_an_election_with_no_wait_or_split),
        TEST(a_frozen_leader_is_replaced_after_the_timeout),
        TEST(a_follower_answers_a_leader_whose_heartbeats_are_held_up),
        TEST(a_leader_waits_for_a_follower_whose_message_is_arriving),
        TEST(the_longest_log_wins),
        TEST(a_promise_is_on_disk_before_it_is_sent),
        TEST(a_flapping_member_does_not_unseat_the_leader),
        TEST(a_member_whose_campaign_failed_can_rejoin),
        TEST(a_leader_that_hears_no_majority_steps_down),
        TEST(only_records_on_a_majority_of_disks_commit),
        TEST(a_log_is_cut_only_where_it_diverges),
        TEST(a_wiped_voter_counts_again_only_after_a_majority_without_it),
        TEST(a_dead_link_to_an_old_disk_costs_no_seat),
        TEST(two_wiped_voters_found_nothing_and_elect_nobody),
        TEST(a_leader_hands_over_without_a_trial),
        TEST(the_counter_running_out_starts_a_new_epoch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

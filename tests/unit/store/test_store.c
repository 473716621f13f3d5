#include <stdlib.h>

#include "cluster/store/bootstrap.h"
#include "cluster/store/files.h"
#include "cluster/store/survey.h"
#include "tests/unit/store/rig.h"

static void records_that_come_during_a_sync_share_the_next(void **state)
{
    struct rig *rig = *state;
    uint64_t first = rig_append(rig, 1);
    store_flush(rig->store, 0);
    uint64_t second = rig_append(rig, 2);
    store_flush(rig->store, 0);
    assert_int_equal(rig_append(rig, 3), second);
    assert_true(store_durable(rig->store) < first);
    sim_disk_step(rig->disk);
    assert_int_equal(store_durable(rig->store), first);
    rig_settle(rig);
    assert_int_equal(store_totals(rig->store).batches, 2);
}

static bool note_record(void *context, uint64_t zxid, struct slice payload)
{
    *(uint64_t *)context = zxid + payload.length;
    return false;
}

static void the_largest_record_behind_a_full_batch_is_kept(void **state)
{
    struct rig *rig = *state;
    rig_close(rig);
    rig->options.sizes = (struct store_sizes){0};
    assert_true(rig_open(rig));
    char *bytes = allocate(STORE_RECORD_LIMIT);
    uint64_t ticket = store_append(rig->store, 1, slice_of(bytes, STORE_BATCH_BYTES - 40));
    assert_int_equal(store_append(rig->store, 1ULL << 62, slice_of(bytes, STORE_RECORD_LIMIT)),
                     ticket);
    free(bytes);
    rig_settle(rig);
    rig_crash(rig, true);
    assert_true(rig_open(rig));
    uint64_t seen = 0;
    assert_true(store_read(rig->store, 1, note_record, &seen));
    assert_int_equal(seen, (1ULL << 62) + STORE_RECORD_LIMIT);
}

static void reading_can_start_after_any_record_of_a_long_segment(void **state)
{
    struct rig *rig = *state;
    rig_close(rig);
    rig->options.sizes = (struct store_sizes){0};
    rig->record_bytes = 2000;
    for (int start = 0; start < 2; start++) {
        assert_true(rig_open(rig));
        rig_write(rig, 150);
        uint64_t end = store_log_end(rig->store);
        for (uint64_t after = 0; after <= end; after += 7) {
            struct buffer zxids = {0};
            assert_true(rig_read(rig, after, &zxids));
            assert_int_equal(zxids.length / sizeof(uint64_t), end - after);
            buffer_free(&zxids);
        }
        rig_close(rig);
    }
}

static void nothing_is_durable_after_a_failed_sync(void **state)
{
    struct rig *rig = *state;
    sim_disk_fail_next_sync(rig->disk);
    uint64_t ticket = rig_append(rig, 1);
    rig_settle(rig);
    assert_true(sim_disk_has_failed(rig->disk));
    rig_append(rig, 2);
    rig_settle(rig);
    assert_true(store_durable(rig->store) < ticket);

    /* The next process can still read the record, so it must make it durable. */
    rig_crash(rig, false);
    assert_true(rig_open(rig));
    assert_int_equal(store_log_end(rig->store), 1);
    rig_crash(rig, true);
    assert_true(rig_open(rig));
    assert_int_equal(store_log_end(rig->store), 1);
}

static void a_rename_that_the_last_process_did_not_sync_is_durable_once_seen(void **state)
{
    struct rig *rig = *state;
    for (char promise = 0; promise < 20; promise++) {
        struct buffer bytes = {0};
        rig_close(rig);
        frame_put_file(&bytes, KIND_STATE, slice_of(&promise, 1));
        rig_save_file(rig, "unsynced", buffer_slice(&bytes));
        buffer_free(&bytes);
        rig->disk->operations->rename(rig->disk, "unsynced", FILE_STATE);
        assert_true(rig_open(rig));
        rig_crash(rig, true);
        assert_true(rig_open(rig));
        assert_true(slice_equal(store_state(rig->store), slice_of(&promise, 1)));
    }
}

static void a_snapshot_that_ends_late_does_not_replace_a_newer_one_from_a_peer(void **state)
{
    struct rig *rig = *state;
    struct rig peer;
    rig_init(&peer, 2);
    assert_true(rig_open(&peer));
    rig_write(&peer, 9);
    rig_snapshot(&peer);
    rig_write(rig, 3);
    rig_apply(rig, 3);
    store_snapshot(rig->store, rig->tree, slice_text("old"));
    assert_int_not_equal(rig_transfer(&peer, rig), 0);
    rig_settle(rig);
    rig_crash(rig, true);
    assert_true(rig_open(rig));
    assert_int_equal(tree_zxid(rig->tree), 9);
    rig_free(&peer);
}

static void write_and_apply(struct rig *rig)
{
    rig_write(rig, 1);
    rig_apply(rig, UINT64_MAX);
    rig_settle(rig);
}

static void disk_use_stays_flat_over_writes_and_restarts(void **state)
{
    struct rig *rig = *state;
    const struct store_sizes *sizes = &rig->options.sizes;
    for (int i = 0; i < 3000; i++) {
        write_and_apply(rig);
        assert_in_range(sim_disk_used(rig->disk), 0,
                        2 * sizes->reserve_bytes + sizes->snapshot_bytes +
                            4 * sizes->segment_bytes);
    }
    rig->options.sizes.snapshot_bytes = rig->options.sizes.retained_bytes = 1 << 20;
    for (int i = 0; i < 3 * STORE_SEGMENTS_PER_SNAPSHOT; i++) {
        rig_close(rig);
        assert_true(rig_open(rig));
        write_and_apply(rig);
    }
    assert_in_range(store_log_end(rig->store) - store_log_start(rig->store), 0,
                    2 * STORE_SEGMENTS_PER_SNAPSHOT);
}

static void a_snapshot_that_is_being_sent_keeps_the_log_but_not_for_ever(void **state)
{
    struct rig *rig = *state;
    uint64_t zxid;
    assert_null(store_send_begin(rig->store, &zxid));
    write_and_apply(rig);
    struct store_sender *sender = store_send_begin(rig->store, &zxid);
    assert_non_null(sender);
    while (store_totals(rig->store).snapshots < STORE_PINNED_INTERVALS)
        write_and_apply(rig);
    assert_true(store_log_start(rig->store) <= zxid);
    while (store_totals(rig->store).snapshots < STORE_PINNED_INTERVALS + 2)
        write_and_apply(rig);
    assert_true(store_log_start(rig->store) > zxid);
    store_send_end(sender);
}

static void a_full_disk_keeps_room_for_essentials_and_recovers(void **state)
{
    struct rig *rig = *state;
    assert_int_equal(store_room(rig->store, 100), STORE_ROOM_ANY);
    sim_disk_set_capacity(rig->disk, sim_disk_used(rig->disk));
    for (int i = 0; i < 500; i++) {
        assert_int_not_equal(store_room(rig->store, 100), STORE_ROOM_NONE);
        write_and_apply(rig);
    }
    rig_step(rig);
    assert_int_equal(store_room(rig->store, 4000), STORE_ROOM_ESSENTIAL);
    assert_int_equal(store_room(rig->store, 40000), STORE_ROOM_NONE);
    sim_disk_set_capacity(rig->disk, UINT64_MAX);
    rig_step(rig);
    assert_int_equal(store_room(rig->store, 40000), STORE_ROOM_ANY);
}

static void a_write_with_no_room_at_all_waits_without_spinning(void **state)
{
    struct rig *rig = *state;
    sim_disk_set_capacity(rig->disk, 0);
    uint64_t ticket = store_save_state(rig->store, slice_text("promise"));
    rig_settle(rig);
    assert_false(sim_disk_has_failed(rig->disk));
    assert_true(store_durable(rig->store) < ticket);
    assert_int_equal(store_room(rig->store, 0), STORE_ROOM_NONE);
    uint64_t deadline = store_flush(rig->store, rig->now_us);
    assert_in_range(deadline, rig->now_us + 1, rig->now_us + STORE_RETRY_US);
    sim_disk_set_capacity(rig->disk, UINT64_MAX);
    rig->now_us = deadline;
    rig_settle(rig);
    assert_true(store_durable(rig->store) >= ticket);
}

static void founding_moves_past_every_epoch_that_was_used(void **state)
{
    struct rig *rig = *state;
    struct survey survey;
    rig_write(rig, 30);
    rig_close(rig);
    struct tree *tree = tree_create(0);
    assert_false(bootstrap_check_empty(rig->disk, &rig->failure));
    assert_false(bootstrap_directory(rig->disk, tree, 0x7fffff00ULL << 32, 0, &rig->failure));
    assert_true(bootstrap_directory(rig->disk, tree, 7ULL << 32, 0, &rig->failure));
    assert_int_equal(tree_zxid(tree), (7ULL + STORE_EPOCH_LEAP) << 32);
    assert_true(bootstrap_directory(rig->disk, tree, 0, 5000 * 60000, &rig->failure));
    assert_int_equal(tree_zxid(tree), 5000ULL << 32);

    sim_disk_crash(rig->disk, true);
    assert_true(survey_take(&survey, rig->disk, 0, &rig->failure));
    assert_int_equal(survey.findings.length + survey.state.length + survey.image.meta.length, 0);
    assert_int_equal(log_start(&survey.log), tree_zxid(tree));
    assert_int_equal(survey.log.end, tree_zxid(tree));
    survey_free(&survey);
    tree_destroy(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(records_that_come_during_a_sync_share_the_next),
        RIG_TEST(the_largest_record_behind_a_full_batch_is_kept),
        RIG_TEST(reading_can_start_after_any_record_of_a_long_segment),
        RIG_TEST(nothing_is_durable_after_a_failed_sync),
        RIG_TEST(a_rename_that_the_last_process_did_not_sync_is_durable_once_seen),
        RIG_TEST(a_snapshot_that_ends_late_does_not_replace_a_newer_one_from_a_peer),
        RIG_TEST(disk_use_stays_flat_over_writes_and_restarts),
        RIG_TEST(a_snapshot_that_is_being_sent_keeps_the_log_but_not_for_ever),
        RIG_TEST(a_full_disk_keeps_room_for_essentials_and_recovers),
        RIG_TEST(a_write_with_no_room_at_all_waits_without_spinning),
        RIG_TEST(founding_moves_past_every_epoch_that_was_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What the store keeps of the past, and what a reader gets of it. */
#include "cluster/store/past.h"
#include "cluster/store/past_file.h"
#include "tests/unit/store/rig.h"

#define AMPLE_BYTES (1024 * 1024)
#define EPOCH_2 ((uint64_t)2 << 32)

static void open_with_history(struct rig *rig, uint64_t seed, uint64_t budget)
{
    rig_init(rig, seed);
    rig->options.sizes.history_bytes = budget;
    assert_true(rig_open(rig));
    rig_settle(rig);
}

static void commit(struct rig *rig, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        rig_write(rig, 1);
        rig_apply(rig, UINT64_MAX);
    }
    rig_settle(rig);
}

static uint64_t bytes_of_history(struct rig *rig)
{
    uint64_t bytes = 0;
    struct past_files files = past_files_list(rig->disk);
    for (size_t i = 0; i < files.count; i++)
        bytes += file_size(rig->disk, past_file_name(files.items[i]).text);
    past_files_free(&files);
    return bytes;
}

static bool note_record(void *context, uint64_t zxid, struct slice payload)
{
    (void)payload;
    uint64_t *last = context;
    assert_true(zxid == *last + 1 || zxid == EPOCH_2);
    *last = zxid;
    return true;
}

struct reach {
    uint64_t from; /* the oldest tree */
    uint64_t to;   /* the last record that follows it with no gap */
};

static struct reach reach_of(struct rig *rig)
{
    struct past past;
    assert_true(past_open(&past, rig->store, rig->disk, tree_zxid(rig->tree)));
    assert_true(past.base_count > 0);
    struct reach reach = {past.bases[0], past.bases[0]};
    struct tree *tree = past_load(&past, reach.from, 1);
    assert_non_null(tree);
    assert_int_equal(tree_zxid(tree), reach.from);
    tree_destroy(tree);
    past_walk(&past, reach.from, UINT64_MAX, note_record, &reach.to);
    past_close(&past);
    return reach;
}

static void every_record_outlives_snapshots_and_restarts(void **state)
{
    (void)state;
    struct rig rig;
    open_with_history(&rig, 1, AMPLE_BYTES);
    for (int round = 0; round < 6; round++) {
        commit(&rig, 70);
        rig_crash(&rig, false);
        assert_true(rig_open(&rig));
        rig_apply(&rig, UINT64_MAX);
    }
    assert_true(store_log_start(rig.store) > 300);
    assert_int_equal(reach_of(&rig).from, 0);
    assert_int_equal(reach_of(&rig).to, 420);
    rig_free(&rig);
}

static void the_oldest_goes_to_keep_the_budget(void **state)
{
    (void)state;
    struct rig rig;
    open_with_history(&rig, 1, 20000);
    for (int round = 0; round < 100; round++) {
        commit(&rig, 10);
        assert_true(bytes_of_history(&rig) <= 20000);
        assert_int_equal(bytes_of_history(&rig), store_totals(rig.store).history_bytes);
        assert_int_equal(reach_of(&rig).to, store_log_end(rig.store));
    }
    assert_in_range(bytes_of_history(&rig), 10000, 20000);
    assert_true(reach_of(&rig).from < store_log_start(rig.store));

    rig_close(&rig);
    rig.options.sizes.history_bytes = 0;
    assert_true(rig_open(&rig));
    rig_settle(&rig);
    assert_int_equal(bytes_of_history(&rig), 0);
    rig_free(&rig);
}

static void history_gives_way_before_any_write_is_refused(void **state)
{
    (void)state;
    struct rig rig;
    open_with_history(&rig, 1, AMPLE_BYTES);
    commit(&rig, 500);
    uint64_t before = bytes_of_history(&rig);
    sim_disk_set_capacity(rig.disk, sim_disk_used(rig.disk));
    for (int i = 0; i < 500; i++) {
        assert_int_equal(store_room(rig.store, 200), STORE_ROOM_ANY);
        commit(&rig, 1);
    }
    assert_in_range(bytes_of_history(&rig), 1, before - 1);
    rig_free(&rig);
}

static void records_that_were_dropped_are_never_shown(void **state)
{
    (void)state;
    struct rig rig;
    open_with_history(&rig, 1, AMPLE_BYTES);
    commit(&rig, 5);
    rig_write(&rig, 40);
    assert_int_equal(reach_of(&rig).to, 5);
    store_truncate(rig.store, 5);
    rig_append(&rig, EPOCH_2);
    commit(&rig, 100);

    struct past past;
    uint64_t last = 0;
    assert_true(store_log_start(rig.store) > EPOCH_2);
    assert_true(past_open(&past, rig.store, rig.disk, tree_zxid(rig.tree)));
    past_walk(&past, 0, 6, note_record, &last);
    assert_int_equal(last, 5);
    assert_int_equal(reach_of(&rig).to, EPOCH_2 + 100);
    past_close(&past);
    rig_free(&rig);
}

static void a_received_snapshot_leaves_what_was_committed_and_a_gap(void **state)
{
    (void)state;
    struct rig leader;
    struct rig rig;
    open_with_history(&leader, 1, 0);
    open_with_history(&rig, 2, AMPLE_BYTES);
    commit(&leader, 200);
    rig_snapshot(&leader);
    commit(&rig, 60);
    rig_write(&rig, 7);
    assert_true(rig_transfer(&leader, &rig) != 0);
    commit(&rig, 3);
    assert_int_equal(reach_of(&rig).from, 0);
    assert_int_equal(reach_of(&rig).to, 60);
    rig_free(&leader);
    rig_free(&rig);
}

static void a_purge_leaves_no_record(void **state)
{
    (void)state;
    struct rig rig;
    open_with_history(&rig, 1, AMPLE_BYTES);
    commit(&rig, 150);
    store_purge_history(rig.store);
    assert_true(store_is_purging(rig.store));
    rig_settle(&rig);
    assert_false(store_is_purging(rig.store));
    assert_int_equal(bytes_of_history(&rig), 0);
    assert_int_equal(store_log_start(rig.store), 150);
    commit(&rig, 150);
    assert_int_equal(reach_of(&rig).from, 150);
    assert_int_equal(reach_of(&rig).to, 300);
    rig_free(&rig);
}

static void damaged_history_stops_only_its_reader(void **state)
{
    (void)state;
    struct rig rig;
    open_with_history(&rig, 1, AMPLE_BYTES);
    commit(&rig, 150);
    rig_close(&rig);
    struct past_files files = past_files_list(rig.disk);
    for (size_t i = 1; i < files.count; i++)
        rig_save_file(&rig, past_file_name(files.items[i]).text, slice_text("rubbish"));
    assert_true(rig_open(&rig));
    assert_false(store_is_damaged(rig.store));
    rig_apply(&rig, UINT64_MAX);
    commit(&rig, 100);
    assert_int_equal(reach_of(&rig).to, files.items[0].last);
    past_files_free(&files);
    rig_free(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_outlives_snapshots_and_restarts),
        cmocka_unit_test(the_oldest_goes_to_keep_the_budget),
        cmocka_unit_test(history_gives_way_before_any_write_is_refused),
        cmocka_unit_test(records_that_were_dropped_are_never_shown),
        cmocka_unit_test(a_received_snapshot_leaves_what_was_committed_and_a_gap),
        cmocka_unit_test(a_purge_leaves_no_record),
        cmocka_unit_test(damaged_history_stops_only_its_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

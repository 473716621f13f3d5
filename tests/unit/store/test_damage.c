/* Every file harmed at every offset: the store opens whole, or says that it is damaged. */

#include "cluster/store/files.h"
#include "cluster/store/mark.h"
#include "tests/unit/store/rig.h"

#define STATE "promise"
#define RECORDS 40

enum harm {
    HARM_CHANGE,
    HARM_ZERO, /* up to the end of the sector */
    HARM_CUT,
    HARM_REMOVE,
};

/* Leaves a closed store with a snapshot, and segments before, around and after it. */
static void prepare(struct rig *rig)
{
    rig_close(rig);
    rig->record_bytes = 40;
    rig->options.sizes = (struct store_sizes){512, 1 << 20, 256, 512, 0};
    assert_true(rig_open(rig));
    store_save_state(rig->store, slice_text(STATE));
    rig_write(rig, RECORDS / 2);
    rig_snapshot(rig);
    rig_write(rig, RECORDS / 2);
    assert_true(store_log_start(rig->store) > 0);
    rig_close(rig);
}

static void copy_files(struct rig *from, struct rig *to)
{
    struct buffer names = {0};
    struct buffer bytes = {0};
    sim_disk_wipe(to->disk);
    from->disk->operations->list(from->disk, &names);
    for (struct slice rest = buffer_slice(&names); rest.length > 0; bytes.length = 0) {
        const char *name = slice_cut(&rest, '\0').data;
        rig_load_file(from, name, &bytes);
        rig_save_file(to, name, buffer_slice(&bytes));
    }
    buffer_free(&names);
    buffer_free(&bytes);
}

static void do_harm(struct rig *rig, const char *name, enum harm harm, size_t offset)
{
    struct buffer bytes = {0};
    rig_load_file(rig, name, &bytes);
    if (harm == HARM_CHANGE)
        bytes.data[offset] ^= 0x10;
    for (size_t at = offset; harm == HARM_ZERO && at < bytes.length; at++)
        if (at / DISK_SECTOR_BYTES == offset / DISK_SECTOR_BYTES)
            bytes.data[at] = 0;
    rig_save_file(rig, name, slice_of(bytes.data, harm == HARM_CUT ? offset : bytes.length));
    if (harm == HARM_REMOVE)
        rig->disk->operations->remove(rig->disk, name);
    buffer_free(&bytes);
}

/* The root's version counts the records, and the rig checks each one's bytes. */
static void assert_sound_prefix(struct rig *rig)
{
    rig_apply(rig, UINT64_MAX);
    assert_int_equal(tree_zxid(rig->tree), store_log_end(rig->store));
    assert_int_equal(tree_root(rig->tree)->version, store_log_end(rig->store));
}

static void assert_repairable(struct rig *rig)
{
    rig->options.may_repair = true;
    assert_true(rig_open(rig) && store_is_damaged(rig->store));
    assert_sound_prefix(rig);
    store_save_state(rig->store, slice_text(STATE));
    rig_write(rig, 1);
    uint64_t end = store_log_end(rig->store);
    rig_crash(rig, true);
    rig->options.may_repair = false;
    assert_true(rig_open(rig));
    assert_int_equal(store_log_end(rig->store), end);
    assert_sound_prefix(rig);
}

/* Returns whether it was refused. */
static bool check_outcome(struct rig *rig, const char *name)
{
    bool whole = rig_open(rig);
    if (whole) {
        assert_true(slice_is(store_state(rig->store), STATE));
        assert_int_equal(store_log_end(rig->store), RECORDS);
        assert_sound_prefix(rig);
    } else {
        const char *message = rig->failure.message;
        if (strstr(message, name) == NULL)
            fail_msg("%s is not named: %s", name, message);
        assert_true(strstr(message, "at offset") != NULL || strstr(message, "missing") != NULL);
        assert_non_null(strstr(message, "quorumfs recover"));
        assert_repairable(rig);
    }
    rig_close(rig);
    return !whole;
}

static void harm_everywhere(struct rig *original, enum harm harm, size_t step)
{
    struct buffer names = {0};
    struct rig rig;
    size_t refused = 0;
    size_t tried = 0;
    prepare(original);
    rig_init(&rig, 2);
    rig.options = original->options;
    rig.record_bytes = original->record_bytes;
    original->disk->operations->list(original->disk, &names);
    for (struct slice rest = buffer_slice(&names); rest.length > 0;) {
        const char *name = slice_cut(&rest, '\0').data;
        for (size_t at = 0; at < file_size(original->disk, name); at += step, tried++) {
            copy_files(original, &rig);
            do_harm(&rig, name, harm, at);
            refused += check_outcome(&rig, name);
        }
    }
    assert_in_range(refused, tried / 4, tried - 1);
    buffer_free(&names);
    rig_free(&rig);
}

static void a_changed_byte_is_never_served(void **state)
{
    harm_everywhere(*state, HARM_CHANGE, 1);
}

static void zeros_over_acknowledged_records_are_not_taken_for_a_torn_tail(void **state)
{
    harm_everywhere(*state, HARM_ZERO, 4);
}

static void a_cut_or_empty_file_is_noticed(void **state)
{
    harm_everywhere(*state, HARM_CUT, 3);
}

static void a_missing_file_is_noticed(void **state)
{
    harm_everywhere(*state, HARM_REMOVE, SIZE_MAX / 2);
}

static void without_the_mark_a_later_batch_still_shows_a_lost_sector(void **state)
{
    struct rig *rig = *state;
    rig_write(rig, 12);
    rig_close(rig);
    do_harm(rig, FILE_MARK, HARM_CUT, 0);
    do_harm(rig, file_name_of_segment(1).text, HARM_ZERO, DISK_SECTOR_BYTES);
    assert_false(rig_open(rig));
}

static void without_the_mark_a_changed_byte_in_a_last_batch_of_zeros_is_damage(void **state)
{
    static const char zeros[3 * DISK_SECTOR_BYTES];
    struct rig *rig = *state;
    store_append(rig->store, 1, slice_of(zeros, sizeof zeros));
    rig_settle(rig);
    rig_close(rig);
    do_harm(rig, FILE_MARK, HARM_CUT, 0);
    do_harm(rig, file_name_of_segment(1).text, HARM_CHANGE, 2 * DISK_SECTOR_BYTES);
    assert_false(rig_open(rig));
}

static void damage_is_reported_until_a_new_state_is_durable(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    do_harm(rig, FILE_SNAPSHOT, HARM_CHANGE, 100);
    rig->options.may_repair = true;
    for (int start = 0; start < 3; start++) {
        assert_true(rig_open(rig) && store_is_damaged(rig->store));
        rig_settle(rig);
        rig_crash(rig, true);
    }
    assert_repairable(rig);
    assert_true(file_size(rig->disk, FILE_SNAPSHOT FILE_DAMAGED_SUFFIX) > 0);
    rig_snapshot(rig);
    assert_int_equal(file_size(rig->disk, FILE_SNAPSHOT FILE_DAMAGED_SUFFIX), 0);
}

static void a_later_format_is_refused_and_never_repaired(void **state)
{
    struct rig *rig = *state;
    struct buffer bytes = {0};
    rig_close(rig);
    buffer_put(&bytes, slice_text("quorumfs" KIND_STATE));
    buffer_put_u32(&bytes, STORE_FORMAT_VERSION + 1);
    buffer_put_u64(&bytes, slice_hash(buffer_slice(&bytes), 0));
    rig_save_file(rig, FILE_STATE, buffer_slice(&bytes));
    buffer_free(&bytes);
    rig->options.may_repair = true;
    assert_false(rig_open(rig));
    assert_non_null(strstr(rig->failure.message, "disk/state has format 3"));
}

static void no_number_in_the_mark_makes_later_records_vanish(void **state)
{
    const uint64_t limit = STORE_SEGMENT_NUMBER_LIMIT;
    const uint64_t numbers[] = {limit / 2, limit / 2 + 1, limit - 1, limit, UINT64_MAX};
    struct rig *rig = *state;
    struct buffer bytes = {0};
    rig->options.may_repair = true;
    for (size_t i = 0; i < COUNT_OF(numbers); i++, bytes.length = 0) {
        rig_close(rig);
        mark_put(&bytes, (struct mark){numbers[i], 0});
        rig_save_file(rig, FILE_MARK, buffer_slice(&bytes));
        assert_true(rig_open(rig));
        store_save_state(rig->store, slice_text(STATE));
        rig_write(rig, 1);
        rig_close(rig);
        assert_true(rig_open(rig) && !store_is_damaged(rig->store));
        assert_int_equal(store_log_end(rig->store), i + 1);
    }
    buffer_free(&bytes);
}

static void a_segment_that_leaves_no_numbers_is_refused(void **state)
{
    struct rig *rig = *state;
    rig_close(rig);
    rig_save_file(rig, file_name_of_segment(UINT64_MAX).text, slice_text("anything"));
    rig->options.may_repair = true;
    assert_false(rig_open(rig));
    assert_non_null(strstr(rig->failure.message, "log-18446744073709551615"));
}

static void a_damaged_snapshot_is_replaced_and_not_sent(void **state)
{
    struct rig *rig = *state;
    struct rig peer;
    rig_init(&peer, 2);
    assert_true(rig_open(&peer));
    rig_write(rig, 5);
    rig_snapshot(rig);
    do_harm(rig, FILE_SNAPSHOT, HARM_CHANGE, 100);
    assert_int_equal(rig_transfer(rig, &peer), 0);
    assert_non_null(strstr(rig_last_report(), "disk/snapshot is damaged at offset"));
    rig_settle(rig);
    assert_int_not_equal(rig_transfer(rig, &peer), 0);
    assert_int_equal(tree_digest(peer.tree), tree_digest(rig->tree));
    rig_free(&peer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_changed_byte_is_never_served),
        RIG_TEST(zeros_over_acknowledged_records_are_not_taken_for_a_torn_tail),
        RIG_TEST(a_cut_or_empty_file_is_noticed),
        RIG_TEST(a_missing_file_is_noticed),
        RIG_TEST(without_the_mark_a_later_batch_still_shows_a_lost_sector),
        RIG_TEST(without_the_mark_a_changed_byte_in_a_last_batch_of_zeros_is_damage),
        RIG_TEST(damage_is_reported_until_a_new_state_is_durable),
        RIG_TEST(a_later_format_is_refused_and_never_repaired),
        RIG_TEST(no_number_in_the_mark_makes_later_records_vanish),
        RIG_TEST(a_segment_that_leaves_no_numbers_is_refused),
        RIG_TEST(a_damaged_snapshot_is_replaced_and_not_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/store/rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "cluster/store/files.h"
#include "engine/apply.h"

#define META "members"

static char last_report[1024];

static void keep_report(enum report_level level, const char *line)
{
    (void)level;
    snprintf(last_report, sizeof last_report, "%s", line);
}

const char *rig_last_report(void)
{
    return last_report;
}

void rig_init(struct rig *rig, uint64_t seed)
{
    report_to(keep_report);
    *rig = (struct rig){
        .disk = sim_disk_create(seed),
        .options = {.seed = seed, .sizes = {2048, 4096, 1024, .reserve_bytes = 8192}},
        .record_bytes = 200,
    };
}

void rig_free(struct rig *rig)
{
    rig_close(rig);
    sim_disk_destroy(rig->disk);
}

int rig_set_up(void **state)
{
    struct rig *rig = *state = allocate(sizeof *rig);
    rig_init(rig, 1);
    assert_true(rig_open(rig));
    rig_settle(rig);
    return 0;
}

int rig_tear_down(void **state)
{
    rig_free(*state);
    free(*state);
    return 0;
}

static void take_image(struct rig *rig, struct store_image *image)
{
    tree_destroy(rig->tree);
    rig->tree = image->tree;
    assert_true(tree_zxid(rig->tree) == 0 || slice_is(buffer_slice(&image->meta), META));
    buffer_free(&image->meta);
}

bool rig_open(struct rig *rig)
{
    struct store_image image;
    rig->options.seed++;
    rig->store = store_open(rig->disk, &rig->options, &image, &rig->failure);
    if (rig->store != NULL)
        take_image(rig, &image);
    return rig->store != NULL;
}

void rig_close(struct rig *rig)
{
    if (rig->store == NULL)
        return;
    store_close(rig->store);
    tree_destroy(rig->tree);
    rig->store = NULL;
    rig->tree = NULL;
}

void rig_crash(struct rig *rig, bool power_lost)
{
    sim_disk_crash(rig->disk, power_lost);
    rig_close(rig);
}

bool rig_step(struct rig *rig)
{
    rig->now_us += 1000;
    if (store_snapshot_is_due(rig->store, rig->tree))
        store_snapshot(rig->store, rig->tree, slice_text(META));
    store_flush(rig->store, rig->now_us);
    bool busy = sim_disk_is_busy(rig->disk);
    sim_disk_step(rig->disk);
    return busy;
}

void rig_settle(struct rig *rig)
{
    while (rig_step(rig)) {
    }
}

/* Every fourth is nearly all zeros, as a torn write would be. */
static void put_payload(const struct rig *rig, uint64_t zxid, struct buffer *payload)
{
    uint64_t hash = slice_hash(slice_of(&zxid, sizeof zxid), 0);
    for (size_t i = hash % rig->record_bytes; i > 0; i--)
        buffer_put_u8(payload, (uint8_t)(zxid % 4 == 0 ? 0 : hash >> i % 56));
}

uint64_t rig_append(struct rig *rig, uint64_t zxid)
{
    struct buffer payload = {0};
    put_payload(rig, zxid, &payload);
    uint64_t ticket = store_append(rig->store, zxid, buffer_slice(&payload));
    buffer_free(&payload);
    return ticket;
}

void rig_write(struct rig *rig, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t ticket = rig_append(rig, store_log_end(rig->store) + 1);
        rig_settle(rig);
        assert_true(store_durable(rig->store) >= ticket);
    }
}

void rig_apply_record(const struct rig *rig, struct tree *tree, uint64_t zxid)
{
    struct buffer payload = {0};
    struct buffer bytes = {0};
    put_payload(rig, zxid, &payload);
    struct op op = {.kind = OP_SET_DATA, .target.path = slice_text("/")};
    op.data = buffer_slice(&payload);
    assert_true(
        txn_encode(&bytes, &(struct txn){.caller.superuser = true, .ops = &op, .count = 1}));
    const struct result *result =
        tree_apply(tree, zxid, 0, &(struct envelope){0}, buffer_slice(&bytes));
    assert_int_equal(result->error, ERROR_NONE);
    buffer_free(&payload);
    buffer_free(&bytes);
}

struct reading {
    struct rig *rig;
    struct buffer *zxids;
};

static bool check_record(void *context, uint64_t zxid, struct slice payload)
{
    struct reading *reading = context;
    struct buffer expected = {0};
    put_payload(reading->rig, zxid, &expected);
    assert_true(slice_equal(payload, buffer_slice(&expected)));
    buffer_free(&expected);
    buffer_put(reading->zxids, slice_of(&zxid, sizeof zxid));
    return true;
}

bool rig_read(struct rig *rig, uint64_t after, struct buffer *zxids)
{
    return store_read(rig->store, after, check_record, &(struct reading){rig, zxids});
}

void rig_apply(struct rig *rig, uint64_t zxid)
{
    struct buffer bytes = {0};
    assert_true(rig_read(rig, tree_zxid(rig->tree), &bytes));
    const uint64_t *zxids = (const void *)bytes.data;
    for (size_t i = 0; i < bytes.length / sizeof *zxids && zxids[i] <= zxid; i++)
        rig_apply_record(rig, rig->tree, zxids[i]);
    buffer_free(&bytes);
}

void rig_snapshot(struct rig *rig)
{
    rig_apply(rig, UINT64_MAX);
    store_want_snapshot(rig->store, tree_zxid(rig->tree));
    rig_settle(rig);
    assert_int_equal(store_totals(rig->store).snapshot_zxid, tree_zxid(rig->tree));
}

uint64_t rig_transfer(struct rig *from, struct rig *to)
{
    uint64_t zxid;
    struct slice bytes;
    struct store_sender *sender = store_send_begin(from->store, &zxid);
    bool going = sender != NULL && store_receive_begin(to->store);
    while (going)
        going = store_send_next(sender, 97, &bytes) && bytes.length > 0 &&
                store_receive(to->store, bytes);
    if (sender != NULL)
        store_send_end(sender);
    struct store_image image;
    uint64_t ticket = store_receive_finish(to->store, &image);
    if (ticket != 0)
        take_image(to, &image);
    return ticket;
}

void rig_load_file(struct rig *rig, const char *name, struct buffer *bytes)
{
    int file = rig->disk->operations->open(rig->disk, name, DISK_READ);
    assert_true(file >= 0);
    assert_int_equal(file_read(rig->disk, file, 0, file_size(rig->disk, name), bytes), 0);
    rig->disk->operations->close(rig->disk, file);
}

void rig_save_file(struct rig *rig, const char *name, struct slice bytes)
{
    assert_int_equal(file_replace(rig->disk, name, bytes), 0);
}

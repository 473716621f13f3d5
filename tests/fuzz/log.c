/* The input is a recipe for a data directory: pieces get true checksums, so that what lies behind
 * those is reached, and raw bytes can then be written anywhere. Whatever the store makes of it, it
 * must read its whole log, repair itself, and open again undamaged with the same records. */
#include "cluster/replica/record.h"
#include "cluster/store/files.h"
#include "cluster/store/mark.h"
#include "cluster/store/segment.h"
#include "tests/fuzz/lib/fuzz.h"
#include "tests/fuzz/lib/sample.h"
#include "tests/sim/disk.h"

#define SEGMENT_NUMBERS 8
#define OFFSET_MOST 4096

enum step {
    STEP_SEGMENT, /* number, previous, after */
    STEP_BATCH,   /* after, counted records */
    STEP_RAW,     /* offset, counted bytes; in the last segment */
    STEP_MARK,    /* segment, offset */
    STEP_STATE,   /* counted bytes */
    STEP_COUNT
};

static void write_at(struct disk *disk, const char *name, uint64_t offset, struct buffer *bytes)
{
    int file = disk->operations->open(disk, name, DISK_WRITE);
    CHECK(file_write(disk, file, offset, buffer_slice(bytes)) == 0 && file_sync(disk, file) == 0);
    disk->operations->close(disk, file);
    buffer_free(bytes);
}

static void follow_step(struct disk *disk, struct reader *recipe, struct segment *segment)
{
    struct buffer bytes = {0};
    struct batch batch;
    uint64_t offset = 0;
    switch (reader_u8(recipe) % STEP_COUNT) {
    case STEP_SEGMENT:
        segment->number = reader_u8(recipe) % SEGMENT_NUMBERS;
        segment->previous = reader_u8(recipe) % SEGMENT_NUMBERS;
        segment->after = reader_varint(recipe);
        segment->length = SEGMENT_HEADER_BYTES;
        segment_put_header(&bytes, segment);
        break;
    case STEP_BATCH:
        segment->last = reader_varint(recipe);
        segment_begin_batch(segment, &batch);
        buffer_put(&batch.bytes, reader_counted(recipe));
        batch_seal(&batch);
        bytes = batch.bytes;
        offset = batch.place.offset;
        segment->length = batch_end(&batch);
        break;
    case STEP_RAW:
        offset = reader_varint(recipe) % OFFSET_MOST;
        buffer_put(&bytes, reader_counted(recipe));
        break;
    case STEP_MARK:
        offset = reader_varint(recipe);
        mark_put(&bytes, (struct mark){offset, reader_varint(recipe)});
        write_at(disk, FILE_MARK, 0, &bytes);
        return;
    default:
        frame_put_file(&bytes, KIND_STATE, reader_counted(recipe));
        write_at(disk, FILE_STATE, 0, &bytes);
        return;
    }
    write_at(disk, file_name_of_segment(segment->number).text, offset, &bytes);
}

struct replay {
    struct tree *tree;
    uint64_t last;
    uint64_t hash;
};

static bool apply(void *context, uint64_t zxid, struct slice payload)
{
    struct replay *replay = context;
    CHECK(zxid > replay->last);
    replay->last = zxid;
    replay->hash = slice_hash(payload, replay->hash + zxid);
    record_apply(replay->tree, zxid, payload);
    return true;
}

/* Opens the store, repairs it and closes it. False if it refuses. */
static bool run_store(struct disk *disk, bool may_repair, uint64_t *hash)
{
    struct store_options options = {1, may_repair, {1024, 1024, 1024, 1024, .history_bytes = 0}};
    struct store_image image;
    struct failure failure;
    struct store *store = store_open(disk, &options, &image, &failure);
    if (store == NULL)
        return false;
    struct replay replay = {.tree = image.tree};
    CHECK(store_read(store, 0, apply, &replay) && replay.last == store_log_end(store));
    *hash = replay.hash;
    uint64_t ticket = store_save_state(store, slice_text("state"));
    while (store_durable(store) < ticket) {
        store_flush(store, 0);
        CHECK(sim_disk_is_busy(disk));
        sim_disk_step(disk);
    }
    store_close(store);
    tree_destroy(image.tree);
    buffer_free(&image.meta);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct disk *disk = sim_disk_create(1);
    struct segment *segment = segment_create(1, 0, 0, 1);
    for (struct reader recipe = reader_of(slice_of(data, size)); recipe.rest.length > 0;)
        follow_step(disk, &recipe, segment);
    segment_destroy(segment);
    uint64_t first;
    uint64_t second;
    if (run_store(disk, true, &first))
        CHECK(run_store(disk, false, &second) && first == second);
    sim_disk_destroy(disk);
    return 0;
}

void fuzz_make_seeds(void)
{
    struct buffer seed = {0};
    struct buffer payload = {0};
    struct buffer records = {0};
    buffer_put(&seed, slice_of((char[]){STEP_STATE, 0, STEP_MARK, 1, 96}, 5));
    for (uint8_t zxid = 1; sample_record(&payload, zxid); zxid++) {
        uint8_t after = zxid - 1;
        if (after % 6 == 0)
            buffer_put(&seed,
                       slice_of((uint8_t[]){STEP_SEGMENT, after / 6 + 1, after / 6, after}, 4));
        buffer_put_varint(&records, 1);
        buffer_put_counted(&records, buffer_slice(&payload));
        buffer_put(&seed, slice_of((uint8_t[]){STEP_BATCH, after}, 2));
        buffer_put_counted(&seed, buffer_slice(&records));
        fuzz_add_seed(buffer_slice(&seed));
        payload.length = records.length = 0;
    }
    buffer_free(&seed);
    buffer_free(&payload);
    buffer_free(&records);
}

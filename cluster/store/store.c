#include "cluster/store/store.h"

#include <stdlib.h>

#include "cluster/base/report.h"
#include "cluster/store/private.h"

static uint64_t or_default(uint64_t value, uint64_t otherwise)
{
    return value != 0 ? value : otherwise;
}

static void task_finished(struct queue *queue, const struct task *task)
{
    struct store *store = CONTAINER_OF(queue, struct store, queue);
    if (task->kind == TASK_BATCH)
        log_note_written(store, task);
    else if (task->kind != TASK_RESERVE)
        store->space.stale = true;
    if (task->kind == TASK_KEEP)
        retention_note_kept(store, task->past);
}

/* The last process may have died before its last sync, or because of it. After a failed sync the
 * kernel can show pages that it will never write, so the batch is written again. */
static int rewrite_last_batch(struct disk *disk, const struct segment *segment, uint64_t offset)
{
    int file = disk->operations->open(disk, file_name_of_segment(segment->number).text, DISK_WRITE);
    if (file < 0)
        return file;
    struct buffer bytes = {0};
    int result = file_read(disk, file, offset, segment->length - offset, &bytes);
    if (result == 0)
        result = file_write(disk, file, offset, buffer_slice(&bytes));
    if (result == 0)
        result = file_sync(disk, file);
    buffer_free(&bytes);
    disk->operations->close(disk, file);
    return result;
}

static bool make_files_durable(struct disk *disk, const struct survey *survey,
                               struct failure *failure)
{
    static const char *const unfinished[] = {FILE_NEW, FILE_SNAPSHOT_NEW, FILE_SNAPSHOT_INCOMING};
    for (size_t i = 0; i < COUNT_OF(unfinished); i++)
        disk->operations->remove(disk, unfinished[i]);
    int result = file_sync_names(disk);
    if (result == 0 && survey->unsynced != 0)
        result = rewrite_last_batch(disk, log_newest(&survey->log), survey->unsynced);
    return result == 0 || failure_set(failure, "%s cannot be written: %s; check the disk",
                                      disk->path, strerror(-result));
}

static bool accept_findings(struct disk *disk, const struct survey *survey, bool may_repair,
                            struct failure *failure)
{
    if (survey->damaged && !may_repair)
        return failure_set(failure,
                           "%s; restore a backup, or keep what is sound with "
                           "`quorumfs recover --data %s`",
                           survey->loss.data, disk->path);
    for (struct slice lines = buffer_slice(&survey->findings); lines.length > 0;) {
        struct slice line = slice_cut(&lines, '\n');
        report(REPORT_WARNING, "%.*s", SLICE_FORMAT(line));
    }
    if (survey->damaged)
        report(REPORT_WARNING, "keeping what is sound, and repairing the rest from other members");
    return true;
}

void store_queue_each(struct store *store, enum task_kind kind, struct buffer *names)
{
    for (struct slice rest = buffer_slice(names); rest.length > 0;)
        queue_add(&store->queue, kind, slice_cut(&rest, '\0').data);
    buffer_free(names);
}

/* A new segment cuts off a torn or damaged tail, and only then may the files behind it go. */
static void resume_log(struct store *store)
{
    log_continue(store, store->survey.log.end, true);
    store_queue_each(store, TASK_SET_ASIDE, &store->survey.spoiled);
    store_queue_each(store, TASK_REMOVE, &store->survey.obsolete);
}

struct store *store_open(struct disk *disk, const struct store_options *options,
                         struct store_image *image, struct failure *failure)
{
    struct store *store = allocate(sizeof *store);
    struct survey *survey = &store->survey;
    store->disk = disk;
    store->seed = options->seed;
    store->sizes = (struct store_sizes){
        or_default(options->sizes.segment_bytes, STORE_SEGMENT_BYTES),
        or_default(options->sizes.snapshot_bytes, STORE_SNAPSHOT_BYTES),
        or_default(options->sizes.retained_bytes, STORE_RETAINED_BYTES),
        or_default(options->sizes.reserve_bytes, STORE_RESERVE_BYTES),
        options->sizes.history_bytes,
    };
    store->space.stale = true;
    list_init(&store->senders);
    queue_init(&store->queue, disk, store->sizes.segment_bytes, task_finished);
    if (!survey_take(survey, disk, options->seed, failure) ||
        !accept_findings(disk, survey, options->may_repair, failure) ||
        !make_files_durable(disk, survey, failure)) {
        store_close(store);
        return NULL;
    }
    *image = survey->image;
    survey->image = (struct store_image){0};
    snapshots_init(store, image->tree);
    retention_init(store);
    store->repair_pending = survey->damaged;
    if (!survey->damaged)
        resume_log(store);
    if (!survey->damaged && !survey->has_state)
        store_save_state(store, slice_of("", 0));
    return store;
}

void store_close(struct store *store)
{
    store->disk->operations->abandon_jobs(store->disk);
    CHECK(list_is_empty(&store->senders));
    store_receive_cancel(store);
    queue_free(&store->queue);
    past_files_free(&store->retention.files);
    survey_free(&store->survey);
    free(store);
}

bool store_is_damaged(const struct store *store)
{
    return store->survey.damaged;
}

uint64_t store_flush(struct store *store, uint64_t now_us)
{
    store->now_us = now_us;
    retention_flush(store);
    free_space_keep(store);
    uint64_t deadline = queue_flush(&store->queue, now_us);
    uint64_t retry_us = store->snapshots.retry_us;
    return retry_us > now_us && retry_us < deadline ? retry_us : deadline;
}

uint64_t store_durable(const struct store *store)
{
    return store->queue.durable;
}

struct slice store_state(const struct store *store)
{
    return buffer_slice(&store->survey.state);
}

uint64_t store_save_state(struct store *store, struct slice state)
{
    CHECK(state.length <= STORE_BLOB_LIMIT);
    struct task *task = queue_add(&store->queue, TASK_REPLACE, FILE_STATE);
    struct buffer copy = {0};
    frame_put_file(&task->bytes, KIND_STATE, state);
    buffer_put(&copy, state);
    buffer_free(&store->survey.state);
    store->survey.state = copy;
    if (store->repair_pending) {
        store->repair_pending = false;
        resume_log(store);
    }
    return store->queue.issued;
}

void store_heal(struct store *store, const char *name, struct flaw flaw)
{
    if (store->snapshots.forced)
        return;
    struct buffer text = {0};
    flaw_format(&text, store->disk, name, flaw);
    report(REPORT_WARNING, "%s; writing a snapshot to replace it", text.data);
    buffer_free(&text);
    store->snapshots.forced = true;
}

struct store_totals store_totals(const struct store *store)
{
    return (struct store_totals){
        .log_bytes = store->log_bytes,
        .snapshot_bytes = store->snapshots.bytes,
        .snapshot_zxid = store->snapshots.zxid,
        .history_bytes = store->retention.bytes,
        .batches = store->batches,
        .snapshots = store->snapshots.count,
    };
}

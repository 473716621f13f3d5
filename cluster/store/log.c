/* The store's log. The chain in memory changes at once, and the queue makes the files follow. */
#include "cluster/store/private.h"

uint64_t store_log_start(const struct store *store)
{
    return log_start(&store->survey.log);
}

uint64_t store_log_end(const struct store *store)
{
    return store->survey.log.end;
}

/* Its records up to the zxid `committed` become history. */
static void remove_segment(struct store *store, struct segment *segment, uint64_t committed)
{
    retention_keep_segment(store, segment, committed);
    queue_add(&store->queue, TASK_REMOVE, file_name_of_segment(segment->number).text);
    store->log_bytes -= segment->length;
    segment_destroy(segment);
}

uint64_t log_continue(struct store *store, uint64_t zxid, bool keep)
{
    struct log *log = &store->survey.log;
    struct segment *kept = NULL;
    CHECK(!store->repair_pending);
    list_for_each (link, &log->segments)
        if (keep && segment_of(link)->after < zxid)
            kept = segment_of(link);

    uint64_t number = log->next_number++;
    uint64_t salt = slice_hash(slice_of(&number, sizeof number), store->seed);
    struct segment *segment = segment_create(number, kept != NULL ? kept->number : 0, zxid, salt);
    struct task *task = queue_add(&store->queue, TASK_SEGMENT, file_name_of_segment(number).text);
    task->number = number;
    segment_put_header(&task->bytes, segment);

    list_for_each (link, &log->segments)
        if (kept == NULL || segment_of(link)->number > kept->number)
            remove_segment(store, segment_of(link), keep ? 0 : store->retention.applied);
    if (store->retention.purged_before > zxid)
        store->retention.purged_before = zxid;
    if (kept != NULL)
        kept->last = zxid;
    list_append(&log->segments, &segment->link);
    log->end = zxid;
    store->log_bytes += segment->length;
    store->snapshots.log_segments++;
    return task->ticket;
}

uint64_t store_truncate(struct store *store, uint64_t zxid)
{
    CHECK(zxid >= store->snapshots.zxid && zxid <= store_log_end(store));
    return zxid < store_log_end(store) ? log_continue(store, zxid, true) : store->queue.issued;
}

/* The batch that the next record joins. */
static struct task *open_batch(struct store *store)
{
    struct log *log = &store->survey.log;
    struct list *tasks = &store->queue.tasks;
    if (log_newest(log)->length >= store->sizes.segment_bytes && log_newest(log)->after < log->end)
        log_continue(store, log->end, true);
    if (!list_is_empty(tasks)) {
        struct task *last = task_of(tasks->previous);
        if (last->kind == TASK_BATCH && !last->started &&
            last->batch.bytes.length < STORE_BATCH_BYTES)
            return last;
    }
    struct segment *segment = log_newest(log);
    struct task *task =
        queue_add(&store->queue, TASK_BATCH, file_name_of_segment(segment->number).text);
    task->number = segment->number;
    segment_begin_batch(segment, &task->batch);
    return task;
}

uint64_t store_append(struct store *store, uint64_t zxid, struct slice payload)
{
    CHECK(!store->repair_pending);
    struct task *task = open_batch(store);
    struct segment *segment = log_newest(&store->survey.log);
    uint64_t before = segment->length;
    segment_append(segment, &task->batch, zxid, payload);
    store->survey.log.end = zxid;
    store->log_bytes += segment->length - before;
    store->snapshots.log_bytes += segment->length - before;
    store->space.logged += segment->length - before;
    return task->ticket;
}

void log_note_written(struct store *store, const struct task *task)
{
    struct list *head = &store->survey.log.segments;
    struct list *link = head->previous;
    while (link != head && segment_of(link)->number > task->number)
        link = link->previous;
    if (link != head && segment_of(link)->number == task->number)
        segment_of(link)->written = batch_end(&task->batch);
    store->batches++;
}

static struct flaw walk_segment(struct store *store, const struct segment *segment,
                                struct walk *walk)
{
    struct flaw flaw = segment_walk(store->disk, segment, walk);
    list_for_each (link, &store->queue.tasks) {
        const struct task *task = task_of(link);
        if (flaw.kind == FLAW_NONE && task->kind == TASK_BATCH && task->number == segment->number)
            batch_walk(&task->batch, segment, walk);
    }
    return flaw;
}

bool store_read(struct store *store, uint64_t after, store_visitor *visit, void *context)
{
    struct log *log = &store->survey.log;
    struct walk walk = {.after = after, .visit = visit, .context = context};
    if (after < log_start(log))
        return false;
    list_for_each (link, &log->segments) {
        const struct segment *segment = segment_of(link);
        if (walk.stopped || segment->last <= walk.after)
            continue;
        struct flaw flaw = walk_segment(store, segment, &walk);
        if (flaw.kind == FLAW_NONE)
            continue;
        store_heal(store, file_name_of_segment(segment->number).text, flaw);
        return false;
    }
    return true;
}

void log_compact(struct store *store, uint64_t zxid, uint64_t retained)
{
    struct log *log = &store->survey.log;
    uint64_t old_bytes = 0;
    list_for_each (link, &log->segments)
        if (segment_of(link)->last <= zxid)
            old_bytes += segment_of(link)->length;
    list_for_each (link, &log->segments) {
        struct segment *segment = segment_of(link);
        if (segment == log_newest(log) || segment->last > zxid ||
            old_bytes - segment->length < retained)
            break;
        old_bytes -= segment->length;
        remove_segment(store, segment, zxid);
    }
}

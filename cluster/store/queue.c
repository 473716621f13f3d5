#include "cluster/store/queue.h"

#include <errno.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "cluster/store/mark.h"

static void close_file(struct disk *disk, int *file)
{
    if (*file >= 0)
        disk->operations->close(disk, *file);
    *file = -1;
}

/* A mark that is not written is only behind, which it may always be. */
static void write_mark(struct queue *queue, uint64_t segment, uint64_t offset)
{
    struct disk *disk = queue->disk;
    if (queue->mark_file < 0)
        queue->mark_file = disk->operations->open(disk, FILE_MARK, DISK_WRITE);
    queue->mark_bytes.length = 0;
    mark_put(&queue->mark_bytes, (struct mark){segment, offset});
    if (queue->mark_file >= 0)
        file_write(disk, queue->mark_file, 0, buffer_slice(&queue->mark_bytes));
}

/* Only for speed, so a full disk may refuse it. */
static void write_zeros_ahead(struct queue *queue)
{
    static const char zeros[STORE_ZEROS_PIECE];
    uint64_t size = queue->segment_size;
    uint64_t goal = size + (size < STORE_ZEROS_MOST ? size + STORE_ZEROS_LEAST : STORE_ZEROS_MOST);
    if (goal > queue->segment_bytes)
        goal = queue->segment_bytes;
    while (size < goal) {
        struct slice piece =
            slice_of(zeros, goal - size < sizeof zeros ? goal - size : sizeof zeros);
        if (queue->disk->operations->write(queue->disk, queue->segment_file, size, piece) < 0)
            break;
        size += piece.length;
    }
    queue->segment_size = size;
}

static int write_batch(struct queue *queue, const struct task *task)
{
    const struct batch *batch = &task->batch;
    int result = file_write(queue->disk, queue->segment_file, batch->place.offset,
                            buffer_slice(&batch->bytes));
    if (result < 0)
        return result;
    if (batch_end(batch) > queue->segment_size) {
        queue->segment_size = batch_end(batch);
        if (batch->bytes.length <= STORE_SMALL_BATCH_BYTES)
            write_zeros_ahead(queue);
    }
    result = file_sync(queue->disk, queue->segment_file);
    if (result == 0)
        write_mark(queue, task->number, batch_end(batch));
    return result;
}

static int make_segment(struct queue *queue, const struct task *task)
{
    struct disk *disk = queue->disk;
    close_file(disk, &queue->segment_file);
    int result = file_replace(disk, task->name.text, buffer_slice(&task->bytes));
    if (result < 0)
        return result;
    queue->segment_file = disk->operations->open(disk, task->name.text, DISK_WRITE);
    if (queue->segment_file < 0)
        return queue->segment_file;
    queue->segment_size = SEGMENT_HEADER_BYTES;
    write_mark(queue, task->number, SEGMENT_HEADER_BYTES);
    return 0;
}

static int perform(struct disk_job *job)
{
    struct queue *queue = CONTAINER_OF(job, struct queue, job);
    struct disk *disk = queue->disk;
    const struct task *task = queue->current;
    const char *name = task->name.text;
    int result = 0;
    switch (task->kind) {
    case TASK_BATCH:
        return write_batch(queue, task);
    case TASK_SEGMENT:
        return make_segment(queue, task);
    case TASK_REPLACE:
        return file_replace(disk, name, buffer_slice(&task->bytes));
    case TASK_SNAPSHOT:
        return file_install(disk, name, FILE_SNAPSHOT);
    case TASK_SET_ASIDE:
        result = file_move(disk, name, file_name_of(name, FILE_DAMAGED_SUFFIX).text);
        break;
    case TASK_REMOVE:
        result = disk->operations->remove(disk, name);
        break;
    case TASK_RESERVE:
        file_set_reserve(disk, task->number);
        break;
    case TASK_KEEP:
        disk->operations->link(disk, name, past_file_name(task->past).text);
        break;
    case TASK_FORGET:
        disk->operations->remove(disk, name);
        break;
    }
    return result == -ENOENT ? 0 : result;
}

static void task_destroy(struct task *task)
{
    list_remove(&task->link);
    buffer_free(&task->bytes);
    buffer_free(&task->batch.bytes);
    free(task);
}

static void performed(struct disk_job *job, int result)
{
    struct queue *queue = CONTAINER_OF(job, struct queue, job);
    struct task *task = queue->current;
    queue->running = false;
    if (queue->failed)
        return;
    if (result == -ENOSPC || result == -EMFILE || result == -ENFILE || result == -ENOMEM) {
        if (!queue->waiting)
            report(REPORT_ERROR, "%s/%s cannot be written: %s; waiting until it can",
                   queue->disk->path, task->name.text, strerror(-result));
        queue->waiting = true;
    } else if (result < 0) {
        queue_fail(queue, task->name.text, "written", result);
    } else {
        queue->waiting = false;
        queue->durable = task->ticket;
        queue->finished(queue, task);
        task_destroy(task);
    }
}

void queue_init(struct queue *queue, struct disk *disk, uint64_t segment_bytes,
                void (*finished)(struct queue *queue, const struct task *task))
{
    *queue = (struct queue){
        .disk = disk,
        .segment_bytes = segment_bytes,
        .finished = finished,
        .job = {perform, performed},
        .segment_file = -1,
        .mark_file = -1,
    };
    list_init(&queue->tasks);
    /* Now, so that the disk's thread never allocates: the loop may fork at any time. */
    mark_put(&queue->mark_bytes, (struct mark){0});
}

void queue_free(struct queue *queue)
{
    list_for_each (link, &queue->tasks)
        task_destroy(task_of(link));
    close_file(queue->disk, &queue->segment_file);
    close_file(queue->disk, &queue->mark_file);
    buffer_free(&queue->mark_bytes);
}

struct task *queue_add(struct queue *queue, enum task_kind kind, const char *name)
{
    struct task *task = allocate(sizeof *task);
    task->kind = kind;
    task->ticket = ++queue->issued;
    task->name = file_name_of(name, "");
    list_append(&queue->tasks, &task->link);
    return task;
}

uint64_t queue_flush(struct queue *queue, uint64_t now_us)
{
    if (queue->running || queue->failed || list_is_empty(&queue->tasks))
        return UINT64_MAX;
    if (queue->waiting && now_us < queue->retry_us)
        return queue->retry_us;
    struct task *task = task_of(queue->tasks.next);
    if (task->kind == TASK_BATCH)
        batch_seal(&task->batch);
    task->started = true;
    queue->current = task;
    queue->running = true;
    queue->retry_us = now_us + STORE_RETRY_US;
    queue->disk->operations->run(queue->disk, &queue->job);
    return UINT64_MAX;
}

void queue_fail(struct queue *queue, const char *name, const char *verb, int negative_errno)
{
    struct failure why;
    failure_set(&why, "%s/%s cannot be %s: %s; stopping. Check the disk, then start again",
                queue->disk->path, name, verb, strerror(-negative_errno));
    queue->failed = true;
    queue->disk->operations->fail(queue->disk, why.message);
}

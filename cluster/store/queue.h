/* The changes that are on their way to the disk. They are done one at a time, in order, off the
 * loop. One that finds no room stays first and is tried again; any other failure ends the queue. */
#pragma once

#include "cluster/store/past_file.h"
#include "cluster/store/segment.h"

enum task_kind {
    TASK_BATCH,     /* write `batch` to the newest segment */
    TASK_SEGMENT,   /* make segment `number`, with the header `bytes` */
    TASK_REPLACE,   /* give `name` the content `bytes` */
    TASK_SNAPSHOT,  /* make `name` the snapshot */
    TASK_SET_ASIDE, /* rename `name` as damaged */
    TASK_REMOVE,    /* remove `name` */
    TASK_RESERVE,   /* make the reserve `number` bytes long, if there is room */
    TASK_KEEP,      /* give `name` a second name as the file `past`, if that can be done */
    TASK_FORGET,    /* remove `name`, if that can be done */
};

struct task {
    enum task_kind kind;
    uint64_t ticket;
    bool started;
    struct file_name name;
    uint64_t number; /* also a batch's segment */
    struct buffer bytes;
    struct batch batch;
    struct past_file past;
    struct list link;
};

struct queue {
    struct disk *disk;
    uint64_t segment_bytes;
    void (*finished)(struct queue *queue, const struct task *task);
    struct list tasks;
    uint64_t issued; /* tickets */
    uint64_t durable;
    bool running;
    bool waiting; /* for room */
    bool failed;
    uint64_t retry_us;

    /* The job's own, while it runs. */
    struct disk_job job;
    struct task *current;
    int segment_file;
    uint64_t segment_size;
    int mark_file;
    struct buffer mark_bytes;
};

static inline struct task *task_of(struct list *link)
{
    return CONTAINER_OF(link, struct task, link);
}

void queue_init(struct queue *queue, struct disk *disk, uint64_t segment_bytes,
                void (*finished)(struct queue *queue, const struct task *task));
void queue_free(struct queue *queue);

/* The caller fills in the rest. */
struct task *queue_add(struct queue *queue, enum task_kind kind, const char *name);

/* Starts the first task, if none is running. Returns when to try again. */
uint64_t queue_flush(struct queue *queue, uint64_t now_us);

/* Gives up for good, because `name` could not be `verb`, such as "written". */
void queue_fail(struct queue *queue, const char *name, const char *verb, int negative_errno);

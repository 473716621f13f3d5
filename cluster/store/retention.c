/* Keeping history. A snapshot or a segment that is about to go first gets a second name, as a file
 * of history, and the oldest of those go when they pass the budget or the disk is short.
 *
 * The store never reads these files and ignores every failure to make or remove one, so nothing
 * about them can stop a member. A file that a crash loses is a gap, which readers expect anyway. */
#include <sys/param.h>

#include "cluster/store/private.h"

static void forget_oldest(struct store *store, bool at_once)
{
    struct retention *retention = &store->retention;
    struct past_files *files = &retention->files;
    struct file_name name = past_file_name(files->items[0]);
    if (at_once)
        store->disk->operations->remove(store->disk, name.text);
    else
        retention->ticket = queue_add(&store->queue, TASK_FORGET, name.text)->ticket;
    retention->bytes -= files->items[0].bytes;
    memmove(files->items, files->items + 1, --files->count * sizeof *files->items);
}

/* Records are of use only with a tree to apply them to. Zxid 0 needs none: its tree is empty. */
static bool is_starting_point(struct past_file file)
{
    return past_file_is_snapshot(file) || file.after == 0;
}

static void trim(struct store *store, uint64_t budget, bool at_once)
{
    struct retention *retention = &store->retention;
    const struct past_files *files = &retention->files;
    while (files->count > 0 &&
           (retention->bytes > budget || files->items[0].after < retention->purged_before ||
            !is_starting_point(files->items[0])))
        forget_oldest(store, at_once);
}

static void add_file(struct store *store, struct past_file file)
{
    file.bytes = file_size(store->disk, past_file_name(file).text);
    past_files_add(&store->retention.files, file);
    store->retention.bytes += file.bytes;
}

void retention_init(struct store *store)
{
    struct past_files found = past_files_list(store->disk);
    for (size_t i = 0; i < found.count; i++)
        add_file(store, found.items[i]);
    past_files_free(&found);
    /* A directory with no state may be about to join another cluster, with other records. */
    if (store->survey.has_state)
        trim(store, store->sizes.history_bytes, false);
    while (!store->survey.has_state && store->retention.files.count > 0)
        forget_oldest(store, true);
}

static void keep(struct store *store, const char *name, struct past_file file)
{
    if (store->sizes.history_bytes == 0 || file.after < store->retention.purged_before)
        return;
    struct task *task = queue_add(&store->queue, TASK_KEEP, name);
    task->past = file;
    store->retention.ticket = task->ticket;
}

void retention_keep_snapshot(struct store *store, uint64_t next_zxid)
{
    uint64_t zxid = store->snapshots.zxid;
    if (zxid != 0 && zxid < next_zxid)
        keep(store, FILE_SNAPSHOT, (struct past_file){.after = zxid, .last = zxid});
}

void retention_keep_segment(struct store *store, const struct segment *segment, uint64_t committed)
{
    struct past_file file = {.after = segment->after, .last = MIN(segment->last, committed)};
    if (file.after < file.last)
        keep(store, file_name_of_segment(segment->number).text, file);
}

void retention_note_kept(struct store *store, struct past_file file)
{
    /* After a crash, a file may be kept for the second time. */
    const struct past_files *files = &store->retention.files;
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].after == file.after && files->items[i].last == file.last)
            return;
    add_file(store, file);
    trim(store, store->sizes.history_bytes, false);
}

/* Not through the queue, which may be waiting for just this room. */
uint64_t retention_give_way(struct store *store, uint64_t bytes)
{
    uint64_t before = store->retention.bytes;
    trim(store, before > bytes ? before - bytes : 0, true);
    return before - store->retention.bytes;
}

/* Saving the state syncs the directory, so that a power cut cannot undo a purge. */
static void settle_removals(struct store *store)
{
    store->retention.ticket = store_save_state(store, store_state(store));
}

void retention_flush(struct store *store)
{
    uint64_t zxid = store->retention.purged_before;
    if (store_log_start(store) < zxid && store->snapshots.zxid >= zxid) {
        log_compact(store, zxid, 0);
        settle_removals(store);
    }
}

void store_purge_history(struct store *store)
{
    uint64_t end = store_log_end(store);
    if (log_newest(&store->survey.log)->after < end)
        log_continue(store, end, true);
    store->retention.purged_before = end;
    store_want_snapshot(store, end);
    trim(store, 0, false);
    settle_removals(store);
}

bool store_is_purging(const struct store *store)
{
    const struct retention *retention = &store->retention;
    return store_log_start(store) < retention->purged_before ||
           store->queue.durable < retention->ticket;
}

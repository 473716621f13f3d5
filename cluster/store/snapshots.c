/* Making snapshots. A copy of the process writes the file under another name; the queue then
 * renames it, behind the records that it covers, and removes the segments that it makes needless.
 */
#include <errno.h>

#include "cluster/base/report.h"
#include "cluster/store/image.h"
#include "cluster/store/private.h"

static struct store *store_of(struct disk_job *job)
{
    return CONTAINER_OF(job, struct store, snapshots.job);
}

static int write_snapshot(struct disk_job *job)
{
    struct store *store = store_of(job);
    return image_write(store->disk, FILE_SNAPSHOT_NEW, store->snapshots.tree,
                       store->snapshots.meta);
}

void snapshots_adopt(struct store *store, const char *name, uint64_t zxid, uint64_t estimate)
{
    struct snapshots *snapshots = &store->snapshots;
    retention_keep_snapshot(store, zxid);
    snapshots->zxid = zxid;
    snapshots->bytes = file_size(store->disk, name);
    snapshots->estimate = estimate;
    snapshots->forced = false;
    snapshots->count++;
    snapshots->ticket = queue_add(&store->queue, TASK_SNAPSHOT, name)->ticket;
}

/* It is at least as long as one, so that a large tree is not
 * written more than its log is. */
uint64_t snapshots_interval_bytes(const struct store *store)
{
    uint64_t least = store->sizes.snapshot_bytes;
    return store->snapshots.bytes > least ? store->snapshots.bytes : least;
}

static void adopt_and_compact(struct store *store)
{
    struct snapshots *snapshots = &store->snapshots;
    uint64_t zxid = snapshots->next_zxid;
    bool tight = free_space_is_tight(store);
    bool scattered = snapshots->log_segments >= STORE_SEGMENTS_PER_SNAPSHOT;
    uint64_t retained = tight || scattered || snapshots->forced ? 0 : store->sizes.retained_bytes;
    bool may_pin =
        !tight && store->log_bytes <= STORE_PINNED_INTERVALS * snapshots_interval_bytes(store);
    snapshots_adopt(store, FILE_SNAPSHOT_NEW, zxid, snapshots->next_estimate);
    snapshots->log_segments = 0;
    log_compact(store, may_pin ? senders_oldest(store, zxid) : zxid, retained);
    store_queue_each(store, TASK_REMOVE, &store->survey.set_aside);
}

static void snapshot_written(struct disk_job *job, int result)
{
    struct store *store = store_of(job);
    struct snapshots *snapshots = &store->snapshots;
    snapshots->writing = false;
    if (result == -EIO) {
        queue_fail(&store->queue, FILE_SNAPSHOT_NEW, "written", result);
        return;
    }
    if (result < 0 && snapshots->retry_us == 0)
        report(REPORT_WARNING, "%s/%s cannot be written: %s; trying again each second",
               store->disk->path, FILE_SNAPSHOT_NEW, strerror(-result));
    snapshots->retry_us = result < 0 ? store->now_us + STORE_SNAPSHOT_RETRY_US : 0;
    if (result == 0 && snapshots->next_zxid >= snapshots->zxid) {
        adopt_and_compact(store);
    } else {
        /* Not queued: the queue may be waiting for just this room. */
        store->disk->operations->remove(store->disk, FILE_SNAPSHOT_NEW);
        store->space.stale = true;
    }
}

static void note_tree(struct store *store, const struct tree *tree)
{
    const struct snapshots *last = &store->snapshots;
    uint64_t unforeseen = last->bytes > last->estimate ? last->bytes - last->estimate : 0;
    store->space.snapshot_need = image_estimate(tree) + unforeseen;
    store->retention.applied = tree_zxid(tree);
}

void snapshots_init(struct store *store, const struct tree *tree)
{
    struct snapshots *snapshots = &store->snapshots;
    snapshots->job = (struct disk_job){write_snapshot, snapshot_written};
    snapshots->zxid = tree_zxid(tree);
    snapshots->bytes = store->survey.has_snapshot ? file_size(store->disk, FILE_SNAPSHOT) : 0;
    snapshots->estimate = image_estimate(tree);
    list_for_each (link, &store->survey.log.segments) {
        const struct segment *segment = segment_of(link);
        store->log_bytes += segment->length;
        if (segment->last > snapshots->zxid) {
            snapshots->log_bytes += segment->length;
            snapshots->log_segments++;
        }
    }
    note_tree(store, tree);
}

bool store_snapshot_is_due(struct store *store, const struct tree *tree)
{
    const struct snapshots *last = &store->snapshots;
    note_tree(store, tree);
    if (last->writing || last->ticket > store->queue.durable || store->now_us < last->retry_us ||
        store->repair_pending || store->queue.failed)
        return false;
    if (last->forced || last->retry_us != 0)
        return true;
    if (tree_zxid(tree) <= last->zxid)
        return false;
    bool shrunk_when_full = store->space.refusing &&
                            image_estimate(tree) + store->sizes.reserve_bytes / 16 < last->estimate;
    return last->log_bytes >= snapshots_interval_bytes(store) || shrunk_when_full ||
           free_space_is_tight(store) || last->log_segments >= STORE_SEGMENTS_PER_SNAPSHOT ||
           (last->wanted > last->zxid && tree_zxid(tree) >= last->wanted);
}

void store_snapshot(struct store *store, const struct tree *tree, struct slice meta)
{
    struct snapshots *snapshots = &store->snapshots;
    struct log *log = &store->survey.log;
    CHECK(!snapshots->writing && snapshots->ticket <= store->queue.durable);
    CHECK(meta.length <= STORE_BLOB_LIMIT);
    CHECK(tree_zxid(tree) >= snapshots->zxid && tree_zxid(tree) <= log->end);
    /* The newest segment is never removed, so end it if it is in the way. */
    if ((snapshots->forced || free_space_is_tight(store)) && log_newest(log)->after < log->end)
        log_continue(store, log->end, true);
    snapshots->writing = true;
    snapshots->tree = tree;
    snapshots->meta = meta;
    snapshots->next_zxid = tree_zxid(tree);
    snapshots->next_estimate = image_estimate(tree);
    snapshots->log_bytes = 0;
    store->disk->operations->run_on_copy(store->disk, &snapshots->job);
}

void store_want_snapshot(struct store *store, uint64_t zxid)
{
    if (zxid > store->snapshots.wanted)
        store->snapshots.wanted = zxid;
}

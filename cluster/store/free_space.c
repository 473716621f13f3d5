/* Free space. The store holds a file, the reserve, as large as a snapshot and some essential
 * records, so that another program that fills the disk cannot take that room. A write that finds
 * the disk full shrinks the reserve, and ordinary records are refused until it is whole again.
 * History gives way well before that. */
#include "cluster/base/report.h"
#include "cluster/store/private.h"

static uint64_t needed(const struct store *store)
{
    return store->space.snapshot_need + store->sizes.reserve_bytes;
}

static uint64_t queued_bytes(struct store *store)
{
    uint64_t bytes = 0;
    list_for_each (link, &store->queue.tasks)
        bytes += task_of(link)->batch.bytes.length;
    return bytes;
}

static void adjust_reserve(struct store *store, uint64_t held)
{
    struct free_space *space = &store->space;
    uint64_t need = needed(store);
    /* A snapshot that is being written is using the reserve's room for what it is meant for. */
    if (store->snapshots.writing || store->receiver != NULL || store->repair_pending ||
        space->reserve_ticket > store->queue.durable)
        return;
    uint64_t goal = need + need / 8;
    if (goal > space->available)
        goal = need;
    bool too_small = held + store->sizes.reserve_bytes / 8 < need && space->available >= goal;
    if (too_small || held > need + need / 2) {
        struct task *task = queue_add(&store->queue, TASK_RESERVE, FILE_RESERVE);
        task->number = goal;
        space->reserve_ticket = task->ticket;
    }
}

static void measure(struct store *store)
{
    struct disk *disk = store->disk;
    struct free_space *space = &store->space;
    /* The reserve may change meanwhile. This way round, a change is never counted twice. */
    uint64_t held = file_size(disk, FILE_RESERVE);
    uint64_t total = disk->operations->free_bytes(disk);
    uint64_t held_after = file_size(disk, FILE_RESERVE);
    total += held < held_after ? held : held_after;
    if (store->snapshots.writing || store->snapshots.ticket > store->queue.durable)
        total += file_size(disk, FILE_SNAPSHOT_NEW);
    uint64_t queued = queued_bytes(store);
    uint64_t ample = queued + needed(store) + store->log_bytes + snapshots_interval_bytes(store);
    if (total < ample)
        total += retention_give_way(store, ample - total);
    space->available = total > queued ? total - queued : 0;
    space->logged = 0;
    space->stale = false;
    space->measured_this_turn = true;
    adjust_reserve(store, held_after);
}

static bool is_outdated(const struct store *store, size_t bytes)
{
    return store->space.stale || store->space.logged + bytes >= store->sizes.reserve_bytes / 8;
}

static uint64_t space_after(const struct free_space *space, size_t bytes)
{
    uint64_t taken = space->logged + bytes;
    return space->available > taken ? space->available - taken : 0;
}

void free_space_keep(struct store *store)
{
    if (is_outdated(store, 0))
        measure(store);
    store->space.measured_this_turn = false;
}

static bool log_is_worth_dropping(const struct store *store)
{
    return store->log_bytes >= store->sizes.reserve_bytes / 4;
}

bool free_space_is_tight(const struct store *store)
{
    return log_is_worth_dropping(store) &&
           space_after(&store->space, 0) < needed(store) + store->log_bytes;
}

static void tell_if_changed(struct store *store, bool refusing)
{
    if (refusing == store->space.refusing)
        return;
    store->space.refusing = refusing;
    if (refusing)
        report(REPORT_WARNING,
               "%s is full: refusing writes until nodes are deleted or room is made",
               store->disk->path);
    else
        report(REPORT_INFO, "%s has room again", store->disk->path);
}

enum store_room store_room(struct store *store, size_t bytes)
{
    struct free_space *space = &store->space;
    if (!space->measured_this_turn &&
        (is_outdated(store, bytes) || space_after(space, bytes) < needed(store)))
        measure(store);
    uint64_t left = store->queue.waiting ? 0 : space_after(space, bytes);
    if (left < needed(store) || left >= needed(store) + store->sizes.reserve_bytes / 2)
        tell_if_changed(store, left < needed(store));
    if (left >= needed(store))
        return STORE_ROOM_ANY;
    /* Deletes leave the snapshot its room, unless no snapshot could help: then only they can. */
    uint64_t least = store->sizes.reserve_bytes / 4;
    if (log_is_worth_dropping(store) && space_after(space, 0) >= space->snapshot_need)
        least += space->snapshot_need;
    return left >= least ? STORE_ROOM_ESSENTIAL : STORE_ROOM_NONE;
}

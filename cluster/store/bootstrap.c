#include "cluster/store/bootstrap.h"

#include <inttypes.h>

#include "cluster/store/files.h"
#include "cluster/store/image.h"
#include "cluster/store/segment.h"
#include "engine/apply.h"

#define EPOCH_MOST (INT32_MAX / 2) /* leaves the new cluster as many again */
#define MINUTE_MS 60000

bool bootstrap_check_empty(struct disk *disk, struct failure *failure)
{
    struct buffer names = {0};
    int result = disk->operations->list(disk, &names);
    bool empty = true;
    for (struct slice rest = buffer_slice(&names); rest.length > 0 && empty;)
        empty = !file_name_is_ours(slice_cut(&rest, '\0'));
    buffer_free(&names);
    if (result < 0)
        return failure_set(failure, "cannot list %s: %s", disk->path, strerror(-result));
    return empty ||
           failure_set(failure, "%s holds a tree already; move it away or pass another --data",
                       disk->path);
}

/* The old cluster may have gone through epochs that we never saw, and so may another that was made
 * from the same backup. The clock outruns both, unless they held an election every minute. */
static uint64_t choose_epoch(uint64_t last_zxid, int64_t time)
{
    uint64_t leap = (last_zxid >> 32) + STORE_EPOCH_LEAP;
    uint64_t minutes = time > 0 ? (uint64_t)time / MINUTE_MS : 0;
    return minutes > leap && minutes <= EPOCH_MOST ? minutes : leap;
}

static int remove_all_but_snapshot(struct disk *disk)
{
    struct buffer names = {0};
    int result = disk->operations->list(disk, &names);
    for (struct slice rest = buffer_slice(&names); rest.length > 0 && result == 0;) {
        struct slice name = slice_cut(&rest, '\0');
        if (file_name_is_ours(name) && !slice_is(name, FILE_SNAPSHOT))
            result = file_remove(disk, name.data);
    }
    buffer_free(&names);
    return result < 0 ? result : file_sync_names(disk);
}

static int write_empty_log_and_state(struct disk *disk, uint64_t zxid, uint64_t salt)
{
    struct buffer bytes = {0};
    struct segment header = {.number = 1, .after = zxid, .salt = salt};
    segment_put_header(&bytes, &header);
    int result = file_replace(disk, file_name_of_segment(header.number).text, buffer_slice(&bytes));
    bytes.length = 0;
    frame_put_file(&bytes, KIND_STATE, slice_of("", 0));
    if (result == 0)
        result = file_replace(disk, FILE_STATE, buffer_slice(&bytes));
    buffer_free(&bytes);
    return result;
}

/* The state goes first and comes back last: without it, no member starts on what is in between. */
static int write_files(struct disk *disk, const struct tree *tree)
{
    int result = image_write(disk, FILE_SNAPSHOT_NEW, tree, slice_of("", 0));
    if (result == 0)
        result = file_remove(disk, FILE_STATE);
    if (result == 0)
        result = file_sync_names(disk);
    if (result == 0)
        result = file_move(disk, FILE_SNAPSHOT_NEW, FILE_SNAPSHOT);
    if (result == 0)
        result = remove_all_but_snapshot(disk);
    if (result == 0)
        result = write_empty_log_and_state(disk, tree_zxid(tree), tree_digest(tree));
    return result;
}

bool bootstrap_directory(struct disk *disk, struct tree *tree, uint64_t last_zxid, int64_t time,
                         struct failure *failure)
{
    uint64_t epoch = choose_epoch(last_zxid > tree_zxid(tree) ? last_zxid : tree_zxid(tree), time);
    if (epoch > EPOCH_MOST)
        return failure_set(failure, "the tree's epoch, %" PRIu64 ", leaves too few to go on with",
                           epoch - STORE_EPOCH_LEAP);
    tree_end_sessions(tree, epoch << 32, time);
    tree_advance(tree, epoch << 32);
    int result = write_files(disk, tree);
    if (result == 0)
        return true;
    file_remove(disk, FILE_SNAPSHOT_NEW);
    return failure_set(failure, "cannot write to %s: %s", disk->path, strerror(-result));
}

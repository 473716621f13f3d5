/* A data directory as a disk. Jobs run on a thread of its own or in a forked child, and finish on
 * a libuv loop, which they keep alive only while they run. */
#pragma once

#include <uv.h>

#include "cluster/store/disk.h"
#include "engine/base/failure.h"

/* Makes the directory and its parents if need be, sets it to mode 0700 and locks it. One that is
 * in use, or that holds Apache ZooKeeper's data, is refused untouched. The lock does not pass to a
 * child, so go to the background first. With no `loop`, the disk cannot run jobs. */
struct disk *real_disk_open(const char *path, uv_loop_t *loop, struct failure *failure);

/* An existing directory as it is: not locked, and not able to run jobs. */
struct disk *real_disk_view(const char *path, struct failure *failure);

/* Likewise the current directory, for reading files by their whole paths. */
struct disk *real_disk_of_paths(void);

/* False, naming the process, if another has the directory open. */
bool real_disk_is_unused(struct disk *disk, struct failure *failure);

/* Close the store first. Run the loop once more afterwards, to free the disk. */
void real_disk_close(struct disk *disk);

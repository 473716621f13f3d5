/* Making a data directory from a tree, for restore, recover and import. The member that starts on
 * it founds a new cluster, with a new id. */
#pragma once

#include "cluster/store/disk.h"
#include "engine/base/failure.h"
#include "engine/tree.h"

/* False, saying so, if the directory holds a tree already. */
bool bootstrap_check_empty(struct disk *disk, struct failure *failure);

/* Replaces whatever the directory holds. It changes the tree: its sessions end, and it moves to an
 * epoch far above that of `last_zxid`, the highest zxid known to have been used, so that fencing
 * tokens only grow. `time` is in ms since 1970. An interrupted call leaves a directory that is
 * empty or refused as damaged, and in which the old tree or the new one can be recovered. */
bool bootstrap_directory(struct disk *disk, struct tree *tree, uint64_t last_zxid, int64_t time,
                         struct failure *failure);

/* Finding quorumfs among the mounted filesystems. */
#pragma once

#include <limits.h>

#include "engine/base/failure.h"

struct mount_entry {
    char root[PATH_MAX];   /* the mount point */
    char source[PATH_MAX]; /* its data directory, or the ensemble that it is a client of */
};

/* Finds the quorumfs mount that holds `path`, which need not exist, or says that there is none. It
 * finds a mount whose daemon is dead too. */
bool mount_table_find(const char *path, struct mount_entry *entry, struct failure *failure);

#include "tools/cli/mount_table.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "engine/path.h"
#include "tools/cli/absolute_path.h"

#define MOUNT_TABLE "/proc/self/mounts"
#define MOUNT_TYPE "fuse.quorumfs"

bool mount_table_find(const char *path, struct mount_entry *entry, struct failure *failure)
{
    char absolute[PATH_MAX] = "";
    if (!path_make_absolute(path, absolute, failure))
        return false;
    FILE *table = setmntent(MOUNT_TABLE, "re");
    if (table == NULL)
        return failure_set(failure, "cannot read %s: %s", MOUNT_TABLE, strerror(errno));

    /* The longest mount point wins, and of equal ones the last, which is on top. */
    size_t longest = 0;
    bool found = false;
    for (const struct mntent *mount; (mount = getmntent(table)) != NULL;) {
        if (!path_within(slice_text(absolute), slice_text(mount->mnt_dir)) ||
            strlen(mount->mnt_dir) < longest)
            continue;
        longest = strlen(mount->mnt_dir);
        found = strcmp(mount->mnt_type, MOUNT_TYPE) == 0;
        snprintf(entry->root, sizeof entry->root, "%s", mount->mnt_dir);
        snprintf(entry->source, sizeof entry->source, "%s", mount->mnt_fsname);
    }
    endmntent(table);
    return found ||
           failure_set(failure, "%s is not on a quorumfs mount; see 'quorumfs mount --help'", path);
}

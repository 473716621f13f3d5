#include "tools/cli/mount_table.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/path.h"
#include "tools/cli/absolute_path.h"

#define MOUNT_TABLE "/proc/self/mounts"
#define MOUNT_TYPE "fuse.quorumfs"

/* The table also lists mounts that one further up has covered. The flag keeps the kernel from
 * asking the daemon, which may be dead or frozen. */
static bool is_covered(const char *mount_point)
{
    struct statx facts;
    if (statx(AT_FDCWD, mount_point, AT_STATX_DONT_SYNC, 0, &facts) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    return (facts.stx_attributes_mask & ~facts.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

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
            strlen(mount->mnt_dir) < longest || is_covered(mount->mnt_dir))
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

/* Making a directory ready to be mounted on. */
#include <errno.h>
#include <mntent.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs/fs.h"

static bool is_ours(const char *path)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    bool ours = false;
    for (const struct mntent *entry; table != NULL && (entry = getmntent(table)) != NULL;) {
        if (strcmp(entry->mnt_dir, path) == 0) /* the last is on top */
            ours = strcmp(entry->mnt_type, "fuse.quorumfs") == 0;
    }
    if (table != NULL)
        endmntent(table);
    return ours;
}

static bool detach(const char *path)
{
    if (geteuid() == 0)
        return umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0;
    const char *words[] = {"fusermount3", "-uzq", "--", path, NULL};
    pid_t child = 0;
    int status = 0;
    return posix_spawnp(&child, words[0], NULL, NULL, (char *const *)words, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

bool fs_prepare_mount_point(const char *path, struct failure *failure)
{
    struct statfs ignored; /* unlike stat, it is never answered from a cache */
    while (is_ours(path)) {
        if (statfs(path, &ignored) == 0 || (errno != ENOTCONN && errno != ECONNABORTED))
            return failure_set(failure, "%s is mounted already; unmount it or choose another",
                               path);
        if (!detach(path))
            return failure_set(failure, "cannot clear the dead mount at %s; run umount -l on it",
                               path);
    }
    struct stat facts;
    if (stat(path, &facts) != 0)
        return failure_set(failure, "cannot mount on %s: %s; give a directory that exists", path,
                           strerror(errno));
    return S_ISDIR(facts.st_mode) ||
           failure_set(failure, "cannot mount on %s, which is not a directory", path);
}

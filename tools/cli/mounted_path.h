/* A path on a quorumfs mount, and the files of that mount's .quorumfs directory. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct mounted_path {
    char root[PATH_MAX];   /* the mount point */
    char inside[PATH_MAX]; /* the rest, starting with "/" */
};

/* Finds `path`, which need not exist, or exits saying that it is not on quorumfs. Without `follow`,
 * a symbolic link on the mount stands for itself. */
void mounted_path_find(struct mounted_path *found, const char *path, bool follow);

/* Opens .quorumfs/NAME. Returns -1 and sets errno if the mount is not there now. */
int control_open(const struct mounted_path *path, const char *name, int flags);

/* The same, but it exits with a message in place of failing. */
int control_open_or_fail(const struct mounted_path *path, const char *name, int flags);

/* As strerror, but it says what the error means on a quorumfs mount. */
const char *mount_error_text(int error);

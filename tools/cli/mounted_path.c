#include "tools/cli/mounted_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "fs/control/file.h"
#include "fs/names.h"
#include "tools/cli/absolute_path.h"
#include "tools/cli/command.h"
#include "tools/cli/mount_table.h"

/* Is it a name that a link could have? PREFIX@last is one, but means nothing except its target. */
static bool is_plain_name(const char *text)
{
    struct name name;
    return text[0] != '\0' && strcmp(text, ".") != 0 && strcmp(text, "..") != 0 &&
           (name_parse(slice_text(text), false, &name) != 0 || !(name.flags.set & NAME_LAST));
}

/* Finds `path`, and puts `name`, which may be empty, after it. */
static bool find(struct mounted_path *found, const char *path, const char *name,
                 struct failure *failure)
{
    struct mount_entry mount;
    char absolute[PATH_MAX];
    if (!path_make_absolute(path, absolute, failure) || !mount_table_find(path, &mount, failure))
        return false;
    const char *inside = absolute + strlen(mount.root);
    const char *slash = name[0] != '\0' || inside[0] == '\0' ? "/" : "";
    memcpy(found->root, mount.root, sizeof found->root);
    if (snprintf(found->inside, sizeof found->inside, "%s%s%s", inside, slash, name) >= PATH_MAX)
        return failure_set(failure, "%s: %s", name, strerror(ENAMETOOLONG));
    return true;
}

void mounted_path_find(struct mounted_path *found, const char *path, bool follow)
{
    struct failure failure;
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    if (!follow && is_plain_name(name)) {
        struct buffer directory = {0};
        buffer_printf(&directory, "%.*s.", (int)(name - path), path);
        bool on_mount = find(found, directory.data, name, &failure);
        buffer_free(&directory);
        if (on_mount)
            return;
    }
    if (!find(found, path, "", &failure))
        fail("%s", failure.message);
}

int control_open(const struct mounted_path *path, const char *name, int flags)
{
    char file[2 * PATH_MAX];
    snprintf(file, sizeof file, "%s/" CONTROL_DIRECTORY "/%s", path->root, name);
    return open(file, flags | O_CLOEXEC);
}

int control_open_or_fail(const struct mounted_path *path, const char *name, int flags)
{
    int fd = control_open(path, name, flags);
    if (fd < 0 && errno == ENOENT)
        fail("%s has no " CONTROL_DIRECTORY "; bind the whole mount there, not a part of it",
             path->root);
    if (fd < 0)
        fail("%s: %s", path->root, mount_error_text(errno));
    return fd;
}

const char *mount_error_text(int error)
{
    switch (error) {
    case EHOSTDOWN:
        return "the mount has no quorum; see 'quorumfs status'";
    case ETIMEDOUT:
        return "the quorum did not answer, so the outcome is unknown";
    case ENOTCONN:
    case ECONNABORTED:
        return "the mount has stopped; start it again";
    case EINVAL:
        return "that name, flag or symbolic link is not allowed here (names are UTF-8, without "
               "control characters or emoji)";
    case ENOLCK:
        return "this script has lost a lock or an ephemeral, and is fenced";
    default:
        return strerror(error);
    }
}

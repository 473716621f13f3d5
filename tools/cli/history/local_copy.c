/* Only one directory is open at a time, and ".." leads back, since a tree can be deeper than a path
 * may be long or a process may have descriptors. */
#include "tools/cli/history/local_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "engine/path.h"
#include "fs/names.h"

/* What a directory gets once it is full. */
struct open_directory {
    struct ownership ownership;
    int64_t modified;
};

static int error_of(int result)
{
    return result < 0 ? errno : 0;
}

static struct timespec time_of(int64_t ms)
{
    int64_t rest = (ms % 1000 + 1000) % 1000;
    return (struct timespec){(ms - rest) / 1000, rest * 1000000};
}

/* Only root can give a file away. Setuid and setgid do not pass to another owner. */
static int set_attributes(int file, struct ownership ownership, int64_t modified)
{
    bool given = geteuid() == 0 && fchown(file, ownership.uid, ownership.gid) == 0;
    bool own = ownership.uid == geteuid() && ownership.gid == getegid();
    bool same_owners = own || (given && ownership.uid != ACL_NOBODY && ownership.gid != ACL_NOBODY);
    struct timespec times[] = {time_of(modified), time_of(modified)};
    if (fchmod(file, ownership.mode & (same_owners ? 07777 : 01777)) < 0)
        return errno;
    return error_of(futimens(file, times));
}

static int write_file(int directory, const char *name, const struct subtree_node *node,
                      struct ownership ownership)
{
    int file = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return errno;
    int error = write_all(file, node->data);
    if (error == 0)
        error = set_attributes(file, ownership, node->stat.mtime);
    int closing = error_of(close(file));
    return error != 0 ? error : closing;
}

static int write_link(int directory, const char *name, const struct subtree_node *node)
{
    struct buffer target = {0};
    buffer_printf(&target, "%.*s", SLICE_FORMAT(node->data));
    struct timespec times[] = {time_of(node->modified), time_of(node->modified)};
    int error = error_of(symlinkat(target.data, directory, name));
    buffer_free(&target);
    if (error == 0 && geteuid() == 0 &&
        fchownat(directory, name, node->ownership.uid, node->ownership.gid, AT_SYMLINK_NOFOLLOW) <
            0 &&
        errno != EPERM && errno != EINVAL)
        error = errno;
    return error != 0 ? error : error_of(utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW));
}

static int open_directory(int directory, const char *name)
{
    return openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int enter(struct local_copy *copy, const char *name, const struct subtree_node *node)
{
    int inner =
        mkdirat(copy->directory, name, 0700) < 0 ? -1 : open_directory(copy->directory, name);
    if (inner < 0)
        return errno;
    close(copy->directory);
    copy->directory = inner;
    copy->open = reallocate(copy->open, (copy->depth + 1) * sizeof *copy->open);
    copy->open[copy->depth++] = (struct open_directory){node->ownership, node->modified};
    struct ownership of_data = node->ownership;
    of_data.mode &= 0666;
    return node->data.length > 0 ? write_file(inner, NAME_OF_DATA, node, of_data) : 0;
}

static int leave_to(struct local_copy *copy, size_t depth)
{
    int error = 0;
    while (error == 0 && copy->depth > depth) {
        const struct open_directory *full = &copy->open[--copy->depth];
        int outer = copy->depth > 0 ? open_directory(copy->directory, "..") : -1;
        if (copy->depth > 0 && outer < 0)
            return errno;
        error = set_attributes(copy->directory, full->ownership, full->modified);
        close(copy->directory);
        copy->directory = outer;
    }
    return error;
}

int local_copy_add(struct local_copy *copy, const struct subtree_node *node)
{
    const char *name = copy->top_name;
    if (node->depth > copy->depth || (node->depth > 0 && path_check_name(node->name) != ERROR_NONE))
        return EPROTO;
    if (node->depth > 0) {
        copy->name.length = 0;
        name_show(&copy->name, node->name, copy->top_is_root && node->depth == 1);
        name = copy->name.data;
    }
    int error = leave_to(copy, node->depth);
    if (error != 0)
        return error;
    if (node->type == NODE_FILE)
        return write_file(copy->directory, name, node, node->ownership);
    return node->type == NODE_LINK ? write_link(copy->directory, name, node)
                                   : enter(copy, name, node);
}

int local_copy_finish(struct local_copy *copy)
{
    int error = leave_to(copy, 0);
    if (copy->directory >= 0)
        close(copy->directory);
    free(copy->open);
    buffer_free(&copy->name);
    return error;
}

int local_copy_remove(const char *path)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_XDEV, NULL);
    int error = walk == NULL ? errno : 0;
    for (const FTSENT *entry; walk != NULL && (entry = fts_read(walk)) != NULL;) {
        const struct stat *status = entry->fts_statp;
        if (entry->fts_info != FTS_D && remove(entry->fts_accpath) < 0 && errno != ENOENT)
            error = errno;
        if (entry->fts_info == FTS_D && geteuid() != 0 && (status->st_mode & 0700) != 0700)
            chmod(entry->fts_accpath, 0700);
    }
    if (walk != NULL)
        fts_close(walk);
    return error;
}

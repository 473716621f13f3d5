#include "fs/dispatch/route.h"

#include <errno.h>

#include "fs/control/file.h"
#include "fs/control/serve.h"
#include "fs/kernel/versions.h"
#include "fs/operations/operations.h"
#include "fs/state.h"

#define BACKGROUND_REQUESTS 4096

static const struct fuse_lowlevel_ops *const servers[] = {
    [SERVER_TREE] = &tree_operations,
    [SERVER_CONTROL] = &control_operations,
    [SERVER_REPLAY] = &replay_operations,
};

static bool is_control(struct fs *fs, fuse_ino_t number)
{
    return number != 0 && inode_from(fs, number)->kind == INODE_CONTROL;
}

enum server route_choose(struct fs *fs, const struct fuse_in_header *header)
{
    const void *argument = header + 1;
    if (header->pid != 0 && (pid_t)header->pid == fs->replay.pid)
        return SERVER_REPLAY;
    switch (header->opcode) {
    case FUSE_FLUSH:
    case FUSE_RELEASE: /* it carries no pid; both begin with the file handle */
        if (*(const uint64_t *)argument == REPLAY_FILE_HANDLE)
            return SERVER_REPLAY;
        break;
    case FUSE_LOOKUP:
        if (header->nodeid == FUSE_ROOT_ID && strcmp(argument, CONTROL_DIRECTORY) == 0)
            return SERVER_CONTROL;
        break;
    case FUSE_RENAME:
    case FUSE_RENAME2: /* both begin with the new directory */
        if (is_control(fs, *(const uint64_t *)argument))
            return SERVER_CONTROL;
        break;
    default:
        break;
    }
    return is_control(fs, header->nodeid) ? SERVER_CONTROL : SERVER_TREE;
}

void route_serve(struct fs *fs, enum server server, const struct fuse_buf *request)
{
    const struct fuse_in_header *header = request->mem;
    if (server == SERVER_TREE && header->opcode == FUSE_LOOKUP)
        replay_hear_lookup(fs, inode_from(fs, header->nodeid), (const char *)(header + 1));
    fs->channel.server = servers[server];
    fuse_session_process_buf(fs->channel.session, request);
}

/* Calls the chosen server's operation, or answers `missing` if it has none. */
#define FORWARD(operation, missing, ...)                                     \
    const struct fuse_lowlevel_ops *server = fs_of(request)->channel.server; \
    if (server->operation != NULL)                                           \
        server->operation(request, __VA_ARGS__);                             \
    else                                                                     \
        fuse_reply_err(request, missing)

#define LIST(...) __VA_ARGS__

/* Defines route_OPERATION, whose parameters follow the request and the inode's number. */
#define ROUTE(operation, missing, arguments, ...)                                     \
    static void route_##operation(fuse_req_t request, fuse_ino_t number, __VA_ARGS__) \
    {                                                                                 \
        FORWARD(operation, missing, number, LIST arguments);                          \
    }

/* clang-format off */
ROUTE(lookup, ENOENT, (name), const char *name)
ROUTE(getattr, EPERM, (file), struct fuse_file_info *file)
ROUTE(setattr, EPERM, (asked, parts, file),
      struct stat *asked, int parts, struct fuse_file_info *file)
ROUTE(access, 0, (mask), int mask)
ROUTE(mknod, EPERM, (name, mode, device), const char *name, mode_t mode, dev_t device)
ROUTE(mkdir, EPERM, (name, mode), const char *name, mode_t mode)
ROUTE(unlink, EPERM, (name), const char *name)
ROUTE(rmdir, EPERM, (name), const char *name)
ROUTE(rename, EPERM, (name, to, to_name, flags),
      const char *name, fuse_ino_t to, const char *to_name, unsigned flags)
ROUTE(create, EPERM, (name, mode, file), const char *name, mode_t mode, struct fuse_file_info *file)
ROUTE(open, EPERM, (file), struct fuse_file_info *file)
ROUTE(read, EBADF, (size, at, file), size_t size, off_t at, struct fuse_file_info *file)
ROUTE(write, EBADF, (data, size, at, file),
      const char *data, size_t size, off_t at, struct fuse_file_info *file)
ROUTE(fallocate, EOPNOTSUPP, (mode, at, size, file),
      int mode, off_t at, off_t size, struct fuse_file_info *file)
ROUTE(flush, 0, (file), struct fuse_file_info *file)
ROUTE(fsync, 0, (data_only, file), int data_only, struct fuse_file_info *file)
ROUTE(release, 0, (file), struct fuse_file_info *file)
ROUTE(opendir, EPERM, (file), struct fuse_file_info *file)
ROUTE(readdir, EBADF, (size, at, file), size_t size, off_t at, struct fuse_file_info *file)
ROUTE(fsyncdir, 0, (data_only, file), int data_only, struct fuse_file_info *file)
ROUTE(getxattr, EOPNOTSUPP, (name, size), const char *name, size_t size)
ROUTE(listxattr, EOPNOTSUPP, (size), size_t size)
ROUTE(setxattr, EOPNOTSUPP, (name, value, size, flags),
      const char *name, const char *value, size_t size, int flags)
ROUTE(removexattr, EOPNOTSUPP, (name), const char *name)
ROUTE(getlk, EINVAL, (file, lock), struct fuse_file_info *file, struct flock *lock)
ROUTE(setlk, EINVAL, (file, lock, wait), struct fuse_file_info *file, struct flock *lock, int wait)
ROUTE(flock, EINVAL, (file, operation), struct fuse_file_info *file, int operation)
/* clang-format on */

static void route_readlink(fuse_req_t request, fuse_ino_t number)
{
    FORWARD(readlink, EINVAL, number);
}

static void route_symlink(fuse_req_t request, const char *target, fuse_ino_t parent,
                          const char *name)
{
    FORWARD(symlink, EPERM, target, parent, name);
}

/* The operations below concern the mount as a whole, or are the same for every server. */

static void serve_init(void *context, struct fuse_conn_info *connection)
{
    struct fs *fs = context;
    fs->channel.name_limit = kernel_name_limit(connection);
    connection->want = connection->capable & (FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_POSIX_LOCKS |
                                              FUSE_CAP_FLOCK_LOCKS | FUSE_CAP_EXPLICIT_INVAL_DATA);
    connection->max_write = LIMIT_DATA_BYTES;
    /* RELEASE is a background request, and must not fall behind its caller's next one. */
    connection->max_background = BACKGROUND_REQUESTS;
}

static void serve_forget(fuse_req_t request, fuse_ino_t number, uint64_t lookups)
{
    struct fs *fs = fs_of(request);
    inode_forget(fs, inode_from(fs, number), lookups);
    fuse_reply_none(request);
}

static void serve_link(fuse_req_t request, fuse_ino_t number, fuse_ino_t parent, const char *name)
{
    (void)number, (void)parent, (void)name;
    fuse_reply_err(request, EPERM);
}

/* Any other refusal makes the kernel copy through the page cache, which can mix two versions. */
static void serve_copy_file_range(fuse_req_t request, fuse_ino_t from, off_t from_offset,
                                  struct fuse_file_info *from_file, fuse_ino_t to, off_t to_offset,
                                  struct fuse_file_info *to_file, size_t size, int flags)
{
    (void)from, (void)from_offset, (void)from_file, (void)to, (void)to_offset, (void)to_file;
    (void)size, (void)flags;
    fuse_reply_err(request, EINVAL);
}

const struct fuse_lowlevel_ops routed_operations = {
    .init = serve_init,
    .statfs = serve_statfs,
    .forget = serve_forget,
    .link = serve_link,
    .copy_file_range = serve_copy_file_range,
    .symlink = route_symlink,
    .lookup = route_lookup,
    .getattr = route_getattr,
    .setattr = route_setattr,
    .access = route_access,
    .readlink = route_readlink,
    .mknod = route_mknod,
    .mkdir = route_mkdir,
    .unlink = route_unlink,
    .rmdir = route_rmdir,
    .rename = route_rename,
    .create = route_create,
    .open = route_open,
    .read = route_read,
    .write = route_write,
    .fallocate = route_fallocate,
    .flush = route_flush,
    .fsync = route_fsync,
    .release = route_release,
    .opendir = route_opendir,
    .readdir = route_readdir,
    .fsyncdir = route_fsyncdir,
    .getxattr = route_getxattr,
    .listxattr = route_listxattr,
    .setxattr = route_setxattr,
    .removexattr = route_removexattr,
    .getlk = route_getlk,
    .setlk = route_setlk,
    .flock = route_flock,
};

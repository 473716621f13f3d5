/* The table of operations, and those that concern the mount as a whole. */
#include <errno.h>
#include <sys/param.h>

#include "fs/kernel/versions.h"
#include "fs/operations/operations.h"
#include "fs/state.h"

#define BLOCK_BYTES 4096
#define BACKGROUND_REQUESTS 4096

static void serve_init(void *context, struct fuse_conn_info *connection)
{
    struct fs *fs = context;
    fs->channel.name_limit = kernel_name_limit(connection);
    connection->want = connection->capable &
                       (FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_POSIX_LOCKS | FUSE_CAP_FLOCK_LOCKS |
                        FUSE_CAP_READDIRPLUS | FUSE_CAP_READDIRPLUS_AUTO |
                        FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_EXPLICIT_INVAL_DATA);
    connection->max_write = LIMIT_DATA_BYTES;
    /* RELEASE is a background request, and must not fall behind its caller's next one. */
    connection->max_background = BACKGROUND_REQUESTS;
}

/* The tree is in memory, so that is its room. */
static void serve_statfs(fuse_req_t request, fuse_ino_t number)
{
    (void)number;
    struct tree_totals totals = tree_totals(fs_tree(fs_of(request)));
    uint64_t free_blocks = uv_get_free_memory() / BLOCK_BYTES;
    struct statvfs facts = {
        .f_bsize = BLOCK_BYTES,
        .f_frsize = BLOCK_BYTES,
        .f_blocks = howmany(totals.data_bytes, BLOCK_BYTES) + free_blocks,
        .f_bfree = free_blocks,
        .f_bavail = free_blocks,
        .f_files = totals.nodes + free_blocks,
        .f_ffree = free_blocks,
        .f_namemax = fs_of(request)->channel.name_limit,
    };
    fuse_reply_statfs(request, &facts);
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

const struct fuse_lowlevel_ops operations = {
    .init = serve_init,
    .statfs = serve_statfs,
    .lookup = serve_lookup,
    .forget = serve_forget,
    .getattr = serve_getattr,
    .setattr = serve_setattr,
    .access = serve_access,
    .readlink = serve_readlink,
    .mknod = serve_mknod,
    .mkdir = serve_mkdir,
    .symlink = serve_symlink,
    .link = serve_link,
    .unlink = serve_unlink,
    .rmdir = serve_rmdir,
    .rename = serve_rename,
    .create = serve_create,
    .open = serve_open,
    .read = serve_read,
    .write = serve_write,
    .copy_file_range = serve_copy_file_range,
    .flush = serve_flush,
    .fsync = serve_fsync,
    .release = serve_release,
    .opendir = serve_opendir,
    .readdir = serve_readdir,
    .readdirplus = serve_readdirplus,
    .fsyncdir = serve_fsync,
    .releasedir = serve_releasedir,
    .getxattr = serve_getxattr,
    .listxattr = serve_listxattr,
    .setxattr = serve_setxattr,
    .removexattr = serve_removexattr,
    .getlk = serve_getlk,
    .setlk = serve_setlk,
    .flock = serve_flock,
};

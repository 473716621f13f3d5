#include "fs/kernel/attributes.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "engine/quota.h"
#include "fs/kernel/value.h"
#include "fs/state.h"

#define PREFERRED_IO_BYTES (128 * 1024)
#define NS_PER_MS 1000000

struct timespec timespec_of_ms(int64_t ms)
{
    int64_t part = (ms % 1000 + 1000) % 1000;
    return (struct timespec){(ms - part) / 1000, part * NS_PER_MS};
}

static off_t size_of(const struct fs *fs, const struct node *node)
{
    struct buffer stats = {0};
    size_t size =
        node_put_quota_stats(fs_tree(fs), node, &stats) ? stats.length : node->data_length;
    buffer_free(&stats);
    return (off_t)size;
}

static void describe_node(const struct fs *fs, const struct inode *inode, const struct node *node,
                          struct stat *shown)
{
    bool directory = inode->type == S_IFDIR;
    shown->st_size = directory ? 0 : size_of(fs, node);
    shown->st_mtim = timespec_of_ms(directory ? node_modified(node) : node->mtime);
    /* Tools tell a change by ctime, so it differs even between two writes in one millisecond. */
    shown->st_ctim = timespec_of_ms(MAX(node->ctime, node_modified(node)));
    shown->st_ctim.tv_nsec += (long)(node->mzxid % NS_PER_MS);
}

struct stat inode_describe(struct fs *fs, struct inode *inode)
{
    const struct node *node = inode_node(fs, inode);
    if (node != NULL)
        inode_remember(inode, node);
    bool deleted = node == NULL && (inode->node != 0 || inode->deleted_here);
    mode_t mode = inode->ownership.mode & (inode->kind == INODE_DATA ? 0666 : 07777);
    struct stat shown = {
        .st_ino = inode->serial,
        .st_mode = inode->type | (inode->type == S_IFLNK ? 0777 : mode),
        /* On a directory, 1 says that subdirectories are not counted. */
        .st_nlink = deleted ? 0 : 1,
        .st_uid = inode->ownership.uid != ACL_NOBODY ? inode->ownership.uid : fs->uid,
        .st_gid = inode->ownership.gid != ACL_NOBODY ? inode->ownership.gid : fs->gid,
        .st_size = inode->recent[0] != NULL ? (off_t)inode->recent[0]->length : 0,
        .st_blksize = PREFERRED_IO_BYTES,
        .st_mtim = timespec_of_ms(inode->mtime),
        .st_ctim = timespec_of_ms(inode->mtime),
    };
    if (node != NULL)
        describe_node(fs, inode, node, &shown);
    shown.st_atim = shown.st_mtim;
    shown.st_blocks = howmany(shown.st_size, DEV_BSIZE);
    return shown;
}

bool inode_reply_entry(fuse_req_t request, struct inode *inode, struct stat shown,
                       const struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct fuse_entry_param entry = {.ino = inode_number(inode), .attr = shown};
    inode->lookups++;
    int status =
        file != NULL ? fuse_reply_create(request, &entry, file) : fuse_reply_entry(request, &entry);
    if (status != 0)
        inode_forget(fs, inode, 1);
    return status == 0;
}

void inode_serve_access(fuse_req_t request, fuse_ino_t number, int mask)
{
    struct fs *fs = fs_of(request);
    mode_t mode = inode_describe(fs, inode_from(fs, number)).st_mode;
    fuse_reply_err(request, (mask & X_OK) && S_ISREG(mode) && !(mode & 0111) ? EACCES : 0);
}

/* Which requests wait for an open file, before they are served. */
#include "fs/files/files.h"
#include "fs/state.h"

bool files_delay(struct fs *fs, const struct fuse_in_header *header, uint64_t waited)
{
    const struct inode *inode = inode_from(fs, header->nodeid);
    const void *argument = header + 1;
    /* RELEASE is asynchronous, so what it commits has to be waited for by whoever comes next. */
    bool closing = inode->late_commits > 0;
    switch (header->opcode) {
    case FUSE_LOOKUP:
        return closing || (waited < QUORUM_PATIENCE_MS &&
                           unborn_is_due(fs, inode, argument, (pid_t)header->pid));
    case FUSE_GETATTR: /* the root's is on the way to the control files */
        return closing && inode != fs->inodes.root;
    case FUSE_OPEN:
    case FUSE_OPENDIR:
    case FUSE_GETXATTR:
    case FUSE_CREATE:
        return closing;
    case FUSE_SETATTR:
        return handles_are_busy(inode);
    case FUSE_READ:
    case FUSE_WRITE:
    case FUSE_FLUSH:
    case FUSE_FSYNC:
    case FUSE_SETLK:
    case FUSE_SETLKW:
    case FUSE_RELEASE: { /* each of these begins with the file handle */
        const struct handle *handle = pointer_from_kernel(*(const uint64_t *)argument);
        return handle->busy || (header->opcode == FUSE_READ && closing);
    }
    default:
        return false;
    }
}

bool files_write_reads_tree(const struct fuse_write_in *write)
{
    const struct handle *handle = pointer_from_kernel(write->fh);
    return handle->state == HANDLE_CLEAN && handle->failure == 0 && !(write->flags & O_APPEND);
}

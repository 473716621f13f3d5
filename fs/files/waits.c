/* Which requests wait for an open file, before they are served. A request waits while a store that
 * it depends on is under way. If it needs a value that is not stored yet, that store begins here.
 */
#include <fcntl.h>

#include "fs/files/files.h"
#include "fs/state.h"

static bool any_is_busy(const struct inode *inode)
{
    list_for_each (link, &inode->handles) {
        if (handle_is_busy(CONTAINER_OF(link, struct handle, on_inode)))
            return true;
    }
    return false;
}

/* Gives the event to each handle through which the thread writes the inode, which may be NULL.
 * Returns whether a store is under way on any of them. */
static bool prompt_writers(struct inode *inode, pid_t thread, enum file_event event)
{
    if (inode == NULL)
        return false;
    bool waits = false;
    struct ancestry caller;
    ancestry_begin(&caller, thread);
    list_for_each (link, &inode->handles) {
        struct handle *handle = CONTAINER_OF(link, struct handle, on_inode);
        if (handle_can_change(handle) && handle_is_used_by(handle, &caller))
            waits |= handle_prompt(handle, event);
    }
    return waits;
}

/* Begins to commit what the thread has written to the file, and says whether that is under way. */
static bool publishes(struct inode *inode, pid_t thread)
{
    return prompt_writers(inode, thread, FILE_ON_PUBLISH);
}

int files_failure(const struct inode *inode, pid_t thread)
{
    struct ancestry caller;
    ancestry_begin(&caller, thread);
    list_for_each (link, &inode->handles) {
        const struct handle *handle = CONTAINER_OF(link, struct handle, on_inode);
        if (handle->machine.state == FILE_LOST && handle_is_used_by(handle, &caller))
            return handle->machine.failure;
    }
    return 0;
}

struct inode *files_find(struct fs *fs, const struct inode *parent, const char *spelling,
                         pid_t thread)
{
    struct name name;
    const struct node *directory = inode_node(fs, parent);
    if (directory == NULL || inode_parse_name(fs, parent, spelling, &name) != 0)
        return NULL;
    const struct node *node = tree_child(fs_tree(fs), directory, name.real);
    if (node != NULL)
        return inode_find(fs, node->id, INODE_NODE);
    const struct handle *unborn = unborn_find(fs, parent, spelling, thread);
    return unborn != NULL ? unborn->inode : NULL;
}

/* Write, rename, close: the new name must not show the value from before the write. And an unborn
 * target must exist to be replaced, or its close would overwrite the file that was moved there. */
static bool delays_rename(struct fs *fs, const struct fuse_in_header *header, size_t before_names)
{
    const struct fuse_rename_in *rename = (const void *)(header + 1);
    const char *from = (const char *)rename + before_names;
    const char *to = from + strlen(from) + 1;
    pid_t thread = (pid_t)header->pid;
    const struct handle *target = unborn_find(fs, inode_from(fs, rename->newdir), to, thread);
    return (target != NULL && publishes(target->inode, thread)) ||
           publishes(files_find(fs, inode_from(fs, header->nodeid), from, thread), thread);
}

/* The handles of an unborn file take turns, since only one of them may make it. */
static bool delays_handle(const struct handle *handle)
{
    return handle_is_busy(handle) || (handle->inode->node == 0 && any_is_busy(handle->inode));
}

/* Only a node can be locked, and only the handle that created an unborn file can make that. */
static bool delays_lock(const struct fuse_lk_in *lock, pid_t thread)
{
    const struct handle *handle = pointer_from_kernel(lock->fh);
    bool needs_creator = lock->lk.type != F_UNLCK && handle->inode->node == 0 &&
                         handle->machine.place != FILE_UNBORN;
    return delays_handle(handle) ||
           (needs_creator && prompt_writers(handle->inode, thread, FILE_ON_LOCK));
}

/* Begins to commit the value if the caller's process, or an ancestor, is writing it. */
static bool publishes_for_family(struct handle *handle, struct ancestry *caller)
{
    return handle->machine.state == FILE_WRITTEN && ancestry_has(caller, handle->writer.process) &&
           handle_prompt(handle, FILE_ON_PUBLISH);
}

/* In `command > log 2>> log` an append comes after what was written before it. That value would
 * overwrite the append if it were committed later. A child does not see its parent's unborn file,
 * so it has another inode for the name. */
static bool delays_append(struct handle *appender, pid_t thread)
{
    struct ancestry caller;
    ancestry_begin(&caller, thread);
    list_for_each (link, &appender->inode->handles) {
        struct handle *other = CONTAINER_OF(link, struct handle, on_inode);
        if (other != appender && publishes_for_family(other, &caller))
            return true;
    }
    struct slice name = buffer_slice(&appender->writer.name);
    struct handle *other = NULL;
    while (appender->expected &&
           (other = unborn_next(appender->fs, appender->inode->parent, name, other)) != NULL) {
        if (other != appender && publishes_for_family(other, &caller))
            return true;
    }
    return false;
}

static bool delays_write(const struct fuse_write_in *write, pid_t thread)
{
    struct handle *handle = pointer_from_kernel(write->fh);
    return delays_handle(handle) || ((write->flags & O_APPEND) && delays_append(handle, thread));
}

/* truncate() by path, and ftruncate() on an appending descriptor, are commits of their own. What
 * the caller wrote earlier must be committed before them. */
static bool delays_setattr(struct inode *inode, const struct fuse_in_header *header)
{
    const struct fuse_setattr_in *set = (const void *)(header + 1);
    const struct handle *handle =
        inode->type == S_IFREG && (set->valid & FATTR_FH) ? pointer_from_kernel(set->fh) : NULL;
    bool stands_alone = (set->valid & FATTR_SIZE) && (handle == NULL || (handle->flags & O_APPEND));
    return any_is_busy(inode) || (stands_alone && publishes(inode, (pid_t)header->pid));
}

bool files_delay(struct fs *fs, const struct fuse_in_header *header, uint64_t waited)
{
    struct inode *inode = inode_from(fs, header->nodeid);
    const void *argument = header + 1;
    pid_t thread = (pid_t)header->pid;
    /* RELEASE is asynchronous, so what it commits has to be waited for by whoever comes next. */
    bool closing = inode->late_commits > 0;
    switch (header->opcode) {
    case FUSE_LOOKUP:
        return closing ||
               (waited < QUORUM_PATIENCE_MS && unborn_is_due(fs, inode, argument, thread));
    case FUSE_GETATTR: /* the root's is on the way to the control files */
        return closing && inode != fs->inodes.root;
    case FUSE_OPEN:
    case FUSE_OPENDIR:
    case FUSE_GETXATTR:
    case FUSE_CREATE:
        return closing;
    case FUSE_RENAME:
        return delays_rename(fs, header, sizeof(struct fuse_rename_in));
    case FUSE_RENAME2:
        return delays_rename(fs, header, sizeof(struct fuse_rename2_in));
    case FUSE_UNLINK: {
        const struct handle *unborn = unborn_find(fs, inode, argument, thread);
        return unborn != NULL && handle_is_busy(unborn);
    }
    case FUSE_SETATTR:
        return delays_setattr(inode, header);
    case FUSE_SETXATTR: /* only a node can have an ACL */
        return inode->node == 0 &&
               strcmp((const char *)argument + FUSE_COMPAT_SETXATTR_IN_SIZE, "user.zk.acl") == 0 &&
               publishes(inode, thread);
    case FUSE_SETLK:
    case FUSE_SETLKW:
        return delays_lock(argument, thread);
    case FUSE_WRITE:
        return delays_write(argument, thread);
    case FUSE_READ:
    case FUSE_FALLOCATE:
    case FUSE_FLUSH:
    case FUSE_FSYNC:
    case FUSE_RELEASE: /* each of these begins with the file handle */
        return delays_handle(pointer_from_kernel(*(const uint64_t *)argument)) ||
               (header->opcode == FUSE_READ && closing);
    default:
        return false;
    }
}

bool files_write_reads_tree(const struct fuse_write_in *write)
{
    const struct handle *handle = pointer_from_kernel(write->fh);
    return handle->machine.state == FILE_CLEAN && !(write->flags & O_APPEND);
}

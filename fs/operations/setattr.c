/* chmod, chown, truncate and utimes. What concerns a value that the caller is still writing becomes
 * part of that value, so that `cp -p` is one version. */
#include <errno.h>

#include "fs/files/files.h"
#include "fs/kernel/value.h"
#include "fs/operations/operations.h"
#include "fs/state.h"

#define OWNERSHIP_PARTS (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)

static struct handle *find_writer(struct inode *inode, pid_t thread)
{
    struct ancestry caller;
    ancestry_begin(&caller, thread);
    list_for_each (link, &inode->handles) {
        struct handle *handle = CONTAINER_OF(link, struct handle, on_inode);
        bool writing = machine_has_value(&handle->machine) || handle->machine.place == FILE_UNBORN;
        if (writing && handle_is_used_by(handle, &caller))
            return handle;
    }
    return NULL;
}

static int read_mtime(const struct stat *asked, int parts, int64_t *mtime)
{
    if (parts & FUSE_SET_ATTR_MTIME_NOW) {
        *mtime = clock_wall_ms();
        return 0;
    }
    if (asked->st_mtim.tv_sec >= LIMIT_TIME_MS / 1000 ||
        asked->st_mtim.tv_sec <= -LIMIT_TIME_MS / 1000)
        return EOVERFLOW;
    *mtime = (int64_t)asked->st_mtim.tv_sec * 1000 + asked->st_mtim.tv_nsec / 1000000;
    return 0;
}

static struct op describe_ownership(const struct fs *fs, const struct inode *inode,
                                    const struct stat *asked, int parts)
{
    struct op op = {OP_SET_OWNERSHIP, .target.base = inode->node, .ownership = inode->ownership};
    if (op.ownership.uid == ACL_NOBODY)
        op.ownership.uid = fs->uid;
    if (op.ownership.gid == ACL_NOBODY)
        op.ownership.gid = fs->gid;
    if (parts & FUSE_SET_ATTR_MODE) {
        op.flags |= OP_MODE;
        op.ownership.mode = asked->st_mode & 07777;
    }
    if (parts & FUSE_SET_ATTR_UID) {
        op.flags |= OP_UID;
        op.ownership.uid = asked->st_uid;
    }
    if (parts & FUSE_SET_ATTR_GID) {
        op.flags |= OP_GID;
        op.ownership.gid = asked->st_gid;
    }
    return op;
}

/* `touch name@ephemeral` goes on to set the time when its open has failed. */
static int check_owner(struct call *call, const struct inode *inode)
{
    if (!(inode->flags.set & NAME_EPHEMERAL) || inode_node(call->fs, inode) == NULL)
        return 0;
    struct ancestry caller;
    ancestry_begin(&caller, call->from.pid);
    list_for_each (link, &inode->handles) {
        const struct handle *handle = CONTAINER_OF(link, struct handle, on_inode);
        if (handle_can_change(handle) && handle_is_used_by(handle, &caller))
            return handle->machine.failure;
    }
    struct owner owner;
    int error = inquiry_owner(call->fs, &inode->flags, &owner);
    return error != 0 || claims_own_ephemeral(call->fs, inode->node, owner.holder) ? error : EEXIST;
}

static void finish_setattr(struct call *call, int error, const struct result *result, void *inode)
{
    /* The node was there for the lookup, so the change counts as made just before it went. */
    bool outrun =
        result != NULL && result->error == ERROR_NO_NODE && !call->fs->options.stale_reads;
    if (outrun && (((const struct inode *)inode)->flags.set & NAME_VERSION))
        call_reply(call, EBUSY);
    else if (error != 0 && !outrun)
        call_reply(call, error);
    else
        reply_attributes(call_end(call), inode);
}

static void finish_birth(struct handle *handle, struct call *call, int error)
{
    finish_setattr(call, error, NULL, handle->inode);
}

static void resize_in_memory(struct fs *fs, struct inode *inode, size_t size)
{
    struct buffer data = {0};
    buffer_put(&data, value_slice(value_now(fs, inode)));
    buffer_resize(&data, size);
    value_set(inode, buffer_slice(&data), 0);
    buffer_free(&data);
}

/* For a file that is unborn or deleted. */
static void apply_in_memory(struct fs *fs, struct inode *inode, const struct op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (ops[i].kind == OP_SET_OWNERSHIP)
            inode->ownership = ops[i].ownership;
        else if (ops[i].kind == OP_SET_MTIME)
            inode->mtime = ops[i].mtime;
        else
            resize_in_memory(fs, inode, ops[i].number);
    }
}

static int describe_size(struct call *call, struct inode *inode, struct handle *handle, size_t size,
                         struct op *ops, size_t *count)
{
    if (handle != NULL && !(handle->flags & O_APPEND))
        return handle_resize(handle, call->from.pid, size);
    if (size > LIMIT_DATA_BYTES)
        return EFBIG;
    ops[(*count)++] =
        (struct op){OP_SET_DATA, OP_RESIZE | inode_write_flags(inode), .target.base = inode->node,
                    .version = inode->flags.version, .number = size};
    return 0;
}

static int describe_time(struct inode *inode, struct handle *writer, const struct stat *asked,
                         int parts, struct op *ops, size_t *count)
{
    int64_t mtime = 0;
    int error = read_mtime(asked, parts, &mtime);
    if (error == 0 && writer != NULL) {
        writer->has_mtime = !(parts & FUSE_SET_ATTR_MTIME_NOW);
        writer->mtime = mtime;
    } else if (error == 0 && inode->kind == INODE_NODE) {
        ops[(*count)++] = (struct op){OP_SET_MTIME, .target.base = inode->node, .mtime = mtime};
    }
    return error;
}

static void change(struct call *call, struct inode *inode, const struct stat *asked, int parts,
                   struct handle *handle)
{
    struct fs *fs = call->fs;
    struct op ops[3];
    size_t count = 0;
    int error = 0;
    if (parts & FUSE_SET_ATTR_SIZE) {
        error = describe_size(call, inode, handle, (size_t)asked->st_size, ops, &count);
        parts &= parts & FUSE_SET_ATTR_MTIME_NOW ? ~FUSE_SET_ATTR_MTIME : ~0;
        parts &= ~FUSE_SET_ATTR_MODE; /* only to clear setuid, which any write does by itself */
    }
    struct handle *writer = find_writer(inode, call->from.pid);
    if (error == 0 && (parts & FUSE_SET_ATTR_MTIME))
        error = describe_time(inode, writer, asked, parts, ops, &count);
    /* The mode of .data is its directory's. Copying tools set it all the same. */
    if ((parts & OWNERSHIP_PARTS) && inode->kind == INODE_NODE)
        ops[count++] = describe_ownership(fs, inode, asked, parts);

    /* For ftruncate, rights count at the open. The engine judges all the rest. */
    call->trusted = handle != NULL && (parts & FUSE_SET_ATTR_SIZE);
    call->through = inode;
    call->raised = RAISED_ALL;
    if (error == 0 && count > 0 && inode_node(fs, inode) != NULL) {
        call_submit(call, ops, count, finish_setattr, inode);
        return;
    }
    if (error == 0)
        apply_in_memory(fs, inode, ops, count);
    if (error == 0 && writer != NULL && (parts & FUSE_SET_ATTR_MTIME))
        handle_step(writer, FILE_ON_SET_TIME, call, finish_birth);
    else
        finish_setattr(call, error, NULL, inode);
}

void serve_setattr(fuse_req_t request, fuse_ino_t number, struct stat *asked, int parts,
                   struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    struct call *call = call_begin(fs, request);
    int error = fs->read_only ? EROFS : check_owner(call, inode);
    if (inode->kind == INODE_MADE_UP)
        error = EPERM;
    if (error == 0 && inode_is_outrun(fs, inode))
        error = EBUSY;
    if (error != 0)
        call_reply(call, error);
    else
        change(call, inode, asked, parts,
               file != NULL && inode->type == S_IFREG ? pointer_from_kernel(file->fh) : NULL);
}

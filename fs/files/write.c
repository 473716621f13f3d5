/* Writing, and the moments at which what was written is committed. */
#include <errno.h>

#include "fs/files/files.h"
#include "fs/kernel/value.h"
#include "fs/owners/fence.h"
#include "fs/owners/proc.h"
#include "fs/state.h"

/* O_TRUNC takes effect only with a commit, which must not blank what was written since the open. */
static bool truncation_is_outdated(const struct handle *handle)
{
    const struct node *node = inode_node(handle->fs, handle->inode);
    return handle->inode->node != 0 && (node == NULL || node->mzxid != handle->opened_mzxid ||
                                        (node->data_length == 0 && !handle->has_mtime));
}

/* In `command > log 2>> log`, whichever writes first must carry the truncation. */
static bool takes_over_truncation(struct handle *handle)
{
    bool found = false;
    list_for_each (link, &handle->inode->handles) {
        struct handle *other = CONTAINER_OF(link, struct handle, on_inode);
        if (other->state == HANDLE_EMPTIED && other->failure == 0 && !other->busy) {
            other->state = HANDLE_BLANK;
            found |= !truncation_is_outdated(other) && (other == handle || !other->fenced);
        }
    }
    return found;
}

static void begin_value(struct handle *handle)
{
    if (handle->state == HANDLE_WRITTEN)
        return;
    handle->next.length = 0;
    bool clean = handle->state == HANDLE_CLEAN;
    if (!takes_over_truncation(handle) && clean)
        buffer_put(&handle->next, value_slice(value_now(handle->fs, handle->inode)));
    handle->state = HANDLE_WRITTEN;
    handle->draft_in_step &= handle->next.length == 0; /* with the claim of an ephemeral */
}

static int check_write(struct handle *handle, pid_t thread, size_t offset, size_t size)
{
    const struct inode *inode = handle->inode;
    if (handle->failure != 0)
        return handle->failure;
    if (offset > LIMIT_DATA_BYTES || size > LIMIT_DATA_BYTES - offset)
        return EFBIG;
    uint64_t takes_in = inode->flags.set & NAME_EPHEMERAL ? inode->parent->node : 0;
    return fence_check(handle->fs, thread, takes_in, 0);
}

/* Makes the handle's new value ready to change at that place, or discards it. */
static int prepare(struct handle *handle, pid_t thread, size_t offset, size_t size)
{
    int error = check_write(handle, thread, offset, size);
    begin_value(handle);
    if (error != 0) {
        handle_fail(handle, error);
        return error;
    }
    if (offset + size > handle->next.length)
        buffer_resize(&handle->next, offset + size);
    handle->last_writer = thread;
    handle->has_mtime = false;
    handle->mtime = clock_wall_ms();
    return 0;
}

int handle_resize(struct handle *handle, pid_t thread, size_t size)
{
    int error = prepare(handle, thread, size, 0);
    if (error == 0) {
        handle->next.length = size;
        handle->draft_in_step = false;
    }
    return error;
}

static void finish_write(struct handle *handle, struct call *call, int error)
{
    if (error != 0)
        call_reply(call, error);
    else
        call_reply_written(call, handle->piece_length);
}

static void append(struct handle *handle, struct call *call, struct slice data)
{
    bool replaces = takes_over_truncation(handle) || handle->state == HANDLE_WRITTEN;
    if (handle->state != HANDLE_WRITTEN)
        handle->next.length = 0;
    int error = check_write(handle, call->from.pid, handle->next.length, data.length);
    if (error != 0) {
        call_reply(call, error);
        return;
    }
    buffer_put(&handle->next, data);
    handle->last_writer = call->from.pid;
    if (replaces)
        handle->state = HANDLE_WRITTEN;
    handle_store(handle, call, replaces ? STORE_VALUE : STORE_APPEND, finish_write);
}

void serve_write(fuse_req_t request, fuse_ino_t number, const char *bytes, size_t size,
                 off_t offset, struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct call *call = call_begin(fs, request);
    struct slice data = slice_of(bytes, size);
    (void)number;
    struct handle *handle = pointer_from_kernel(file->fh);
    handle->piece_offset = (size_t)offset;
    handle->piece_length = size;
    if (file->flags & O_APPEND) {
        append(handle, call, data);
        return;
    }
    int error = prepare(handle, call->from.pid, (size_t)offset, size);
    if (error == 0)
        slice_copy(handle->next.data + offset, data);
    /* Nor will a process that only inherited the file hear of an error from the opener's close. */
    bool drafts = handle->by_shell || !proc_is_thread_of(call->from.pid, handle->process);
    if (error == 0 && drafts) {
        handle_store(handle, call, STORE_DRAFT, finish_write);
    } else {
        handle->draft_in_step = false;
        finish_write(handle, call, error);
    }
}

void handle_settle(struct handle *handle, struct call *call, handle_stored *stored)
{
    bool lingered = handle->locked || clock_monotonic_ms() - handle->opened_at >= EARLY_BIRTH_MS;
    if (handle->state == HANDLE_EMPTIED && lingered && truncation_is_outdated(handle))
        handle->state = HANDLE_BLANK;
    if (handle->fenced && handle->state != HANDLE_WRITTEN)
        stored(handle, call, ENOLCK);
    else if (handle->state == HANDLE_EMPTIED)
        handle_store(handle, call, STORE_VALUE, stored);
    else
        handle_publish(handle, call, stored);
}

/* FLUSH comes for every close of every copy of the descriptor: at each dup2() of a redirection, and
 * at the exit of each child. */
static bool is_final_close(const struct handle *handle, pid_t thread)
{
    if (!proc_is_thread_of(thread, handle->process))
        return false;
    bool written = handle->state == HANDLE_WRITTEN;
    if (written != handle->by_shell)
        return written;
    struct open_file file = {handle->fs->device, handle->inode->serial, handle->flags & O_ACCMODE,
                             written ? handle->piece_offset : 0,
                             written ? handle->piece_offset + handle->piece_length : 0};
    return !proc_has_open(handle->process, file) && (written || !proc_has_children(thread));
}

static void finish_flush(struct handle *handle, struct call *call, int error)
{
    locks_release_owner(handle, call, error);
}

void serve_flush(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct handle *handle = pointer_from_kernel(file->fh);
    (void)number;
    if (handle_ignores_flush(handle)) {
        fuse_reply_err(request, 0);
        return;
    }
    struct call *call = call_begin(fs, request);
    call->lock_owner = file->lock_owner;
    /* This may be the last chance to see that the opener has become another program. */
    owner_review(&handle->owner);
    bool owes = handle->state >= HANDLE_EMPTIED || handle_is_unborn(handle);
    if (owes && handle->failure != 0)
        finish_flush(handle, call, handle->failure);
    else if (owes && is_final_close(handle, call->from.pid))
        handle_settle(handle, call, finish_flush);
    else
        finish_flush(handle, call, 0);
}

void serve_fsync(fuse_req_t request, fuse_ino_t number, int data_only, struct fuse_file_info *file)
{
    (void)data_only;
    struct fs *fs = fs_of(request);
    const struct inode *inode = inode_from(fs, number);
    struct call *call = call_begin(fs, request);
    bool is_file = inode->type == S_IFREG;
    struct handle *handle = is_file ? pointer_from_kernel(file->fh) : NULL;
    if (handle != NULL && handle->state == HANDLE_EMPTIED)
        handle->state = HANDLE_WRITTEN;
    if (handle != NULL && (handle->state == HANDLE_WRITTEN || handle_is_unborn(handle)))
        handle_publish(handle, call, handle_finish);
    else
        call_sync(call, call_finish, NULL);
}

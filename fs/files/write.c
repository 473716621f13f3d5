/* Writing: write, ftruncate and fallocate add to the handle's patch, and fsync commits it. */
#include <errno.h>

#include "fs/files/files.h"
#include "fs/kernel/value.h"
#include "fs/owners/fence.h"
#include "fs/owners/procfs.h"
#include "fs/state.h"

bool handle_truncation_is_outdated(const struct handle *handle)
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
        if (other->machine.state != FILE_EMPTIED || handle_is_busy(other))
            continue;
        found |= !handle_truncation_is_outdated(other) &&
                 (other == handle || !(other->machine.traits & FILE_FENCED));
        handle_tell(other, FILE_ON_OUTDATED);
    }
    return found;
}

/* Of the value that the next write would change. */
static size_t length_of(struct handle *handle)
{
    struct slice old = value_slice(value_now(handle->fs, handle->inode));
    return handle->machine.state == FILE_CLEAN ? old.length : patch_length(&handle->patch, old);
}

static int check_write(struct handle *handle, pid_t thread, size_t offset, size_t size)
{
    const struct inode *inode = handle->inode;
    if (handle->machine.failure != 0)
        return handle->machine.failure;
    if (offset > LIMIT_DATA_BYTES || size > LIMIT_DATA_BYTES - offset)
        return EFBIG;
    if (account_ask(handle->charge.account, size, "user_unstored_writes") != 0)
        return ENOBUFS;
    /* An outside ensemble has counted a draft as a version already. */
    if (handle->machine.draft != FILE_DRAFTED && handle_has_lost(handle))
        return EBUSY;
    uint64_t takes_in = inode->flags.set & NAME_EPHEMERAL ? inode->parent->node : 0;
    return fence_check(handle->fs, thread, takes_in, 0);
}

/* Makes the patch ready to change at that place, or discards it. */
static int prepare(struct handle *handle, pid_t thread, size_t offset, size_t size)
{
    int error = check_write(handle, thread, offset, size);
    if (handle->machine.state != FILE_WRITTEN) {
        bool clean = handle->machine.state == FILE_CLEAN;
        bool in_place = !takes_over_truncation(handle) && clean;
        patch_reset(&handle->patch, in_place ? PATCH_KEEPS_ALL : 0);
    }
    if (error != 0) {
        handle_fail(handle, error);
        return error;
    }
    handle->writer.last_thread = thread;
    handle->has_mtime = false;
    handle->mtime = clock_wall_ms();
    return 0;
}

/* Returns whether the thread is not the opener's. */
static bool note_heir(struct writer *writer, pid_t thread)
{
    if (procfs_is_thread_of(thread, writer->process))
        return false;
    pid_t process = procfs_process_of(thread);
    size_t at = 0;
    while (at < RECENT_WRITERS - 1 && writer->heirs[at] != process)
        at++;
    memmove(writer->heirs + 1, writer->heirs, at * sizeof process);
    writer->heirs[0] = process;
    return true;
}

int handle_resize(struct handle *handle, pid_t thread, size_t size)
{
    int error = prepare(handle, thread, size, 0);
    if (error != 0)
        return error;
    patch_truncate(&handle->patch, size);
    handle->draft.in_step = false;
    handle_tell(handle, FILE_ON_RESIZE);
    return 0;
}

static void finish_write(struct handle *handle, struct call *call, int error)
{
    if (error != 0)
        call_reply(call, error);
    else
        call_reply_written(call, handle->piece_length);
}

/* Unless it ends a value that is waiting, the patch holds just the bytes to append. */
static void append(struct handle *handle, struct call *call, struct slice data)
{
    size_t offset = handle->machine.state == FILE_WRITTEN ? length_of(handle) : 0;
    int error = check_write(handle, call->from.pid, offset, data.length);
    if (error != 0) {
        call_reply(call, error);
        return;
    }
    if (takes_over_truncation(handle))
        handle_tell(handle, FILE_ON_RESIZE);
    patch_write(&handle->patch, offset, data);
    handle_recount(handle);
    handle->writer.last_thread = call->from.pid;
    handle_step(handle, FILE_ON_APPEND, call, finish_write);
}

void serve_write(fuse_req_t request, fuse_ino_t number, const char *bytes, size_t size,
                 off_t offset, struct fuse_file_info *file)
{
    (void)number;
    struct call *call = call_begin(fs_of(request), request);
    struct handle *handle = pointer_from_kernel(file->fh);
    struct slice data = slice_of(bytes, size);
    handle->piece_offset = (size_t)offset;
    handle->piece_length = size;
    if (file->writepage) {
        /* It comes from no process, and holds whole pages of a shared mapping. Bytes that were only
         * read into those must not undo what someone else has written since. */
        call->from = handle->opener;
        handle->writer.guard.set |= NAME_VERSION;
    } else if (file->flags & O_APPEND) {
        append(handle, call, data);
        return;
    }
    int error = prepare(handle, call->from.pid, (size_t)offset, size);
    if (error != 0) {
        call_reply(call, error);
        return;
    }
    patch_write(&handle->patch, (size_t)offset, data);
    handle_recount(handle);
    bool inherited = file->writepage || note_heir(&handle->writer, call->from.pid);
    handle->draft.in_step &= inherited || (handle->machine.traits & FILE_OF_SHELL);
    handle_step(handle, inherited ? FILE_ON_INHERITED_WRITE : FILE_ON_WRITE, call, finish_write);
}

/* There are no blocks to set aside, so all that it can do is make the file longer. */
void serve_fallocate(fuse_req_t request, fuse_ino_t number, int mode, off_t offset, off_t length,
                     struct fuse_file_info *file)
{
    (void)number;
    struct handle *handle = pointer_from_kernel(file->fh);
    size_t end = (size_t)offset + (size_t)length;
    int error = (mode & ~FALLOC_FL_KEEP_SIZE) ? EOPNOTSUPP : end > LIMIT_DATA_BYTES ? EFBIG : 0;
    if (error == 0 && mode == 0 && end > length_of(handle))
        error = handle_resize(handle, fuse_req_ctx(request)->pid, end);
    fuse_reply_err(request, error);
}

void serve_fsync(fuse_req_t request, fuse_ino_t number, int data_only, struct fuse_file_info *file)
{
    (void)data_only;
    struct fs *fs = fs_of(request);
    struct call *call = call_begin(fs, request);
    struct handle *handle =
        inode_from(fs, number)->type == S_IFREG ? pointer_from_kernel(file->fh) : NULL;
    if (handle != NULL &&
        (machine_has_value(&handle->machine) || handle->machine.place == FILE_UNBORN ||
         handle->machine.state == FILE_LOST))
        handle_step(handle, FILE_ON_SYNC, call, handle_finish);
    else
        call_sync(call, call_finish, NULL);
}

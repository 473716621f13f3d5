/* Reading. One pass over a file, from its start to its end, gets one version. */
#include <errno.h>

#include "fs/files/files.h"
#include "fs/kernel/value.h"
#include "fs/owners/proc.h"
#include "fs/state.h"

/* Some programs read just as many bytes as fstat() told them of, and would cut a longer value. */
static struct value *value_that_fits(const struct handle *handle, struct value *now, size_t size)
{
    if (handle->pinned != NULL || handle->locked || now->length <= size ||
        clock_monotonic_ms() - handle->opened_at > FSTAT_TRUST_MS)
        return now;
    for (size_t i = 1; i < RECENT_VALUES; i++) {
        struct value *older = handle->inode->recent[i];
        if (older != NULL && older->length == size && older->mzxid >= handle->opened_mzxid)
            return older;
    }
    return now;
}

static bool extends(const struct value *longer, const struct value *shorter)
{
    return longer->length > shorter->length &&
           memcmp(longer->data, shorter->data, shorter->length) == 0;
}

static struct slice value_to_read(struct handle *handle, size_t offset, size_t size)
{
    if (handle_has_new_value(handle))
        return buffer_slice(&handle->next);
    struct value *pinned = handle->pinned;
    if (offset == 0 || pinned == NULL || handle->at_end) {
        struct value *now = value_now(handle->fs, handle->inode);
        value_assign(&handle->pinned, offset == 0 ? value_that_fits(handle, now, size) : now);
    } else if (offset >= pinned->length) {
        /* What was read so far is the start of the newer value too, so the pass may go on in it. */
        struct value *now = value_now(handle->fs, handle->inode);
        if (extends(now, pinned))
            value_assign(&handle->pinned, now);
    }
    return value_slice(handle->pinned);
}

void serve_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                struct fuse_file_info *file)
{
    (void)number;
    /* A read without an owner fills the page cache. A mapping has no other way, but a program that
     * copies by sendfile() falls back to read() at this error, and then gets one whole version. */
    if (file->lock_owner == 0 && proc_is_splicing(fuse_req_ctx(request)->pid)) {
        fuse_reply_err(request, EINVAL);
        return;
    }
    struct handle *handle = pointer_from_kernel(file->fh);
    struct slice part =
        slice_window(value_to_read(handle, (size_t)offset, size), (size_t)offset, size);
    handle->at_end = part.length == 0;
    fuse_reply_buf(request, part.data, part.length);
}

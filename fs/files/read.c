/* Reading. One pass over a file, from its start to its end, gets one version. */
#include <errno.h>

#include "fs/files/callers.h"
#include "fs/files/files.h"
#include "fs/kernel/value.h"
#include "fs/owners/errand.h"
#include "fs/state.h"

/* Some programs read just as many bytes as fstat() told them of, and would cut a longer value. */
static struct value *value_that_fits(const struct handle *handle, struct value *now, size_t size)
{
    if (handle->pinned != NULL || handle->at_end || handle->locked || now->length <= size ||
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
    struct value *pinned = handle->pinned;
    if (offset == 0 || pinned == NULL) {
        struct value *now = value_now(handle->fs, handle->inode);
        handle_pin(handle, offset == 0 ? value_that_fits(handle, now, size) : now);
    } else if (offset >= pinned->length) {
        /* What was read so far is the start of the newer value too, so the pass may go on in it. */
        struct value *now = value_now(handle->fs, handle->inode);
        if (extends(now, pinned))
            handle_pin(handle, now);
    }
    return value_slice(handle->pinned);
}

/* Only a read that would take another value can be refused. */
static int check_read(const struct handle *handle, size_t offset)
{
    const struct value *pinned = handle->pinned;
    if (pinned != NULL && offset > 0 && offset < pinned->length)
        return 0;
    const struct node *node = inode_node(handle->fs, handle->inode);
    if (node == NULL)
        return handle->inode->value_lost ? ESTALE : 0;
    return pinned != NULL && pinned->mzxid == node->mzxid
               ? 0
               : account_ask(handle->charge.account, node->data_length, "user_open_files");
}

static void reply_read(struct handle *handle, fuse_req_t request, size_t offset, size_t size)
{
    int error = check_read(handle, offset);
    if (error != 0) {
        fuse_reply_err(request, error);
        return;
    }
    struct slice value = value_to_read(handle, offset, size);
    struct buffer own = {0};
    struct slice part = slice_window(value, offset, size);
    if (machine_has_value(&handle->machine)) {
        patch_read(&handle->patch, value, offset, size, &own);
        part = buffer_slice(&own);
    }
    handle->at_end = part.length == 0;
    fuse_reply_buf(request, part.data, part.length);
    buffer_free(&own);
    if (handle->at_end)
        handle_pin(handle, NULL);
}

/* A pass moves forward and skips nothing, though a shell's `read` seeks back into what it has just
 * got. Any other read begins a new one, or a pread() that polls would never see a change. */
static void follow_pass(struct handle *handle, size_t offset, size_t size)
{
    if (offset > 0 && (offset <= handle->read_from || offset > handle->read_to))
        handle_pin(handle, NULL);
    handle->read_from = offset;
    handle->read_to = offset + size;
}

struct page_read {
    pid_t thread;
    bool splices;
};

static void judge_page_read(void *data)
{
    struct page_read *read = data;
    read->splices = caller_is_splicing(read->thread);
}

static void hear_judgement(void *context, const void *data)
{
    struct handle *handle = context;
    const struct page_read *read = data;
    struct handle_work work = handle->work;
    fuse_req_t request = call_end(handle_end_errand(handle));
    if (read != NULL && read->splices)
        fuse_reply_err(request, EINVAL);
    else
        reply_read(handle, request, work.read_offset, work.read_size);
}

void serve_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                struct fuse_file_info *file)
{
    (void)number;
    struct handle *handle = pointer_from_kernel(file->fh);
    if (file->lock_owner != 0) {
        follow_pass(handle, (size_t)offset, size);
        reply_read(handle, request, (size_t)offset, size);
        return;
    }
    /* A read without an owner fills the page cache. A mapping has no other way, but a program that
     * copies by sendfile() falls back to read() at EINVAL, and then gets one whole version. */
    struct page_read read = {.thread = fuse_req_ctx(request)->pid};
    handle->work = (struct handle_work){
        .call = call_begin(handle->fs, request),
        .errand = errand_start(handle->fs->loop, handle->opener.uid, judge_page_read, &read,
                               sizeof read, hear_judgement, handle),
        .read_offset = (size_t)offset,
        .read_size = size,
    };
}

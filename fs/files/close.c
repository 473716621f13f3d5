/* Closing. FLUSH comes for every close of every copy of a descriptor: at each dup2() of a
 * redirection, and at the end of each child. This file tells which of them ends the value, and
 * whether its writer was killed. RELEASE comes once, after the last, and nobody waits for it. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "fs/files/callers.h"
#include "fs/files/files.h"
#include "fs/owners/errand.h"
#include "fs/owners/procfs.h"
#include "fs/state.h"

/* O_TRUNC takes effect only with a commit, which must not blank what was written since the open. */
static void close_value(struct handle *handle, struct call *call, handle_done *done)
{
    bool lingered = handle->locked || clock_monotonic_ms() - handle->opened_at >= EARLY_BIRTH_MS;
    if (lingered && handle_truncation_is_outdated(handle))
        handle_tell(handle, FILE_ON_OUTDATED);
    handle_step(handle, FILE_ON_CLOSE, call, done);
}

/* The value goes on. But any close ends its caller's fcntl() lock, and what was written under the
 * lock must be stored before the next holder reads the file. */
static void close_copy(struct handle *handle, struct call *call)
{
    if (locks_key_of(handle, call->lock_owner) != 0)
        handle_step(handle, FILE_ON_UNLOCK, call, locks_release_owner);
    else
        locks_release_owner(handle, call, 0);
}

/* The question of an errand: is this the opener's last close? */
struct closing {
    pid_t process;
    struct open_file file;
    bool shared;    /* a child may yet write to it */
    int descriptor; /* the answer: one that the opener still has, or -1 */
};

static void judge_closing(void *data)
{
    struct closing *closing = data;
    closing->descriptor = caller_find_descriptor(closing->process, closing->file);
}

static void hear_judgement(void *context, const void *data)
{
    struct handle *handle = context;
    const struct closing *closing = data;
    struct call *call = handle_end_errand(handle);
    if (closing != NULL && closing->descriptor == STDOUT_FILENO)
        handle_tell(handle, FILE_ON_REDIRECT);
    if (closing != NULL && closing->descriptor < 0 && !closing->shared)
        close_value(handle, call, locks_release_owner);
    else
        close_copy(handle, call);
}

/* An unwritten file may have been opened for a child. Only one that came after the open has it. */
static bool may_be_for_child(const struct handle *handle, pid_t thread)
{
    pid_t child = procfs_youngest_child(thread);
    return child < 0 || (child != 0 && child != handle->writer.older_child);
}

/* A program that has written is done at its first close. Otherwise it depends on whether the opener
 * has another descriptor. RELEASE would be too late for `: > f`: nobody waits for it. */
static void hear_openers_close(struct handle *handle, struct call *call)
{
    bool written = handle->machine.state == FILE_WRITTEN;
    if (written && !(handle->machine.traits & FILE_OF_SHELL)) {
        close_value(handle, call, locks_release_owner);
        return;
    }
    size_t start = written ? handle->piece_offset : 0;
    struct closing closing = {
        handle->writer.process,
        {handle->fs->device, handle->inode->serial, handle->flags & O_ACCMODE, start,
         written ? start + handle->piece_length : 0},
        .shared = !written && may_be_for_child(handle, call->from.pid),
    };
    handle->work.call = call;
    handle->work.errand = errand_start(handle->fs->loop, call->from.uid, judge_closing, &closing,
                                       sizeof closing, hear_judgement, handle);
}

static void hear_death(struct handle *handle, struct call *call, const struct procfs_facts *killed)
{
    const struct writer *writer = &handle->writer;
    pid_t process = procfs_process_of(call->from.pid);
    bool wrote = process == writer->process;
    for (size_t i = 0; i < RECENT_WRITERS; i++)
        wrote |= process == writer->heirs[i];
    bool harmless = killed->fatal_signal == SIGPIPE; /* as `yes | head` ends */
    if (wrote)
        handle_step(handle, FILE_ON_WRITER_KILLED, call, locks_release_owner);
    else if (killed->parent == writer->process && !harmless)
        handle_step(handle, FILE_ON_CHILD_KILLED, call, locks_release_owner);
    else
        close_copy(handle, call);
}

void serve_flush(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    struct handle *handle = pointer_from_kernel(file->fh);
    if (!handle_can_change(handle)) {
        fuse_reply_err(request, 0);
        return;
    }
    struct call *call = call_begin(fs_of(request), request);
    call->lock_owner = file->lock_owner;
    struct procfs_facts caller;
    if (!machine_minds_close(&handle->machine))
        handle_step(handle, FILE_ON_CLOSE, call, locks_release_owner);
    else if (procfs_read_if_ending(call->from.pid, &caller) && caller.fatal_signal != 0)
        hear_death(handle, call, &caller);
    else if (procfs_is_thread_of(call->from.pid, handle->writer.process))
        hear_openers_close(handle, call);
    else
        close_copy(handle, call);
}

static void finish_release(struct handle *handle, struct call *call, int error)
{
    struct inode *parent = handle->closed_in;
    handle->inode->late_commits--;
    parent->late_commits--;
    inode_drop(handle->fs, parent);
    if (error != 0 && error != EEXIST && error != ENOLCK && error != EBUSY && !handle->fs->stopping)
        report(REPORT_WARNING, "the last close of %s could not store it: %s", handle->inode->name,
               strerror(error));
    handle_free(handle);
    call_reply(call, 0);
}

void serve_release(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    struct handle *handle = pointer_from_kernel(file->fh);
    fuse_reply_err(request, 0);
    if (!machine_minds_close(&handle->machine)) {
        handle_free(handle);
        return;
    }
    /* Its locks go only afterwards, so that the next holder finds the value. */
    handle->closed_in = inode_keep(handle->inode->parent);
    handle->inode->late_commits++;
    handle->closed_in->late_commits++;
    close_value(handle, call_for(handle->fs, handle->opener), finish_release);
}

/* flock() and fcntl() as the kernel sends them. The locks themselves are in fs/owners/lock.c. */
#include <errno.h>
#include <sys/file.h>

#include "fs/operations/operations.h"
#include "fs/state.h"

/* A new file that could not be stored has no node to lock, but someone else may make its name. */
static void lock_node(struct handle *handle, struct call *call, int error)
{
    bool unmade = handle->inode->node == 0 && !handle->inode->deleted_here;
    locks_request(handle, call, error == 0 && unmade ? ESTALE : error);
}

/* What was written under a lock is committed before it is let go, and a new file must be in the
 * tree before it can be locked. */
static void request_lock(struct call *call, const struct fuse_file_info *file)
{
    struct handle *handle = pointer_from_kernel(file->fh);
    if (call->range.mode == LOCK_MODE_NONE) {
        handle_step(handle, FILE_ON_UNLOCK, call, locks_request);
        return;
    }
    call->holder =
        inquiry_process(call->fs, locks_process_of(handle, call->from.pid, call->lock_owner == 0));
    handle_step(handle, FILE_ON_LOCK, call, lock_node);
}

void serve_flock(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file, int operation)
{
    (void)number;
    struct call *call = call_begin(fs_of(request), request);
    call->range.end = UINT64_MAX;
    if (!(operation & LOCK_UN))
        call->range.mode = operation & LOCK_EX ? LOCK_MODE_EXCLUSIVE : LOCK_MODE_SHARED;
    call->wait = !(operation & LOCK_NB);
    request_lock(call, file);
}

static enum lock_mode mode_of(const struct flock *lock)
{
    if (lock->l_type == F_UNLCK)
        return LOCK_MODE_NONE;
    return lock->l_type == F_WRLCK ? LOCK_MODE_EXCLUSIVE : LOCK_MODE_SHARED;
}

void serve_setlk(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file,
                 struct flock *lock, int wait)
{
    (void)number;
    struct call *call = call_begin(fs_of(request), request);
    uint64_t start = (uint64_t)lock->l_start;
    call->range = (struct range){
        start, lock->l_len > 0 ? start + (uint64_t)lock->l_len : UINT64_MAX, mode_of(lock)};
    call->lock_owner = file->lock_owner;
    call->wait = wait != 0;
    request_lock(call, file);
}

static const struct hold *find_conflict(const struct handle *handle, uint64_t owner,
                                        enum lock_mode mode)
{
    const struct fs *fs = handle->fs;
    const struct node_holds *holds = tree_holds_on(fs_tree(fs), handle->inode->node);
    if (holds == NULL)
        return NULL;
    uint64_t own_key = locks_key_of(handle, owner);
    list_for_each (link, &holds->granted) {
        const struct hold *hold = CONTAINER_OF(link, struct hold, on_node);
        if ((hold->session->id != fs->session || hold->key != own_key) &&
            (mode == LOCK_MODE_EXCLUSIVE || hold->held == LOCK_MODE_EXCLUSIVE))
            return hold;
    }
    return NULL;
}

void serve_getlk(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file,
                 struct flock *lock)
{
    (void)number;
    struct fs *fs = fs_of(request);
    const struct hold *hold =
        find_conflict(pointer_from_kernel(file->fh), file->lock_owner, mode_of(lock));
    struct flock answer = {.l_type = F_UNLCK};
    if (hold != NULL) {
        answer.l_type = hold->held == LOCK_MODE_EXCLUSIVE ? F_WRLCK : F_RDLCK;
        answer.l_pid = hold->session->id == fs->session ? (pid_t)hold->holder.pid : 0;
    }
    fuse_reply_lock(request, &answer);
}

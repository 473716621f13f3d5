/* Opening, creating and releasing files. */
#include <errno.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "engine/mirror.h"
#include "fs/entry.h"
#include "fs/files/files.h"
#include "fs/kernel/value.h"
#include "fs/kernel/versions.h"
#include "fs/owners/fence.h"
#include "fs/owners/last.h"
#include "fs/owners/proc.h"
#include "fs/state.h"

#define OPEN_TO_EXECUTE 040 /* the kernel's own flag */

void handles_start(struct fs *fs)
{
    list_init(&fs->handles.all);
    list_init(&fs->handles.young);
    uv_timer_init(fs->loop, &fs->handles.timer);
}

static bool is_writable(int flags)
{
    return (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY;
}

static struct handle *handle_new(fuse_req_t request, struct inode *inode, int flags)
{
    struct fs *fs = fs_of(request);
    struct handle *handle = allocate(sizeof *handle);
    handle->fs = fs;
    handle->inode = inode_keep(inode);
    handle->flags = flags;
    handle->opened_at = clock_monotonic_ms();
    handle->mtime = clock_wall_ms();
    handle->opener = *fuse_req_ctx(request);
    handle->opened_mzxid = value_now(fs, inode)->mzxid;
    handle->version = inode->flags.version;
    handle->state = flags & O_TRUNC ? HANDLE_EMPTIED : HANDLE_CLEAN;
    list_append(&inode->handles, &handle->on_inode);
    list_append(&fs->handles.all, &handle->in_mount);
    return handle;
}

static void handle_free(struct handle *handle)
{
    struct inode *inode = handle->inode;
    locks_release_handle(handle);
    list_remove(&handle->on_inode);
    list_remove(&handle->in_mount);
    handle_fail(handle, EBADF);
    buffer_free(&handle->name);
    if (list_is_empty(&inode->handles) && !handle->fs->stopping && inode_node(handle->fs, inode))
        values_clear(inode);
    inode_drop(handle->fs, inode);
    value_assign(&handle->pinned, NULL);
    buffer_free(&handle->identities);
    buffer_free(&handle->next);
    free(handle);
}

void handles_free(struct fs *fs)
{
    list_for_each (link, &fs->handles.all)
        handle_free(CONTAINER_OF(link, struct handle, in_mount));
    table_free(&fs->handles.unborn);
}

bool handle_is_used_by(const struct handle *handle, pid_t thread)
{
    return thread == handle->opener.pid || (thread != 0 && thread == handle->last_writer) ||
           proc_is_thread_of(thread, handle->process);
}

bool handles_are_busy(const struct inode *inode)
{
    list_for_each (link, &inode->handles) {
        if (CONTAINER_OF(link, struct handle, on_inode)->busy)
            return true;
    }
    return false;
}

void handles_confirm(struct fs *fs, uint64_t node)
{
    for (struct inode *inode = NULL; (inode = inode_next_of(fs, node, inode)) != NULL;) {
        list_for_each (link, &inode->handles)
            CONTAINER_OF(link, struct handle, on_inode)->confirmed = true;
    }
}

void handles_fence(struct fs *fs)
{
    list_for_each (link, &fs->handles.all) {
        struct handle *handle = CONTAINER_OF(link, struct handle, in_mount);
        if (is_writable(handle->flags) &&
            (locks_are_held_through(handle) || fence_check(fs, handle->process, 0, 0) != 0))
            handle_fail(handle, ENOLCK);
    }
}

static int check_ephemeral_is_own(struct handle *handle)
{
    const struct inode *inode = handle->inode;
    if (!(inode->flags.set & NAME_EPHEMERAL) || inode_node(handle->fs, inode) == NULL)
        return 0;
    bool own = claims_own_ephemeral(handle->fs, inode->node, handle->owner.holder) ||
               (handle->owner.undecided && !handle->owner.named &&
                claims_own_ephemeral(handle->fs, inode->node, handle->owner.after_exec));
    return own ? 0 : EEXIST;
}

/* A truncation or a creation may never be followed by a call that could carry an error, so it is
 * checked now. A fenced caller may still open what it needs to take a new hold. */
static int check_change(struct handle *handle)
{
    struct fs *fs = handle->fs;
    const struct inode *inode = handle->inode;
    const struct node *node = inode_node(fs, inode);
    if (fs->read_only)
        return EROFS;
    if ((inode->flags.set & NAME_VERSION) && (node == NULL || node->version > handle->version))
        return EBUSY;
    if (!(handle->flags & O_TRUNC) && !handle->creator)
        return 0;
    if (fs->service->role == ROLE_LOOKING)
        return EHOSTDOWN;
    if (node != NULL && node->data_length == 0)
        return 0;
    bool takes = (inode->flags.set & NAME_EPHEMERAL) || !(handle->flags & O_TRUNC);
    return fence_check(fs, handle->process, takes ? inode->parent->node : 0, inode->node);
}

static void note_name(struct handle *handle)
{
    const struct inode *inode = handle->inode;
    const struct node *node = inode->kind == INODE_NODE ? inode_node(handle->fs, inode) : NULL;
    struct name name;
    inode_parse_name(handle->fs, inode->parent, inode->name, &name);
    handle->directory = node != NULL ? node->parent->id : inode->parent->node;
    buffer_put(&handle->name, node != NULL ? node_name(node) : name.real);
}

static int prepare_to_write(struct handle *handle, struct call *call)
{
    const struct name_flags *flags = &handle->inode->flags;
    handle->process = proc_process_of(call->from.pid);
    handle->fenced =
        !(flags->set & NAME_EPHEMERAL) && fence_check(handle->fs, handle->process, 0, 0) != 0;
    note_name(handle);
    handle->by_shell = owner_may_be_shell(call->from.pid);
    buffer_put(&handle->identities, call_caller(call).identities);
    int error = last_begin(call, handle->inode->parent, handle->inode->name, &handle->owner);
    if (error == 0)
        error = check_change(handle);
    if (error == 0 && (flags->set & NAME_EPHEMERAL))
        error = check_ephemeral_is_own(handle);
    return error;
}

/* The kernel has checked the mode, but a chmod may have come since. */
static int check_access(struct call *call, const struct node *node, int flags)
{
    if (node != NULL && node_is_unreadable(node))
        return EACCES;
    if (node == NULL || fs_is_superuser(call->fs, call->from.uid) || (flags & OPEN_TO_EXECUTE))
        return 0;
    struct caller caller = call_caller(call);
    bool reads = (flags & O_ACCMODE) != O_WRONLY;
    bool allowed = (!reads || acl_allows(node->acl, &caller, PERMIT_READ)) &&
                   (!is_writable(flags) || acl_allows(node->acl, &caller, PERMIT_WRITE));
    return allowed ? 0 : EACCES;
}

static struct fuse_file_info describe_handle(const struct handle *handle)
{
    struct fuse_file_info file = {.fh = (uintptr_t)handle, .direct_io = 1};
    if (handle_ignores_flush(handle))
        kernel_omit_flush(&file);
    return file;
}

void serve_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    struct call *call = call_begin(fs, request);
    const struct node *node = inode_node(fs, inode);
    /* A node that has gone since the lookup is served as it was, if its inode has kept that. */
    int error =
        node == NULL && inode->recent[0] == NULL ? ESTALE : check_access(call, node, file->flags);
    struct handle *handle = error == 0 ? handle_new(request, inode, file->flags) : NULL;
    if (handle != NULL && is_writable(file->flags))
        error = prepare_to_write(handle, call);
    if (error == 0) {
        *file = describe_handle(handle);
        error = fuse_reply_open(request, file);
        call->kernel = NULL;
    }
    if (error != 0 && handle != NULL)
        handle_free(handle);
    call_reply(call, error);
}

static void finish_create(struct handle *handle, struct call *call, int error)
{
    if (error != 0) {
        handle_free(handle);
        call_reply(call, error);
        return;
    }
    struct fuse_file_info file = describe_handle(handle);
    if (!reply_entry(call_end(call), handle->inode, &file) && !handle->busy)
        handle_free(handle);
}

/* An empty .data is not there, so that cp and tar can make it with O_EXCL. */
static void create_data(struct call *call, struct inode *parent, const char *spelling,
                        const struct name *name, int flags)
{
    struct fs *fs = call->fs;
    struct inode *inode = name->flags.set == 0 ? inode_data(fs, parent)
                                               : inode_flagged(fs, parent, spelling, &name->flags,
                                                               parent->node, S_IFREG);
    struct handle *handle = handle_new(call->kernel, inode, flags);
    inode_drop(fs, inode);
    int error = check_access(call, inode_node(fs, parent), flags);
    if (error == 0)
        error = prepare_to_write(handle, call);
    finish_create(handle, call, error);
}

static void create_file(struct call *call, struct inode *parent, const char *spelling,
                        const struct name *name, mode_t mode, int flags)
{
    struct fs *fs = call->fs;
    struct inode *inode = inode_new(fs, INODE_NODE, S_IFREG, parent, spelling);
    inode->flags = name->flags;
    inode->ownership = call_new_ownership(call, parent->node, mode, false);
    inode->mtime = clock_wall_ms();
    struct handle *handle = handle_new(call->kernel, inode, flags);
    inode_drop(fs, inode);
    handle->creator = true;
    int error = prepare_to_write(handle, call);

    /* A sequential name cannot be taken, so there O_EXCL need not show an empty file. */
    bool taken = tree_child(fs_tree(fs), inode_node(fs, parent), name->real) != NULL;
    bool now = !(name->flags.set & NAME_SEQ) && ((flags & O_EXCL) || (taken && !(flags & O_TRUNC)));
    if (error == 0 && now) {
        handle_store(handle, call, STORE_BIRTH, finish_create);
        return;
    }
    if (error == 0)
        unborn_expect(handle, name->real);
    /* `: > name@ephemeral` must have one winner too. An empty draft takes the name, unseen. */
    if (error == 0 && handle->by_shell &&
        (name->flags.set & (NAME_EPHEMERAL | NAME_SEQ)) == NAME_EPHEMERAL)
        handle_store(handle, call, STORE_DRAFT, finish_create);
    else
        finish_create(handle, call, error);
}

void serve_create(fuse_req_t request, fuse_ino_t parent_number, const char *spelling, mode_t mode,
                  struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct inode *parent = inode_from(fs, parent_number);
    struct call *call = call_begin(fs, request);
    struct name name;
    int error = entry_read_new_name(fs, parent, spelling, &name);
    if (error == 0 && (name.flags.set & NAME_DIR))
        error = EINVAL;
    if (error != 0)
        call_reply(call, error);
    else if (name.kind == NAME_DATA)
        create_data(call, parent, spelling, &name, file->flags);
    else
        create_file(call, parent, spelling, &name, mode, file->flags);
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
    struct fs *fs = fs_of(request);
    struct handle *handle = pointer_from_kernel(file->fh);
    fuse_reply_err(request, 0);
    if (handle->failure != 0 || !(handle_has_new_value(handle) || handle_is_unborn(handle))) {
        handle_free(handle);
    } else {
        /* Its locks go only afterwards, so that the next holder finds the value. */
        handle->closed_in = inode_keep(handle->inode->parent);
        handle->inode->late_commits++;
        handle->closed_in->late_commits++;
        handle_settle(handle, call_for(fs, handle->opener), finish_release);
    }
}

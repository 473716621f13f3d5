/* Opening and creating files, and what the rest of the mount tells those that are open. */
#include <errno.h>
#include <stdlib.h>

#include "engine/access.h"
#include "fs/entry.h"
#include "fs/files/files.h"
#include "fs/kernel/value.h"
#include "fs/kernel/versions.h"
#include "fs/owners/errand.h"
#include "fs/owners/fence.h"
#include "fs/owners/last.h"
#include "fs/owners/procfs.h"
#include "fs/owners/programs.h"
#include "fs/state.h"

#define OPEN_TO_EXECUTE 040 /* the kernel's own flag */

void handle_recount(struct handle *handle)
{
    size_t pinned = handle->pinned != NULL ? handle->pinned->length : 0;
    charge_set(&handle->charge, OPEN_FILE_BYTES + pinned + handle->patch.bytes);
}

void handle_pin(struct handle *handle, struct value *value)
{
    value_assign(&handle->pinned, value);
    handle_recount(handle);
}

/* What was read before the lock was taken must not count under it. */
static void hear_lock_granted(struct handle *handle)
{
    handle->locked = true;
    handle_pin(handle, NULL);
    handle_tell(handle, FILE_ON_LOCK_GRANTED);
}

void handles_start(struct fs *fs)
{
    list_init(&fs->handles.all);
    list_init(&fs->handles.timed);
    uv_timer_init(fs->loop, &fs->handles.timer);
    fs->locks.granted = hear_lock_granted;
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
    handle->charge = charge_to(account_of(fs, handle->opener.uid), OPEN_FILE_BYTES);
    if (list_is_empty(&inode->handles))
        charge_move(&inode->values, handle->charge.account);
    handle->opened_mzxid = value_now(fs, inode)->mzxid;
    handle->machine.state = flags & O_TRUNC ? FILE_EMPTIED : FILE_CLEAN;
    handle->machine.place = FILE_BY_NAME;
    list_append(&inode->handles, &handle->on_inode);
    list_append(&fs->handles.all, &handle->in_mount);
    return handle;
}

void handle_free(struct handle *handle)
{
    struct inode *inode = handle->inode;
    locks_release_handle(handle);
    list_remove(&handle->on_inode);
    list_remove(&handle->in_mount);
    list_remove(&handle->timed);
    errand_cancel(handle->work.errand);
    if (handle_is_busy(handle)) /* the mount is stopping */
        call_reply(handle->work.call, ENOTCONN);
    handle_fail(handle, EBADF);
    unborn_forget(handle);
    if (!list_is_empty(&inode->handles))
        charge_move(&inode->values,
                    CONTAINER_OF(inode->handles.next, struct handle, on_inode)->charge.account);
    else if (!handle->fs->stopping && inode_node(handle->fs, inode))
        values_clear(inode);
    inode_drop(handle->fs, inode);
    value_assign(&handle->pinned, NULL);
    charge_set(&handle->charge, 0);
    buffer_free(&handle->writer.name);
    buffer_free(&handle->writer.identities);
    free(handle);
}

void handles_free(struct fs *fs)
{
    list_for_each (link, &fs->handles.all)
        handle_free(CONTAINER_OF(link, struct handle, in_mount));
    table_free(&fs->handles.unborn);
}

struct call *handle_end_errand(struct handle *handle)
{
    struct call *call = handle->work.call;
    handle->work = (struct handle_work){0};
    fs_wake(handle->fs);
    return call;
}

bool handle_is_used_by(const struct handle *handle, struct ancestry *caller)
{
    const struct writer *writer = &handle->writer;
    pid_t thread = caller->thread;
    return thread == handle->opener.pid || (thread != 0 && thread == writer->last_thread) ||
           (writer->process != 0 && ancestry_at(caller, 0) == writer->process);
}

void handles_confirm(struct fs *fs, uint64_t node)
{
    for (struct inode *inode = NULL; (inode = inode_next_of(fs, node, inode)) != NULL;) {
        list_for_each (link, &inode->handles)
            handle_tell(CONTAINER_OF(link, struct handle, on_inode), FILE_ON_FOLLOW);
    }
}

void handles_fence(struct fs *fs)
{
    list_for_each (link, &fs->handles.all) {
        struct handle *handle = CONTAINER_OF(link, struct handle, in_mount);
        if (open_writes(handle->flags) &&
            (locks_are_held_through(handle) || fence_check(fs, handle->writer.process, 0, 0) != 0))
            handle_tell(handle, FILE_ON_FENCE);
    }
}

bool handle_has_lost(const struct handle *handle)
{
    const struct name_flags *guard = &handle->writer.guard;
    const struct node *node = inode_node(handle->fs, handle->inode);
    if (!(guard->set & NAME_VERSION))
        return false;
    if (node == NULL)
        return handle->inode->flags.set & NAME_VERSION;
    return guard->version != (guard->by_mzxid ? (int64_t)node->mzxid : node->version);
}

/* In `: > f` the open is the only call whose error the shell hears. So whatever would refuse a
 * truncation or a creation is checked now; the barrier has just checked for a quorum. A fenced
 * caller may still open what it needs to take a new hold. */
static int check_change(struct handle *handle)
{
    struct fs *fs = handle->fs;
    const struct inode *inode = handle->inode;
    const struct node *node = inode_node(fs, inode);
    if (fs->read_only)
        return EROFS;
    if (handle_has_lost(handle))
        return EBUSY;
    if (!machine_owes(&handle->machine))
        return 0;
    if (node != NULL && node->data_length == 0)
        return 0;
    bool takes = (inode->flags.set & NAME_EPHEMERAL) || !(handle->flags & O_TRUNC);
    return fence_check(fs, handle->writer.process, takes ? inode->parent->node : 0, inode->node);
}

static void note_name(struct handle *handle)
{
    const struct inode *inode = handle->inode;
    const struct node *node = inode->kind == INODE_NODE ? inode_node(handle->fs, inode) : NULL;
    struct name name;
    inode_parse_name(handle->fs, inode->parent, inode->name, &name);
    handle->writer.directory = node != NULL ? node->parent->id : inode->parent->node;
    buffer_put(&handle->writer.name, node != NULL ? node_name(node) : name.real);
}

static unsigned traits_of(const struct handle *handle)
{
    uint32_t set = handle->inode->flags.set;
    bool creates = handle->machine.place == FILE_UNBORN;
    bool fenced =
        !(set & NAME_EPHEMERAL) && fence_check(handle->fs, handle->writer.process, 0, 0) != 0;
    return (program_may_be_shell(handle->opener.pid) ? FILE_OF_SHELL : 0) |
           (creates && (handle->flags & O_EXCL) ? FILE_EXCLUSIVE : 0) |
           (handle->flags & O_APPEND ? FILE_APPENDING : 0) |
           (set & NAME_VERSION ? FILE_GUARDED : 0) | (set & NAME_EPHEMERAL ? FILE_EPHEMERAL : 0) |
           (set & NAME_SEQ ? FILE_SEQUENTIAL : 0) | (fenced ? FILE_FENCED : 0);
}

static int prepare_to_write(struct handle *handle, struct call *call)
{
    const struct inode *inode = handle->inode;
    struct writer *writer = &handle->writer;
    writer->process = procfs_process_of(call->from.pid);
    if (machine_owes(&handle->machine))
        writer->older_child = procfs_youngest_child(call->from.pid);
    writer->guard = inode->flags;
    if (!(inode->flags.set & NAME_VERSION)) /* in case it is written through a mapping */
        writer->guard =
            (struct name_flags){.version = (int64_t)handle->opened_mzxid, .by_mzxid = true};
    buffer_put(&writer->identities, call_caller(call).identities);
    note_name(handle);
    handle->machine.traits = traits_of(handle);
    int error = last_begin(call, inode->parent, inode->name, &writer->owner);
    if (error == 0)
        error = check_change(handle);
    if (error == 0 && (inode->flags.set & NAME_EPHEMERAL) && inode_node(handle->fs, inode) &&
        !claims_own_ephemeral(handle->fs, inode->node, writer->owner.holder))
        error = EEXIST;
    return error;
}

bool open_is_allowed(const struct node *node, const struct caller *caller, int flags)
{
    return ((flags & O_ACCMODE) == O_WRONLY || node_may(node, caller, PERMIT_READ)) &&
           (!open_writes(flags) || node_may(node, caller, PERMIT_WRITE));
}

/* The kernel has checked the mode, but a chmod may have come since. A program need not be readable
 * to be run. */
static int check_access(struct call *call, const struct node *node, int flags)
{
    bool exempt = fs_is_superuser(call->fs, call->from.uid) || (flags & OPEN_TO_EXECUTE);
    struct caller caller = exempt ? (struct caller){.superuser = true} : call_caller(call);
    return node == NULL || open_is_allowed(node, &caller, flags) ? 0 : EACCES;
}

/* A node that has gone since the lookup is served as it was, if its inode has kept that. ESTALE has
 * the kernel look the name up again, but only once. */
static int check_gone(const struct fs *fs, const struct inode *inode, int flags)
{
    if (inode_is_outrun(fs, inode) && open_writes(flags))
        return EBUSY;
    return inode->recent[0] == NULL || inode->value_lost ? ESTALE : 0;
}

static struct fuse_file_info describe_handle(const struct handle *handle)
{
    struct fuse_file_info file = {.fh = (uintptr_t)handle, .direct_io = 1};
    if (!handle_can_change(handle))
        kernel_omit_flush(&file);
    return file;
}

/* As after mkstemp() and an open of its name: only the claimant can make a claimed file. */
static void hurry_birth(struct inode *inode)
{
    list_for_each (link, &inode->handles)
        handle_prompt(CONTAINER_OF(link, struct handle, on_inode), FILE_ON_OVERDUE);
}

void serve_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    struct call *call = call_begin(fs, request);
    const struct node *node = inode_node(fs, inode);
    if (inode->node == 0)
        hurry_birth(inode);
    int error =
        node != NULL ? check_access(call, node, file->flags) : check_gone(fs, inode, file->flags);
    if (error == 0 && node != NULL)
        error = account_ask(account_of(fs, call->from.uid), node->data_length, "user_open_files");
    struct handle *handle = error == 0 ? handle_new(request, inode, file->flags) : NULL;
    if (handle != NULL && open_writes(file->flags))
        error = prepare_to_write(handle, call);
    if (error == 0) {
        *file = describe_handle(handle);
        error = fuse_reply_open(call_end(call), file);
    } else {
        call_reply(call, error);
    }
    if (error != 0 && handle != NULL)
        handle_free(handle);
}

static void finish_create(struct handle *handle, struct call *call, int error)
{
    struct fuse_file_info file = describe_handle(handle);
    handle->inode->creator = error == 0 ? handle->opener.pid : 0;
    if (error != 0)
        call_reply(call, error);
    if (error != 0 || !reply_entry(call_end(call), handle->inode, &file))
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
    handle->machine.place = FILE_UNBORN;
    int error = prepare_to_write(handle, call);
    if (error != 0) {
        finish_create(handle, call, error);
        return;
    }
    unborn_expect(handle, name->real);
    /* Someone has made the file since the lookup, and this open is to keep its value. */
    bool joins = handle_target(handle) != NULL && !(flags & O_TRUNC);
    handle_step(handle, joins ? FILE_ON_PUBLISH : FILE_ON_CREATE, call, finish_create);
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

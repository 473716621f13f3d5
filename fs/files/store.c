/* Turning a handle's new value into a transaction, and dealing with its outcome. */
#include <errno.h>

#include "fs/kernel/value.h"
#include "fs/owners/last.h"
#include "fs/state.h"

static uint64_t target_node(const struct handle *handle)
{
    return handle->remade ? handle->node : handle->inode->node;
}

/* The open may have missed that another host had deleted or renamed the node. So the first write
 * that needs no old value goes to the name. Only a create checks who owns an ephemeral, too. */
static bool goes_by_name(const struct handle *handle)
{
    const struct inode *inode = handle->inode;
    if (target_node(handle) == 0)
        return true;
    if (handle->confirmed || inode->kind != INODE_NODE ||
        (inode->flags.set & (NAME_VERSION | NAME_SEQ)))
        return false;
    return (inode->flags.set & NAME_EPHEMERAL) ||
           ((handle->flags & (O_TRUNC | O_APPEND)) && (inode->persistent || inode->flags.set != 0));
}

static void end_draft(struct handle *handle, uint32_t flags)
{
    if (handle->draft != 0 && handle->draft_session != 0)
        release_hold(handle->fs, handle->draft_session, handle->draft, flags);
    handle->draft = 0;
    handle->draft_session = 0;
    handle->draft_in_step = false;
}

void handle_fail(struct handle *handle, int error)
{
    handle->failure = error;
    end_draft(handle, OP_DISCARD);
    unborn_forget(handle);
}

void handle_finish(struct handle *handle, struct call *call, int error)
{
    (void)handle;
    call_reply(call, error);
}

static void finish(struct handle *handle, struct call *call, int error)
{
    if (error != 0 && (handle->storing != STORE_APPEND || handle_is_unborn(handle)))
        handle_fail(handle, error);
    handle->busy = false;
    fs_wake(handle->fs);
    handle->stored(handle, call, error);
}

static void succeed(struct handle *handle, struct call *call)
{
    if (handle->storing == STORE_BIRTH && handle->state == HANDLE_EMPTIED) {
        handle->state = HANDLE_BLANK;
    } else if (handle->storing == STORE_VALUE || handle->storing == STORE_APPEND) {
        handle->state = HANDLE_CLEAN;
        handle->has_mtime = false;
        handle->next.length = 0;
        value_assign(&handle->pinned, NULL);
        list_for_each (link, &handle->inode->handles) {
            struct handle *other = CONTAINER_OF(link, struct handle, on_inode);
            if (other->state == HANDLE_EMPTIED)
                other->state = HANDLE_BLANK;
        }
    }
    finish(handle, call, 0);
}

/* As on any filesystem, a deleted file lives on for those who have it open. */
static void keep_in_memory(struct handle *handle, struct call *call)
{
    struct inode *inode = handle->inode;
    struct buffer whole = {0};
    if (handle->storing == STORE_APPEND)
        buffer_put(&whole, value_slice(value_now(handle->fs, inode)));
    buffer_put(&whole, buffer_slice(&handle->next));
    bool fits = whole.length <= LIMIT_DATA_BYTES;
    if (fits && (handle->storing == STORE_APPEND || handle->storing == STORE_VALUE))
        value_set(inode, buffer_slice(&whole), 0);
    buffer_free(&whole);
    end_draft(handle, OP_DISCARD);
    if (fits)
        succeed(handle, call);
    else
        finish(handle, call, EFBIG);
}

static void deal_with_deletion(struct handle *handle, struct call *call)
{
    if (handle->inode->flags.set & NAME_VERSION)
        finish(handle, call, EBUSY);
    else if (handle->inode->deleted_here || handle->confirmed)
        keep_in_memory(handle, call);
    else
        finish(handle, call, ESTALE);
}

/* The open that made the unborn inode was not checked against a file that someone else made. */
static bool may_share(const struct handle *handle, const struct node *node)
{
    struct caller caller = {fs_is_superuser(handle->fs, handle->opener.uid),
                            buffer_slice(&handle->identities)};
    int mode = handle->flags & O_ACCMODE;
    return node == NULL || (node_file_type(node) == S_IFREG &&
                            (mode == O_WRONLY || acl_allows(node->acl, &caller, PERMIT_READ)) &&
                            (mode == O_RDONLY || acl_allows(node->acl, &caller, PERMIT_WRITE)));
}

static int adopt(struct handle *handle, const struct op_result *made)
{
    struct inode *inode = handle->inode;
    if (!made->created && !may_share(handle, tree_node(fs_tree(handle->fs), made->id)))
        return EACCES;
    if (inode->node == 0)
        inode_adopt(handle->fs, inode, made->id);
    if (inode->node != made->id) {
        handle->remade = true;
        handle->node = made->id;
    }
    if (made->created)
        last_record(handle->fs, handle->owner.script, inode->parent, inode->name, made->sequence);
    unborn_forget(handle);
    return 0;
}

static bool is_passing(int error)
{
    return error == EHOSTDOWN || error == ETIMEDOUT || error == ENOSPC;
}

static void hear_outcome(struct call *call, int error, const struct result *result, void *context)
{
    struct handle *handle = context;
    bool drafting = handle->storing == STORE_DRAFT;
    if (drafting && handle->draft != 0 && call->sent_in != 0)
        handle->draft_session = call->sent_in;
    if (error == ENOENT && !handle->by_name) {
        deal_with_deletion(handle, call);
        return;
    }
    if (!drafting && handle->draft != 0 && is_passing(error)) {
        /* The shell was told that its write is stored, so the draft must still be published. */
        end_draft(handle, 0);
        error = ETIMEDOUT;
    }
    /* Over an outside ensemble a draft is written through, and so may make the node. */
    if (error == 0 && handle->by_name && (!drafting || result->ops[0].created))
        error = adopt(handle, &result->ops[0]);
    if (error != 0) {
        finish(handle, call, error);
        return;
    }
    handle->confirmed |= !drafting || !handle->by_name;
    handle->draft_in_step = drafting;
    if (!drafting) {
        if (handle->inode->flags.set & NAME_VERSION)
            handle->version = result->ops[0].stat.version;
        handle->draft_session = 0;
        end_draft(handle, 0);
    }
    succeed(handle, call);
}

static int aim_at_name(struct handle *handle, struct call *call, struct op *op)
{
    struct fs *fs = handle->fs;
    const struct inode *inode = handle->inode;
    op->kind = OP_CREATE;
    op->type = NODE_FILE;
    op->target = (struct address){handle->directory, buffer_slice(&handle->name)};
    op->ownership = inode->ownership;
    op->flags |= OP_MODE | OP_ONLY_FILE | OP_PLAIN_PATH;
    if (handle->storing != STORE_BIRTH)
        op->flags |= OP_OVERWRITE;
    else if (!(handle->flags & O_EXCL))
        op->flags |= OP_KEEP;
    call->trusted = fs_is_superuser(fs, handle->opener.uid);
    /* The draft that only takes a name comes too early to tell who the owner is. */
    if (handle->storing != STORE_DRAFT || handle->state == HANDLE_WRITTEN)
        owner_decide(&handle->owner);
    return describe_life(fs, &inode->flags, handle->owner.holder, op);
}

static void aim_at_node(const struct handle *handle, struct call *call, struct op *op)
{
    op->kind = OP_SET_DATA;
    op->target.base = target_node(handle);
    op->flags |= inode_write_flags(handle->inode);
    op->version = handle->version;
    /* Rights count at the open: a file made with mode 0444 is still written by its maker. */
    call->trusted = true;
}

static void fill(struct handle *handle, struct op *op)
{
    if (handle->storing != STORE_BIRTH)
        op->data = buffer_slice(&handle->next);
    if (handle->storing == STORE_APPEND)
        op->flags |= OP_APPEND;
    if (handle->has_mtime) {
        op->flags |= OP_MTIME;
        op->mtime = handle->mtime;
    }
    if (handle->storing == STORE_DRAFT) {
        if (!handle->draft_in_step) {
            end_draft(handle, OP_DISCARD);
            handle->draft = fs_new_key(handle->fs);
        }
        op->flags |= OP_DRAFT;
        if (handle->draft_in_step) {
            op->offset = (uint32_t)handle->piece_offset;
            op->data = slice_of(handle->next.data + op->offset, handle->piece_length);
        }
    }
    op->draft = handle->draft;
}

static void attempt(struct handle *handle, struct call *call)
{
    if (handle->inode->deleted_here && !handle->remade) {
        deal_with_deletion(handle, call);
        return;
    }
    struct op op = {0};
    fill(handle, &op);
    handle->by_name = goes_by_name(handle);
    int error = 0;
    if (handle->by_name)
        error = aim_at_name(handle, call, &op);
    else
        aim_at_node(handle, call, &op);
    if (error != 0) {
        finish(handle, call, error);
        return;
    }
    call->identities.length = 0;
    buffer_put(&call->identities, buffer_slice(&handle->identities));
    if (handle->draft_session != 0)
        call->session = handle->draft_session;
    call->through = handle->inode;
    bool whole = handle->storing == STORE_VALUE || handle->storing == STORE_DRAFT;
    call->raised = whole ? RAISED_EARLY : RAISED_ALL;
    call_submit(call, &op, 1, hear_outcome, handle);
}

void handle_store(struct handle *handle, struct call *call, enum store_kind kind,
                  handle_stored *stored)
{
    CHECK(!handle->busy);
    if (handle->failure != 0) {
        stored(handle, call, handle->failure);
        return;
    }
    handle->busy = true;
    handle->storing = kind;
    handle->stored = stored;
    attempt(handle, call);
}

void handle_publish(struct handle *handle, struct call *call, handle_stored *stored)
{
    if (handle->state == HANDLE_WRITTEN)
        handle_store(handle, call, STORE_VALUE, stored);
    else if (handle_is_unborn(handle))
        handle_store(handle, call, STORE_BIRTH, stored);
    else
        stored(handle, call, 0);
}

void handles_publish_for(struct inode *inode, struct fuse_ctx caller)
{
    list_for_each (link, &inode->handles) {
        struct handle *handle = CONTAINER_OF(link, struct handle, on_inode);
        if (handle->busy || !handle_is_used_by(handle, caller.pid))
            continue;
        handle_publish(handle, call_for(handle->fs, caller), handle_finish);
    }
}

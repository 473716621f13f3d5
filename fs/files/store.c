/* Carrying out the actions of machine.h, and telling the machine how they ended. */
#include <errno.h>

#include "fs/kernel/value.h"
#include "fs/owners/last.h"
#include "fs/state.h"

static void end_draft(struct handle *handle, uint32_t flags)
{
    if (handle->draft.session != 0)
        release_hold(handle->fs, handle->draft.session, handle->draft.key, flags);
    handle->draft = (struct draft_key){0};
}

/* Lets go of what the machine's state has no more use for. */
static void tidy(struct handle *handle)
{
    const struct file_machine *machine = &handle->machine;
    if (machine->place != FILE_UNBORN)
        unborn_forget(handle);
    if (machine->doing != FILE_DO_NOTHING)
        return;
    if (machine->draft == FILE_NO_DRAFT)
        end_draft(handle, OP_DISCARD);
    if (machine->state != FILE_WRITTEN)
        patch_reset(&handle->patch, 0);
    handle_recount(handle);
}

void handle_tell(struct handle *handle, enum file_event event)
{
    CHECK(machine_step(&handle->machine, event) == FILE_DO_NOTHING);
    tidy(handle);
}

static void tell_all(struct inode *inode, enum file_event event)
{
    list_for_each (link, &inode->handles)
        handle_tell(CONTAINER_OF(link, struct handle, on_inode), event);
}

void handle_fail(struct handle *handle, int error)
{
    if (machine_fail(&handle->machine, error) == FILE_DO_RELEASE_DRAFT)
        end_draft(handle, 0);
    tidy(handle);
}

void handle_finish(struct handle *handle, struct call *call, int error)
{
    (void)handle;
    call_reply(call, error);
}

static void end_work(struct handle *handle, int error)
{
    struct handle_work work = handle->work;
    handle->work = (struct handle_work){0};
    fs_wake(handle->fs);
    work.done(handle, work.call, error);
}

static void fail(struct handle *handle, int error)
{
    handle_fail(handle, error);
    end_work(handle, handle->machine.failure != 0 ? handle->machine.failure : error);
}

/* `found` says that the store went to a file that this handle did not make. */
static void succeed(struct handle *handle, bool found)
{
    enum file_action action = handle->machine.doing;
    handle_tell(handle, FILE_ON_STORED);
    if (found)
        handle_tell(handle, FILE_ON_FOLLOW);
    if (action == FILE_DO_COMMIT || action == FILE_DO_APPEND) {
        handle->has_mtime = false;
        handle_pin(handle, NULL);
        tell_all(handle->inode, FILE_ON_OUTDATED);
    }
    end_work(handle, 0);
}

/* As on any filesystem, a deleted file lives on for those who have it open. */
static int keep_in_memory(struct handle *handle)
{
    enum file_action action = handle->machine.doing;
    struct slice old = value_slice(value_now(handle->fs, handle->inode));
    struct buffer whole = {0};
    if (action == FILE_DO_APPEND)
        buffer_put(&whole, old);
    if (action == FILE_DO_APPEND || action == FILE_DO_COMMIT)
        patch_read(&handle->patch, old, 0, SIZE_MAX, &whole);
    int error = whole.length > LIMIT_DATA_BYTES
                    ? EFBIG
                    : account_ask(handle->charge.account, whole.length, "user_unstored_writes");
    if (error == 0 && (action == FILE_DO_APPEND || action == FILE_DO_COMMIT))
        value_set(handle->inode, buffer_slice(&whole), 0);
    buffer_free(&whole);
    return error;
}

static void deal_with_deletion(struct handle *handle)
{
    end_draft(handle, OP_DISCARD);
    const struct inode *inode = handle->inode;
    bool stale =
        inode->value_lost || (handle->machine.place == FILE_BY_NAME && !inode->deleted_here);
    int error = inode->flags.set & NAME_VERSION ? EBUSY : stale ? ESTALE : keep_in_memory(handle);
    if (error != 0)
        fail(handle, error);
    else
        succeed(handle, true);
}

/* Someone else has made the file first, and no open of the unborn inode was checked against that.
 * All of them would reach it from now on, so each must be allowed. */
static bool may_share(const struct handle *handle, const struct node *node)
{
    if (node == NULL)
        return true;
    struct caller caller = {fs_is_superuser(handle->fs, handle->opener.uid),
                            buffer_slice(&handle->writer.identities)};
    bool allowed = node_file_type(node) == S_IFREG;
    list_for_each (link, &handle->inode->handles) {
        const struct handle *each = CONTAINER_OF(link, struct handle, on_inode);
        if (each == handle || handle->inode->node == 0)
            allowed &= open_is_allowed(node, &caller, each->flags);
    }
    return allowed;
}

static int adopt(struct handle *handle, const struct op_result *made)
{
    struct inode *inode = handle->inode;
    if (!made->created && !may_share(handle, tree_node(fs_tree(handle->fs), made->id)))
        return EACCES;
    if (inode->node == 0)
        inode_adopt(handle->fs, inode, made->id);
    if (inode->node != made->id)
        handle->remade = made->id;
    if (made->created)
        last_record(handle->fs, handle->writer.owner.script, inode->parent, inode->name,
                    made->sequence);
    tell_all(inode, FILE_ON_BORN);
    return 0;
}

/* A store that the caller did not make conditional can still be refused for a moment: the value
 * under a write in place has changed, or someone else has claimed the name or the version. */
static bool is_contended(const struct handle *handle, int error)
{
    unsigned traits = handle->machine.traits;
    if (error == EBUSY)
        return !(handle->writer.guard.set & NAME_VERSION) && handle->patch.kept > 0;
    return error == EEXIST && !(traits & (FILE_EXCLUSIVE | FILE_EPHEMERAL | FILE_SEQUENTIAL));
}

static void try_again(struct handle *handle)
{
    const struct node *target = handle_target(handle);
    if ((target != NULL ? target->mzxid : 0) != handle->base_mzxid) {
        handle_retry(handle);
        return;
    }
    handle->work.retry_at = clock_monotonic_ms() + CONTENTION_PAUSE_MS;
    handle_await_time(handle);
}

/* Keeps `handle->draft` true to the cluster. The engine ends a draft with any operation that names
 * it, even one that fails, unless that adds to the draft, is an early birth, or was not applied. */
static void note_draft(struct handle *handle, const struct call *call, int error, bool answered)
{
    enum file_action action = handle->machine.doing;
    bool drafting = action <= FILE_DO_DRAFT;
    bool kept =
        drafting || (action == FILE_DO_EARLY_BIRTH && handle->machine.draft == FILE_DRAFTED);
    if (drafting && call->sent_in != 0)
        handle->draft.session = call->sent_in;
    if (action == FILE_DO_DRAFT)
        handle->draft.in_step = error == 0;
    if (error == 0 ? !kept : answered && !machine_error_is_passing(error))
        handle->draft = (struct draft_key){0};
}

static void hear_outcome(struct call *call, int error, const struct result *result, void *context)
{
    struct handle *handle = context;
    bool by_name = handle->work.by_name;
    bool drafting = handle->machine.doing <= FILE_DO_DRAFT;
    note_draft(handle, call, error, result != NULL);
    if (error == ENOENT && !by_name) {
        deal_with_deletion(handle);
        return;
    }
    if (is_contended(handle, error) && clock_monotonic_ms() < handle->work.deadline) {
        try_again(handle);
        return;
    }
    /* Over an outside ensemble a draft is written through, and so may make the node. */
    if (error == 0 && by_name && (!drafting || result->ops[0].created))
        error = adopt(handle, &result->ops[0]);
    if (error != 0) {
        fail(handle, error);
        return;
    }
    /* The writer believes from now on that it has the ephemeral, so it must be fenced if not. */
    if (drafting)
        claims_adopt(handle->fs, tree_hold(fs_tree(handle->fs), call->sent_in, handle->draft.key));
    struct name_flags *guard = &handle->writer.guard;
    const struct node_stat *stat = &result->ops[0].stat;
    if (!drafting || result->ops[0].created)
        guard->version = guard->by_mzxid ? (int64_t)stat->mzxid : stat->version;
    succeed(handle,
            drafting ? !by_name && handle->machine.place == FILE_BY_NAME : !result->ops[0].created);
}

void handle_retry(struct handle *handle)
{
    struct call *call = handle->work.call;
    handle->work.retry_at = 0;
    if (handle->inode->deleted_here && handle->remade == 0) {
        deal_with_deletion(handle);
        return;
    }
    struct op op;
    struct buffer data = {0};
    int error = handle->machine.failure;
    if (error == 0)
        error = handle_describe_store(handle, &op, &data);
    if (error != 0) {
        buffer_free(&data);
        fail(handle, error);
        return;
    }
    /* Rights count at the open: a file made with mode 0444 is still written by its maker. */
    call->trusted = !handle->work.by_name || fs_is_superuser(handle->fs, handle->opener.uid);
    call->identities.length = 0;
    buffer_put(&call->identities, buffer_slice(&handle->writer.identities));
    if (handle->draft.session != 0)
        call->session = handle->draft.session;
    call->through = handle->inode;
    bool whole = handle->machine.doing == FILE_DO_COMMIT || handle->machine.doing == FILE_DO_DRAFT;
    call->raised = whole ? RAISED_EARLY : RAISED_ALL;
    call_submit(call, &op, 1, hear_outcome, handle);
    buffer_free(&data);
}

static void hear_retraction(struct call *call, int error, const struct result *result, void *handle)
{
    (void)call, (void)error, (void)result; /* if it is refused, someone has written the file */
    end_work(handle, 0);
}

static void retract(struct handle *handle)
{
    const struct tree *tree = fs_tree(handle->fs);
    const struct node *node = handle_target(handle);
    const struct node_holds *holds = node != NULL ? tree_holds_on(tree, node->id) : NULL;
    struct address opened = {handle->writer.directory, buffer_slice(&handle->writer.name)};
    if (node == NULL || node->data_length > 0 || node->parent->id != opened.base ||
        !slice_equal(node_name(node), opened.path) ||
        (holds != NULL && !list_is_empty(&holds->granted))) {
        end_work(handle, 0);
        return;
    }
    handle->work.call->trusted = true;
    call_submit(handle->work.call, &(struct op){OP_DELETE, OP_VERSIONED, .target = opened}, 1,
                hear_retraction, handle);
}

void handle_step(struct handle *handle, enum file_event event, struct call *call, handle_done *done)
{
    CHECK(!handle_is_busy(handle));
    enum file_action action = machine_step(&handle->machine, event);
    tidy(handle);
    if (action == FILE_DO_NOTHING || action == FILE_DO_REFUSE) {
        done(handle, call, action == FILE_DO_REFUSE ? handle->machine.failure : 0);
        return;
    }
    handle->work =
        (struct handle_work){call, done, .deadline = clock_monotonic_ms() + CONTENTION_PATIENCE_MS};
    if (action == FILE_DO_RETRACT)
        retract(handle);
    else
        handle_retry(handle);
}

bool handle_prompt(struct handle *handle, enum file_event event)
{
    if (!handle_is_busy(handle))
        handle_step(handle, event, call_for(handle->fs, handle->opener), handle_finish);
    return handle_is_busy(handle);
}

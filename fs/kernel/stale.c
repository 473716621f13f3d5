#include <errno.h>

#include "fs/state.h"

static void tick(uv_timer_t *timer);

void stale_start(struct fs *fs)
{
    list_init(&fs->stale.masked);
    list_init(&fs->stale.exposed);
    list_init(&fs->stale.calls);
    uv_timer_init(fs->loop, &fs->stale.timer);
}

bool stale_is_exposed(const struct fs *fs)
{
    return !list_is_empty(&fs->stale.exposed);
}

void stale_send_answers(struct fs *fs)
{
    while (!list_is_empty(&fs->stale.calls)) {
        struct call *call = CONTAINER_OF(fs->stale.calls.next, struct call, waiting);
        if (stale_is_exposed(fs) && !fs->stopping && clock_monotonic_ms() < call->deadline)
            return;
        call_send(call);
    }
}

bool stale_hold_back(struct call *call)
{
    struct fs *fs = call->fs;
    memset(fs->stale.retrying, 0, sizeof fs->stale.retrying);
    if (!stale_is_exposed(fs) || fs->stopping)
        return false;
    call->deadline = clock_monotonic_ms() + STALE_LONGEST_MS;
    list_append(&fs->stale.calls, &call->waiting);
    return true;
}

static void expose(struct fs *fs, struct inode *inode)
{
    list_remove(&inode->stale_link);
    list_append(&fs->stale.exposed, &inode->stale_link);
    fs_tick(fs, &fs->stale.timer, tick, WAIT_TICK_MS);
}

/* Fails while the reply that introduces the inode, or the FORGET that ends it, is on its way. */
static bool invalidate(struct fs *fs, struct inode *inode)
{
    if (inode->attributes_cached && fuse_lowlevel_notify_inval_inode(
                                        fs->channel.session, inode_number(inode), -1, 0) != -ENOENT)
        inode->attributes_cached = false;
    return !inode->attributes_cached;
}

void stale_attributes(struct fs *fs, struct inode *inode)
{
    if (inode != NULL && !invalidate(fs, inode))
        expose(fs, inode);
}

void stale_entry(struct fs *fs, struct inode *inode, bool retire)
{
    uint64_t now = clock_monotonic_ms();
    inode->parent->name_lost_at = now;
    inode->plain &= !retire;
    inode->moved = !retire;
    inode->refused.length = 0;
    if (now < inode->entry_until) {
        inode->entry_stale = true;
        inode->retired_in_cache = retire && inode->type == S_IFREG;
        if (!inode->retired_in_cache || !list_is_empty(&inode->handles))
            expose(fs, inode);
        else if (!list_is_linked(&inode->stale_link))
            list_append(&fs->stale.masked, &inode->stale_link);
    }
    stale_attributes(fs, inode);
}

static void unlist(struct fs *fs, struct inode *inode)
{
    if (!list_is_linked(&inode->stale_link))
        return;
    list_remove(&inode->stale_link);
    if (!stale_is_exposed(fs)) {
        stale_send_answers(fs);
        gate_retry(fs);
    }
}

void stale_entry_dropped(struct fs *fs, struct inode *inode)
{
    if (inode == NULL || !inode->entry_stale)
        return;
    inode->entry_stale = false;
    inode->entry_until = 0;
    if (invalidate(fs, inode))
        unlist(fs, inode);
}

void stale_forget(struct fs *fs, struct inode *inode)
{
    for (size_t slot = 0; slot < RETRY_SLOTS; slot++) {
        if (fs->stale.found[slot] == inode)
            fs->stale.found[slot] = NULL;
    }
    inode->entry_stale = false;
    inode->attributes_cached = false;
    inode->entry_until = 0;
    unlist(fs, inode);
}

void stale_expose_all(struct fs *fs)
{
    list_for_each (link, &fs->stale.masked)
        expose(fs, CONTAINER_OF(link, struct inode, stale_link));
}

static bool was_refused(const struct inode *inode, pid_t thread)
{
    const pid_t *threads = (const void *)inode->refused.data;
    for (size_t i = 0; i < inode->refused.length / sizeof thread; i++) {
        if (threads[i] == thread)
            return true;
    }
    return false;
}

static void note_refusal(struct inode *inode, pid_t thread)
{
    buffer_put(&inode->refused, slice_of(&thread, sizeof thread));
}

static void excuse_writer(struct inode *inode, pid_t thread)
{
    if (inode != NULL && stale_refuses_writer(inode, thread))
        note_refusal(inode, thread);
}

void stale_found(struct fs *fs, struct inode *inode, pid_t thread)
{
    if (!inode->entry_stale) /* then this thread can no longer come by the old name */
        excuse_writer(inode, thread);
    if (thread == fs->stale.retrying[thread % RETRY_SLOTS])
        fs->stale.found[thread % RETRY_SLOTS] = inode;
}

static bool refuse_unless_retried(struct fs *fs, const struct inode *inode, pid_t thread)
{
    if (thread == 0 || thread == fs->replay.pid)
        return true;
    if (thread == fs->stale.retrying[thread % RETRY_SLOTS] &&
        inode == fs->stale.found[thread % RETRY_SLOTS])
        return false;
    fs->stale.retrying[thread % RETRY_SLOTS] = thread;
    fs->stale.found[thread % RETRY_SLOTS] = NULL;
    /* Its last try leads to what was moved here, whoever else is refused meanwhile. */
    const struct node *successor = inode_successor(fs, inode);
    if (successor != NULL)
        excuse_writer(inode_find(fs, successor->id, INODE_NODE), thread);
    return true;
}

static bool may_have_come_by_lost_name(struct inode *inode, pid_t thread)
{
    if (inode->plain || !list_is_empty(&inode->handles) || inode->listings > 0)
        return false;
    /* For good, since a path walk may have passed its name just before the replay. */
    if (inode->retired_in_cache)
        return true;
    /* One who comes back is inside the directory, and has no name to look up again. */
    if (!inode->entry_stale || was_refused(inode, thread))
        return false;
    note_refusal(inode, thread);
    return true;
}

bool stale_refuses(struct fs *fs, struct inode *inode, pid_t thread)
{
    return may_have_come_by_lost_name(inode, thread) && refuse_unless_retried(fs, inode, thread);
}

bool stale_refuses_open(struct fs *fs, struct inode *inode, pid_t thread, bool writes)
{
    bool moved = writes && stale_refuses_writer(inode, thread);
    if (moved)
        note_refusal(inode, thread);
    bool lost = moved || inode->retired_in_cache || may_have_come_by_lost_name(inode, thread);
    if (lost && refuse_unless_retried(fs, inode, thread))
        return true;
    if (thread == fs->stale.retrying[thread % RETRY_SLOTS])
        fs->stale.retrying[thread % RETRY_SLOTS] = 0;
    return false;
}

bool stale_refuses_writer(const struct inode *inode, pid_t thread)
{
    return inode->moved && !was_refused(inode, thread);
}

static void tick(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    uint64_t now = clock_monotonic_ms();
    list_for_each (link, &fs->stale.exposed) {
        struct inode *inode = CONTAINER_OF(link, struct inode, stale_link);
        inode->entry_stale &= now < inode->entry_until;
        if (!inode->entry_stale && (invalidate(fs, inode) || now >= inode->attributes_until))
            list_remove(link);
    }
    stale_send_answers(fs);
    gate_retry(fs);
    if (stale_is_exposed(fs))
        fs_tick(fs, timer, tick, WAIT_TICK_MS);
}

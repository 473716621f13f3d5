#include <errno.h>
#include <stdlib.h>

#include "cluster/base/pressure.h"
#include "fs/kernel/value.h"
#include "fs/owners/ancestry.h"
#include "fs/owners/procfs.h"
#include "fs/state.h"

/* Which node a lock is asked of. The file may have been replaced or deleted since it was opened. */
enum aim {
    AIM_AT_NODE,
    AIM_AT_SUCCESSOR,
    AIM_AT_NOTHING
};

struct lock {
    struct fs *fs;
    struct handle *handle; /* that last asked; the kernel keeps it open while a request waits */
    uint64_t owner;
    struct buffer ranges;
    struct charge charge;
    struct list on_inode;

    uint64_t key; /* 0 while there is no hold */
    uint64_t session;
    enum lock_mode held;
    struct table_link by_key;

    struct list requests; /* the first is being served, once `serving` */
    bool serving;
    struct list waiting;
};

struct lock_request {
    struct lock *lock;
    struct handle *handle;
    struct call *call;
    enum aim aim;
    struct list link;
};

static void advance(struct lock *lock);

void locks_start(struct fs *fs)
{
    list_init(&fs->locks.waiting);
    uv_timer_init(fs->loop, &fs->locks.timer);
}

static struct lock *find_by_key(const struct fs *fs, uint64_t key)
{
    struct table_link *link = table_find(&fs->locks.by_key, key);
    return link != NULL ? CONTAINER_OF(link, struct lock, by_key) : NULL;
}

static struct lock *find_by_owner(const struct handle *handle, uint64_t owner)
{
    list_for_each (link, &handle->inode->locks) {
        struct lock *lock = CONTAINER_OF(link, struct lock, on_inode);
        if (lock->owner == owner && (owner != 0 || lock->handle == handle))
            return lock;
    }
    return NULL;
}

bool locks_know(const struct fs *fs, uint64_t key)
{
    return find_by_key(fs, key) != NULL;
}

uint64_t locks_key_of(const struct handle *handle, uint64_t owner)
{
    const struct lock *lock = find_by_owner(handle, owner);
    return lock != NULL ? lock->key : 0;
}

const struct node *locks_successor(const struct fs *fs, const struct inode *inode)
{
    list_for_each (link, &inode->locks) {
        const struct lock *lock = CONTAINER_OF(link, struct lock, on_inode);
        const struct hold *hold = tree_hold(fs_tree(fs), lock->session, lock->key);
        if (hold != NULL)
            return tree_node(fs_tree(fs), hold->node);
    }
    return NULL;
}

bool locks_are_held_through(const struct handle *handle)
{
    list_for_each (link, &handle->inode->locks) {
        const struct lock *lock = CONTAINER_OF(link, struct lock, on_inode);
        if (lock->handle == handle && lock->held != LOCK_MODE_NONE)
            return true;
    }
    return false;
}

static struct lock_request *first_request(const struct lock *lock)
{
    const struct list *requests = &lock->requests;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a request leaves the list before it is freed */
    return list_is_empty(requests) ? NULL : CONTAINER_OF(requests->next, struct lock_request, link);
}

static void forget_hold(struct lock *lock)
{
    if (lock->key != 0)
        table_remove(&lock->fs->locks.by_key, &lock->by_key);
    lock->key = 0;
    lock->session = 0;
    lock->held = LOCK_MODE_NONE;
}

/* The unlock has succeeded for its caller either way. */
static void hear_weakened(struct call *call, int error, const struct result *result, void *context)
{
    (void)result, (void)context;
    if (error != 0 && error != ENOLCK && call->releases != 0)
        release_hold(call->fs, call->session, call->releases, 0);
    call_reply(call, call->unlock_error);
}

/* Brings the hold down to what the ranges need, also out of the line, then answers the call. */
static void weaken(struct lock *lock, struct call *call, bool maybe_stronger, int error)
{
    enum lock_mode needed = ranges_strongest(&lock->ranges);
    struct op op = {needed == LOCK_MODE_NONE ? OP_RELEASE : OP_LOCK, .key = lock->key};
    bool enough = needed == LOCK_MODE_EXCLUSIVE || (needed == lock->held && !maybe_stronger);
    call->session = lock->session;
    lock->held = needed;
    if (needed == LOCK_MODE_NONE)
        forget_hold(lock);
    if (enough || call->session == 0) {
        call_reply(call, error);
        return;
    }
    op.flags = op.kind == OP_LOCK ? OP_SHARED : 0;
    op.target.base = op.kind == OP_LOCK ? lock->handle->inode->node : 0;
    call->releases = op.kind == OP_RELEASE ? op.key : 0;
    claims_note_release(lock->fs, call->releases);
    call->unlock_error = error;
    call->trusted = true;
    call->ends_or_locks = true;
    call_submit(call, &op, 1, hear_weakened, NULL);
}

static struct call *take_call(struct lock_request *request)
{
    struct lock *lock = request->lock;
    struct call *call = request->call;
    if (request == first_request(lock)) {
        lock->serving = false;
        list_remove(&lock->waiting);
    }
    list_remove(&request->link);
    call_on_interrupt(call, NULL, NULL);
    free(request);
    return call;
}

/* `uncertain` says that the hold may be in the line, or granted. */
static void give_up(struct lock_request *request, int error, bool uncertain)
{
    struct lock *lock = request->lock;
    call_reply(take_call(request), error);
    if (!lock->serving)
        weaken(lock, call_begin(lock->fs, NULL), uncertain, 0);
    advance(lock);
}

static void interrupt(struct call *call, void *context)
{
    (void)call;
    struct lock_request *request = context;
    give_up(request, EINTR, request == first_request(request->lock));
}

static void grant(struct lock_request *request)
{
    struct lock *lock = request->lock;
    if (request->call->range.mode > lock->held) {
        lock->held = request->call->range.mode;
        lock->fs->locks.granted(request->handle);
        claims_adopt(lock->fs, tree_hold(fs_tree(lock->fs), lock->session, lock->key));
    }
    ranges_set(&lock->ranges, request->call->range);
    weaken(lock, take_call(request), false, 0);
}

static void give_up_when_cut_off(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    while (!list_is_empty(&fs->locks.waiting) && fs_is_cut_off(fs))
        give_up(first_request(CONTAINER_OF(fs->locks.waiting.next, struct lock, waiting)),
                EHOSTDOWN, true);
    if (!list_is_empty(&fs->locks.waiting))
        fs_tick(fs, timer, give_up_when_cut_off, LOCK_TICK_MS);
}

static void ask(struct lock_request *request);

static void hear_answer(struct call *call, int error, const struct result *result, void *context)
{
    struct lock_request *request = context;
    struct lock *lock = request->lock;
    struct fs *fs = lock->fs;
    lock->session = call->sent_in != 0 ? call->sent_in : lock->session;
    if (error == ENOENT && request->aim < AIM_AT_NOTHING) {
        request->aim++;
        ask(request);
    } else if (error != 0 || fs->stopping) {
        give_up(request, error != 0 ? error : ENOTCONN, error == ETIMEDOUT);
    } else if (result->ops[0].granted) {
        grant(request);
        advance(lock);
    } else {
        list_append(&fs->locks.waiting, &lock->waiting);
        fs_tick(fs, &fs->locks.timer, give_up_when_cut_off, LOCK_TICK_MS);
        call_on_interrupt(call, interrupt, request);
        locks_review_key(fs, lock->key); /* after a snapshot, the tree is ahead of the result */
    }
}

pid_t locks_process_of(const struct handle *handle, pid_t thread, bool by_flock)
{
    pid_t opener = procfs_process_of(handle->opener.pid);
    return by_flock && thread_descends_from(thread, opener) ? opener : procfs_process_of(thread);
}

static void ask(struct lock_request *request)
{
    struct lock *lock = request->lock;
    struct fs *fs = lock->fs;
    const struct inode *inode = request->handle->inode;
    if (lock->key == 0) {
        lock->key = fs_new_key(fs);
        table_insert(&fs->locks.by_key, &lock->by_key, lock->key);
    }
    struct op op = {OP_LOCK, .target.base = inode->node, .key = lock->key};
    op.holder = request->call->holder;
    op.flags |= request->call->range.mode == LOCK_MODE_SHARED ? OP_SHARED : 0;
    op.flags |= request->call->wait ? 0 : OP_NO_WAIT;
    op.flags |= request->aim == AIM_AT_NOTHING ? OP_DETACHED : 0;
    /* A file that is renamed over another takes over its line. */
    struct name name;
    if (request->aim == AIM_AT_SUCCESSOR &&
        inode_parse_name(fs, inode->parent, inode->name, &name) == 0)
        op.target = (struct address){inode->parent->node, name.real};

    struct call *call = request->call;
    call_on_interrupt(call, NULL, NULL);
    call->session = lock->held != LOCK_MODE_NONE ? lock->session : 0;
    call->trusted = true;
    call->ends_or_locks = true;
    call_submit(call, &op, 1, hear_answer, request);
}

/* Serves the requests in turn, and frees the lock when nothing is left of it. */
static void advance(struct lock *lock)
{
    if (!lock->serving && lock->session != lock->fs->session) {
        forget_hold(lock);
        lock->ranges.length = 0;
    }
    struct lock_request *request = NULL;
    while (!lock->serving && (request = first_request(lock)) != NULL) {
        lock->handle = request->handle;
        if (request->call->range.mode > lock->held) {
            lock->serving = true;
            ask(request);
            return;
        }
        grant(request);
    }
    bool needed = lock->serving || lock->ranges.length > 0;
    charge_set(&lock->charge, needed ? LOCK_BYTES + lock->ranges.capacity : 0);
    if (needed)
        return;
    forget_hold(lock);
    list_remove(&lock->on_inode);
    buffer_free(&lock->ranges);
    free(lock);
}

/* While another thread's request is being served, the hold is set right when that ends. */
static void unlock(struct lock *lock, struct call *call, struct range range, int error)
{
    if (lock != NULL)
        ranges_set(&lock->ranges, range);
    if (lock == NULL || lock->serving) {
        call_reply(call, error);
        return;
    }
    weaken(lock, call, false, error);
    advance(lock);
}

static bool has_room_for_range(const struct lock *lock)
{
    const struct account *account = lock->charge.account;
    if (ranges_count(&lock->ranges) < LOCK_RANGES)
        return account_ask(account, 0, "user_locks") == 0;
    pressure_refused("lock_ranges", "uid %u", account->uid);
    return false;
}

void locks_request(struct handle *handle, struct call *call, int error)
{
    struct lock *lock = find_by_owner(handle, call->lock_owner);
    bool unlocks = call->range.mode == LOCK_MODE_NONE;
    if (lock != NULL && (!unlocks || ranges_would_split(&lock->ranges, call->range)) &&
        !has_room_for_range(lock)) {
        call_reply(call, ENOLCK);
        return;
    }
    if (unlocks) {
        unlock(lock, call, call->range, error);
        return;
    }
    if (error == 0 && lock != NULL && lock->serving && !call->wait)
        error = EWOULDBLOCK;
    /* A file that was deleted before it was born is nobody else's. */
    if (error != 0 || handle->inode->node == 0) {
        call_reply(call, error);
        return;
    }
    if (lock == NULL) {
        lock = allocate(sizeof *lock);
        *lock = (struct lock){.fs = handle->fs, .handle = handle, .owner = call->lock_owner};
        lock->charge = charge_to(account_of(handle->fs, call->from.uid), LOCK_BYTES);
        list_init(&lock->requests);
        list_append(&handle->inode->locks, &lock->on_inode);
    }
    struct lock_request *request = allocate(sizeof *request);
    *request = (struct lock_request){lock, handle, .call = call};
    list_append(&lock->requests, &request->link);
    if (lock->serving)
        call_on_interrupt(call, interrupt, request);
    advance(lock);
}

static const struct range whole_file = {0, UINT64_MAX, LOCK_MODE_NONE};

void locks_release_owner(struct handle *handle, struct call *call, int error)
{
    struct lock *lock = call->lock_owner != 0 ? find_by_owner(handle, call->lock_owner) : NULL;
    unlock(lock, call, whole_file, error);
}

void locks_release_handle(struct handle *handle)
{
    list_for_each (link, &handle->inode->locks) {
        struct lock *lock = CONTAINER_OF(link, struct lock, on_inode);
        if (lock->handle == handle)
            unlock(lock, call_begin(handle->fs, NULL), whole_file, 0);
    }
}

static void review(struct lock *lock)
{
    const struct hold *hold = tree_hold(fs_tree(lock->fs), lock->session, lock->key);
    bool lost = lock->session != lock->fs->session;

    struct lock_request *waiter = list_is_linked(&lock->waiting) ? first_request(lock) : NULL;
    if (lost && waiter != NULL) {
        list_remove(&lock->waiting);
        if (lock->held != LOCK_MODE_NONE)
            call_reply(take_call(waiter), ENOLCK);
        lock->serving = false; /* one that only waited joins the line again */
    } else if (waiter != NULL && hold != NULL && hold->held == hold->wanted) {
        grant(waiter);
    }
    advance(lock);
}

void locks_review_key(struct fs *fs, uint64_t key)
{
    struct lock *lock = find_by_key(fs, key);
    if (lock != NULL)
        review(lock);
}

void locks_review(struct fs *fs)
{
    /* A review may add to the table. */
    struct buffer keys = {0};
    table_for_each (link, &fs->locks.by_key)
        buffer_put(&keys, slice_of(&link->key, sizeof link->key));
    for (size_t i = 0; i < keys.length / sizeof(uint64_t); i++)
        locks_review_key(fs, ((const uint64_t *)(void *)keys.data)[i]);
    buffer_free(&keys);
}

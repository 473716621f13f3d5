#include <linux/fuse.h>
#include <stdlib.h>

#include "fs/state.h"
#include "fs/virtual.h"

struct held_request {
    struct list link;
    uint64_t since;
    size_t length;
    uint64_t words[]; /* for their alignment */
};

static void tick(uv_timer_t *timer)
{
    gate_retry(timer->data);
}

static bool opens_to_write(const struct fuse_in_header *header)
{
    const struct fuse_open_in *open = (const void *)(header + 1);
    return header->opcode == FUSE_CREATE ||
           (header->opcode == FUSE_OPEN && (open->flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY);
}

/* Just after a start or a pause, the lease is usually moments away. */
static bool awaits_quorum(struct fs *fs, const struct fuse_in_header *header)
{
    if (fs_readable_ms(fs) == 0)
        return !fs_is_cut_off(fs);
    return opens_to_write(header) && fs->service->role == ROLE_LOOKING;
}

/* RELEASE is asynchronous, so what it commits has to be waited for by whoever comes next. */
static bool awaits_tree(struct fs *fs, const struct fuse_in_header *header,
                        const struct inode *inode, uint64_t waited)
{
    return inode->late_commits > 0 || (waited < QUORUM_PATIENCE_MS && awaits_quorum(fs, header));
}

/* Until a directory's move is replayed, a lookup of its new name has to move it in the kernel,
 * which only tries the locks for that and fails with ESTALE. The lookup holds a lock that the
 * replay needs, so what waits is the permission check before it. */
static bool awaits_arrival(const struct inode *inode, uint64_t waited)
{
    return inode->arrivals > 0 && waited < ARRIVAL_PATIENCE_MS;
}

static bool must_wait(struct fs *fs, const struct fuse_in_header *header, uint64_t waited)
{
    if (header->nodeid == 0 || replay_is_process(fs, (pid_t)header->pid))
        return false;
    const struct inode *inode = inode_from(fs, header->nodeid);
    const void *argument = header + 1;
    if (inode->kind == INODE_VIRTUAL)
        return false;
    switch (header->opcode) {
    case FUSE_LOOKUP:
        return strcmp(argument, VIRTUAL_DIRECTORY) != 0 &&
               (awaits_tree(fs, header, inode, waited) ||
                (waited < QUORUM_PATIENCE_MS &&
                 unborn_is_due(fs, inode, argument, (pid_t)header->pid)));
    case FUSE_OPEN:
    case FUSE_OPENDIR:
        if (opens_to_write(header) && stale_refuses_writer(inode, (pid_t)header->pid))
            return false;
        return awaits_tree(fs, header, inode, waited) ||
               (stale_is_exposed(fs) && waited < STALE_LONGEST_MS);
    case FUSE_GETATTR: /* the root's is on the way to the virtual files */
        return awaits_arrival(inode, waited) ||
               (inode != fs->inodes.root && awaits_tree(fs, header, inode, waited));
    case FUSE_GETXATTR:
    case FUSE_CREATE:
        return awaits_tree(fs, header, inode, waited);
    case FUSE_SETATTR:
        return handles_are_busy(inode);
    case FUSE_READ:
    case FUSE_WRITE:
    case FUSE_FLUSH:
    case FUSE_FSYNC:
    case FUSE_SETLK:
    case FUSE_SETLKW:
    case FUSE_RELEASE: { /* each of these begins with the file handle */
        const struct handle *handle = pointer_from_kernel(*(const uint64_t *)argument);
        return handle != NULL &&
               (handle->busy || (header->opcode == FUSE_READ && inode->late_commits > 0));
    }
    default:
        return false;
    }
}

bool gate_holds(struct fs *fs, struct slice request)
{
    if (!must_wait(fs, (const void *)request.data, 0))
        return false;
    struct held_request *held = allocate(sizeof *held + request.length);
    held->since = clock_monotonic_ms();
    held->length = request.length;
    slice_copy((char *)held->words, request);
    list_append(&fs->gate.held, &held->link);
    fs_tick(fs, &fs->gate.timer, tick, WAIT_TICK_MS);
    return true;
}

static void retry(struct deferred *deferred)
{
    struct fs *fs = CONTAINER_OF(deferred, struct fs, gate.retry);
    uint64_t now = clock_monotonic_ms();
    list_for_each (link, &fs->gate.held) {
        struct held_request *held = CONTAINER_OF(link, struct held_request, link);
        if (must_wait(fs, (const void *)held->words, now - held->since))
            continue;
        list_remove(link);
        fuse_session_process_buf(fs->channel.session,
                                 &(struct fuse_buf){.size = held->length, .mem = held->words});
        free(held);
    }
    if (!list_is_empty(&fs->gate.held))
        fs_tick(fs, &fs->gate.timer, tick, WAIT_TICK_MS);
}

void gate_retry(struct fs *fs)
{
    if (!list_is_empty(&fs->gate.held))
        loop_defer(fs->loop, &fs->gate.retry);
}

void gate_start(struct fs *fs)
{
    list_init(&fs->gate.held);
    fs->gate.retry.run = retry;
    uv_timer_init(fs->loop, &fs->gate.timer);
}

void gate_stop(struct fs *fs)
{
    list_remove(&fs->gate.retry.link);
    list_for_each (link, &fs->gate.held)
        free(CONTAINER_OF(link, struct held_request, link));
    list_init(&fs->gate.held);
}

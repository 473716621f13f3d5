#include "fs/kernel/attributes.h"

#include <errno.h>
#include <sys/param.h>

#include "fs/kernel/value.h"
#include "fs/state.h"

#define PREFERRED_IO_BYTES (128 * 1024)
#define NS_PER_MS 1000000

int inode_check(fuse_req_t request, struct inode *inode)
{
    if (inode->kind == INODE_VIRTUAL)
        return 0;
    return stale_refuses(fs_of(request), inode, fuse_req_ctx(request)->pid)
               ? ESTALE
               : fs_check_readable(fs_of(request));
}

static struct timespec timespec_of(int64_t ms)
{
    int64_t part = (ms % 1000 + 1000) % 1000;
    return (struct timespec){(ms - part) / 1000, part * NS_PER_MS};
}

static void describe_node(const struct inode *inode, const struct node *node, struct stat *shown)
{
    bool directory = inode->type == S_IFDIR;
    shown->st_size = directory ? 0 : node->data_length;
    shown->st_mtim = timespec_of(directory ? node_modified(node) : node->mtime);
    /* Tools tell a change by ctime, so it differs even between two writes in one millisecond. */
    shown->st_ctim = timespec_of(MAX(node->ctime, node_modified(node)));
    shown->st_ctim.tv_nsec += (long)(node->mzxid % NS_PER_MS);
}

/* A process sees the size and time of what it is writing. Returns whether anyone is writing. */
static bool describe_new_value(fuse_req_t request, struct inode *inode, struct stat *shown)
{
    bool changing = false;
    list_for_each (link, &inode->handles) {
        const struct handle *handle = CONTAINER_OF(link, struct handle, on_inode);
        if (!handle_has_new_value(handle))
            continue;
        changing = true;
        if (!handle_is_used_by(handle, fuse_req_ctx(request)->pid))
            continue;
        shown->st_size = (off_t)handle->next.length;
        shown->st_mtim = timespec_of(handle->mtime);
    }
    return changing;
}

/* Returns whether every caller gets the same answer until the node next changes. */
static bool describe(fuse_req_t request, struct inode *inode, struct stat *shown)
{
    struct fs *fs = fs_of(request);
    const struct node *node = inode_node(fs, inode);
    if (node != NULL)
        inode_remember(inode, node);
    if (node != NULL && !list_is_empty(&inode->handles))
        value_of_node(inode, node);
    bool replaying = replay_is_caller(request);
    bool deleted = node == NULL && (inode->node != 0 || inode->deleted_here) && !replaying;
    mode_t mode = inode->ownership.mode & (inode->kind == INODE_DATA ? 0666 : 07777);
    *shown = (struct stat){
        .st_ino = inode->serial,
        .st_mode = inode->type | (inode->type == S_IFLNK ? 0777 : mode),
        .st_nlink =
            deleted ? 0 : 1, /* on a directory, 1 says that subdirectories are not counted */
        .st_uid = inode->ownership.uid != ACL_NOBODY ? inode->ownership.uid : fs->uid,
        .st_gid = inode->ownership.gid != ACL_NOBODY ? inode->ownership.gid : fs->gid,
        .st_size = inode->recent[0] != NULL ? (off_t)inode->recent[0]->length : 0,
        .st_blksize = PREFERRED_IO_BYTES,
        .st_mtim = timespec_of(inode->mtime),
        .st_ctim = timespec_of(inode->mtime),
    };
    if (node != NULL)
        describe_node(inode, node, shown);
    bool changing = describe_new_value(request, inode, shown);
    shown->st_atim = shown->st_mtim;
    shown->st_blocks = howmany(shown->st_size, DEV_BSIZE);

    /* The kernel knows only root as a superuser, and the replay process has to get everywhere. */
    if (replaying && fs->uid != 0 && fs->shared) {
        shown->st_uid = fs->uid;
        shown->st_mode |= S_IRWXU;
        return false;
    }
    return node != NULL && inode->plain && !changing && inode->arrivals == 0;
}

/* Returns seconds, and moves `until` to when the kernel will have let go. */
static double lend(struct fs *fs, uint64_t ms, uint64_t *until)
{
    uint64_t readable = fs_readable_ms(fs);
    ms = MIN(ms, readable > CACHE_SLACK_MS ? readable - CACHE_SLACK_MS : 0);
    if (ms < CACHE_LEAST_MS)
        return 0;
    uint64_t end = clock_monotonic_ms() + ms + CACHE_SLACK_MS;
    *until = MAX(*until, end);
    return (double)ms / 1000;
}

static double lend_attributes(struct fs *fs, struct inode *inode)
{
    double seconds = lend(fs, CACHE_ATTRIBUTES_MS, &inode->attributes_until);
    inode->attributes_cached |= seconds > 0;
    return seconds;
}

static double lend_entry(struct fs *fs, struct inode *inode, const struct inode *parent)
{
    if (inode->kind != INODE_NODE || inode->parent != parent || inode->entry_stale ||
        replay_is_pending(fs, parent, inode->name))
        return 0;
    /* A name that is young, or whose neighbours come and go, is the likeliest to go next. A clock
     * that is behind the leader's makes the age huge, which costs no more than an old name does. */
    uint64_t age = (uint64_t)(clock_wall_ms() - inode_node(fs, inode)->ctime + CACHE_SLACK_MS);
    uint64_t calm = clock_monotonic_ms() - parent->name_lost_at;
    uint64_t most = inode->type == S_IFREG ? CACHE_FILE_ENTRY_MS : CACHE_OTHER_ENTRY_MS;
    return lend(fs, MIN(most, MIN(age, calm) / CACHE_AGE_DIVISOR), &inode->entry_until);
}

void describe_entry(fuse_req_t request, struct inode *inode, const struct inode *found_in,
                    struct fuse_entry_param *entry)
{
    struct fs *fs = fs_of(request);
    *entry = (struct fuse_entry_param){.ino = inode_number(inode)};
    /* A name in the kernel's cache can be watched without a lookup. So the replay's may stay there
     * only if it counts as seen, which for a directory would bring replays for all its children. */
    bool replaying = replay_is_caller(request);
    inode->seen |= !replaying || (found_in != NULL && found_in->seen && inode->type != S_IFDIR);
    if (describe(request, inode, &entry->attr) && found_in != NULL && inode->seen) {
        entry->attr_timeout = lend_attributes(fs, inode);
        entry->entry_timeout = lend_entry(fs, inode, found_in);
    }
    inode->lookups++;
    if (replaying)
        return;
    inode->moved &= replay_is_pending(fs, found_in, inode->name) || inode->entry_stale;
    stale_found(fs, inode, fuse_req_ctx(request)->pid);
}

bool reply_entry(fuse_req_t request, struct inode *inode, const struct inode *found_in,
                 const struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct fuse_entry_param entry;
    describe_entry(request, inode, found_in, &entry);
    int status =
        file != NULL ? fuse_reply_create(request, &entry, file) : fuse_reply_entry(request, &entry);
    if (status != 0)
        inode_forget(fs, inode, 1);
    return status == 0;
}

void reply_attributes(fuse_req_t request, struct inode *inode, bool cacheable)
{
    struct stat shown;
    bool lasting = describe(request, inode, &shown) && cacheable;
    fuse_reply_attr(request, &shown, lasting ? lend_attributes(fs_of(request), inode) : 0);
}

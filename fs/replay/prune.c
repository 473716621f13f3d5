#include "fs/replay/prune.h"

#include <linux/fuse.h>
#include <unistd.h>

#include "fs/state.h"

#define NOTIFY_PRUNE 9 /* newer than our libfuse and kernel headers */

struct prune_message {
    struct fuse_out_header header;
    uint32_t count;
    uint32_t padding[3];
    uint64_t numbers[PRUNE_INODES];
};

static void offer(struct prune_message *message, const struct inode *inode)
{
    /* A file that was open before it had a node would come back with another st_ino. */
    bool renumbers = inode->kind == INODE_NODE && inode->serial != inode->node;
    if (inode->lookups > 0 && inode->parent != NULL && !renumbers)
        message->numbers[message->count++] = inode_number(inode);
}

void prune_inodes(struct fs *fs)
{
    struct prune_message message = {.header.error = NOTIFY_PRUNE};
    /* These gain a name with each replayed create, and dropping very many at once takes long. */
    offer(&message, fs->replay.blank_file);
    offer(&message, fs->replay.blank_directory);
    struct list *all = &fs->inodes.all;
    const struct list *last = all->previous;
    struct list *link = NULL;
    /* In a backlog, only `seen` tells that someone knows of a new node and must hear of its end. */
    const struct inode *flooded = backlog_next_directory(fs);
    if (flooded != NULL)
        offer(&message, flooded);
    size_t left = flooded != NULL ? 0 : PRUNE_INODES - message.count;
    for (; left > 0 && link != last; left--) {
        link = list_pop(all);
        list_append(all, link);
        offer(&message, CONTAINER_OF(link, struct inode, in_mount));
    }
    message.header.len =
        (uint32_t)(offsetof(struct prune_message, numbers) + message.count * sizeof(uint64_t));
    (void)!write(fuse_session_fd(fs->channel.session), &message, message.header.len);
}

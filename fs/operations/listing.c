/* Listing a directory. An open directory has no state: an offset is a position of engine/listing.h,
 * after those of the entries that are no nodes. One page shows the directory at one instant. */
#include "engine/listing.h"

#include <errno.h>

#include "cluster/base/report.h"
#include "engine/mirror.h"
#include "fs/operations/operations.h"
#include "fs/owners/programs.h"
#include "fs/state.h"

enum {
    OFFSET_SELF,
    OFFSET_PARENT,
    OFFSET_DATA,
    OFFSET_CHILDREN,
};

/* The last entry leads here, so that a listing of one page gains no name that is made later. */
#define OFFSET_END (OFFSET_CHILDREN + (UINT64_C(1) << LISTING_POSITION_BITS) + 1)

struct entry {
    struct buffer spelling;
    struct stat shown;
    uint64_t next; /* the offset after it */
};

static bool describe(struct entry *entry, ino_t serial, mode_t type, uint64_t next)
{
    entry->shown = (struct stat){.st_ino = serial, .st_mode = type};
    entry->next = next;
    return true;
}

/* The first entry from `offset` on. False if there is none. */
static bool find_entry(struct fs *fs, const struct inode *inode, uint64_t offset,
                       struct entry *entry)
{
    entry->spelling.length = 0;
    if (offset <= OFFSET_PARENT) {
        buffer_printf(&entry->spelling, offset == OFFSET_SELF ? "." : "..");
        bool above = offset == OFFSET_PARENT && inode->parent != NULL;
        return describe(entry, (above ? inode->parent : inode)->serial, S_IFDIR, offset + 1);
    }
    const struct node *directory = inode_node(fs, inode);
    if (directory == NULL)
        return false;
    if (offset == OFFSET_DATA && directory->data_length > 0) {
        buffer_printf(&entry->spelling, NAME_OF_DATA);
        return describe(entry, inode_serial_for(fs, inode->node, INODE_DATA), S_IFREG, offset + 1);
    }
    uint64_t position = offset > OFFSET_CHILDREN ? offset - OFFSET_CHILDREN : 0;
    for (const struct node *child; (child = listing_next(fs_tree(fs), directory, &position));) {
        entry->spelling.length = 0;
        node_show_name(&entry->spelling, child);
        /* A name that this kernel cannot hold would fail the whole listing. */
        if (!(child->reserved && directory->parent == NULL) &&
            entry->spelling.length <= fs->channel.name_limit)
            return describe(entry, inode_serial_for(fs, child->id, INODE_NODE),
                            node_file_type(child), OFFSET_CHILDREN + position);
    }
    return false;
}

void serve_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                   struct fuse_file_info *file)
{
    (void)file;
    struct fs *fs = fs_of(request);
    const struct inode *inode = inode_from(fs, number);
    struct buffer page = {0};
    struct entry entry = {.next = (uint64_t)offset};
    size_t last = 0; /* where the last entry begins in the page */
    bool more = false;
    while ((more = find_entry(fs, inode, entry.next, &entry))) {
        size_t needed = fuse_add_direntry(request, NULL, 0, entry.spelling.data, NULL, 0);
        if (needed > size) /* it fits in no page, and must not end the listing */
            continue;
        if (needed > size - page.length)
            break;
        last = page.length;
        page.length += fuse_add_direntry(request, buffer_reserve(&page, needed), needed,
                                         entry.spelling.data, &entry.shown, (off_t)entry.next);
    }
    if (!more && page.length > 0)
        ((struct fuse_dirent *)(void *)(page.data + last))->off = OFFSET_END;
    fuse_reply_buf(request, page.data, page.length);
    buffer_free(&page);
    buffer_free(&entry.spelling);
}

void serve_opendir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    const struct node *node = inode_node(fs, inode_from(fs, number));
    if (node != NULL && node_is_unreadable(node)) {
        fuse_reply_err(request, EACCES);
        return;
    }
    /* The kernel would grant the lock by itself, on every host at once. */
    if (program_is_flock(fuse_req_ctx(request)->pid)) {
        report(REPORT_WARNING,
               "refused flock on a directory, which would not exclude other hosts; lock a file");
        fuse_reply_err(request, EISDIR);
        return;
    }
    fuse_reply_open(request, file);
}

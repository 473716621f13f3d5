/* Listing a directory. Its names are copied when a pass begins, so that an offset stays good
 * whatever changes, and each is looked up again as it is returned. */
#include <errno.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "engine/base/reader.h"
#include "engine/mirror.h"
#include "fs/operations/operations.h"
#include "fs/owners/programs.h"
#include "fs/state.h"

struct listing {
    struct buffer spellings; /* counted, each with its NUL; an offset is a position in this */
    struct list link;
};

static void put_spelling(struct listing *listing, const char *spelling)
{
    buffer_put_counted(&listing->spellings, slice_of(spelling, strlen(spelling) + 1));
}

static void copy_names(struct fs *fs, const struct inode *inode, struct listing *listing)
{
    listing->spellings.length = 0;
    put_spelling(listing, ".");
    put_spelling(listing, "..");
    const struct node *directory = inode_node(fs, inode);
    if (directory == NULL)
        return;
    if (directory->data_length > 0)
        put_spelling(listing, NAME_OF_DATA);
    struct buffer spelling = {0};
    size_t cursor = 0;
    for (const struct node *child; (child = tree_next_child(fs_tree(fs), directory, &cursor));) {
        if (child->reserved && directory->parent == NULL)
            continue;
        spelling.length = 0;
        node_show_name(&spelling, child);
        put_spelling(listing, spelling.data);
    }
    buffer_free(&spelling);
}

/* Fills in the type and st_ino. False if the name is gone. */
static bool find_entry(struct fs *fs, const struct inode *inode, const char *spelling,
                       struct stat *shown)
{
    if (strcmp(spelling, ".") == 0 || strcmp(spelling, "..") == 0) {
        shown->st_ino = (spelling[1] != '\0' && inode->parent ? inode->parent : inode)->serial;
        shown->st_mode = S_IFDIR;
        return true;
    }
    const struct node *directory = inode_node(fs, inode);
    struct name name;
    if (directory == NULL || inode_parse_name(fs, inode, spelling, &name) != 0)
        return false;
    if (name.kind == NAME_DATA) {
        shown->st_ino = inode_serial_for(fs, inode->node, INODE_DATA);
        shown->st_mode = S_IFREG;
        return true;
    }
    const struct node *child = tree_child(fs_tree(fs), directory, name.real);
    if (child != NULL) {
        shown->st_ino = inode_serial_for(fs, child->id, INODE_NODE);
        shown->st_mode = node_file_type(child);
    }
    return child != NULL;
}

void serve_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                   struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    const struct inode *inode = inode_from(fs, number);
    struct listing *listing = pointer_from_kernel(file->fh);
    if (offset == 0 || listing->spellings.length == 0)
        copy_names(fs, inode, listing);
    struct reader reader = reader_of(buffer_slice(&listing->spellings));
    reader_take(&reader, (uint64_t)offset);
    struct buffer page = {0};
    while (reader.rest.length > 0) {
        /* lseek() may have chosen any offset. */
        struct slice spelling = reader_counted(&reader);
        if (spelling.length < 2 || strnlen(spelling.data, spelling.length) != spelling.length - 1)
            break;
        size_t needed = fuse_add_direntry(request, NULL, 0, spelling.data, NULL, 0);
        struct stat shown = {0};
        /* A name that this kernel or its page cannot hold must not end the listing. */
        if (spelling.length - 1 > fs->channel.name_limit || needed > size ||
            !find_entry(fs, inode, spelling.data, &shown))
            continue;
        if (needed > size - page.length)
            break;
        off_t next = (off_t)(listing->spellings.length - reader.rest.length);
        fuse_add_direntry(request, buffer_reserve(&page, needed), needed, spelling.data, &shown,
                          next);
        page.length += needed;
    }
    fuse_reply_buf(request, page.data, page.length);
    buffer_free(&page);
}

static void free_listing(struct listing *listing)
{
    list_remove(&listing->link);
    buffer_free(&listing->spellings);
    free(listing);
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
    struct listing *listing = allocate(sizeof *listing);
    list_append(&fs->listings, &listing->link);
    *file = (struct fuse_file_info){.fh = (uintptr_t)listing};
    if (fuse_reply_open(request, file) != 0)
        free_listing(listing);
}

void serve_releasedir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    free_listing(pointer_from_kernel(file->fh));
    fuse_reply_err(request, 0);
}

void listings_free(struct fs *fs)
{
    list_for_each (link, &fs->listings)
        free_listing(CONTAINER_OF(link, struct listing, link));
}

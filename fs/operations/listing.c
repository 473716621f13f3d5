/* Listing a directory. Its names are copied when a pass begins, so that an offset stays good
 * whatever changes, and each is looked up again as it is returned. */
#include <errno.h>
#include <stdlib.h>

#include "engine/base/reader.h"
#include "engine/mirror.h"
#include "fs/kernel/attributes.h"
#include "fs/operations/operations.h"
#include "fs/state.h"
#include "fs/virtual.h"

struct listing {
    struct buffer spellings; /* counted, each with its NUL; an offset is a position in this */
    struct inode *inode;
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
    for (size_t i = 0; inode->kind == INODE_VIRTUAL && virtual_files[i] != NULL; i++)
        put_spelling(listing, virtual_files[i]->name);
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

/* Fills in the type and st_ino. False if the name is gone. Sets `child` if it is a node. */
static bool find_entry(struct fs *fs, const struct inode *inode, const char *spelling,
                       struct stat *shown, const struct node **child)
{
    bool dots = strcmp(spelling, ".") == 0 || strcmp(spelling, "..") == 0;
    if (dots || inode->kind == INODE_VIRTUAL) {
        const struct inode *above = spelling[1] != '\0' && inode->parent ? inode->parent : inode;
        shown->st_ino = (dots ? above : virtual_find(fs, spelling))->serial;
        shown->st_mode = dots ? S_IFDIR : S_IFREG;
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
    *child = tree_child(fs_tree(fs), directory, name.real);
    if (*child != NULL) {
        shown->st_ino = inode_serial_for(fs, (*child)->id, INODE_NODE);
        shown->st_mode = node_file_type(*child);
    }
    return *child != NULL;
}

struct page {
    fuse_req_t request;
    bool plus;
    size_t size;
    struct buffer bytes;
};

/* False if the page is full. */
static bool add_entry(struct page *page, struct inode *inode, const char *spelling, off_t next)
{
    struct fs *fs = fs_of(page->request);
    struct fuse_entry_param entry = {0};
    const struct node *child = NULL;
    size_t needed = page->plus ? fuse_add_direntry_plus(page->request, NULL, 0, spelling, NULL, 0)
                               : fuse_add_direntry(page->request, NULL, 0, spelling, NULL, 0);
    /* A name that this kernel or its page cannot hold must not end the listing. */
    if (strlen(spelling) > fs->channel.name_limit || needed > page->size ||
        !find_entry(fs, inode, spelling, &entry.attr, &child))
        return true;
    if (needed > page->size - page->bytes.length)
        return false;
    /* The replay's own lookup would be lost if its entry were replaced. */
    if (page->plus && child != NULL && inode->plain && !replay_is_pending(fs, inode, spelling)) {
        struct inode *found = inode_plain(fs, child);
        describe_entry(page->request, found, inode, &entry);
        inode_drop(fs, found);
    }
    char *at = buffer_reserve(&page->bytes, needed);
    page->bytes.length +=
        page->plus ? fuse_add_direntry_plus(page->request, at, needed, spelling, &entry, next)
                   : fuse_add_direntry(page->request, at, needed, spelling, &entry.attr, next);
    return true;
}

static void list(struct page page, fuse_ino_t number, off_t offset, struct listing *listing)
{
    struct fs *fs = fs_of(page.request);
    struct inode *inode = inode_from(fs, number);
    int error = inode->kind == INODE_VIRTUAL ? 0 : fs_check_readable(fs);
    if (error != 0) {
        fuse_reply_err(page.request, error);
        return;
    }
    if (offset == 0 || listing->spellings.length == 0)
        copy_names(fs, inode, listing);
    struct reader reader = reader_of(buffer_slice(&listing->spellings));
    reader_take(&reader, (uint64_t)offset);
    while (reader.rest.length > 0) {
        /* lseek() may have chosen any offset. */
        struct slice spelling = reader_counted(&reader);
        if (spelling.length < 2 || strnlen(spelling.data, spelling.length) != spelling.length - 1 ||
            (inode->kind == INODE_VIRTUAL && spelling.data[0] != '.' &&
             virtual_find(fs, spelling.data) == NULL) ||
            !add_entry(&page, inode, spelling.data,
                       (off_t)(listing->spellings.length - reader.rest.length)))
            break;
    }
    fuse_reply_buf(page.request, page.bytes.data, page.bytes.length);
    buffer_free(&page.bytes);
}

void serve_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                   struct fuse_file_info *file)
{
    list((struct page){request, false, .size = size}, number, offset,
         pointer_from_kernel(file->fh));
}

void serve_readdirplus(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    list((struct page){request, true, .size = size}, number, offset, pointer_from_kernel(file->fh));
}

static void free_listing(struct fs *fs, struct listing *listing)
{
    listing->inode->listings--;
    inode_drop(fs, listing->inode);
    list_remove(&listing->link);
    buffer_free(&listing->spellings);
    free(listing);
}

void serve_opendir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    const struct node *node = inode_node(fs, inode);
    int error = node != NULL && node_is_unreadable(node) ? EACCES : inode_check(request, inode);
    if (error != 0) {
        fuse_reply_err(request, error);
        return;
    }
    struct listing *listing = allocate(sizeof *listing);
    listing->inode = inode_keep(inode);
    inode->listings++;
    list_append(&fs->listings, &listing->link);
    *file = (struct fuse_file_info){.fh = (uintptr_t)listing};
    if (fuse_reply_open(request, file) != 0)
        free_listing(fs, listing);
}

void serve_releasedir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    free_listing(fs_of(request), pointer_from_kernel(file->fh));
    fuse_reply_err(request, 0);
}

void listings_free(struct fs *fs)
{
    list_for_each (link, &fs->listings)
        free_listing(fs, CONTAINER_OF(link, struct listing, link));
}

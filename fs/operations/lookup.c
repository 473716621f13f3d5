/* Finding names, and reading what an inode shows. A missing name is never cached. */
#include <errno.h>

#include "engine/mirror.h"
#include "fs/kernel/attributes.h"
#include "fs/kernel/value.h"
#include "fs/operations/operations.h"
#include "fs/owners/last.h"
#include "fs/state.h"

/* A new inode for each lookup, since each caller has its own answer. */
static struct inode *find_last(fuse_req_t request, struct inode *parent, const char *spelling,
                               struct slice prefix)
{
    struct fs *fs = fs_of(request);
    struct buffer real = {0};
    if (!last_find(fs, fuse_req_ctx(request)->pid, parent, prefix, &real))
        return NULL;
    struct inode *inode = inode_new(fs, INODE_MADE_UP, S_IFLNK, parent, spelling);
    inode->ownership.uid = fuse_req_ctx(request)->uid;
    inode->ownership.gid = fuse_req_ctx(request)->gid;
    value_set(inode, buffer_slice(&real), 0); /* it ends in digits, so it needs no quoting */
    buffer_free(&real);
    return inode;
}

/* Returns a reference, or NULL. */
static struct inode *find(fuse_req_t request, struct inode *parent, const struct node *directory,
                          const char *spelling, const struct name *name)
{
    struct fs *fs = fs_of(request);
    uint32_t set = name->flags.set;
    if ((set & NAME_VERSION) && !replay_is_caller(request))
        replay_forget_later(fs, parent, spelling);
    if (set & NAME_LAST)
        return find_last(request, parent, spelling, name->real);
    if (name->kind == NAME_DATA) {
        if (directory->data_length == 0)
            return NULL;
        return set == 0 ? inode_data(fs, parent)
                        : inode_flagged(fs, parent, spelling, &name->flags, parent->node, S_IFREG);
    }
    const struct node *node =
        set & NAME_SEQ ? NULL : tree_child(fs_tree(fs), directory, name->real);
    if (node == NULL) {
        const struct handle *unborn = unborn_find(fs, parent, spelling, fuse_req_ctx(request)->pid);
        return unborn != NULL ? inode_keep(unborn->inode) : NULL;
    }
    if ((set & NAME_DIR) && !node_is_directory(node))
        return NULL;
    if (set == 0)
        return inode_plain(fs, node);
    return inode_flagged(fs, parent, spelling, &name->flags, node->id, node_file_type(node));
}

/* The kernel does not repeat a mkdir whose last lookup gets ESTALE. So a lookup in a deleted
 * directory is refused only if its path now leads elsewhere. */
static bool is_simply_deleted(struct fs *fs, const struct inode *directory)
{
    if (inode_node(fs, directory) != NULL)
        return false;
    while (inode_node(fs, directory->parent) == NULL)
        directory = directory->parent;
    return inode_successor(fs, directory) == NULL;
}

static int look_up(fuse_req_t request, struct inode *parent, const char *spelling,
                   struct inode **found)
{
    struct fs *fs = fs_of(request);
    if (parent->kind == INODE_VIRTUAL) {
        *found = inode_keep(virtual_find(fs, spelling));
        return 0;
    }
    struct name name;
    int error = inode_parse_name(fs, parent, spelling, &name);
    if (error == 0 && name.kind == NAME_VIRTUAL) {
        *found = inode_keep(fs->inodes.virtual_directory);
        return 0;
    }
    if (error == 0)
        error =
            is_simply_deleted(fs, parent) ? fs_check_readable(fs) : inode_check(request, parent);
    const struct node *directory = inode_node(fs, parent);
    if (error == 0 && directory != NULL && node_is_unreadable(directory))
        error = EACCES;
    if (error == 0 && directory != NULL)
        *found = find(request, parent, directory, spelling, &name);
    return error;
}

void serve_lookup(fuse_req_t request, fuse_ino_t parent_number, const char *spelling)
{
    if (replay_answers_lookup(request, parent_number, spelling))
        return;
    struct fs *fs = fs_of(request);
    struct inode *parent = inode_from(fs, parent_number);
    struct inode *found = NULL;
    int error = look_up(request, parent, spelling, &found);
    if (found != NULL)
        reply_entry(request, found, parent, NULL);
    else
        fuse_reply_err(request, error != 0 ? error : ENOENT);
    inode_drop(fs, found);
}

void serve_forget(fuse_req_t request, fuse_ino_t number, uint64_t lookups)
{
    struct fs *fs = fs_of(request);
    inode_forget(fs, inode_from(fs, number), lookups);
    fuse_reply_none(request);
}

void serve_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)file;
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    /* The virtual files have to be reachable without a quorum. */
    bool exempt = inode == fs->inodes.root || replay_is_caller(request);
    int error = exempt ? 0 : inode_check(request, inode);
    if (error != 0)
        fuse_reply_err(request, error);
    else
        reply_attributes(request, inode, true);
}

/* It comes only where the kernel checks no modes, since the one user is the superuser. */
void serve_access(fuse_req_t request, fuse_ino_t number, int mask)
{
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    int error = inode == fs->inodes.root ? 0 : inode_check(request, inode);
    if (error == 0 && (mask & X_OK) && inode->type == S_IFREG && !(inode->ownership.mode & 0111))
        error = EACCES;
    fuse_reply_err(request, error);
}

void serve_readlink(fuse_req_t request, fuse_ino_t number)
{
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    int error = inode_check(request, inode);
    if (error != 0) {
        fuse_reply_err(request, error);
        return;
    }
    struct slice target = value_slice(value_now(fs, inode));
    if (target.length >= PATH_MAX)
        fuse_reply_err(request, ENAMETOOLONG);
    else
        fuse_reply_buf(request, target.data, target.length);
}

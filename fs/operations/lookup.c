/* Finding names, and reading what an inode shows. */
#include <errno.h>

#include "engine/access.h"
#include "engine/mirror.h"
#include "fs/files/files.h"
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
    if (!last_find(fs, parent, prefix, &real))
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

/* The kernel keeps each spelling until memory runs short, and numbers make any amount of them. */
static int charge_for(struct fs *fs, struct inode *inode, struct account *account)
{
    if (list_is_empty(&inode->handles))
        charge_move(&inode->values, account);
    if (inode->flags.set == 0 || inode->lookups > 0 || inode->spelling.bytes > 0)
        return 0;
    size_t bytes = inode->flags.set & NAME_VERSION     ? VERSIONED_NAME_BYTES
                   : inode_is_crowded(fs, inode->node) ? SPELLING_BYTES
                                                       : 0;
    inode->spelling = charge_to(account, bytes);
    return bytes > 0 ? account_ask(account, bytes, "user_flagged_names") : 0;
}

void serve_lookup(fuse_req_t request, fuse_ino_t parent_number, const char *spelling)
{
    struct fs *fs = fs_of(request);
    struct inode *parent = inode_from(fs, parent_number);
    const struct node *directory = inode_node(fs, parent);
    struct name name;
    int error = inode_parse_name(fs, parent, spelling, &name);
    if (error == 0 && directory != NULL && node_is_unreadable(directory))
        error = EACCES;
    struct inode *found =
        error == 0 && directory != NULL ? find(request, parent, directory, spelling, &name) : NULL;
    if (found != NULL)
        error = charge_for(fs, found, account_of(fs, fuse_req_ctx(request)->uid));
    if (found != NULL && error == 0)
        reply_entry(request, found, NULL);
    else
        fuse_reply_err(request, error != 0 ? error : ENOENT);
    inode_drop(fs, found);
}

void serve_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)file;
    reply_attributes(request, inode_from(fs_of(request), number));
}

/* A link shows mode 0777, so the kernel lets anyone follow it. Its ACL still says who may. */
void serve_readlink(fuse_req_t request, fuse_ino_t number)
{
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    const struct node *node = inode_node(fs, inode);
    struct call *call = call_begin(fs, request);
    struct slice target = value_slice(value_now(fs, inode));
    struct caller caller = call_caller(call);
    if (node != NULL && !node_may(node, &caller, PERMIT_READ))
        call_reply(call, EACCES);
    else if (target.length >= PATH_MAX)
        call_reply(call, ENAMETOOLONG);
    else
        call_reply_data(call, target);
}

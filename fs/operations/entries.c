/* Making and removing names, other than by open and rename. */
#include <errno.h>
#include <stdlib.h>

#include "fs/entry.h"
#include "fs/files/files.h"
#include "fs/operations/operations.h"
#include "fs/owners/last.h"
#include "fs/state.h"

struct making {
    struct inode *parent;
    mode_t type;
    struct name_flags flags;
    struct owner owner;
    char spelling[];
};

static void finish_making(struct call *call, int error, const struct result *result, void *context)
{
    struct fs *fs = call->fs;
    struct making *making = context;
    if (error != 0) {
        call_reply(call, error);
        free(making);
        return;
    }
    const struct op_result *made = &result->ops[0];
    last_record(fs, making->owner.script, making->parent, making->spelling, made->sequence);
    /* After a snapshot, the node may be gone or changed by now. */
    const struct node *node = tree_node(fs_tree(fs), made->id);
    struct inode *inode =
        making->flags.set == 0 && node != NULL && node_file_type(node) == making->type
            ? inode_plain(fs, node)
            : inode_flagged(fs, making->parent, making->spelling, &making->flags, made->id,
                            making->type);
    reply_entry(call_end(call), inode, NULL);
    inode_drop(fs, inode);
    free(making);
}

static int describe_making(struct call *call, struct making *making, mode_t mode, struct op *op)
{
    struct name name;
    int error = entry_read_new_name(call->fs, making->parent, making->spelling, &name);
    if (error != 0)
        return error;
    bool directory = making->type == S_IFDIR;
    if (name.kind == NAME_DATA || (name.flags.set & NAME_VERSION) ||
        ((name.flags.set & NAME_DIR) && !directory))
        return EINVAL;
    making->flags = name.flags;
    op->target = (struct address){making->parent->node, name.real};
    call->raised = entry_is_plain(making->parent, &name) ? RAISED_ALL : RAISED_NONE;
    if (name.flags.set & NAME_DIR) {
        *op = (struct op){OP_MAKE_DIRECTORY, .target = op->target};
        return 0;
    }
    op->flags |= OP_MODE | OP_PLAIN_PATH;
    op->ownership = call_new_ownership(call, making->parent->node, mode, directory);
    error = last_begin(call, making->parent, making->spelling, &making->owner);
    return error != 0 ? error : describe_life(call->fs, &name.flags, making->owner.holder, op);
}

static void make(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode,
                 struct op op)
{
    struct fs *fs = fs_of(request);
    struct call *call = call_begin(fs, request);
    struct slice whole = slice_of(spelling, strlen(spelling) + 1);
    struct making *making = allocate(sizeof *making + whole.length);
    making->parent = inode_from(fs, parent);
    making->type = mode & S_IFMT;
    slice_copy(making->spelling, whole);
    int error = describe_making(call, making, mode, &op);
    if (error != 0)
        finish_making(call, error, NULL, making);
    else
        call_submit(call, &op, 1, finish_making, making);
}

void serve_mkdir(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode)
{
    make(request, parent, spelling, S_IFDIR | mode,
         (struct op){OP_CREATE, OP_NULL_DATA, .type = NODE_DIRECTORY});
}

void serve_mknod(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode,
                 dev_t device)
{
    (void)device;
    if (S_ISREG(mode))
        make(request, parent, spelling, mode, (struct op){OP_CREATE, .type = NODE_FILE});
    else
        fuse_reply_err(request, EPERM);
}

void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *spelling)
{
    /* It shows 0777, as every link does, but only its owner may redirect it. */
    make(request, parent, spelling, S_IFLNK | 0644,
         (struct op){OP_CREATE, .type = NODE_LINK, .data = slice_text(target)});
}

/* The flagged inode that the kernel is removing, if it is listed. */
static struct inode *find_flagged(struct fs *fs, const struct inode *parent, const char *spelling,
                                  const struct name *name)
{
    const struct node *node = tree_child(fs_tree(fs), inode_node(fs, parent), name->real);
    struct inode *inode = NULL;
    while (node != NULL && (inode = inode_next_of(fs, node->id, inode)) != NULL) {
        if (inode->parent == parent && strcmp(inode->name, spelling) == 0)
            break;
    }
    return inode;
}

static void finish_removal(struct call *call, int error, const struct result *result, void *context)
{
    inode_drop(call->fs, call->through);
    call_finish(call, error, result, context);
}

static void submit_removal(struct call *call, struct inode *parent, const char *spelling,
                           const struct name *name, uint32_t only)
{
    struct op op = {OP_DELETE, name->flags.set & NAME_LAST ? 0 : only,
                    .target = {parent->node, name->real}};
    if (name->kind == NAME_DATA) {
        op = (struct op){OP_SET_DATA, .target.base = parent->node};
        call->through = inode_data(call->fs, parent);
        call->raised = name->flags.set == 0 ? RAISED_ALL : RAISED_NONE;
    } else if (entry_is_plain(parent, name)) {
        call->raised = RAISED_ALL;
    } else if (name->flags.set != 0) {
        call->through = inode_keep(find_flagged(call->fs, parent, spelling, name));
    }
    op = entry_guard(op, name);
    const struct node *directory = inode_node(call->fs, parent);
    claims_guard_op(call, &name->flags, tree_child(fs_tree(call->fs), directory, name->real), &op);
    call_submit(call, &op, 1, finish_removal, NULL);
}

static void remove_name(fuse_req_t request, fuse_ino_t number, const char *spelling, uint32_t only)
{
    struct fs *fs = fs_of(request);
    struct inode *parent = inode_from(fs, number);
    struct call *call = call_begin(fs, request);
    struct buffer storage = {0};
    struct name name;
    int error = entry_read_old_name(call, parent, spelling, &name, &storage);
    struct handle *unborn = error == 0 ? unborn_find(fs, parent, spelling, call->from.pid) : NULL;
    if (error != 0) {
        call_reply(call, error);
    } else if (unborn != NULL) {
        unborn_unlink(unborn);
        call_reply(call, 0);
    } else {
        submit_removal(call, parent, spelling, &name, only);
    }
    buffer_free(&storage);
}

void serve_unlink(fuse_req_t request, fuse_ino_t parent, const char *spelling)
{
    remove_name(request, parent, spelling, OP_ONLY_FILE);
}

void serve_rmdir(fuse_req_t request, fuse_ino_t parent, const char *spelling)
{
    remove_name(request, parent, spelling, OP_ONLY_DIRECTORY);
}

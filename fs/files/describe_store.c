/* Building the engine's operation that carries out an action of machine.h. */
#include "fs/state.h"

static uint64_t target_id(const struct handle *handle)
{
    return handle->remade != 0 ? handle->remade : handle->inode->node;
}

/* Another host may have deleted or renamed the node since the open. So the first write that needs
 * no old value goes to the name. Only a create checks who owns an ephemeral, too. */
static bool goes_by_name(const struct handle *handle)
{
    const struct inode *inode = handle->inode;
    if (target_id(handle) == 0)
        return true;
    if (handle->machine.place != FILE_BY_NAME || inode->kind != INODE_NODE ||
        (inode->flags.set & (NAME_VERSION | NAME_SEQ)))
        return false;
    return (inode->flags.set & NAME_EPHEMERAL) ||
           ((handle->flags & (O_TRUNC | O_APPEND)) && (inode->persistent || inode->flags.set != 0));
}

const struct node *handle_target(const struct handle *handle)
{
    const struct tree *tree = fs_tree(handle->fs);
    if (!goes_by_name(handle))
        return tree_node(tree, target_id(handle));
    const struct node *directory = tree_node(tree, handle->writer.directory);
    return directory != NULL && !(handle->inode->flags.set & NAME_SEQ)
               ? tree_child(tree, directory, buffer_slice(&handle->writer.name))
               : NULL;
}

static bool is_birth(const struct handle *handle)
{
    return handle->machine.doing == FILE_DO_BIRTH || handle->machine.doing == FILE_DO_EARLY_BIRTH;
}

static int aim_at_name(const struct handle *handle, struct op *op)
{
    const struct writer *writer = &handle->writer;
    op->kind = OP_CREATE;
    op->type = NODE_FILE;
    op->target = (struct address){writer->directory, buffer_slice(&writer->name)};
    op->ownership = handle->inode->ownership;
    op->flags |= OP_MODE | OP_ONLY_FILE | OP_PLAIN_PATH;
    if (!(handle->machine.traits & FILE_EXCLUSIVE))
        op->flags |= is_birth(handle) ? OP_KEEP : OP_OVERWRITE;
    return describe_life(handle->fs, &handle->inode->flags, writer->owner.holder, op);
}

static void aim_at_node(const struct handle *handle, struct op *op)
{
    op->kind = OP_SET_DATA;
    op->target.base = target_id(handle);
    op->flags |= handle->inode->kind == INODE_DATA ? OP_ONLY_DIRECTORY : 0;
    name_guard_op(&handle->writer.guard, op);
}

/* A value that keeps bytes of `base` is right only while that is the file's. store.c tries again
 * when it is not. An ephemeral that does not exist yet can become nobody else's to write. */
static void depend_on(const struct node *base, struct op *op)
{
    if (op->flags & OP_VERSIONED)
        return;
    if (base != NULL) {
        op->flags |= OP_VERSIONED;
        op->version = base->version;
    } else if (op->life != LIFE_EPHEMERAL) {
        op->flags &= ~(uint32_t)OP_OVERWRITE;
    }
}

static void put_value(struct handle *handle, struct op *op, struct buffer *data)
{
    const struct node *base = handle_target(handle);
    uint64_t mzxid = base != NULL ? base->mzxid : 0;
    bool in_place = handle->patch.kept > 0;
    bool same_base = !in_place || mzxid == handle->base_mzxid;
    handle->base_mzxid = mzxid;
    size_t size = SIZE_MAX;
    if (handle->machine.doing == FILE_DO_DRAFT && handle->draft.in_step && same_base) {
        op->offset = (uint32_t)handle->piece_offset;
        size = handle->piece_length;
    } else if (handle->machine.doing == FILE_DO_DRAFT) {
        op->flags |= OP_RESTART;
    } else if (in_place) {
        depend_on(base, op);
    }
    patch_read(&handle->patch, base != NULL ? node_data(base) : slice_text(""), op->offset, size,
               data);
    op->data = buffer_slice(data);
}

int handle_describe_store(struct handle *handle, struct op *op, struct buffer *data)
{
    static const uint32_t flags[] = {
        [FILE_DO_CLAIM] = OP_DRAFT,
        [FILE_DO_RESERVE] = OP_DRAFT | OP_RESERVE,
        [FILE_DO_DRAFT] = OP_DRAFT,
        [FILE_DO_APPEND] = OP_APPEND,
    };
    enum file_action action = handle->machine.doing;
    *op = (struct op){.flags = flags[action]};
    if (is_birth(handle) && handle->machine.draft == FILE_DRAFTED)
        op->flags |= OP_EARLY;
    if ((op->flags & OP_DRAFT) && handle->draft.key == 0)
        handle->draft.key = fs_new_key(handle->fs);
    op->draft = handle->draft.key;
    if (handle->has_mtime) {
        op->flags |= OP_MTIME;
        op->mtime = handle->mtime;
    }
    int error = 0;
    handle->work.by_name = goes_by_name(handle);
    if (handle->work.by_name)
        error = aim_at_name(handle, op);
    else
        aim_at_node(handle, op);
    if (action == FILE_DO_DRAFT || action == FILE_DO_COMMIT || action == FILE_DO_APPEND)
        put_value(handle, op, data);
    return error;
}

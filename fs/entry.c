#include "fs/entry.h"

#include <errno.h>

#include "engine/path.h"
#include "fs/owners/last.h"
#include "fs/state.h"

bool entry_is_plain(const struct inode *parent, const struct name *name)
{
    return parent->plain && name->flags.set == 0 && name->kind == NAME_NODE;
}

struct op entry_guard(struct op op, const struct name *name)
{
    name_guard_op(&name->flags, &op);
    return op;
}

static int read_name(struct fs *fs, const struct inode *parent, const char *spelling,
                     struct name *name)
{
    int error = inode_parse_name(fs, parent, spelling, name);
    if (error == 0 && inode_node(fs, parent) == NULL)
        error = ENOENT;
    return error == 0 && name->kind == NAME_CONTROL ? EPERM : error;
}

int entry_read_new_name(struct fs *fs, const struct inode *parent, const char *spelling,
                        struct name *name)
{
    int error = read_name(fs, parent, spelling, name);
    if (error != 0 || name->kind == NAME_DATA)
        return error;
    bool exists = tree_child(fs_tree(fs), inode_node(fs, parent), name->real) != NULL;
    if ((name->flags.set & NAME_LAST) || (name->misspelt && !exists))
        return EINVAL;
    struct buffer whole = {0};
    buffer_put(&whole, name->real);
    if (name->flags.set & NAME_SEQ)
        path_put_sequence(&whole, 0);
    error = errno_of(path_check_name(buffer_slice(&whole)));
    buffer_free(&whole);
    return error;
}

int entry_read_old_name(struct call *call, const struct inode *parent, const char *spelling,
                        struct name *name, struct buffer *storage)
{
    int error = read_name(call->fs, parent, spelling, name);
    if (error != 0 || !(name->flags.set & NAME_LAST))
        return error;
    if (!last_find(call->fs, parent, name->real, storage))
        return ENOENT;
    name->real = buffer_slice(storage);
    return 0;
}

#include "fs/control/paths.h"

#include <errno.h>

#include "engine/limits.h"
#include "engine/path.h"
#include "fs/call.h"

int control_path_parse(struct slice spelling, struct buffer *real, struct name *last)
{
    if (spelling.length > LIMIT_PATH_BYTES)
        return ENAMETOOLONG;
    size_t start = real->length;
    *last = (struct name){.kind = NAME_NODE};
    while (spelling.length > 0) {
        struct slice part = slice_cut(&spelling, '/');
        if (part.length == 0 || slice_is(part, "."))
            continue;
        if (last->kind == NAME_DATA || (last->flags.set & NAME_SEQ))
            return ENOTDIR;
        int error = name_parse(part, real->length == start, last);
        if (error != 0)
            return error;
        if (last->kind == NAME_CONTROL || (last->flags.set & NAME_LAST))
            return EINVAL;
        if (last->kind == NAME_NODE) {
            buffer_put_u8(real, '/');
            buffer_put(real, last->real);
        }
    }
    if (real->length == start)
        buffer_put_u8(real, '/');
    struct slice path = slice_of(real->data + start, real->length - start);
    return errno_of(path_check(path, last->flags.set & NAME_SEQ));
}

uint64_t control_nearest_node(const struct tree *tree, struct slice path)
{
    const struct node *node = tree_root(tree);
    slice_cut(&path, '/');
    for (const struct node *next; (next = tree_child(tree, node, slice_cut(&path, '/'))) != NULL;)
        node = next;
    return node->id;
}

void control_path_show(struct buffer *spelling, struct slice real)
{
    slice_cut(&real, '/');
    if (real.length == 0)
        buffer_put_u8(spelling, '/');
    for (bool in_root = true; real.length > 0; in_root = false) {
        buffer_put_u8(spelling, '/');
        name_show(spelling, slice_cut(&real, '/'), in_root);
    }
}

/* Between the ensemble's paths and the mirror's nodes. */
#include "cluster/remote/internal.h"
#include "engine/path.h"

static struct slice chroot_of(const struct remote *remote)
{
    return buffer_slice(&remote->options.ensemble->root);
}

struct slice remote_path_of_root(const struct remote *remote)
{
    return chroot_of(remote).length > 0 ? chroot_of(remote) : slice_text("/");
}

bool remote_path_is_mirrored(const struct remote *remote, struct slice path)
{
    struct slice root = chroot_of(remote);
    return path.length > 0 && path_within(path, root) &&
           (root.length > 0 || !path_within(path, slice_text(RESERVED_PATH)));
}

struct slice remote_path_in_mirror(const struct remote *remote, struct slice path)
{
    size_t skipped = chroot_of(remote).length;
    return path.length > skipped ? slice_of(path.data + skipped, path.length - skipped)
                                 : slice_text("/");
}

struct mirror_dentry remote_path_find(const struct remote *remote, struct slice path)
{
    const struct node *last;
    struct address address = {.path = remote_path_in_mirror(remote, path)};
    struct slice rest = mirror_follow(remote->tree, address, &last);
    if (rest.length == 0)
        return (struct mirror_dentry){last->parent, remote_path_name(path), last};
    bool adjacent = memchr(rest.data, '/', rest.length) == NULL;
    return (struct mirror_dentry){adjacent ? last : NULL, remote_path_name(path), NULL};
}

void remote_path_put(const struct remote *remote, struct buffer *path, const struct node *node,
                     struct slice below)
{
    buffer_put(path, chroot_of(remote));
    if (node->parent != NULL || (below.length == 0 && chroot_of(remote).length == 0))
        node_path(node, path);
    if (below.length > 0) {
        buffer_put_u8(path, '/');
        buffer_put(path, below);
    }
}

struct slice remote_path_name(struct slice path)
{
    const char *start = (const char *)memrchr(path.data, '/', path.length) + 1;
    return slice_of(start, (size_t)(path.data + path.length - start));
}

struct slice remote_path_parent(struct slice path)
{
    size_t length = path.length - remote_path_name(path).length - 1;
    return slice_of(path.data, length > 0 ? length : 1);
}

bool remote_path_name_starts(struct slice path, const char *prefix)
{
    struct slice name = remote_path_name(path);
    return name.length >= strlen(prefix) && slice_is(slice_of(name.data, strlen(prefix)), prefix);
}

/* Between the ensemble's paths and the mirror's nodes. */
#include "cluster/remote/internal.h"
#include "engine/path.h"

static struct slice chroot_of(const struct remote *remote)
{
    return buffer_slice(&remote->options.ensemble->root);
}

struct slice place_of_root(const struct remote *remote)
{
    return chroot_of(remote).length > 0 ? chroot_of(remote) : slice_text("/");
}

bool place_is_mirrored(const struct remote *remote, struct slice path)
{
    struct slice root = chroot_of(remote);
    return path.length > 0 && path_within(path, root) &&
           (root.length > 0 || !path_within(path, slice_text(RESERVED_PATH)));
}

struct slice place_in_mirror(const struct remote *remote, struct slice path)
{
    size_t skipped = chroot_of(remote).length;
    return path.length > skipped ? slice_of(path.data + skipped, path.length - skipped)
                                 : slice_text("/");
}

struct spot place_find(const struct remote *remote, struct slice path)
{
    const struct node *last;
    struct address address = {.path = place_in_mirror(remote, path)};
    struct slice rest = mirror_follow(remote->tree, address, &last);
    if (rest.length == 0)
        return (struct spot){last->parent, place_name(path), last};
    bool adjacent = memchr(rest.data, '/', rest.length) == NULL;
    return (struct spot){adjacent ? last : NULL, place_name(path), NULL};
}

void place_put(const struct remote *remote, struct buffer *path, const struct node *node,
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

struct slice place_name(struct slice path)
{
    const char *start = (const char *)memrchr(path.data, '/', path.length) + 1;
    return slice_of(start, (size_t)(path.data + path.length - start));
}

struct slice place_parent(struct slice path)
{
    size_t length = path.length - place_name(path).length - 1;
    return slice_of(path.data, length > 0 ? length : 1);
}

bool place_name_starts(struct slice path, const char *prefix)
{
    struct slice name = place_name(path);
    return name.length >= strlen(prefix) && slice_is(slice_of(name.data, strlen(prefix)), prefix);
}

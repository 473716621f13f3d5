#include "fs/control/links.h"

#include <errno.h>

#include "fs/control/paths.h"
#include "fs/control/protocol.h"

int links_parse(struct links *links, struct slice lines)
{
    int error = 0;
    for (size_t count = 0; lines.length > 0 && error == 0; count++) {
        struct name last;
        if (count == CONTROL_WATCHED_LINKS)
            return ELOOP;
        error = control_path_parse(slice_cut(&lines, '\n'), &links->paths, &last);
        buffer_put_u8(&links->paths, '\n');
    }
    return error;
}

static const struct node *first_link(const struct tree *tree, const struct caller *caller,
                                     struct slice path)
{
    const struct node *node = tree_root(tree);
    for (slice_cut(&path, '/'); node != NULL && node->type != NODE_LINK;) {
        bool goes_on = path.length > 0 && acl_allows_search(node->acl, caller);
        node = goes_on ? tree_child(tree, node, slice_cut(&path, '/')) : NULL;
    }
    return node;
}

static bool may_move_links(const struct change *change)
{
    bool of_a_node = change->kind == CHANGE_CREATED || change->kind == CHANGE_DELETED ||
                     change->kind == CHANGE_DATA;
    return change->kind == CHANGE_RENAMED || (of_a_node && change->node->type == NODE_LINK);
}

size_t links_effort(const struct links *links, const struct change *change)
{
    return may_move_links(change) ? links->paths.length : 0;
}

bool links_have_changed(struct links *links, const struct tree *tree, const struct caller *caller,
                        const struct change *change)
{
    if (change != NULL && !may_move_links(change))
        return false;
    uint64_t digest = 0;
    for (struct slice rest = buffer_slice(&links->paths); rest.length > 0;) {
        const struct node *link = first_link(tree, caller, slice_cut(&rest, '\n'));
        uint64_t facts[] = {link != NULL ? link->id : 0, link != NULL ? link->mzxid : 0};
        digest = slice_hash(slice_of(facts, sizeof facts), digest);
    }
    bool changed = digest != links->digest;
    links->digest = digest;
    return changed;
}

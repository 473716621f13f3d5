#include "tools/cli/push/pairs.h"

#include "engine/stage.h"
#include "fs/control/paths.h"
#include "tools/cli/command.h"
#include "tools/cli/progress.h"

#define NODES_PER_UPDATE 1000 /* of the progress line */

static struct slice copy_of(struct slice bytes)
{
    char *copy = reallocate(NULL, bytes.length + 1);
    slice_copy(copy, bytes);
    return slice_of(copy, bytes.length);
}

struct slice pairs_keep_acl(struct pairs *pairs, struct slice acl)
{
    if (pairs->acls.count == 0 || !slice_equal(acl, pairs->acls.items[pairs->acls.count - 1]))
        vector_append(&pairs->acls, copy_of(acl));
    return pairs->acls.items[pairs->acls.count - 1];
}

static struct subtree_node *keep_node(struct pairs *pairs, const struct subtree_node *node)
{
    struct subtree_node *kept = allocate(sizeof *kept);
    *kept = *node;
    kept->name = slice_text("");
    kept->data = copy_of(node->data);
    kept->acl = pairs_keep_acl(pairs, node->acl);
    return kept;
}

struct pair *pairs_find(const struct pairs *pairs, const struct pair *parent, struct slice name)
{
    table_for_hash (link, &pairs->by_name, slice_hash(name, (uintptr_t)parent)) {
        struct pair *pair = CONTAINER_OF(link, struct pair, link);
        if (pair->parent == parent && slice_equal(pair->name, name))
            return pair;
    }
    return NULL;
}

struct pair *pairs_child(struct pairs *pairs, struct pair *parent, struct slice name)
{
    if (parent->depth == 0 && pairs->has_reserved && slice_is(name, "zookeeper"))
        return NULL;
    struct pair *pair = pairs_find(pairs, parent, name);
    if (pair != NULL)
        return pair;
    if (parent->depth == LIMIT_DEPTH)
        fail("%s: the tree is more than %d deep", pairs_show(pairs, &pairs->top), LIMIT_DEPTH);
    pair = allocate(sizeof *pair);
    *pair = (struct pair){.parent = parent, .name = copy_of(name), .depth = parent->depth + 1};
    vector_append(&parent->children, pair);
    table_insert(&pairs->by_name, &pair->link, slice_hash(name, (uintptr_t)parent));
    return pair;
}

void pairs_want(struct pairs *pairs, struct pair *pair, const struct subtree_node *node)
{
    struct subtree_node *present = pair->present;
    pair->wanted = keep_node(pairs, node);
    if (present != NULL) {
        pair->same_data = slice_equal(present->data, node->data);
        free((void *)present->data.data);
        present->data = slice_text("");
    }
    pairs->new_bytes += pair->same_data ? 0 : node->data.length;
    if (pairs->new_bytes > LIMIT_STAGED_BYTES)
        fail("more than %d MiB differ, which is too much for one step; nothing was changed",
             LIMIT_STAGED_BYTES >> 20);
}

static void note_present(struct pairs *pairs, struct pair *pair, const struct subtree_node *node)
{
    pair->present = keep_node(pairs, node);
    bool held = node->life == LIFE_EPHEMERAL || node->locked;
    for (; held && pair != NULL && !pair->held; pair = pair->parent)
        pair->held = true;
}

static void note_wanted(struct pairs *pairs, struct pair *pair, const struct subtree_node *node)
{
    if (node->life != LIFE_EPHEMERAL)
        pairs_want(pairs, pair, node);
}

static uint64_t read_nodes(struct pairs *pairs, struct source *source,
                           void (*note)(struct pairs *, struct pair *, const struct subtree_node *))
{
    uint64_t zxid = source_next(source).zxid;
    uint64_t count = 0;
    struct pair *last = &pairs->top;
    for (struct part part; (part = source_next(source)).kind == PART_NODE;) {
        if (part.node.depth > last->depth + 1)
            continue; /* it is below one that is left alone */
        /* No transaction made it. A mount of a subtree may have an ordinary node of that name. */
        pairs->has_reserved |= part.node.depth == 1 && part.node.stat.czxid == 0 &&
                               slice_is(part.node.name, "zookeeper");
        while (last->parent != NULL && last->depth >= part.node.depth)
            last = last->parent;
        struct pair *pair = part.node.depth == 0 ? last : pairs_child(pairs, last, part.node.name);
        if (pair != NULL)
            note(pairs, last = pair, &part.node);
        if (++count % NODES_PER_UPDATE == 0)
            progress_count_nodes("reading", count);
    }
    progress_end();
    source_close(source);
    return zxid;
}

void pairs_read_present(struct pairs *pairs, const char *path)
{
    static struct source source;
    struct name last;
    source_open_subtree(&source, path, (struct moment){0}, NULL);
    pairs->path = source.path;
    control_path_parse(slice_text(pairs->path.inside), &pairs->real, &last);
    if (last.kind != NAME_NODE || last.flags.set != 0)
        fail("%s: name a file or a directory, without flags", path);
    pairs->zxid = read_nodes(pairs, &source, note_present);
}

uint64_t pairs_read_wanted(struct pairs *pairs, struct source *source)
{
    return read_nodes(pairs, source, note_wanted);
}

static void put_spelling(const struct pairs *pairs, const struct pair *pair, struct buffer *text)
{
    if (pair->parent == NULL) {
        buffer_printf(text, "%s", pairs->path.root);
        if (pairs->real.length > 1)
            control_path_show(text, buffer_slice(&pairs->real));
        return;
    }
    put_spelling(pairs, pair->parent, text);
    buffer_put_u8(text, '/');
    name_show(text, pair->name, pair->depth == 1 && pairs->real.length == 1);
}

const char *pairs_show(const struct pairs *pairs, const struct pair *pair)
{
    static struct buffer text;
    text.length = 0;
    put_spelling(pairs, pair, &text);
    return text.data;
}

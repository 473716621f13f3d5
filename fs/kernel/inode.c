#include <stdlib.h>

#include "engine/base/vector.h"
#include "fs/control/file.h"
#include "fs/kernel/value.h"
#include "fs/state.h"

#define SERIAL_OF_DATA (UINT64_C(1) << 62)
#define SERIAL_WITHOUT_NODE (UINT64_C(1) << 61)

static char *copy_text(const char *text)
{
    struct slice whole = slice_of(text, strlen(text) + 1);
    char *copy = allocate(whole.length);
    slice_copy(copy, whole);
    return copy;
}

mode_t node_file_type(const struct node *node)
{
    if (node_is_directory(node))
        return S_IFDIR;
    return node->type == NODE_LINK ? S_IFLNK : S_IFREG;
}

void node_show_name(struct buffer *spelling, const struct node *node)
{
    name_show(spelling, node_name(node), node->parent->parent == NULL);
}

struct inode *inode_from(struct fs *fs, fuse_ino_t number)
{
    return number == FUSE_ROOT_ID ? fs->inodes.root : pointer_from_kernel(number);
}

fuse_ino_t inode_number(const struct inode *inode)
{
    return inode->parent == NULL ? FUSE_ROOT_ID : (uintptr_t)inode;
}

const struct node *inode_node(const struct fs *fs, const struct inode *inode)
{
    return inode->node != 0 ? tree_node(fs_tree(fs), inode->node) : NULL;
}

bool inode_is_outrun(const struct fs *fs, const struct inode *inode)
{
    return (inode->flags.set & NAME_VERSION) && inode->node != 0 && inode_node(fs, inode) == NULL;
}

uint32_t inode_write_flags(const struct inode *inode)
{
    /* Data would otherwise turn a protocol client's empty node into a file. */
    return (inode->kind == INODE_DATA ? OP_ONLY_DIRECTORY : 0U) |
           (inode->flags.set & NAME_VERSION ? OP_VERSIONED : 0U) |
           (inode->flags.by_mzxid ? OP_BY_MZXID : 0U);
}

int inode_parse_name(const struct fs *fs, const struct inode *parent, const char *spelling,
                     struct name *name)
{
    return name_parse(slice_text(spelling), parent == fs->inodes.root, name);
}

uint64_t inode_name_key(const struct inode *parent, struct slice name)
{
    return slice_hash(name, (uintptr_t)parent);
}

struct inode *inode_new(struct fs *fs, enum inode_kind kind, mode_t type, struct inode *parent,
                        const char *name)
{
    struct inode *inode = allocate(sizeof *inode);
    inode->kind = kind;
    inode->type = type;
    inode->parent = inode_keep(parent);
    inode->name = copy_text(name);
    inode->references = 1;
    inode->serial = SERIAL_WITHOUT_NODE | ++fs->inodes.last_serial;
    inode->ownership = (struct ownership){0777, ACL_NOBODY, ACL_NOBODY};
    list_init(&inode->handles);
    list_init(&inode->locks);
    list_append(&fs->inodes.all, &inode->in_mount);
    return inode;
}

/* A counter would pile up one inode for each version that it ever had, so those are not listed. */
static bool is_listed(const struct inode *inode)
{
    return inode->node != 0 && !(inode->flags.set & NAME_VERSION);
}

ino_t inode_serial_for(const struct fs *fs, uint64_t node, enum inode_kind kind)
{
    if (kind == INODE_DATA)
        return node | SERIAL_OF_DATA;
    const struct inode *inode = inode_find(fs, node, INODE_NODE);
    if (inode == NULL)
        inode = inode_next_of(fs, node, NULL);
    return inode != NULL && inode->kind == INODE_NODE ? inode->serial : node;
}

static void attach(struct fs *fs, struct inode *inode, uint64_t node, bool plain)
{
    /* Programs compare fstat() with a later stat() to see whether their file was replaced. */
    if (inode->lookups == 0)
        inode->serial = inode_serial_for(fs, node, inode->kind);
    inode->node = node;
    inode->plain = plain;
    if (is_listed(inode))
        table_insert(&fs->inodes.by_node, &inode->by_node, node);
}

struct inode *inode_next_of(const struct fs *fs, uint64_t node, const struct inode *inode)
{
    struct table_link *link =
        inode == NULL ? table_find(&fs->inodes.by_node, node) : table_find_next(&inode->by_node);
    return link != NULL ? CONTAINER_OF(link, struct inode, by_node) : NULL;
}

bool inode_is_crowded(const struct fs *fs, uint64_t node)
{
    const struct inode *inode = inode_next_of(fs, node, NULL);
    for (size_t count = 0; inode != NULL && count < FREE_SPELLINGS; count++)
        inode = inode_next_of(fs, node, inode);
    return inode != NULL;
}

struct inode *inode_find(const struct fs *fs, uint64_t node, enum inode_kind kind)
{
    struct inode *inode = inode_next_of(fs, node, NULL);
    while (inode != NULL && !(inode->plain && inode->kind == kind))
        inode = inode_next_of(fs, node, inode);
    return inode;
}

/* One whose directory's inode was retired has to move under the new one. */
static struct inode *find_settled(const struct fs *fs, const struct node *node)
{
    struct inode *inode = inode_find(fs, node->id, INODE_NODE);
    return inode != NULL && (inode->parent == NULL || inode->parent->plain) ? inode : NULL;
}

static struct inode *settle(struct fs *fs, struct inode *parent, const struct node *node)
{
    struct buffer name = {0};
    node_show_name(&name, node);
    struct inode *inode = inode_keep(inode_find(fs, node->id, INODE_NODE));
    if (inode != NULL) {
        inode_move(fs, inode, parent, name.data);
    } else {
        inode = inode_new(fs, INODE_NODE, node_file_type(node), parent, name.data);
        attach(fs, inode, node->id, true);
        inode_remember(inode, node);
    }
    buffer_free(&name);
    return inode;
}

struct inode *inode_plain(struct fs *fs, const struct node *node)
{
    VECTOR(const struct node *) way = {0};
    struct inode *inode = NULL;
    for (; (inode = find_settled(fs, node)) == NULL; node = node->parent)
        vector_append(&way, node);
    inode_keep(inode);
    for (size_t left = way.count; left > 0; left--) {
        struct inode *parent = inode;
        inode = settle(fs, parent, way.items[left - 1]);
        inode_drop(fs, parent);
    }
    vector_free(&way);
    return inode;
}

struct inode *inode_data(struct fs *fs, struct inode *directory)
{
    struct inode *inode = NULL;
    while ((inode = inode_next_of(fs, directory->node, inode)) != NULL) {
        if (inode->kind == INODE_DATA && inode->parent == directory)
            return inode_keep(inode);
    }
    inode = inode_new(fs, INODE_DATA, S_IFREG, directory, NAME_OF_DATA);
    attach(fs, inode, directory->node, directory->plain);
    return inode;
}

struct inode *inode_flagged(struct fs *fs, struct inode *parent, const char *spelling,
                            const struct name_flags *flags, uint64_t node, mode_t type)
{
    struct inode *inode = NULL;
    while ((inode = inode_next_of(fs, node, inode)) != NULL) {
        if (inode->parent == parent && inode->type == type && !inode->gone &&
            inode->flags.set == flags->set && strcmp(inode->name, spelling) == 0)
            return inode_keep(inode);
    }
    inode = inode_new(fs, node == parent->node ? INODE_DATA : INODE_NODE, type, parent, spelling);
    inode->flags = *flags;
    attach(fs, inode, node, false);
    return inode;
}

void inode_adopt(struct fs *fs, struct inode *inode, uint64_t node)
{
    bool plain =
        inode->flags.set == 0 && inode->parent->plain && inode_find(fs, node, INODE_NODE) == NULL;
    attach(fs, inode, node, plain);
}

void inode_move(struct fs *fs, struct inode *inode, struct inode *parent, const char *name)
{
    for (const struct inode *above = parent; above != NULL; above = above->parent) {
        if (above == inode) /* a later rename, still to be replayed, sorts this out */
            return;
    }
    struct inode *old_parent = inode->parent;
    char *old_name = inode->name;
    inode->parent = inode_keep(parent);
    inode->name = copy_text(name);
    free(old_name);
    inode_drop(fs, old_parent);
}

void inode_remember(struct inode *inode, const struct node *node)
{
    inode->persistent = node->life == LIFE_PERSISTENT;
    inode->ownership = acl_ownership(node->acl, node_is_directory(node));
    inode->mtime = node->mtime;
}

static void free_inode(struct inode *inode)
{
    list_remove(&inode->in_mount);
    values_clear(inode);
    charge_set(&inode->spelling, 0);
    free(inode->last_stat);
    free(inode->name);
    free(inode);
}

struct inode *inode_keep(struct inode *inode)
{
    if (inode != NULL)
        inode->references++;
    return inode;
}

void inode_drop(struct fs *fs, struct inode *inode)
{
    while (inode != NULL && --inode->references == 0 && inode->lookups == 0) {
        struct inode *parent = inode->parent;
        if (is_listed(inode))
            table_remove(&fs->inodes.by_node, &inode->by_node);
        free_inode(inode);
        inode = parent;
    }
}

void inode_forget(struct fs *fs, struct inode *inode, uint64_t lookups)
{
    if (inode->parent == NULL)
        return;
    CHECK(lookups <= inode->lookups);
    inode_keep(inode);
    inode->lookups -= lookups;
    if (inode->lookups == 0)
        inode->seen = false;
    inode_drop(fs, inode);
}

void inodes_start(struct fs *fs)
{
    struct inodes *inodes = &fs->inodes;
    list_init(&inodes->all);
    inodes->root = inode_new(fs, INODE_NODE, S_IFDIR, NULL, ".");
    inodes->root->seen = true;
    inodes->root->lookups = 1;
    attach(fs, inodes->root, tree_root(fs_tree(fs))->id, true);
    inodes->control_directory =
        inode_new(fs, INODE_CONTROL, S_IFDIR, inodes->root, CONTROL_DIRECTORY);
    inodes->control_directory->ownership.mode = 0755;
}

void inodes_free(struct fs *fs)
{
    list_for_each (link, &fs->inodes.all)
        free_inode(CONTAINER_OF(link, struct inode, in_mount));
    table_free(&fs->inodes.by_node);
}

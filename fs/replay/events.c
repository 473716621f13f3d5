#include "fs/replay/events.h"

#include "fs/kernel/value.h"
#include "fs/state.h"

static bool is_seen(const struct fs *fs, const struct node *node)
{
    const struct inode *inode = node != NULL ? inode_find(fs, node->id, INODE_NODE) : NULL;
    return inode != NULL && inode->seen;
}

/* A watch pins its inode, so nobody watches a node unless the kernel knows it or its directory. */
static bool may_be_watched(const struct fs *fs, const struct node *node)
{
    return is_seen(fs, node) || is_seen(fs, node->parent);
}

static struct replay_dentry dentry_take(struct fs *fs, const struct node *directory,
                                        struct slice real)
{
    struct replay_dentry dentry = {.directory = inode_plain(fs, directory)};
    name_show(&dentry.name, real, directory->parent == NULL);
    return dentry;
}

/* With a replay pending on the name, the kernel's own event would not be the last one. */
static bool kernel_tells(struct fs *fs, const struct call *own, const struct node *directory,
                         struct slice real)
{
    if (own == NULL || own->raised == RAISED_NONE)
        return false;
    struct replay_dentry dentry = dentry_take(fs, directory, real);
    bool pending = replay_is_pending(fs, dentry.directory, dentry.name.data);
    dentry_free(fs, &dentry);
    return !pending && !backlog_has(fs, directory, real);
}

static void tell_inode(struct fs *fs, struct inode *inode, enum replay_kind kind,
                       const struct call *own)
{
    enum raised raised = own != NULL && own->through == inode ? own->raised : RAISED_NONE;
    if (raised == RAISED_NONE)
        replay_content(fs, inode, kind);
    else if (raised == RAISED_EARLY)
        replay_content(fs, inode, REPLAY_MODIFY);
}

/* `kind` is REPLAY_WRITE for the node's data, or REPLAY_ATTRIBUTES. */
static void hear_content(struct fs *fs, const struct node *node, enum replay_kind kind,
                         const struct call *own)
{
    struct inode *inode = NULL;
    while ((inode = inode_next_of(fs, node->id, inode)) != NULL) {
        /* Not a directory, which the replay would move from under those who are in it. */
        if (inode->flags.set != 0 && inode->seen && inode->type == S_IFREG &&
            (own == NULL || own->through != inode))
            replay_content(fs, inode, kind);
    }
    if (kind == REPLAY_WRITE && node_is_directory(node)) {
        if (is_seen(fs, node) || inode_find(fs, node->id, INODE_DATA) != NULL) {
            struct inode *directory = inode_plain(fs, node);
            inode = inode_data(fs, directory);
            inode_drop(fs, directory);
        }
    } else if (may_be_watched(fs, node)) {
        bool own_file = own != NULL && own->through != NULL && own->through->node == node->id;
        if (!own_file && backlog_wants(fs, node->parent, node_name(node)))
            backlog_note(fs, node, kind);
        else
            inode = inode_plain(fs, node);
    }
    if (inode != NULL)
        tell_inode(fs, inode, kind, own);
    inode_drop(fs, inode);
}

void events_queue(struct fs *fs, const struct node *node, unsigned kinds)
{
    if (!may_be_watched(fs, node))
        return;
    struct inode *inode = inode_plain(fs, node);
    bool made = kinds & 1U << REPLAY_CREATE;
    if (made)
        replay_create(fs, inode, dentry_take(fs, node->parent, node_name(node)));
    for (enum replay_kind kind = 0; kind < REPLAY_CONTENT_KINDS; kind++) {
        if ((kinds & 1U << kind) && (!made || inode->seen))
            replay_content(fs, inode, kind);
    }
    inode_drop(fs, inode);
}

static void announce(struct fs *fs, const struct node *node)
{
    if (may_be_watched(fs, node) && backlog_wants(fs, node->parent, node_name(node)))
        backlog_note(fs, node, REPLAY_CREATE);
    else
        events_queue(fs, node, 1U << REPLAY_CREATE);
}

static void hear_created(struct fs *fs, const struct change *change, const struct call *own)
{
    const struct node *node = change->node;
    struct inode *file = own != NULL ? own->through : NULL;
    if (file != NULL && file->node == 0)
        inode_adopt(fs, file, node->id);
    bool same = file == NULL || (file->node == node->id && file->plain);
    if (same && kernel_tells(fs, own, node->parent, node_name(node))) {
        if (file != NULL)
            tell_inode(fs, file, REPLAY_WRITE, own);
    } else {
        announce(fs, node);
    }
}

/* For a file that is not open, the copy only saves a second lookup, and must crowd out nothing. */
static void keep_last_value(const struct fs *fs, struct inode *inode, const struct node *node)
{
    const struct account *account = inode->values.account;
    size_t margin = list_is_empty(&inode->handles) ? USER_BYTES / 2 : 0;
    bool copied = inode->recent[0] != NULL && inode->recent[0]->mzxid == node->mzxid;
    inode->value_lost = !copied && account != NULL && node->data_length > SMALL_BYTES &&
                        !account_has_room(account, node->data_length + margin);
    if (!inode->value_lost)
        value_of_node(fs, inode, node);
}

/* Keeps what the node's inodes still show while they are open, and tells those of flagged names. */
static void bury(struct fs *fs, const struct node *node, const struct call *own)
{
    struct inode *inode = NULL;
    while ((inode = inode_next_of(fs, node->id, inode)) != NULL) {
        inode_remember(inode, node);
        if (inode->last_stat == NULL)
            inode->last_stat = allocate(sizeof *inode->last_stat);
        tree_stat(fs_tree(fs), node, inode->last_stat);
        inode->deleted_here = own != NULL && own->kernel != NULL;
        if (inode->type != S_IFDIR && inode->seen)
            keep_last_value(fs, inode, node);
        if (own != NULL && own->through == inode)
            inode->gone = true;
        else if (inode->flags.set != 0 && inode->seen && !inode->gone)
            replay_delete(fs, inode, dentry_of_inode(fs, inode));
    }
}

/* Returns a reference to the inode that the replay should remove, or NULL if it need not. */
static struct inode *retire_node(struct fs *fs, const struct node *node, bool kernel_knows)
{
    struct inode *inode = inode_find(fs, node->id, INODE_NODE);
    if (kernel_knows && inode != NULL) {
        inode->plain = false;
        inode->gone = true;
    }
    if (kernel_knows || (inode == NULL && !may_be_watched(fs, node)))
        return NULL;
    inode = inode != NULL ? inode_keep(inode) : inode_plain(fs, node);
    inode->plain = false;
    return inode;
}

/* Is the node's removal from its name to be left to a backlog? It follows its own backlog. */
static bool leaves_later(const struct fs *fs, const struct node *node)
{
    const struct inode *inode = inode_find(fs, node->id, INODE_NODE);
    return (inode != NULL && inode->backlog != NULL) ||
           backlog_wants(fs, node->parent, node_name(node));
}

/* `type` is what the node has been under that name. */
static void note_removal(struct fs *fs, const struct node *node, mode_t type,
                         const struct node *directory, struct slice name)
{
    struct inode *inode = inode_find(fs, node->id, INODE_NODE);
    if (inode != NULL || is_seen(fs, directory) || backlog_has(fs, directory, name))
        backlog_note_removal(fs, directory, name, type, inode);
    if (inode != NULL)
        inode->plain = false;
}

static void remove_name(struct fs *fs, const struct node *node, mode_t type, bool kernel_knows)
{
    if (!kernel_knows && leaves_later(fs, node)) {
        note_removal(fs, node, type, node->parent, node_name(node));
        return;
    }
    struct inode *inode = retire_node(fs, node, kernel_knows);
    if (inode != NULL) {
        if (inode->lookups == 0)
            inode->type = type;
        replay_delete(fs, inode, dentry_take(fs, node->parent, node_name(node)));
    }
    inode_drop(fs, inode);
}

static void hear_deleted(struct fs *fs, const struct node *node, const struct call *own)
{
    bury(fs, node, own);
    remove_name(fs, node, node_file_type(node),
                kernel_tells(fs, own, node->parent, node_name(node)));
}

/* In a backlog a rename is a deletion and a creation. That ends the watches on the node, and the
 * use of it as a working directory, so one that the kernel knows passes the backlog if it can. */
static bool moves_later(const struct fs *fs, const struct change *change)
{
    const struct node *node = change->node;
    const struct inode *inode = inode_find(fs, node->id, INODE_NODE);
    bool passes = inode != NULL && inode->seen && inode->jobs < BACKLOG_FEW;
    bool (*holds_back)(const struct fs *, const struct node *, struct slice) =
        passes ? backlog_has : backlog_wants;
    return holds_back(fs, change->old_parent, change->old_name) ||
           holds_back(fs, node->parent, node_name(node));
}

static void replay_renamed(struct fs *fs, const struct change *change, struct inode *replaced)
{
    const struct node *node = change->node;
    struct inode *inode = inode_keep(inode_find(fs, node->id, INODE_NODE));
    if (inode == NULL && replaced == NULL && !is_seen(fs, node->parent) &&
        !is_seen(fs, change->old_parent))
        return;
    struct replay_dentry from = dentry_take(fs, change->old_parent, change->old_name);
    if (inode == NULL) {
        inode = inode_plain(fs, node);
        inode_move(fs, inode, from.directory, from.name.data);
    }
    replay_rename(fs, inode, from, dentry_take(fs, node->parent, node_name(node)), replaced);
    inode_drop(fs, inode);
}

static void follow_rename(struct fs *fs, struct inode *inode, const struct node *node)
{
    struct replay_dentry to = dentry_take(fs, node->parent, node_name(node));
    inode_move(fs, inode, to.directory, to.name.data);
    dentry_free(fs, &to);
}

static void hear_renamed(struct fs *fs, const struct change *change, const struct call *own)
{
    const struct node *node = change->node;
    /* The kernel is about to leave the source's entry under a flagged name. */
    struct inode *source = inode_find(fs, node->id, INODE_NODE);
    if (own != NULL && source != NULL && own->through == source) {
        source->gone = true;
        source->plain = false;
    }

    bool told = kernel_tells(fs, own, change->old_parent, change->old_name) &&
                kernel_tells(fs, own, node->parent, node_name(node));
    const struct node *old = change->replaced;
    if (old != NULL)
        bury(fs, old, own);
    if (!told && moves_later(fs, change)) {
        if (old != NULL)
            note_removal(fs, old, node_file_type(old), node->parent, node_name(node));
        note_removal(fs, node, node_file_type(node), change->old_parent, change->old_name);
        if (is_seen(fs, node->parent))
            backlog_note(fs, node, REPLAY_CREATE);
        return;
    }
    struct inode *replaced = old != NULL ? retire_node(fs, old, told) : NULL;
    if (!told)
        replay_renamed(fs, change, replaced);
    else if (source != NULL)
        follow_rename(fs, source, node);
    inode_drop(fs, replaced);
}

/* To the kernel it is another inode. */
static void hear_retyped(struct fs *fs, const struct node *node)
{
    const struct inode *old = inode_find(fs, node->id, INODE_NODE);
    mode_t other = node_is_directory(node) ? S_IFREG : S_IFDIR;
    remove_name(fs, node, old != NULL ? old->type : other, false);
    announce(fs, node);
}

void events_hear(struct fs *fs, const struct change *change, const struct call *own)
{
    switch (change->kind) {
    case CHANGE_CREATED:
        hear_created(fs, change, own);
        break;
    case CHANGE_DELETED:
        hear_deleted(fs, change->node, own);
        break;
    case CHANGE_DATA:
        hear_content(fs, change->node, REPLAY_WRITE, own);
        break;
    case CHANGE_ACL:
    case CHANGE_MTIME:
        hear_content(fs, change->node, REPLAY_ATTRIBUTES, own);
        break;
    case CHANGE_RENAMED:
        hear_renamed(fs, change, own);
        break;
    case CHANGE_RETYPED:
        hear_retyped(fs, change->node);
        break;
    default:
        break;
    }
}

#include <stdlib.h>

#include "fs/replay/events.h"
#include "fs/state.h"

struct backlog {
    struct inode *directory;
    struct table by_name;
    struct list notes; /* in the order of their last changes */
    struct list link;
};

struct name_note {
    struct table_link by_name;
    struct list link;
    struct inode *removed; /* the inode of what a watcher last heard of there, if it had one */
    uint16_t removed_type; /* 0 unless that has left the name */
    uint16_t length;
    uint8_t kinds; /* a bit for each replay_kind that is owed for the node that is there now */
    char name[];
};

static struct name_note *find_note(const struct backlog *backlog, struct slice name)
{
    table_for_hash (link, &backlog->by_name, inode_name_key(backlog->directory, name)) {
        struct name_note *note = CONTAINER_OF(link, struct name_note, by_name);
        if (slice_equal(slice_of(note->name, note->length), name))
            return note;
    }
    return NULL;
}

static const struct inode *inode_of(const struct fs *fs, const struct node *directory)
{
    return directory != NULL ? inode_find(fs, directory->id, INODE_NODE) : NULL;
}

bool backlog_has(const struct fs *fs, const struct node *directory, struct slice name)
{
    const struct inode *inode = inode_of(fs, directory);
    return inode != NULL && inode->backlog != NULL && find_note(inode->backlog, name) != NULL;
}

bool backlog_wants(const struct fs *fs, const struct node *directory, struct slice name)
{
    const struct inode *inode = inode_of(fs, directory);
    if (inode == NULL)
        return false;
    return (fs->replay.count >= REPLAY_BACKLOG &&
            (inode->jobs >= BACKLOG_FEW || replay_weight(inode, BACKLOG_FEW) == BACKLOG_FEW)) ||
           (inode->backlog != NULL && (inode->backlog->by_name.count >= BACKLOG_FEW ||
                                       find_note(inode->backlog, name) != NULL));
}

static void free_note(struct fs *fs, struct backlog *backlog, struct name_note *note)
{
    table_remove(&backlog->by_name, &note->by_name);
    list_remove(&note->link);
    inode_drop(fs, note->removed);
    free(note);
}

static void free_backlog(struct fs *fs, struct backlog *backlog)
{
    list_for_each (link, &backlog->notes)
        free_note(fs, backlog, CONTAINER_OF(link, struct name_note, link));
    table_free(&backlog->by_name);
    list_remove(&backlog->link);
    backlog->directory->backlog = NULL;
    inode_drop(fs, backlog->directory);
    free(backlog);
}

static void queue_removal(struct fs *fs, struct inode *directory, struct name_note *note)
{
    struct inode *inode = note->removed;
    bool watched = directory->seen || (inode != NULL && inode->seen);
    if (note->removed_type != 0 && watched && !directory->gone) {
        struct replay_dentry at = {.directory = inode_keep(directory)};
        name_show(&at.name, slice_of(note->name, note->length), directory->parent == NULL);
        if (inode == NULL)
            inode = inode_new(fs, INODE_MADE_UP, note->removed_type, directory, at.name.data);
        replay_delete(fs, inode, at);
    }
    inode_drop(fs, inode);
    note->removed = NULL;
}

/* The events of a deleted directory's names come before its own. */
static void queue_first_note(struct fs *fs, struct backlog *backlog)
{
    struct name_note *note = CONTAINER_OF(list_pop(&backlog->notes), struct name_note, link);
    if (note->removed != NULL && note->removed->backlog != NULL) {
        list_append(&backlog->notes, &note->link);
        return;
    }
    queue_removal(fs, backlog->directory, note);
    const struct node *directory = note->kinds != 0 ? inode_node(fs, backlog->directory) : NULL;
    struct slice name = slice_of(note->name, note->length);
    const struct node *node = directory != NULL ? tree_child(fs_tree(fs), directory, name) : NULL;
    if (node != NULL)
        events_queue(fs, node, note->kinds);
    free_note(fs, backlog, note);
}

static void drain(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    struct backlogs *backlogs = &fs->backlogs;
    /* Others may keep the queue long, so now and then a note goes into it all the same. */
    bool moves = fs->replay.finished - backlogs->finished >= BACKLOG_QUEUED;
    if (moves)
        backlogs->finished = fs->replay.finished;
    for (int count = 0; count < BACKLOG_NOTES_PER_TICK && !list_is_empty(&backlogs->all); count++) {
        if (fs->replay.count >= BACKLOG_QUEUED && !(moves && count == 0))
            break;
        struct backlog *backlog = CONTAINER_OF(list_pop(&backlogs->all), struct backlog, link);
        list_append(&backlogs->all, &backlog->link);
        if (list_is_empty(&backlog->notes))
            free_backlog(fs, backlog);
        else
            queue_first_note(fs, backlog);
    }
    if (!list_is_empty(&backlogs->all))
        fs_tick(fs, timer, drain, WAIT_TICK_MS);
}

static struct backlog *need_backlog(struct fs *fs, const struct node *directory)
{
    struct inode *inode = inode_plain(fs, directory);
    if (inode->backlog == NULL) {
        inode->backlog = allocate(sizeof *inode->backlog);
        inode->backlog->directory = inode_keep(inode);
        list_init(&inode->backlog->notes);
        list_append(&fs->backlogs.all, &inode->backlog->link);
        fs_tick(fs, &fs->backlogs.timer, drain, WAIT_TICK_MS);
    }
    struct backlog *backlog = inode->backlog;
    inode_drop(fs, inode);
    return backlog;
}

static struct name_note *renew_note(struct backlog *backlog, struct slice name)
{
    struct name_note *note = find_note(backlog, name);
    if (note == NULL) {
        note = allocate(sizeof *note + name.length);
        note->length = (uint16_t)name.length;
        slice_copy(note->name, name);
        table_insert(&backlog->by_name, &note->by_name, inode_name_key(backlog->directory, name));
    }
    list_remove(&note->link);
    list_append(&backlog->notes, &note->link);
    return note;
}

void backlog_note(struct fs *fs, const struct node *node, enum replay_kind kind)
{
    renew_note(need_backlog(fs, node->parent), node_name(node))->kinds |= (uint8_t)(1U << kind);
}

void backlog_note_removal(struct fs *fs, const struct node *directory, struct slice name,
                          mode_t type, struct inode *inode)
{
    struct backlog *backlog = need_backlog(fs, directory);
    struct name_note *note = renew_note(backlog, name);
    bool known = !(note->kinds & 1U << REPLAY_CREATE) || (inode != NULL && inode->seen);
    note->kinds = 0;
    if (known) {
        queue_removal(fs, backlog->directory, note); /* of an earlier node of that name */
        note->removed = inode_keep(inode);
        note->removed_type = (uint16_t)type;
    } else if (note->removed_type == 0) {
        free_note(fs, backlog, note);
    }
}

const struct inode *backlog_next_directory(const struct fs *fs)
{
    const struct list *all = &fs->backlogs.all;
    return list_is_empty(all) ? NULL : CONTAINER_OF(all->next, struct backlog, link)->directory;
}

void backlogs_free(struct fs *fs)
{
    list_for_each (link, &fs->backlogs.all)
        free_backlog(fs, CONTAINER_OF(link, struct backlog, link));
}

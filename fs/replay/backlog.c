#include <stdlib.h>

#include "fs/replay/events.h"
#include "fs/state.h"

#define OVERFLOW_NAME "overflow@seq" /* no node is shown under it; its note has an empty name */

struct backlog {
    struct inode *directory;
    struct table by_name;
    struct list notes; /* in the order of their creations, or else of their last changes */
    size_t ghost_bytes;
    bool flooded; /* and not only holding the removal of a directory that has a backlog */
    struct list link;
};

struct name_note {
    struct table_link by_name;
    struct list link;
    struct inode *removed; /* the inode of what a watcher last heard of there, if it had one */
    uint16_t removed_type; /* 0 unless that has left the name */
    uint16_t ghost_type;   /* 0 unless this is the creation of a node that has gone again */
    uint16_t length;
    uint8_t kinds; /* a bit for each replay_kind that is owed for the node that is there now */
    char name[];
};

static struct slice note_name(const struct name_note *note)
{
    return slice_of(note->name, note->length);
}

static size_t note_bytes(const struct name_note *note)
{
    return sizeof *note + note->length;
}

/* A name has at most one ghost, and one other note. */
static struct name_note *find_note(const struct backlog *backlog, struct slice name, bool ghost)
{
    table_for_hash (link, &backlog->by_name, inode_name_key(backlog->directory, name)) {
        struct name_note *note = CONTAINER_OF(link, struct name_note, by_name);
        if ((note->ghost_type != 0) == ghost && slice_equal(note_name(note), name))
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
    return inode != NULL && inode->backlog != NULL &&
           find_note(inode->backlog, name, false) != NULL;
}

/* Once it is, all its changes wait their turn until the last note has gone. */
static bool is_flooded(const struct fs *fs, const struct inode *directory)
{
    const struct backlog *backlog = directory->backlog;
    if (backlog != NULL && backlog->flooded && !list_is_empty(&backlog->notes))
        return true;
    return fs->replay.count >= REPLAY_BACKLOG &&
           (directory->jobs >= BACKLOG_FEW || replay_weight(directory, BACKLOG_FEW) == BACKLOG_FEW);
}

bool backlog_wants(const struct fs *fs, const struct node *directory, struct slice name)
{
    const struct inode *inode = inode_of(fs, directory);
    return inode != NULL && (is_flooded(fs, inode) || backlog_has(fs, directory, name));
}

static void free_note(struct fs *fs, struct backlog *backlog, struct name_note *note)
{
    if (note->ghost_type != 0) {
        backlog->ghost_bytes -= note_bytes(note);
        fs->backlogs.ghost_bytes -= note_bytes(note);
    }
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

/* Queues a job for a node that is no longer at the note's name. `inode` is its own, or NULL. */
static void queue_absent(struct fs *fs, struct inode *directory, const struct name_note *note,
                         void (*queue)(struct fs *, struct inode *, struct replay_dentry),
                         mode_t type, struct inode *inode)
{
    bool watched = directory->seen || (inode != NULL && inode->seen);
    if (type == 0 || !watched || directory->gone)
        return;
    struct replay_dentry at = {.directory = inode_keep(directory)};
    if (note->length > 0)
        name_show(&at.name, note_name(note), directory->parent == NULL);
    else
        buffer_printf(&at.name, OVERFLOW_NAME);
    inode = inode_keep(inode) ?: inode_new(fs, INODE_MADE_UP, type, directory, at.name.data);
    queue(fs, inode, at);
    inode_drop(fs, inode);
}

static void queue_removal(struct fs *fs, struct inode *directory, struct name_note *note)
{
    queue_absent(fs, directory, note, replay_delete, note->removed_type, note->removed);
    inode_drop(fs, note->removed);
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
    mode_t came = note->length > 0 ? note->ghost_type : note->removed_type;
    queue_absent(fs, backlog->directory, note, replay_create, came, NULL);
    queue_removal(fs, backlog->directory, note);
    const struct node *directory = note->kinds != 0 ? inode_node(fs, backlog->directory) : NULL;
    const struct node *node =
        directory != NULL ? tree_child(fs_tree(fs), directory, note_name(note)) : NULL;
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
    backlog->flooded = is_flooded(fs, inode);
    inode_drop(fs, inode);
    return backlog;
}

static struct name_note *need_note(struct backlog *backlog, struct slice name)
{
    struct name_note *note = find_note(backlog, name, false);
    if (note == NULL) {
        note = allocate(sizeof *note + name.length);
        note->length = (uint16_t)name.length;
        slice_copy(note->name, name);
        table_insert(&backlog->by_name, &note->by_name, inode_name_key(backlog->directory, name));
        list_append(&backlog->notes, &note->link);
    }
    return note;
}

static void move_last(struct backlog *backlog, struct name_note *note)
{
    list_remove(&note->link);
    list_append(&backlog->notes, &note->link);
}

static bool owes_creation(const struct name_note *note)
{
    return note->kinds & 1U << REPLAY_CREATE;
}

void backlog_note(struct fs *fs, const struct node *node, enum replay_kind kind)
{
    struct backlog *backlog = need_backlog(fs, node->parent);
    struct name_note *note = need_note(backlog, node_name(node));
    /* The name is back, so nobody need hear of the node that came and went before. */
    bool returns = kind == REPLAY_CREATE && note->removed_type != 0 && note->removed == NULL;
    struct name_note *ghost = returns ? find_note(backlog, node_name(node), true) : NULL;
    if (ghost != NULL) {
        free_note(fs, backlog, ghost);
        note->removed_type = 0;
    }
    if (!owes_creation(note))
        move_last(backlog, note);
    note->kinds |= (uint8_t)(1U << kind);
}

static bool make_ghost(struct fs *fs, struct backlog *backlog, struct name_note *note, mode_t type)
{
    size_t bytes = note_bytes(note);
    if (backlog->ghost_bytes + bytes > BACKLOG_GHOST_BYTES ||
        fs->backlogs.ghost_bytes + bytes > ALL_GHOST_BYTES)
        return false;
    backlog->ghost_bytes += bytes;
    fs->backlogs.ghost_bytes += bytes;
    note->ghost_type = (uint16_t)type;
    note->kinds = 0;
    return true;
}

void backlog_note_removal(struct fs *fs, const struct node *directory, struct slice name,
                          mode_t type, struct inode *inode)
{
    struct backlog *backlog = need_backlog(fs, directory);
    struct name_note *note = need_note(backlog, name);
    if (owes_creation(note) && note->removed_type == 0 && make_ghost(fs, backlog, note, type))
        note = need_note(backlog, name);
    bool known = !owes_creation(note) || (inode != NULL && inode->seen);
    note->kinds = 0;
    move_last(backlog, note);
    if (known) {
        queue_removal(fs, backlog->directory, note); /* of an earlier node of that name */
        note->removed = inode_keep(inode);
        note->removed_type = (uint16_t)type;
    } else if (note->removed_type == 0) {
        free_note(fs, backlog, note);
        need_note(backlog, slice_text(""))->removed_type = S_IFREG;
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

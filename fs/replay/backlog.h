/* Changes can come far faster than their events can be raised. While the replay's queue is long, a
 * directory with several jobs in it gets a backlog: one note for each name that has changed,
 * however often. A note becomes the events that lead from what a watcher last heard to what is
 * there now.
 *
 * So the queue stays short, and other directories' events pass the flood. The notes are bounded by
 * the names that a watcher has heard of, and those that exist now.
 *
 * A name that comes and goes is neither. The note of its creation keeps its place as a ghost, and
 * another note tells of its removal. Ghosts have a budget. One note of overflow stands for all the
 * names that find no room, so that a watcher knows that it has missed some. */
#pragma once

#include <uv.h>

#include "fs/kernel/inode.h"

struct backlogs {
    struct list all;   /* they take turns */
    uint64_t finished; /* the replay's count of jobs, when a note last had to go */
    size_t ghost_bytes;
    uv_timer_t timer;
};

/* A name is the real one. `directory` may be NULL, as the root's is. */
bool backlog_has(const struct fs *fs, const struct node *directory, struct slice name);

/* Must a change to the name be noted here, and not be queued? */
bool backlog_wants(const struct fs *fs, const struct node *directory, struct slice name);

/* `kind` is REPLAY_CREATE, REPLAY_WRITE or REPLAY_ATTRIBUTES. */
void backlog_note(struct fs *fs, const struct node *node, enum replay_kind kind);

/* What had that type has left the name. `inode` is its own, or NULL if it had none. */
void backlog_note_removal(struct fs *fs, const struct node *directory, struct slice name,
                          mode_t type, struct inode *inode);

/* The directory whose turn is next, or NULL if there is no backlog. */
const struct inode *backlog_next_directory(const struct fs *fs);

void backlogs_free(struct fs *fs);

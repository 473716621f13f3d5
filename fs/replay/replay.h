/* Raising inotify events for changes that the kernel did not see.
 *
 * FUSE has no way to ask for an event. So a separate process makes the matching system call on the
 * mount, one job at a time and in commit order. Its requests are recognised by pid, shown the tree
 * as it was just before the change, and answered with success without anything being done. That
 * also drops the kernel's stale entries. No reply may wait for a replay without a bound, since the
 * process can be stuck behind that very call's directory lock. */
#pragma once

#include "cluster/net/loop.h"
#include "fs/kernel/inode.h"
#include "fs/replay/protocol.h"

/* It owns a reference to the directory, and the name, which a NUL follows. */
struct place {
    struct inode *directory;
    struct buffer name;
};

/* Where the replay finds the inode. */
struct place place_of_inode(struct fs *fs, struct inode *inode);
void place_free(struct fs *fs, struct place *place);

static inline bool place_is(const struct place *place, const struct inode *directory,
                            const char *name)
{
    return place->directory == directory && strcmp(place->name.data, name) == 0;
}

struct replay {
    struct list jobs; /* the first may be running */
    size_t count;
    struct table names; /* that a queued job makes, removes or moves */
    bool running;
    uint64_t finished;
    uint64_t modified_at; /* when a REPLAY_MODIFY last began, in monotonic ms */
    uv_timer_t pace;
    struct deferred next;
    struct place versioned[VERSIONED_NAMES]; /* a ring */
    size_t last_versioned;
    /* Shown for a new node that nobody has looked up, so the kernel keeps no inode of it. */
    struct inode *blank_file;
    struct inode *blank_directory;

    struct replayer *replayer; /* NULL while there is no process */
    pid_t pid;
    uv_timer_t timer; /* for another attempt, or another process */
};

void replay_start(struct fs *fs);
bool replayer_start(struct fs *fs, struct failure *failure);
void replay_stop(struct fs *fs);

/* Each takes over the places, and takes its own references to the inodes. */
void replay_create(struct fs *fs, struct inode *inode, struct place at);
void replay_delete(struct fs *fs, struct inode *inode, struct place at);
void replay_rename(struct fs *fs, struct inode *inode, struct place from, struct place to,
                   struct inode *replaced);
void replay_content(struct fs *fs, struct inode *inode, enum replay_kind kind);

/* The kernel would keep each "f@version=N", and its inode, until memory ran short. This has it drop
 * the name once it is no longer among the latest. */
void replay_forget_later(struct fs *fs, struct inode *directory, const char *name);

/* While it is, the name must not be cached: the replay has to look it up for itself. */
bool replay_is_pending(const struct fs *fs, const struct inode *directory, const char *name);

/* The kernel is making this name, so it has no stale entry for it. */
void replay_name_is_free(struct fs *fs, const struct inode *directory, const char *name);

bool replay_is_process(const struct fs *fs, pid_t pid);
bool replay_is_caller(fuse_req_t request);

/* Each returns true if it has answered, which it does for the replay process only. */
bool replay_answers_lookup(fuse_req_t request, fuse_ino_t parent, const char *name);
bool replay_answers_make(fuse_req_t request, fuse_ino_t parent, const char *name,
                         struct fuse_file_info *file);
bool replay_answers_remove(fuse_req_t request, fuse_ino_t parent, const char *name);
bool replay_answers_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
bool replay_answers_setattr(fuse_req_t request, fuse_ino_t number);

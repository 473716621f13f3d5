/* Raising inotify events for changes that the kernel did not see.
 *
 * FUSE has no way to ask for an event. So a separate process makes the matching system call on the
 * mount, one job at a time and in commit order. Its requests are recognised by pid, shown the tree
 * as it was just before the change, and answered with success without anything being done. No
 * reply may wait for a replay without a bound, since the
 * process can be stuck behind that very call's directory lock. */
#pragma once

#include <linux/fuse.h>

#include "cluster/net/loop.h"
#include "fs/kernel/inode.h"
#include "fs/replay/protocol.h"

/* A name in a directory, as the kernel has it. It owns a reference to the directory, and the name,
 * which a NUL follows. */
struct replay_dentry {
    struct inode *directory;
    struct buffer name;
};

/* Where the replay finds the inode. */
struct replay_dentry dentry_of_inode(struct fs *fs, struct inode *inode);
void dentry_free(struct fs *fs, struct replay_dentry *dentry);

static inline bool dentry_is(const struct replay_dentry *dentry, const struct inode *directory,
                             const char *name)
{
    return dentry->directory == directory && strcmp(dentry->name.data, name) == 0;
}

struct replay {
    struct list jobs;   /* the first may be running */
    size_t count;       /* the sum of their weights */
    struct table names; /* that a queued job makes, removes or moves */
    bool running;
    uint64_t finished;
    uint64_t modified_at; /* when a REPLAY_MODIFY last began, in monotonic ms */
    uv_timer_t pace;
    struct deferred next;
    struct replay_dentry versioned[VERSIONED_NAMES]; /* a ring */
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

/* Each takes over the dentries, and takes its own references to the inodes. */
void replay_create(struct fs *fs, struct inode *inode, struct replay_dentry at);
void replay_delete(struct fs *fs, struct inode *inode, struct replay_dentry at);
void replay_rename(struct fs *fs, struct inode *inode, struct replay_dentry from,
                   struct replay_dentry to, struct inode *replaced);
void replay_content(struct fs *fs, struct inode *inode, enum replay_kind kind);

/* The kernel would keep each "f@version=N" that is looked up, and its inode, until memory ran
 * short. This has it drop such a name once it is no longer among the latest, and likewise the
 * flagged names of a node that has very many. */
void replay_hear_lookup(struct fs *fs, struct inode *directory, const char *name);

/* How many jobs one for that inode counts as, up to `most`. The process walks its whole path. */
size_t replay_weight(const struct inode *inode, size_t most);

/* Is a job queued that makes, removes or moves the name? */
bool replay_is_pending(const struct fs *fs, const struct inode *directory, const char *name);

/* Must another process's request, which has waited for that many ms, wait on for a job? */
bool replay_delays(struct fs *fs, const struct fuse_in_header *header, uint64_t waited);

/* The server of the replay process's requests, and the handle of every file that it opens. */
extern const struct fuse_lowlevel_ops replay_operations;
#define REPLAY_FILE_HANDLE 0

/* Open files. All of them bypass the page cache, which is shared and could mix two versions.
 *
 * A reader keeps one value for each pass. A writer builds a new value in `next`, which is committed
 * when its opener closes it, at fsync, before an unlock or a rename, or at the last close. A shell
 * ignores an error from close, so each of its writes is first stored as a draft. */
#pragma once

#include "fs/kernel/inode.h"
#include "fs/request.h"

enum handle_state {
    HANDLE_CLEAN,   /* a write would change the file's present value */
    HANDLE_BLANK,   /* a write would start from nothing, but the truncation itself is settled */
    HANDLE_EMPTIED, /* by O_TRUNC, and not written yet */
    HANDLE_WRITTEN,
};

enum store_kind {
    STORE_BIRTH, /* make the file, empty, unless it exists by now */
    STORE_VALUE,
    STORE_DRAFT,
    STORE_APPEND, /* what is in `next` */
};

/* Must answer the call, or pass it on. */
typedef void handle_stored(struct handle *handle, struct call *call, int error);

struct handle {
    struct fs *fs;
    struct inode *inode;
    int flags; /* of open() */
    uint64_t opened_at;
    struct fuse_ctx opener;
    struct list on_inode;
    struct list in_mount;

    struct value *pinned;
    bool at_end; /* the last read found nothing */

    /* The rest is only for handles that write or create. */
    pid_t process;     /* the opener's; 0 if it cannot be seen */
    pid_t last_writer; /* a thread */
    bool by_shell;
    struct buffer identities;
    uint64_t directory; /* and the real name, at the open */
    struct buffer name;
    struct owner owner; /* for @ephemeral and @seq */

    enum handle_state state;
    struct buffer next;
    bool has_mtime; /* the writer chose `mtime` */
    int64_t mtime;
    int64_t version;       /* that @version expects */
    uint64_t opened_mzxid; /* of the value that O_TRUNC discarded */
    int failure;           /* once set, the new value is lost and writes fail */

    uint64_t draft; /* its key, or 0 */
    uint64_t draft_session;
    bool draft_in_step; /* the draft is `next`, but for the piece being written */
    size_t piece_offset;
    size_t piece_length;

    bool creator;   /* it made the unborn inode */
    bool confirmed; /* the cluster has seen this handle's node alive since the open */
    bool fenced;    /* its opener was, and may only take a lock through it */
    bool locked;    /* has been, at some time */
    bool remade;    /* the node turned out to be gone, so `node` stands in for the inode's */
    uint64_t node;

    bool busy; /* storing; its other requests wait meanwhile */
    enum store_kind storing;
    bool by_name; /* as a create, not as a write of the node */
    handle_stored *stored;
    struct inode *closed_in; /* the directory that waits for its last close to be committed */

    struct table_link unborn_link; /* listed while `expected` */
    bool expected;
    struct list young; /* in handles.young until EARLY_BIRTH_MS has passed */
};

struct handles {
    struct list all;
    struct table unborn; /* by directory and real name */
    struct list young;
    uv_timer_t timer;
};

void handles_start(struct fs *fs);
void handles_free(struct fs *fs);

/* Is that thread the opener's, or the last that wrote? */
bool handle_is_used_by(const struct handle *handle, pid_t thread);

static inline bool handle_has_new_value(const struct handle *handle)
{
    return handle->state >= HANDLE_EMPTIED && handle->failure == 0;
}

/* Has it still to make its file? */
static inline bool handle_is_unborn(const struct handle *handle)
{
    return handle->creator && handle->inode->node == 0 && !handle->inode->deleted_here;
}

/* Closing a descriptor that only reads stores nothing, and ends no lock that was taken through
 * another descriptor. */
static inline bool handle_ignores_flush(const struct handle *handle)
{
    return (handle->flags & O_ACCMODE) == O_RDONLY && !handle->creator;
}

bool handles_are_busy(const struct inode *inode);

/* A change of the node that came through this mount has shown that its opens were not late. */
void handles_confirm(struct fs *fs, uint64_t node);

/* After the session is lost: the handles of those who are fenced now take no more writes. */
void handles_fence(struct fs *fs);

/* store.c */

/* `stored` runs exactly once, perhaps before this returns. The handle must not be busy. */
void handle_store(struct handle *handle, struct call *call, enum store_kind kind,
                  handle_stored *stored);

/* Commits what was written, or else makes the file if it is unborn, or else does nothing. */
void handle_publish(struct handle *handle, struct call *call, handle_stored *stored);

/* Submits what the caller has written to the inode, ahead of whatever it submits next. */
void handles_publish_for(struct inode *inode, struct fuse_ctx caller);

/* A handle_stored that answers with the error, or with success. */
handle_stored handle_finish;

/* Discards the new value, and makes later writes fail with `error`. */
void handle_fail(struct handle *handle, int error);

/* write.c */

/* Commits a truncation or creation that no write followed, unless a later write has replaced it. */
void handle_settle(struct handle *handle, struct call *call, handle_stored *stored);

/* ftruncate(): part of the new value. Returns 0 or an errno. */
int handle_resize(struct handle *handle, pid_t thread, size_t size);

/* unborn.c: new files that are not in the tree yet. */

void unborn_expect(struct handle *handle, struct slice real);
void unborn_forget(struct handle *handle);

/* The unborn file of that spelling that the thread's own process has open, or NULL. */
struct handle *unborn_find(struct fs *fs, const struct inode *parent, const char *spelling,
                           pid_t thread);

/* Is someone else about to make that name? Its CREATE event is out, so a lookup should wait. */
bool unborn_is_due(struct fs *fs, const struct inode *parent, const char *spelling, pid_t thread);

/* Open files. All of them bypass the page cache, which is shared and could mix two versions.
 *
 * A reader keeps one value for each pass. A writer collects a patch, and machine.h decides when
 * that is stored. */
#pragma once

#include "fs/files/machine.h"
#include "fs/files/patch.h"
#include "fs/kernel/inode.h"
#include "fs/owners/ancestry.h"
#include "fs/request.h"

/* Must answer the call, or pass it on. */
typedef void handle_done(struct handle *handle, struct call *call, int error);

/* Who opened a file to write or create it, and what they asked for. */
struct writer {
    pid_t process; /* 0 if it cannot be seen */
    struct buffer identities;
    uint64_t directory; /* and the real name, at the open */
    struct buffer name;
    struct owner owner;          /* for @ephemeral and @seq */
    struct name_flags guard;     /* the name's, with the version that the next commit expects */
    pid_t older_child;           /* the opener's youngest at the open, which cannot have the file */
    pid_t last_thread;           /* that wrote */
    pid_t heirs[RECENT_WRITERS]; /* the other processes that wrote, the latest first */
};

/* The cluster's copy of a draft or a claim. */
struct draft_key {
    uint64_t key; /* 0 for none */
    uint64_t session;
    bool in_step; /* it has all but the piece being written */
};

/* A call that the open file is working on. Its other requests wait meanwhile. */
struct handle_work {
    struct call *call;
    handle_done *done;
    struct errand *errand;
    size_t read_offset;
    size_t read_size;
    uint64_t deadline; /* for trying a store again */
    uint64_t retry_at; /* 0 unless it is waiting to */
    bool by_name;      /* it was sent as a create, not as a write of the node */
};

struct handle {
    struct fs *fs;
    struct inode *inode;
    int flags; /* of open() */
    uint64_t opened_at;
    uint64_t opened_mzxid;
    struct fuse_ctx opener;
    struct list on_inode;
    struct list in_mount;
    struct charge charge; /* to the opener, for itself, `pinned` and `patch` */

    struct value *pinned;
    size_t read_from; /* what the last read() asked for */
    size_t read_to;
    bool at_end; /* the last read found nothing */
    bool locked; /* has been, at some time */

    struct file_machine machine;
    struct writer writer;
    struct patch patch;
    size_t piece_offset; /* of the last write */
    size_t piece_length;
    bool has_mtime; /* the writer chose `mtime` */
    int64_t mtime;

    struct handle_work work;
    struct draft_key draft;
    uint64_t base_mzxid; /* of the value that the patch was last laid over */
    uint64_t remade;     /* the node that a write by name went to, if that is not the inode's */

    struct table_link unborn_link; /* listed while `expected` */
    bool expected;
    uint64_t birth_at;       /* when to think of making the unborn file next, or 0 */
    struct list timed;       /* in handles.timed, for `birth_at` or `work.retry_at` */
    struct inode *closed_in; /* the directory that waits for its last close to be committed */
};

struct handles {
    struct list all;
    struct table unborn; /* by directory and real name */
    struct list timed;
    uv_timer_t timer;
};

static inline bool handle_is_busy(const struct handle *handle)
{
    return handle->work.call != NULL;
}

static inline bool open_writes(int flags)
{
    return (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY;
}

/* Was it opened to write or to create? */
static inline bool handle_can_change(const struct handle *handle)
{
    return handle->writer.identities.length > 0;
}

/* open.c */

void handles_start(struct fs *fs);
void handles_free(struct fs *fs);
void handle_free(struct handle *handle);

/* Keeps the value, which may be NULL, for the pass that is under way. */
void handle_pin(struct handle *handle, struct value *value);

/* Call it after the patch has grown or been freed. */
void handle_recount(struct handle *handle);

/* May the caller open the node with those flags? */
bool open_is_allowed(const struct node *node, const struct caller *caller, int flags);

/* Is the caller's thread the opener's, or the last that wrote? */
bool handle_is_used_by(const struct handle *handle, struct ancestry *caller);

/* The node was renamed or given an ACL through this mount, so its open files now follow it. */
void handles_confirm(struct fs *fs, uint64_t node);

/* After the session is lost: the handles of those who are fenced now take no more writes. */
void handles_fence(struct fs *fs);

/* Has the file moved on from the version that the name asks for? */
bool handle_has_lost(const struct handle *handle);

/* Frees the handle for its next request, and returns the call that was waiting for an errand. */
struct call *handle_end_errand(struct handle *handle);

/* store.c */

/* Gives the machine a call, and carries out its action. `done` runs exactly once, perhaps before
 * this returns. The handle must not be busy. */
void handle_step(struct handle *handle, enum file_event event, struct call *call,
                 handle_done *done);

/* The same in the opener's name, with nobody waiting, unless the handle is busy. Returns whether it
 * is busy now: a request that depends on the event then waits, and prompts it again. */
bool handle_prompt(struct handle *handle, enum file_event event);

/* Gives the machine an event that needs no action. */
void handle_tell(struct handle *handle, enum file_event event);

/* A write was refused: discards the new value, and makes later writes fail with `error`. */
void handle_fail(struct handle *handle, int error);

/* Sends the store that is under way once more. */
void handle_retry(struct handle *handle);

/* A handle_done that answers with the error, or with success. */
handle_done handle_finish;

/* describe_store.c */

/* The node that a store would write now, as far as this host knows, or NULL. */
const struct node *handle_target(const struct handle *handle);

/* Fills in the operation for the action under way, with its data in `data`. 0 or an errno. */
int handle_describe_store(struct handle *handle, struct op *op, struct buffer *data);

/* write.c */

/* Has someone else written or deleted the file since the open, or is it empty anyway? */
bool handle_truncation_is_outdated(const struct handle *handle);

/* ftruncate(): part of the new value. Returns 0 or an errno. */
int handle_resize(struct handle *handle, pid_t thread, size_t size);

/* unborn.c: new files that are not in the tree yet, and the timer. */

void unborn_expect(struct handle *handle, struct slice real);
void unborn_forget(struct handle *handle);

/* Has the timer look at the handle's `birth_at` and `work.retry_at`. */
void handle_await_time(struct handle *handle);

/* Walks the handles that are to make that name. Start with NULL. */
struct handle *unborn_next(struct fs *fs, const struct inode *parent, struct slice real,
                           const struct handle *after);

/* The unborn file of that spelling that the thread's own process has open, or NULL. */
struct handle *unborn_find(struct fs *fs, const struct inode *parent, const char *spelling,
                           pid_t thread);

/* Is someone else about to make that name, on any host? A lookup should wait for that. */
bool unborn_is_due(struct fs *fs, const struct inode *parent, const char *spelling, pid_t thread);

/* Deletes an unborn file, which lives on for those who have it open. */
void unborn_unlink(struct handle *handle);

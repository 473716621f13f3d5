/* The inside of a call (see call.h), for the operations. */
#pragma once

#include <fuse_lowlevel.h>

#include "cluster/net/loop.h"
#include "fs/call.h"
#include "fs/owners/inquiry.h"
#include "fs/owners/ranges.h"

struct handle;
struct inode;

/* Which inotify events the kernel raises by itself for a call's change. */
enum raised {
    RAISED_NONE,
    RAISED_EARLY, /* all, but MODIFY came before the value could be read */
    RAISED_ALL,
};

struct call {
    struct fs *fs;
    fuse_req_t kernel; /* NULL for work that the mount does by itself */
    struct fuse_ctx from;
    struct buffer identities; /* empty until they are needed */

    /* What the operations on locks keep across a commit. */
    uint64_t lock_owner;
    struct range range;
    bool wait;
    struct holder holder;
    uint64_t releases; /* a key */
    int unlock_error;  /* what an unlock answers once it is done */

    /* Set these before call_submit. */
    uint64_t session;      /* if not 0, it belongs to this session and is not tried in the next */
    bool trusted;          /* the kernel has checked the caller's rights */
    bool ends_or_locks;    /* no change to the tree: neither a fence nor -o ro stops it */
    enum raised raised;    /* for names; for a value or attributes, only on `through` */
    struct inode *through; /* the inode that the kernel is acting on, if any */

    struct request request;
    struct buffer txn;
    uint64_t sent_in; /* the session of the last submission */
    call_done *done;
    void *context;

    uint64_t deadline;
    struct list waiting; /* for a session or for a signal */

    void (*interrupted)(struct call *call, void *context);
    void *interrupt_context;
    struct deferred interruption;
};

struct calls {
    struct list sessionless;
    struct list interruptible;
    size_t in_flight; /* submitted, and not patient */
    uv_timer_t timer;
};

void calls_start(struct fs *fs);

/* Submits what waited for a session. */
void calls_resume(struct fs *fs);

void calls_interrupt_all(struct fs *fs);

struct call *call_begin(struct fs *fs, fuse_req_t kernel);

/* For work on behalf of a process that is not waiting for it. That one may be gone before the fence
 * could be checked, so the call is never tried in another session. */
struct call *call_for(struct fs *fs, struct fuse_ctx from);

/* Frees the call, and returns the request for an answer that call.h does not have. */
fuse_req_t call_end(struct call *call);

/* A call_done that answers with the error, or with success. */
call_done call_finish;

/* `done` runs when everything committed anywhere has been applied here. */
void call_sync(struct call *call, call_done *done, void *context);

/* Ends a hold, trying for as long as it takes. `flags` may be OP_DISCARD. */
void release_hold(struct fs *fs, uint64_t session, uint64_t key, uint32_t flags);

/* The call behind a listener's `own`, or NULL if it is not the mount's. */
struct call *call_of_request(struct request *request);

/* The two halves of call_describe_new, for a file that is opened now and made later. */
struct ownership call_new_ownership(const struct call *call, uint64_t directory, mode_t mode,
                                    bool is_directory);
int describe_life(struct fs *fs, const struct name_flags *flags, struct holder holder,
                  struct op *op);

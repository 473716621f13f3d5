/* Keeping the kernel's caches from showing the past.
 *
 * Attributes are simply invalidated, which never blocks. A cached name cannot be: that needs its
 * directory's lock, which a call waiting for us may hold. The replay of the change drops it a
 * moment later, and until then it is stale, in one of two ways:
 *
 * - Masked. For a file that is not open, answering ESTALE makes the kernel look the name up again.
 * - Exposed. The kernel decides ENOTDIR and EISDIR without asking, a renamed node is alive under
 *   both names, and fstat() needs a real answer. While any name is exposed, opens and the answers
 *   to changes wait: for the replay or, if that is stuck behind one of them, for the timeout. */
#pragma once

#include <uv.h>

#include "engine/base/list.h"
#include "fs/limits.h"

/* Whatever was exposed when a wait began has timed out after this long. */
#define STALE_LONGEST_MS (CACHE_FILE_ENTRY_MS + CACHE_SLACK_MS)

struct call;
struct fs;
struct inode;

struct stale {
    struct list masked;  /* of inode.stale_link */
    struct list exposed; /* likewise */
    struct list calls;   /* whose answers are held back */
    /* The kernel tries a refused call only once more, so what it then looks up is never refused,
     * even if it is lost at once. That lasts until the next answer that must show the past. */
    pid_t retrying[RETRY_SLOTS];
    const struct inode *found[RETRY_SLOTS]; /* by that thread */
    uv_timer_t timer;
};

void stale_start(struct fs *fs);

/* Sends the answers that need be held back no longer: all, once the mount is stopping. */
void stale_send_answers(struct fs *fs);

/* The attributes have changed. Takes NULL. */
void stale_attributes(struct fs *fs, struct inode *inode);

/* Its name leads elsewhere now, and the kernel does not know. A retired inode is not plain. */
void stale_entry(struct fs *fs, struct inode *inode, bool retire);

/* The kernel has dropped the name. Takes NULL. */
void stale_entry_dropped(struct fs *fs, struct inode *inode);

/* The kernel has dropped the inode. */
void stale_forget(struct fs *fs, struct inode *inode);

/* Stops relying on ESTALE for the names that are stale now. */
void stale_expose_all(struct fs *fs);

bool stale_is_exposed(const struct fs *fs);

/* Should a request on this inode get ESTALE, since it may have come by a name that is gone? */
bool stale_refuses(struct fs *fs, struct inode *inode, pid_t thread);

/* Should an open for writing, which may have come by a name that the file has left? Only once. */
bool stale_refuses_writer(const struct inode *inode, pid_t thread);

/* Should an open get ESTALE? */
bool stale_refuses_open(struct fs *fs, struct inode *inode, pid_t thread, bool writes);

/* The thread has looked the inode up. */
void stale_found(struct fs *fs, struct inode *inode, pid_t thread);

/* True if the call's answer has to wait. It is then sent with call_send. */
bool stale_hold_back(struct call *call);

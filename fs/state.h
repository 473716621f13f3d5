/* The state of one mount, which all of fs/ shares. Only the loop's thread touches it. */
#pragma once

#include "cluster/base/clock.h"
#include "fs/account.h"
#include "fs/dispatch/channel.h"
#include "fs/dispatch/waiting.h"
#include "fs/files/handle.h"
#include "fs/fs.h"
#include "fs/kernel/inode.h"
#include "fs/limits.h"
#include "fs/owners/claim.h"
#include "fs/owners/lock.h"
#include "fs/replay/backlog.h"
#include "fs/replay/replay.h"
#include "fs/request.h"

struct fs {
    struct fs_options options;
    bool read_only;
    bool shared; /* other users may enter */
    uid_t uid;
    gid_t gid;
    dev_t device;

    uv_loop_t *loop;
    struct service *service;
    struct listener listener;
    enum service_role role; /* as last heard */
    uint64_t session;       /* as last heard */
    uint64_t last_key;
    uint64_t lapsed_at; /* when the lease was found to have run out, or 0 */
    bool stopping;
    struct deferred finish;

    struct accounts accounts;
    struct channel channel;
    struct waiting waiting;
    struct calls calls;
    struct inodes inodes;
    struct replay replay;
    struct backlogs backlogs;
    struct handles handles;
    struct inode **control_inodes; /* one for each of control_files */
    struct list control_handles;
    const struct inquiry *inquiry; /* of the request that is being served, or NULL */
    struct table processes;
    struct claims claims;
    struct locks locks;
};

static inline struct fs *fs_of(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

/* Node ids and file handles are addresses, which the kernel hands back as numbers. */
static inline void *pointer_from_kernel(uint64_t number)
{
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr) */
}

static inline const struct tree *fs_tree(const struct fs *fs)
{
    return fs->service->tree;
}

static inline bool fs_is_superuser(const struct fs *fs, uid_t uid)
{
    return uid == 0 || uid == fs->uid;
}

/* A name for a new hold. */
static inline uint64_t fs_new_key(struct fs *fs)
{
    return ++fs->last_key;
}

/* Something that a waiting request may need has happened. */
void fs_wake(struct fs *fs);

/* Has the session lease been gone for longer than anyone should wait for it? */
bool fs_is_cut_off(struct fs *fs);

/* Makes sure that `timer`, whose data is the mount, fires within about `ms`. */
void fs_tick(struct fs *fs, uv_timer_t *timer, uv_timer_cb tick, uint64_t ms);

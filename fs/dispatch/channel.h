/* The connection to the kernel: mounting, reading requests on the loop, and unmounting. */
#pragma once

#include <fuse_lowlevel.h>
#include <uv.h>

#include "engine/base/failure.h"

struct fs;

struct channel {
    struct fuse_session *session;
    struct fuse_buf request;
    const struct fuse_lowlevel_ops *server; /* of the request that is being served */
    uv_poll_t poll;
    void (*unmounted)(struct fs *fs);
    size_t name_limit; /* of this kernel, in bytes */
    bool open;
    bool was_open;
    bool greeted; /* the kernel's INIT has been answered */
};

/* Checks the mount options, and sets the mount's `read_only` and `shared` from them. */
bool channel_create(struct fs *fs, struct failure *failure);

/* Mounts. `unmounted` runs if someone else unmounts, and must call channel_close. */
bool channel_open(struct fs *fs, void (*unmounted)(struct fs *fs), struct failure *failure);

/* Unmounts. Calls may still be answered, to no effect. */
void channel_close(struct fs *fs);
void channel_destroy(struct fs *fs);

/* Reading .quorumfs/changes. The stream outlives the mount: it waits while the mount is gone or has
 * no quorum, and then goes on with the path's state, as it does after any other gap.
 * It does the same when a symbolic link on the way comes to lead elsewhere. */
#pragma once

#include "engine/base/buffer.h"
#include "fs/control/protocol.h"
#include "tools/cli/mounted_path.h"
#include "tools/cli/route.h"

struct change_stream {
    char given[PATH_MAX]; /* absolute, with its links */
    bool follows_last;
    struct route route;
    struct mounted_path path; /* where that leads now */
    const char *scope;
    int fd;
    struct buffer unread;
    size_t taken;
};

/* The slices are good until the stream is next used. */
struct change_line {
    struct slice zxid;
    struct slice event;
    int64_t version;   /* -1 if the path leads nowhere after the event */
    struct slice path; /* from the mount point */
};

/* These exit with a message if the path may not be watched. */
void change_stream_open(struct change_stream *stream, const char *path, const char *scope);
struct change_line change_stream_next(struct change_stream *stream);

/* From now on it stays with the place that its links lead to now. */
void change_stream_pin(struct change_stream *stream);

/* Drops what has not been read. The next line, if one is asked for, is the path's state. */
void change_stream_close(struct change_stream *stream);

/* Between tries at a mount that is away. */
void pause_for_mount(void);

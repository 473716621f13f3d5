/* The mount: a service's tree as a FUSE filesystem of type fuse.quorumfs, on the service's loop.
 *
 * In order: fs_create before the service starts, so that bad options are refused first; fs_mount;
 * run the loop; fs_stop or an unmount from outside; `stopped`; close the service and run the loop
 * to its end; fs_destroy. The loop's thread must never touch the mount itself. */
#pragma once

#include <uv.h>

#include "cluster/service.h"

/* The mount starts "/proc/self/exe FS_REPLAY_COMMAND", and main() must then return
 * fs_replay_main(). That process raises the inotify events, and ends with the mount. */
#define FS_REPLAY_COMMAND "replay-events"
int fs_replay_main(void);

/* The strings must outlive the mount. */
struct fs_options {
    const char *mount_point;   /* absolute, without symlinks */
    const char *mount_options; /* what followed -o, joined by commas; may be NULL */
    const char *source;        /* what the mount table shows as the device */
    bool stale_reads;
    /* A private directory, there by fs_mount. It records who must be fenced after a restart if the
     * user has no runtime directory. May be NULL. */
    const char *state_directory;
    /* The kernel has finished its handshake, so the mount may be used. May be NULL. */
    void (*mounted)(void *context);
    /* It is unmounted, by fs_stop or from outside, and has submitted its last request. It now waits
     * for those that are unanswered. May be NULL. */
    void (*stopping)(void *context);
    /* It is unmounted, and its session has ended or could not be ended for want of a quorum. */
    void (*stopped)(void *context);
    void *context;
};

struct fs;

/* Unmounts what a killed quorumfs left at `path`, and refuses a live one or what is no directory.
 */
bool fs_prepare_mount_point(const char *path, struct failure *failure);

struct fs *fs_create(const struct fs_options *options, struct failure *failure);

/* After a failure, `stopped` is not called: run the loop to its end, then call fs_destroy. */
bool fs_mount(struct fs *fs, uv_loop_t *loop, struct service *service, struct failure *failure);

/* Unmounts, even while in use, and submits OP_SESSION_CLOSE. Calling it again does nothing. */
void fs_stop(struct fs *fs);

void fs_destroy(struct fs *fs);

/* Sending each request of the kernel to the one server that answers it. The servers know nothing of
 * each other, and each sees only its own requests. */
#pragma once

#include <fuse_lowlevel.h>
#include <linux/fuse.h>

struct fs;

enum server {
    SERVER_TREE,    /* fs/operations/ and fs/files/ */
    SERVER_CONTROL, /* the files of DIR/.quorumfs/ */
    SERVER_REPLAY,  /* whatever the process that raises inotify events asks */
};

/* The table for libfuse. */
extern const struct fuse_lowlevel_ops routed_operations;

enum server route_choose(struct fs *fs, const struct fuse_in_header *header);

/* Has libfuse decode the request, and call that server. */
void route_serve(struct fs *fs, enum server server, const struct fuse_buf *request);

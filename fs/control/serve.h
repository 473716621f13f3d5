/* The server of DIR/.quorumfs/: the mount's side of fs/control/file.h. */
#pragma once

#include <linux/fuse.h>

#include "fs/kernel/inode.h"
#include "fs/owners/inquiry.h"

extern const struct fuse_lowlevel_ops control_operations;

void control_start(struct fs *fs);
void control_stop(struct fs *fs);

/* The inode of that file, or NULL. No reference is taken. */
struct inode *control_find(const struct fs *fs, const char *name);

/* These tell of the fields of struct control_file that they are named after. */
bool control_keeps_session(const struct fs *fs);
bool control_reads_tree(const struct fuse_in_header *header);
bool control_delays(const struct fuse_in_header *header);

/* Adds what the request will need to know about owners. */
void control_ask(const struct fuse_in_header *header, struct inquiry *inquiry);

/* What stat() shows. The kernel may keep neither that nor a name: every timeout is zero. */
#pragma once

#include "fs/kernel/inode.h"

struct stat inode_describe(struct fs *fs, struct inode *inode);

struct timespec timespec_of_ms(int64_t ms);

/* Answers with the inode, and counts the kernel's reference to it. With `file`, it answers a
 * CREATE. False if the caller has gone away. */
bool inode_reply_entry(fuse_req_t request, struct inode *inode, struct stat shown,
                       const struct fuse_file_info *file);

/* Answers ACCESS, which comes only where the kernel checks no modes, since the one user is the
 * superuser. */
void inode_serve_access(fuse_req_t request, fuse_ino_t number, int mask);

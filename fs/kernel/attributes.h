/* What stat() shows, and for how long the kernel may keep it. */
#pragma once

#include "fs/kernel/inode.h"

/* 0 if the inode may be read or used now; else ESTALE or EHOSTDOWN. */
int inode_check(fuse_req_t request, struct inode *inode);

/* Describes `inode` and counts a lookup of it. The kernel may cache the name only if it was found
 * in `found_in`, which is NULL for a name that the request has just made. */
void describe_entry(fuse_req_t request, struct inode *inode, const struct inode *found_in,
                    struct fuse_entry_param *entry);

/* With `file`, it answers a CREATE. False if the caller has gone away. */
bool reply_entry(fuse_req_t request, struct inode *inode, const struct inode *found_in,
                 const struct fuse_file_info *file);

/* The kernel does not guard the answer to a change against a racing invalidation, so that one must
 * not be `cacheable`. */
void reply_attributes(fuse_req_t request, struct inode *inode, bool cacheable);

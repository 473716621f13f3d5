/* What open files offer to the layers above them. The operations have libfuse's contracts. */
#pragma once

#include <linux/fuse.h>

#include "fs/kernel/inode.h"

/* serve_fsync serves directories too. */
void serve_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void serve_create(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode,
                  struct fuse_file_info *file);
void serve_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                struct fuse_file_info *file);
void serve_write(fuse_req_t request, fuse_ino_t number, const char *bytes, size_t size,
                 off_t offset, struct fuse_file_info *file);
void serve_fallocate(fuse_req_t request, fuse_ino_t number, int mode, off_t offset, off_t length,
                     struct fuse_file_info *file);
void serve_flush(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void serve_fsync(fuse_req_t request, fuse_ino_t number, int data_only, struct fuse_file_info *file);
void serve_release(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);

/* describe.c: these answer with the inode as the caller sees it, with what it is still writing. */

/* With `file`, it answers a CREATE. False if the caller has gone away. */
bool reply_entry(fuse_req_t request, struct inode *inode, const struct fuse_file_info *file);
void reply_attributes(fuse_req_t request, struct inode *inode);

/* waits.c */

/* Must the request, which has waited for that many ms, wait on for an open file? If it needs its
 * caller's new value to be stored first, this begins that. Whoever ends a wait calls fs_wake. */
bool files_delay(struct fs *fs, const struct fuse_in_header *header, uint64_t waited);

/* The inode, if there is one, that the thread means by that name: a node's, or its own unborn
 * file's. No reference is taken. */
struct inode *files_find(struct fs *fs, const struct inode *parent, const char *spelling,
                         pid_t thread);

/* Why what the thread wrote to the inode could not be stored, or 0. */
int files_failure(const struct inode *inode, pid_t thread);

/* Would the write begin from the file's present value? */
bool files_write_reads_tree(const struct fuse_write_in *write);

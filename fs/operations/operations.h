/* The tree's operations. Each has libfuse's contract; see fuse_lowlevel.h. */
#pragma once

#include "fs/kernel/inode.h"
#include "fs/request.h"

extern const struct fuse_lowlevel_ops tree_operations;

/* lookup.c */
void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *spelling);
void serve_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void serve_readlink(fuse_req_t request, fuse_ino_t number);

/* listing.c */
void serve_opendir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void serve_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                   struct fuse_file_info *file);

/* entries.c */
void serve_mkdir(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode);
void serve_mknod(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode,
                 dev_t device);
void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *spelling);
void serve_unlink(fuse_req_t request, fuse_ino_t parent, const char *spelling);
void serve_rmdir(fuse_req_t request, fuse_ino_t parent, const char *spelling);

/* rename.c */
void serve_rename(fuse_req_t request, fuse_ino_t parent, const char *spelling,
                  fuse_ino_t new_parent, const char *new_spelling, unsigned flags);

/* setattr.c */
void serve_setattr(fuse_req_t request, fuse_ino_t number, struct stat *asked, int parts,
                   struct fuse_file_info *file);

/* xattr.c */
void serve_getxattr(fuse_req_t request, fuse_ino_t number, const char *name, size_t size);
void serve_listxattr(fuse_req_t request, fuse_ino_t number, size_t size);
void serve_setxattr(fuse_req_t request, fuse_ino_t number, const char *name, const char *value,
                    size_t size, int flags);

void serve_removexattr(fuse_req_t request, fuse_ino_t number, const char *name);

/* lock_calls.c */
void serve_flock(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file, int operation);
void serve_setlk(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file,
                 struct flock *lock, int wait);
void serve_getlk(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file,
                 struct flock *lock);

/* quota.c. The first two append an attribute's value or return an errno; the next two reply. */
int quota_put_limits(struct call *call, const struct node *node, struct buffer *text);
int quota_put_usage(struct call *call, const struct node *node, struct buffer *text);
void quota_set(struct call *call, const struct node *node, struct slice text);
void quota_remove(struct call *call, const struct node *node);
void serve_statfs(fuse_req_t request, fuse_ino_t number);

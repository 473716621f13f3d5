/* The FUSE operations. Each has libfuse's contract; see fuse_lowlevel.h. */
#pragma once

#include "fs/kernel/inode.h"
#include "fs/request.h"

extern const struct fuse_lowlevel_ops operations;

/* lookup.c */
void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *spelling);
void serve_forget(fuse_req_t request, fuse_ino_t number, uint64_t lookups);
void serve_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void serve_access(fuse_req_t request, fuse_ino_t number, int mask);
void serve_readlink(fuse_req_t request, fuse_ino_t number);

/* listing.c */
void serve_opendir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void serve_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                   struct fuse_file_info *file);
void serve_readdirplus(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                       struct fuse_file_info *file);
void serve_releasedir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void listings_free(struct fs *fs);

/* entries.c */
void serve_mkdir(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode);
void serve_mknod(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode,
                 dev_t device);
void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *spelling);
void serve_unlink(fuse_req_t request, fuse_ino_t parent, const char *spelling);
void serve_rmdir(fuse_req_t request, fuse_ino_t parent, const char *spelling);

/* Reads a name that is to be made in `parent`, or says why it cannot be. */
int entry_read_new_name(struct fs *fs, const struct inode *parent, const char *spelling,
                        struct name *name);

/* Reads a name that is to be removed or moved. For PREFIX@last, `storage` gets the real name. */
int entry_read_old_name(struct call *call, const struct inode *parent, const char *spelling,
                        struct name *name, struct buffer *storage);

/* Will the kernel's own events and entries be right for a change of that name? */
bool entry_is_plain(const struct inode *parent, const struct name *name);

/* Returns `op` with the name's @version, if it has one. */
struct op entry_guard(struct op op, const struct name *name);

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

/* locking.c */
void serve_flock(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file, int operation);
void serve_setlk(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file,
                 struct flock *lock, int wait);
void serve_getlk(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file,
                 struct flock *lock);

/* In fs/files/. serve_fsync serves directories too. */
void serve_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void serve_create(fuse_req_t request, fuse_ino_t parent, const char *spelling, mode_t mode,
                  struct fuse_file_info *file);
void serve_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                struct fuse_file_info *file);
void serve_write(fuse_req_t request, fuse_ino_t number, const char *bytes, size_t size,
                 off_t offset, struct fuse_file_info *file);
void serve_flush(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);
void serve_fsync(fuse_req_t request, fuse_ino_t number, int data_only, struct fuse_file_info *file);
void serve_release(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file);

/* What a read of `size` bytes at `offset` gets of `whole`. */
struct slice slice_window(struct slice whole, size_t offset, size_t size);

/* virtual.c: the mount's side of fs/virtual.h. Those that take a call answer it. */
void virtual_start(struct fs *fs);
void virtual_stop(struct fs *fs);
struct inode *virtual_find(const struct fs *fs, const char *name);
bool virtual_keeps_session(const struct fs *fs);
void virtual_open(struct call *call, const struct inode *inode, struct fuse_file_info *file);
void virtual_read(struct call *call, const struct fuse_file_info *file, size_t size, size_t offset);
void virtual_write(struct call *call, const struct fuse_file_info *file, struct slice data,
                   size_t offset);
void virtual_release(const struct fuse_file_info *file);

/* Answering the replay process. It is shown the names of the running job as they were just before
 * the change, and the way to them. Nothing else exists for it, and it changes nothing. */
#include <errno.h>

#include "fs/kernel/attributes.h"
#include "fs/kernel/versions.h"
#include "fs/replay/job.h"
#include "fs/state.h"

/* The directory on the way to `inode`, or itself, that is called `name` in `parent`. */
static struct inode *find_on_way(struct inode *inode, const struct inode *parent, const char *name)
{
    while (inode != NULL && !(inode->parent == parent && strcmp(inode->name, name) == 0))
        inode = inode->parent;
    return inode;
}

static struct inode *find_for_job(struct fs *fs, const struct job *job, const struct inode *parent,
                                  const char *name)
{
    if (job->at.dentry.directory != NULL) {
        struct inode *found = find_on_way(job->at.dentry.directory, parent, name);
        return found != NULL ? found : find_on_way(job->to.dentry.directory, parent, name);
    }
    if (job->inode->gone)
        return NULL;
    struct replay_dentry dentry = dentry_of_inode(fs, job->inode);
    struct inode *found =
        dentry_is(&dentry, parent, name) ? job->inode : find_on_way(dentry.directory, parent, name);
    dentry_free(fs, &dentry);
    return found;
}

static struct stat describe(struct fs *fs, struct inode *inode)
{
    struct stat shown = inode_describe(fs, inode);
    shown.st_nlink = 1;
    /* The kernel knows only root as a superuser, and the process has to get everywhere. */
    if (fs->uid != 0 && fs->shared) {
        shown.st_uid = fs->uid;
        shown.st_mode |= S_IRWXU;
    }
    return shown;
}

static void show(fuse_req_t request, struct inode *inode, const struct fuse_file_info *file)
{
    if (inode != NULL)
        inode_reply_entry(request, inode, describe(fs_of(request), inode), file);
    else
        fuse_reply_err(request, ENOENT);
}

static void serve_lookup(fuse_req_t request, fuse_ino_t parent_number, const char *name)
{
    struct fs *fs = fs_of(request);
    const struct inode *parent = inode_from(fs, parent_number);
    const struct job *job = replay_running_job(fs);
    if (job == NULL)
        show(request, NULL, NULL);
    else if (dentry_is(&job->at.dentry, parent, name))
        show(request, job->at.shown, NULL);
    else if (dentry_is(&job->to.dentry, parent, name))
        show(request, job->to.shown, NULL);
    else
        show(request, find_for_job(fs, job, parent, name), NULL);
}

static void serve_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)file;
    struct fs *fs = fs_of(request);
    struct stat shown = describe(fs, inode_from(fs, number));
    fuse_reply_attr(request, &shown, 0);
}

static void serve_setattr(fuse_req_t request, fuse_ino_t number, struct stat *asked, int parts,
                          struct fuse_file_info *file)
{
    (void)asked, (void)parts;
    serve_getattr(request, number, file);
}

static struct fuse_file_info *describe_file(struct fuse_file_info *file)
{
    *file = (struct fuse_file_info){.fh = REPLAY_FILE_HANDLE, .direct_io = 1, .keep_cache = 1};
    kernel_omit_flush(file);
    return file;
}

static void serve_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    fuse_reply_open(request, describe_file(file));
}

/* Moving the blank directory here can fail, so a second attempt does without. */
static struct inode *inode_to_make(const struct fs *fs)
{
    const struct job *job = replay_running_job(fs);
    if (job == NULL)
        return NULL;
    struct inode *inode = job->inode;
    if (inode->lookups > 0 || inode->type == S_IFLNK || job->attempts > 0)
        return inode;
    return inode->type == S_IFDIR ? fs->replay.blank_directory : fs->replay.blank_file;
}

static void serve_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                         struct fuse_file_info *file)
{
    (void)parent, (void)name, (void)mode;
    show(request, inode_to_make(fs_of(request)), describe_file(file));
}

static void serve_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
    (void)parent, (void)name, (void)mode;
    show(request, inode_to_make(fs_of(request)), NULL);
}

static void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t parent,
                          const char *name)
{
    (void)target;
    serve_mkdir(request, parent, name, 0);
}

static void serve_remove(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    (void)parent, (void)name;
    fuse_reply_err(request, 0);
}

static void serve_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t to,
                         const char *to_name, unsigned flags)
{
    (void)parent, (void)name, (void)to_name, (void)flags;
    struct fs *fs = fs_of(request);
    const struct job *job = replay_running_job(fs);
    /* Whoever is inside a moved directory reaches its new parents by "..", without a lookup. */
    if (job != NULL && job->inode->type == S_IFDIR) {
        for (struct inode *above = inode_from(fs, to); above != NULL; above = above->parent)
            above->seen |= job->inode->seen;
    }
    fuse_reply_err(request, 0);
}

const struct fuse_lowlevel_ops replay_operations = {
    .lookup = serve_lookup,
    .getattr = serve_getattr,
    .setattr = serve_setattr,
    .open = serve_open,
    .create = serve_create,
    .mkdir = serve_mkdir,
    .symlink = serve_symlink,
    .unlink = serve_remove,
    .rmdir = serve_remove,
    .rename = serve_rename,
};

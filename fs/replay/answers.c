/* Answering the replay process. A request that is not the running job's came through an entry that
 * the kernel had cached: ESTALE makes it look again. */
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
    if (job->at.place.directory != NULL) {
        struct inode *found = find_on_way(job->at.place.directory, parent, name);
        return found != NULL ? found : find_on_way(job->to.place.directory, parent, name);
    }
    if (job->inode->gone)
        return NULL;
    struct place place = place_of_inode(fs, job->inode);
    struct inode *found =
        place_is(&place, parent, name) ? job->inode : find_on_way(place.directory, parent, name);
    place_free(fs, &place);
    return found;
}

bool replay_answers_lookup(fuse_req_t request, fuse_ino_t parent_number, const char *name)
{
    struct fs *fs = fs_of(request);
    struct job *job = replay_is_caller(request) ? replay_running_job(fs) : NULL;
    if (job == NULL)
        return false;
    const struct inode *parent = inode_from(fs, parent_number);
    struct job_name *named = place_is(&job->at.place, parent, name) ? &job->at : &job->to;
    if (!place_is(&named->place, parent, name)) {
        struct inode *found = find_for_job(fs, job, parent, name);
        if (found != NULL)
            reply_entry(request, found, parent, NULL);
        return found != NULL;
    }
    named->looked_up = true;
    if (named->shown != NULL)
        reply_entry(request, named->shown, NULL, NULL);
    else
        fuse_reply_err(request, ENOENT);
    return true;
}

/* The running job, if it has just looked this name up. */
static struct job *job_at(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct fs *fs = fs_of(request);
    struct job *job = replay_running_job(fs);
    bool expected =
        job != NULL && job->at.looked_up && place_is(&job->at.place, inode_from(fs, parent), name);
    return expected ? job : NULL;
}

static bool is_job_inode(fuse_req_t request, fuse_ino_t number)
{
    const struct job *job = replay_running_job(fs_of(request));
    return job != NULL && inode_number(job->inode) == number && !job->inode->gone;
}

/* Its handle is 0, which the other operations ignore. */
static struct fuse_file_info *no_handle(struct fuse_file_info *file)
{
    if (file != NULL) {
        *file = (struct fuse_file_info){.direct_io = 1, .keep_cache = 1};
        kernel_omit_flush(file);
    }
    return file;
}

/* Moving the blank directory here can fail, so a second attempt does without. */
static struct inode *inode_to_show(const struct fs *fs, const struct job *job)
{
    struct inode *inode = job->inode;
    if (inode->lookups > 0 || inode->type == S_IFLNK || job->attempts > 0)
        return inode;
    return inode->type == S_IFDIR ? fs->replay.blank_directory : fs->replay.blank_file;
}

bool replay_answers_make(fuse_req_t request, fuse_ino_t parent, const char *name,
                         struct fuse_file_info *file)
{
    if (!replay_is_caller(request))
        return false;
    struct job *job = job_at(request, parent, name);
    if (job != NULL)
        reply_entry(request, inode_to_show(fs_of(request), job), NULL, no_handle(file));
    else
        fuse_reply_err(request, ESTALE);
    return true;
}

bool replay_answers_remove(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    if (!replay_is_caller(request))
        return false;
    const struct job *job = job_at(request, parent, name);
    /* Whoever is inside a moved directory reaches its new parents by "..", without a lookup. */
    if (job != NULL && job->kind == REPLAY_RENAME && job->inode->type == S_IFDIR) {
        for (struct inode *above = job->to.place.directory; above != NULL; above = above->parent)
            above->seen |= job->inode->seen;
    }
    fuse_reply_err(request, job != NULL ? 0 : ESTALE);
    return true;
}

bool replay_answers_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    if (!replay_is_caller(request))
        return false;
    if (is_job_inode(request, number))
        fuse_reply_open(request, no_handle(file));
    else
        fuse_reply_err(request, ESTALE);
    return true;
}

bool replay_answers_setattr(fuse_req_t request, fuse_ino_t number)
{
    if (!replay_is_caller(request))
        return false;
    if (is_job_inode(request, number))
        reply_attributes(request, inode_from(fs_of(request), number), false);
    else
        fuse_reply_err(request, ESTALE);
    return true;
}

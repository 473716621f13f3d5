/* The replay's jobs, shared by its queue, its process and its answers. */
#pragma once

#include "fs/replay/replay.h"

/* A name that a job makes, removes or moves. */
struct job_name {
    struct replay_dentry dentry; /* without a directory if it is not used */
    struct inode *shown;         /* what the process finds there, or NULL */
    struct table_link link;
};

struct job {
    enum replay_kind kind;
    struct inode *inode;
    struct inode *counted_in; /* the directory among whose `jobs` it is, or NULL */
    struct job_name at; /* not used for content, which is found wherever the inode is by then */
    struct job_name to;
    size_t weight; /* how many jobs it counts as */
    unsigned attempts;
    bool arrives; /* it counts among the `arrivals` of its new directory */
    struct list link;
};

/* The job that the process is working on, or NULL. */
struct job *replay_running_job(const struct fs *fs);

/* The running job, if any, has ended with 0 or an errno. */
void replay_job_ended(struct fs *fs, int error);

void replayer_stop(struct fs *fs);
void replayer_send(struct fs *fs, const struct job *job);

/* The replay's queue. Under load, changes to one value merge while they wait, so that its length
 * follows the number of names and not of changes. */
#include <stdlib.h>

#include "fs/kernel/value.h"
#include "fs/replay/job.h"
#include "fs/replay/prune.h"
#include "fs/state.h"

/* A flagged inode may be watched too. Its events are raised under this name in the control
 * directory, so that those who watch its real directory hear only real names. */
#define STAND_IN_NAME "flagged"
#define VACANT_NAME "@seq" /* a lookup never finds it */

struct replay_dentry dentry_of_inode(struct fs *fs, struct inode *inode)
{
    bool flagged = inode->flags.set != 0;
    struct inode *parent = inode->parent != NULL ? inode->parent : inode;
    struct replay_dentry dentry = {.directory =
                                       inode_keep(flagged ? fs->inodes.control_directory : parent)};
    buffer_printf(&dentry.name, "%s", flagged ? STAND_IN_NAME : inode->name);
    return dentry;
}

void dentry_free(struct fs *fs, struct replay_dentry *dentry)
{
    inode_drop(fs, dentry->directory);
    buffer_free(&dentry->name);
}

static struct job *first_job(const struct fs *fs)
{
    const struct list *jobs = &fs->replay.jobs;
    return list_is_empty(jobs) ? NULL : CONTAINER_OF(jobs->next, struct job, link);
}

struct job *replay_running_job(const struct fs *fs)
{
    return fs->replay.running ? first_job(fs) : NULL;
}

bool replay_is_pending(const struct fs *fs, const struct inode *directory, const char *name)
{
    if (fs->replay.names.count == 0)
        return false;
    struct table_link *link =
        table_find(&fs->replay.names, inode_name_key(directory, slice_text(name)));
    while (link != NULL &&
           !dentry_is(&CONTAINER_OF(link, struct job_name, link)->dentry, directory, name))
        link = table_find_next(link);
    return link != NULL;
}

static bool is_to_be_forgotten(const struct fs *fs, const struct inode *directory, const char *name)
{
    struct name parsed;
    if (inode_parse_name(fs, directory, name, &parsed) != 0 || parsed.flags.set == 0 ||
        !directory->plain)
        return false;
    const struct node *node = inode_node(fs, directory);
    if (node != NULL && parsed.kind != NAME_DATA)
        node = tree_child(fs_tree(fs), node, parsed.real);
    return (parsed.flags.set & NAME_VERSION) || (node != NULL && inode_is_crowded(fs, node->id));
}

/* Until a directory's move is replayed, a lookup of its new name has to move it in the kernel.
 * __d_unalias() only tries the locks for that, and fails with ESTALE. That lookup holds a lock that
 * the replay needs, so what waits is the permission check before it. A mount of one user has no
 * such check, and is left with the kernel's one retry. */
bool replay_delays(struct fs *fs, const struct fuse_in_header *header, uint64_t waited)
{
    /* Names must not be looked up faster than they can be forgotten. */
    if (header->opcode == FUSE_LOOKUP && fs->replay.count > FORGETTING_BACKLOG)
        return waited < FORGETTING_PATIENCE_MS &&
               is_to_be_forgotten(fs, inode_from(fs, header->nodeid), (const char *)(header + 1));
    return header->opcode == FUSE_GETATTR && inode_from(fs, header->nodeid)->arrivals > 0 &&
           waited < ARRIVAL_PATIENCE_MS;
}

static void set_name(struct fs *fs, struct job_name *name, struct replay_dentry dentry,
                     struct inode *shown)
{
    name->dentry = dentry;
    name->shown = inode_keep(shown);
    table_insert(&fs->replay.names, &name->link,
                 inode_name_key(dentry.directory, buffer_slice(&dentry.name)));
}

static void clear_name(struct fs *fs, struct job_name *name)
{
    if (name->dentry.directory == NULL)
        return;
    table_remove(&fs->replay.names, &name->link);
    inode_drop(fs, name->shown);
    dentry_free(fs, &name->dentry);
}

static void stop_merging(struct job *job)
{
    if (job->kind < REPLAY_CONTENT_KINDS && job->inode->content_jobs[job->kind] == job)
        job->inode->content_jobs[job->kind] = NULL;
}

static void free_job(struct fs *fs, struct job *job)
{
    stop_merging(job);
    if (job->arrives && --job->to.dentry.directory->arrivals == 0)
        fs_wake(fs);
    list_remove(&job->link);
    fs->replay.count -= job->weight;
    clear_name(fs, &job->at);
    clear_name(fs, &job->to);
    job->inode->jobs--;
    if (job->counted_in != NULL)
        job->counted_in->jobs--;
    inode_drop(fs, job->counted_in);
    inode_drop(fs, job->inode);
    free(job);
}

static bool is_pointless(const struct job *job)
{
    const struct inode *inode = job->inode;
    if (inode->flags.set != 0)
        return inode->gone || !inode->seen;
    return job->at.dentry.directory == NULL && inode->gone;
}

static void end_pause(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    loop_defer(fs->loop, &fs->replay.next);
}

/* A MODIFY alone only repeats the kernel's own. Those of a writer in a tight loop merge. */
static bool pauses_before(struct fs *fs, const struct job *job)
{
    if (job->kind != REPLAY_MODIFY)
        return false;
    uint64_t now = clock_monotonic_ms();
    bool pauses = fs->replay.count == job->weight && now - fs->replay.modified_at < MODIFY_PACE_MS;
    if (pauses)
        fs_tick(fs, &fs->replay.pace, end_pause, MODIFY_PACE_MS);
    else
        fs->replay.modified_at = now;
    return pauses;
}

static bool is_in_flood(const struct inode *inode)
{
    while (inode != NULL && inode->backlog == NULL)
        inode = inode->parent;
    return inode != NULL;
}

static bool may_be_passed(const struct job *job)
{
    const struct inode *from = job->at.dentry.directory ?: job->counted_in;
    const struct inode *to = job->to.dentry.directory ?: from;
    return from != NULL && from->backlog != NULL && to->backlog != NULL;
}

/* A job at or below a flooded directory could depend on those that it would pass. */
static bool may_pass(const struct job *job)
{
    return !is_in_flood(job->inode) && !is_in_flood(job->at.dentry.directory) &&
           !is_in_flood(job->to.dentry.directory) && !is_in_flood(job->to.shown);
}

/* The queue is full of a flood's first jobs by the time that it is known to be one. */
static void pass_floods(struct fs *fs)
{
    struct list *jobs = &fs->replay.jobs;
    if (list_is_empty(&fs->backlogs.all) || fs->replay.finished % FLOOD_TURN == 0)
        return;
    size_t passed = 0;
    list_for_each (link, jobs) {
        const struct job *job = CONTAINER_OF(link, struct job, link);
        if (may_be_passed(job) && ++passed < FLOOD_PASSED)
            continue;
        if (passed > 0 && may_pass(job)) {
            list_remove(link);
            list_append(jobs->next, link);
        }
        return;
    }
}

static void run_next(struct deferred *next)
{
    struct fs *fs = CONTAINER_OF(next, struct fs, replay.next);
    if (fs->replay.running || fs->replay.replayer == NULL)
        return;
    pass_floods(fs);
    list_for_each (link, &fs->replay.jobs) {
        struct job *job = CONTAINER_OF(link, struct job, link);
        if (is_pointless(job)) {
            free_job(fs, job);
            continue;
        }
        if (pauses_before(fs, job))
            return;
        stop_merging(job);
        fs->replay.running = true;
        replayer_send(fs, job);
        return;
    }
}

static void try_again(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    fs->replay.running = false;
    loop_defer(fs->loop, &fs->replay.next);
}

void replay_job_ended(struct fs *fs, int error)
{
    struct job *job = replay_running_job(fs);
    unsigned failures = job != NULL && error != 0 ? ++job->attempts : 0;
    if (error == ESTALE && failures >= REPLAY_ATTEMPTS && failures < REPLAY_PATIENT_ATTEMPTS) {
        fs_tick(fs, &fs->replay.timer, try_again, WAIT_TICK_MS);
        return;
    }
    fs->replay.running = false;
    loop_defer(fs->loop, &fs->replay.next);
    if (job == NULL || (failures > 0 && failures < REPLAY_ATTEMPTS))
        return;
    if (job->kind == REPLAY_DELETE)
        job->inode->gone = true;
    if (job->to.shown != NULL)
        job->to.shown->gone = true;
    if (job->kind == REPLAY_RENAME)
        inode_move(fs, job->inode, job->to.dentry.directory, job->to.dentry.name.data);
    free_job(fs, job);
    if (++fs->replay.finished % PRUNE_AFTER_JOBS == 0 && !fs->stopping)
        prune_inodes(fs);
}

size_t replay_weight(const struct inode *inode, size_t most)
{
    size_t depth = 0;
    for (; inode->parent != NULL && 1 + depth / DEPTH_PER_JOB < most; inode = inode->parent)
        depth++;
    return 1 + depth / DEPTH_PER_JOB;
}

static struct job *add_job(struct fs *fs, enum replay_kind kind, struct inode *inode)
{
    struct job *job = allocate(sizeof *job);
    job->kind = kind;
    job->inode = inode_keep(inode);
    job->counted_in = inode_keep(inode->parent);
    inode->jobs++;
    if (inode->parent != NULL)
        inode->parent->jobs++;
    list_append(&fs->replay.jobs, &job->link);
    job->weight = replay_weight(inode, SIZE_MAX);
    fs->replay.count += job->weight;
    loop_defer(fs->loop, &fs->replay.next);
    return job;
}

void replay_create(struct fs *fs, struct inode *inode, struct replay_dentry at)
{
    set_name(fs, &add_job(fs, REPLAY_CREATE, inode)->at, at, NULL);
}

void replay_delete(struct fs *fs, struct inode *inode, struct replay_dentry at)
{
    struct job *job = add_job(fs, REPLAY_DELETE, inode);
    set_name(fs, &job->at, at, inode);
    /* The kernel gives a directory one name. A mkdir whose lookup has found this one, but has not
     * run since, would have to take it from the stand-in, and would fail with ESTALE. It holds its
     * parent's lock, so removing a name that is not there waits for it. */
    if (inode->type == S_IFDIR && inode->flags.set != 0) {
        struct replay_dentry beside = {.directory = inode_keep(inode->parent)};
        buffer_printf(&beside.name, VACANT_NAME);
        set_name(fs, &job->to, beside, NULL);
    }
}

void replay_rename(struct fs *fs, struct inode *inode, struct replay_dentry from,
                   struct replay_dentry to, struct inode *replaced)
{
    struct job *job = add_job(fs, REPLAY_RENAME, inode);
    set_name(fs, &job->at, from, inode);
    set_name(fs, &job->to, to, replaced);
    /* Even if the kernel does not know it yet: the replay itself will show it at the old name. */
    job->arrives = inode->type == S_IFDIR && from.directory != to.directory;
    to.directory->arrivals += job->arrives;
}

void replay_content(struct fs *fs, struct inode *inode, enum replay_kind kind)
{
    struct job *waiting = inode->content_jobs[kind];
    if (waiting != NULL && (kind == REPLAY_MODIFY || fs->replay.count > REPLAY_MERGE_AFTER))
        free_job(fs, waiting);
    inode->content_jobs[kind] = add_job(fs, kind, inode);
}

void replay_hear_lookup(struct fs *fs, struct inode *directory, const char *name)
{
    struct replay *replay = &fs->replay;
    struct replay_dentry *dentry = &replay->versioned[replay->last_versioned];
    if (!is_to_be_forgotten(fs, directory, name) || dentry_is(dentry, directory, name) ||
        replay->count > 2 * FORGETTING_BACKLOG)
        return;
    replay->last_versioned = (replay->last_versioned + 1) % VERSIONED_NAMES;
    dentry = &replay->versioned[replay->last_versioned];
    if (dentry->directory != NULL && !dentry->directory->gone)
        set_name(fs, &add_job(fs, REPLAY_FORGET, dentry->directory)->at, *dentry, NULL);
    else
        dentry_free(fs, dentry);
    *dentry = (struct replay_dentry){.directory = inode_keep(directory)};
    buffer_printf(&dentry->name, "%s", name);
}

void replay_start(struct fs *fs)
{
    list_init(&fs->replay.jobs);
    fs->replay.next.run = run_next;
    uv_timer_init(fs->loop, &fs->replay.timer);
    uv_timer_init(fs->loop, &fs->replay.pace);
    list_init(&fs->backlogs.all);
    uv_timer_init(fs->loop, &fs->backlogs.timer);
    fs->replay.blank_file = inode_new(fs, INODE_MADE_UP, S_IFREG, fs->inodes.root, "");
    value_set(fs->replay.blank_file, slice_text(""), 0); /* a fanotify listener opens it */
    fs->replay.blank_directory = inode_new(fs, INODE_MADE_UP, S_IFDIR, fs->inodes.root, "");
}

void replay_stop(struct fs *fs)
{
    replayer_stop(fs);
    list_remove(&fs->replay.next.link);
    fs->replay.running = false;
    list_for_each (link, &fs->replay.jobs)
        free_job(fs, CONTAINER_OF(link, struct job, link));
    table_free(&fs->replay.names);
    backlogs_free(fs);
    for (size_t i = 0; i < VERSIONED_NAMES; i++)
        dentry_free(fs, &fs->replay.versioned[i]);
}

#include "fs/owners/fence.h"

#include <errno.h>
#include <stdio.h>

#include "fs/owners/ancestry.h"
#include "fs/owners/procfs.h"
#include "fs/state.h"

struct lineage {
    size_t count;
    struct process *each[PROC_ANCESTORS];
};

/* The watched ones among the thread's process and its ancestors, nearest first. */
static void trace(const struct fs *fs, pid_t thread, struct lineage *lineage)
{
    lineage->count = 0;
    struct ancestry caller;
    ancestry_begin(&caller, thread);
    pid_t pid;
    for (size_t level = 0; (pid = ancestry_at(&caller, level)) != 0; level++) {
        struct process *process = NULL;
        while (lineage->count < PROC_ANCESTORS &&
               (process = process_find(fs, pid, process)) != NULL)
            lineage->each[lineage->count++] = process;
    }
}

/* Has one of the first `count` a live hold in the directory? */
static bool holds_again(const struct lineage *lineage, size_t count, uint64_t directory)
{
    for (size_t i = 0; i < count; i++) {
        list_for_each (link, &lineage->each[i]->claims) {
            const struct claim *claim = CONTAINER_OF(link, struct claim, of_process);
            if (claim->record.directory == directory)
                return true;
        }
    }
    return false;
}

uint64_t fence_mark_of(const struct node *node)
{
    return node != NULL ? node->czxid + 1 : 0;
}

int fence_check(struct fs *fs, pid_t thread, uint64_t takes_in, uint64_t reopens)
{
    if (fs->claims.lost == 0)
        return 0;
    uint64_t directory = fence_mark_of(tree_node(fs_tree(fs), takes_in));
    uint64_t file = fence_mark_of(tree_node(fs_tree(fs), reopens));
    struct lineage lineage;
    trace(fs, thread, &lineage);
    int error = 0;
    for (size_t i = 0; i < lineage.count; i++) {
        list_for_each (link, &lineage.each[i]->lost) {
            const struct claim *claim = CONTAINER_OF(link, struct claim, of_process);
            if ((directory != 0 && claim->record.directory == directory) ||
                (file != 0 && claim->record.node == file))
                return 0;
            if (!holds_again(&lineage, i, claim->record.directory))
                error = ENOLCK;
        }
    }
    return error;
}

static bool lift(struct process *process, pid_t thread, uid_t uid)
{
    pid_t pid = (pid_t)process->holder.pid;
    if (!fs_is_superuser(process->fs, uid) && !procfs_is_thread_of(thread, pid) &&
        procfs_user_of(pid) != uid)
        return false;
    char why[sizeof "user 4294967295 has lifted it"];
    snprintf(why, sizeof why, "user %u has lifted it", uid);
    claims_drop_lost(process, why);
    return true;
}

int fence_lift_from(struct fs *fs, pid_t fenced, pid_t thread, uid_t uid)
{
    for (struct process *process = NULL; (process = process_find(fs, fenced, process)) != NULL;) {
        if (!list_is_empty(&process->lost))
            return lift(process, thread, uid) ? 0 : EPERM;
    }
    return ESRCH;
}

void fence_lift(struct fs *fs, pid_t thread, uid_t uid)
{
    struct lineage lineage;
    trace(fs, thread, &lineage);
    for (size_t i = 0; i < lineage.count; i++)
        lift(lineage.each[i], thread, uid);
}

#include "fs/owners/fence.h"

#include <errno.h>

#include "fs/owners/proc.h"
#include "fs/state.h"

struct lineage {
    size_t count;
    struct process *each[PROC_ANCESTORS];
};

/* The watched ones among the thread's process and its ancestors, nearest first. */
static void trace(const struct fs *fs, pid_t thread, struct lineage *lineage)
{
    lineage->count = 0;
    pid_t pid = proc_process_of(thread);
    for (int steps = 0; pid != 0 && steps < PROC_ANCESTORS; steps++, pid = proc_parent_of(pid)) {
        struct process *process = process_find(fs, pid);
        if (process != NULL)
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

void fence_lift(struct fs *fs, pid_t thread, uid_t uid)
{
    struct lineage lineage;
    trace(fs, thread, &lineage);
    for (size_t i = 0; i < lineage.count; i++) {
        pid_t pid = (pid_t)lineage.each[i]->holder.pid;
        if (fs_is_superuser(fs, uid) || proc_is_thread_of(thread, pid) || proc_belongs_to(pid, uid))
            claims_drop_lost(lineage.each[i]);
    }
}

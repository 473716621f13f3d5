#include "fs/owners/ancestry.h"

#include "fs/owners/procfs.h"

void ancestry_begin(struct ancestry *ancestry, pid_t thread)
{
    ancestry->thread = thread;
    ancestry->known = 0;
}

pid_t ancestry_at(struct ancestry *ancestry, size_t level)
{
    pid_t *pids = ancestry->pids;
    if (ancestry->known == 0)
        pids[ancestry->known++] = procfs_process_of(ancestry->thread);
    for (size_t at = ancestry->known; at <= level && at < PROC_ANCESTORS && pids[at - 1] != 0; at++)
        pids[ancestry->known++] = procfs_parent_of(pids[at - 1]);
    return level < ancestry->known ? pids[level] : 0;
}

bool ancestry_has(struct ancestry *ancestry, pid_t process)
{
    pid_t each;
    for (size_t level = 0; (each = ancestry_at(ancestry, level)) != 0 && each != process; level++) {
    }
    return each != 0;
}

bool thread_descends_from(pid_t thread, pid_t process)
{
    struct ancestry ancestry;
    ancestry_begin(&ancestry, thread);
    return ancestry_has(&ancestry, process);
}

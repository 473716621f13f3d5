#include "fs/owners/owner.h"

#include <errno.h>

#include "fs/limits.h"
#include "fs/owners/jobs.h"
#include "fs/owners/programs.h"

/* /proc shows neither who started a process nor who is a subreaper. But an orphan keeps the
 * session, the process group and the signal settings that it had from its first parent. */
static bool waits_for(const struct procfs_facts *parent, const struct procfs_facts *tool)
{
    enum role role = program_role(parent);
    if (parent->exiting || role == ROLE_INIT || program_detaches(parent))
        return false;
    bool strayed = tool->session != parent->session ||
                   (tool->group != parent->group && tool->group != (pid_t)tool->self.pid &&
                    tool->group != tool->terminal_group);
    bool adopted = strayed || job_has_marked_signals(tool, parent);
    if (procfs_own_pid((pid_t)parent->self.pid) == 1)
        return !adopted && !(procfs_ignores(tool, SIGQUIT) && job_has_marked_input(tool, parent));
    /* Shells and launchers start new sessions and jobs themselves, and adopt nothing. */
    return role != ROLE_PROGRAM || !adopted;
}

/* Climbs from the caller past all that only works for its parent: tools, launchers, foreground
 * subshells, and `sh -c` with one command. */
int owner_find_script(pid_t thread, struct script *script)
{
    struct procfs_facts process;
    struct procfs_facts parent;
    if (!procfs_read(procfs_process_of(thread), &process))
        return EPERM;
    for (int steps = 0; steps < PROC_ANCESTORS; steps++, process = parent) {
        enum role role = program_role(&process);
        if (role == ROLE_SHELL && process.forked) {
            enum job job =
                procfs_read(process.parent, &parent) ? job_of(&process, &parent) : JOB_BACKGROUND;
            if (job == JOB_BACKGROUND)
                break;
            if (job == JOB_UNKNOWN)
                script->heir = process.self;
        } else if (role == ROLE_TOOL ||
                   (role == ROLE_SHELL && program_runs_one_command(&process))) {
            if (!procfs_read(process.parent, &parent) || !waits_for(&parent, &process))
                return EOWNERDEAD;
        } else {
            break;
        }
    }
    script->process = process.self;
    return 0;
}

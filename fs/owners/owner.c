#include "fs/owners/owner.h"

#include <errno.h>
#include <signal.h>

#include "fs/limits.h"
#include "fs/owners/procfs.h"
#include "fs/owners/programs.h"

enum job {
    JOB_FOREGROUND,
    JOB_BACKGROUND,
    JOB_UNKNOWN,
};

static bool ignores(const struct procfs_facts *process, int signal)
{
    return process->ignored_signals & 1U << (signal - 1);
}

/* Without job control, POSIX has a shell start a background job with SIGINT and SIGQUIT ignored,
 * and with /dev/null as its input. In bash's `f &` only SIGQUIT is ignored. */
static bool newly_ignores_signals(const struct procfs_facts *child,
                                  const struct procfs_facts *parent)
{
    bool hands_down_quit =
        ignores(parent, SIGQUIT) && (parent->forked || !program_ignores_quit(parent));
    bool inherited = ignores(parent, SIGINT) || (hands_down_quit && !ignores(child, SIGINT));
    return ignores(child, SIGQUIT) && !inherited;
}

/* The signals alone may come from a `trap ''` in the foreground. Under a parent that is in the
 * background itself they tell nothing, and only the input gives a job away. */
static bool is_marked_as_job(const struct procfs_facts *child, const struct procfs_facts *parent)
{
    switch (procfs_input_of((pid_t)child->self.pid, (pid_t)parent->self.pid)) {
    case INPUT_OWN_NULL:
        return ignores(child, SIGQUIT);
    case INPUT_INHERITED:
        return newly_ignores_signals(child, parent) && program_lends_input_to_jobs(parent);
    default:
        return newly_ignores_signals(child, parent);
    }
}

static enum job job_of(const struct procfs_facts *subshell, const struct procfs_facts *parent)
{
    if (!procfs_is_fork_of(subshell, parent))
        return JOB_BACKGROUND; /* it has outlived its shell */
    if (subshell->group != parent->group && subshell->terminal_group == 0)
        return JOB_UNKNOWN;
    if (subshell->group != parent->group)
        return subshell->group == subshell->terminal_group ? JOB_FOREGROUND : JOB_BACKGROUND;
    if (is_marked_as_job(subshell, parent))
        return JOB_BACKGROUND;
    return ignores(subshell, SIGQUIT) ? JOB_UNKNOWN : JOB_FOREGROUND;
}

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
    bool adopted = strayed || newly_ignores_signals(tool, parent);
    if (procfs_is_init((pid_t)parent->self.pid))
        return !adopted && !is_marked_as_job(tool, parent);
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

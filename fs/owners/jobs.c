#include "fs/owners/jobs.h"

#include <unistd.h>

#include "fs/limits.h"
#include "fs/owners/programs.h"
#include "fs/owners/variable.h"

static pid_t pid_of(const struct procfs_facts *process)
{
    return (pid_t)process->self.pid;
}

/* The main process of bash and of zsh ignores SIGQUIT without handing that down, and in bash's
 * `f &` only SIGQUIT is ignored. */
bool job_has_marked_signals(const struct procfs_facts *child, const struct procfs_facts *parent)
{
    if (!procfs_ignores(child, SIGQUIT) || procfs_ignores(parent, SIGINT))
        return false;
    if (!procfs_ignores(parent, SIGQUIT) || procfs_ignores(child, SIGINT))
        return true;
    enum family family = program_family(parent);
    return !parent->forked && (family == FAMILY_BASH || family == FAMILY_ZSH);
}

bool job_has_marked_input(const struct procfs_facts *child, const struct procfs_facts *parent)
{
    char target[PATH_MAX];
    return slice_is(procfs_link(pid_of(child), "fd/0", target), "/dev/null") &&
           !procfs_inherits(pid_of(child), pid_of(parent), STDIN_FILENO);
}

/* A shell that is being watched, for a limited time. */
struct vigil {
    struct procfs_facts shell;
    uint64_t first_ticks;
    int ms_left;
};

static struct vigil vigil_of(const struct procfs_facts *shell)
{
    return (struct vigil){*shell, shell->cpu_ticks, SHELL_PATIENCE_MS};
}

static bool vigil_goes_on(struct vigil *vigil)
{
    usleep(1000);
    return --vigil->ms_left > 0;
}

/* It has run for far longer than it takes to wait for a subshell that it has just forked. */
static bool is_busy(const struct vigil *vigil)
{
    return vigil->shell.cpu_ticks - vigil->first_ticks >= SHELL_BUSY_TICKS;
}

/* Waits until the shell has stopped running, and says so, or until it is busy. */
static bool await_stop(struct vigil *vigil)
{
    while (procfs_read(pid_of(&vigil->shell), &vigil->shell) && vigil->shell.state == 'R' &&
           !is_busy(vigil) && vigil_goes_on(vigil)) {
    }
    return vigil->shell.state != 'R';
}

static bool has_output_pipe(pid_t child, pid_t shell)
{
    return procfs_own_pipes(child, shell) & ~(1U << STDIN_FILENO);
}

/* Might `next`, which the shell has started after `last`, be part of the same pipeline? If both
 * have been redirected, that may have replaced their pipe. */
static bool may_share_pipeline(pid_t last, pid_t next, pid_t shell)
{
    bool redirected =
        !procfs_inherits(last, shell, STDOUT_FILENO) && !procfs_inherits(next, shell, STDIN_FILENO);
    return redirected || has_output_pipe(last, shell) ||
           (procfs_own_pipes(next, shell) & ~(1U << STDOUT_FILENO));
}

/* A shell that has started another pipeline, or is busy, is not waiting for the subshell. Nor is a
 * dash that sleeps in a builtin: its `wait` is a sigsuspend(), and it waits for a command with
 * wait4(). */
static enum job job_by_activity(pid_t subshell, struct vigil vigil, bool ash)
{
    pid_t shell = pid_of(&vigil.shell);
    bool adopts = procfs_own_pid(shell) == 1; /* so its children tell nothing */
    do {
        await_stop(&vigil);
        enum procfs_wait wait = ash ? procfs_wait_of(shell) : WAIT_UNTOLD;
        if (wait == WAIT_OTHER && vigil.shell.state == 'S')
            return JOB_BACKGROUND;
        pid_t children[1 + SHELL_PIPELINE] = {subshell};
        size_t later = procfs_later_children(shell, subshell, children + 1, SHELL_PIPELINE);
        bool ending = false; /* such a child has closed its pipes */
        for (size_t i = 0; i < later; i++) {
            bool joined = may_share_pipeline(children[i], children[i + 1], shell);
            if (procfs_is_ending(children[i + 1]))
                ending = true;
            else if (!joined && !adopts)
                return JOB_BACKGROUND;
        }
        if (is_busy(&vigil) && later == 0 && !has_output_pipe(subshell, shell))
            return JOB_BACKGROUND;
        /* It may have waited for a later command, which has ended meanwhile. */
        struct procfs_facts after;
        if (!procfs_read(shell, &after))
            break;
        if (!ending && after.state != 'R' && after.reaped_faults == vigil.shell.reaped_faults)
            return wait == WAIT_COMMAND && later == 0 ? JOB_FOREGROUND : JOB_UNKNOWN;
    } while (vigil_goes_on(&vigil));
    return JOB_UNKNOWN;
}

/* Bash makes the very same system calls for `( … ) & wait` as for a foreground subshell. But it
 * exports its $!, of which the subshell has a copy from the time of its fork. */
static enum job job_by_bash(pid_t subshell, struct vigil vigil)
{
    pid_t shell = pid_of(&vigil.shell);
    uintptr_t variable = variable_find(shell, "last_asynchronous_pid");
    int copy;
    if (!variable_read_int(subshell, variable, &copy))
        return job_by_activity(subshell, vigil, false);
    bool stopped = await_stop(&vigil);
    int latest;
    if (!variable_read_int(shell, variable, &latest))
        return JOB_UNKNOWN;
    if (latest == copy)
        return stopped ? JOB_FOREGROUND : JOB_UNKNOWN;
    /* The copy is higher if the subshell has started a job of its own. */
    pid_t pid = procfs_own_pid(subshell);
    return latest == pid || copy < pid ? JOB_BACKGROUND : JOB_UNKNOWN;
}

/* A script can make both marks itself, with `trap ''` and `</dev/null`, so its shell is asked. */
static enum job job_without_control(const struct procfs_facts *subshell,
                                    const struct procfs_facts *shell)
{
    enum family family = program_family(shell);
    if (family == FAMILY_ZSH && subshell->priority > shell->priority)
        return JOB_BACKGROUND;
    if (!job_has_marked_signals(subshell, shell) && !job_has_marked_input(subshell, shell))
        return procfs_ignores(subshell, SIGQUIT) ? JOB_UNKNOWN : JOB_FOREGROUND;
    if (family == FAMILY_ZSH)
        return JOB_UNKNOWN;
    return family == FAMILY_BASH
               ? job_by_bash(pid_of(subshell), vigil_of(shell))
               : job_by_activity(pid_of(subshell), vigil_of(shell), family == FAMILY_ASH);
}

enum job job_of(const struct procfs_facts *subshell, const struct procfs_facts *shell)
{
    if (!procfs_is_fork_of(subshell, shell))
        return JOB_BACKGROUND; /* it has outlived its shell */
    if (subshell->group == shell->group)
        return job_without_control(subshell, shell);
    if (subshell->terminal_group == 0)
        return JOB_UNKNOWN;
    return subshell->group == subshell->terminal_group ? JOB_FOREGROUND : JOB_BACKGROUND;
}

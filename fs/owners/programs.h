/* What kind of program a process runs, going by its names and its arguments. */
#pragma once

#include "fs/owners/procfs.h"

enum role {
    ROLE_PROGRAM,
    ROLE_SHELL,
    ROLE_TOOL, /* it does one thing for a script and exits, or only runs another program */
    ROLE_INIT, /* it adopts orphans */
};

/* Might the thread, which is waiting in an open, ignore an error from close? */
bool program_may_be_shell(pid_t thread);

/* Is the thread flock(1)? */
bool program_is_flock(pid_t thread);

/* The rest may block, so they are for errands. */

enum role program_role(const struct procfs_facts *process);

enum family {
    FAMILY_BASH,
    FAMILY_ASH,
    FAMILY_ZSH,
    FAMILY_OTHER,
} program_family(const struct procfs_facts *shell);

/* Is it a setsid that will exit without waiting for its child? */
bool program_detaches(const struct procfs_facts *process);

/* Is the shell running `-c` with one simple command, as for sudo, su, system() and make? */
bool program_runs_one_command(const struct procfs_facts *shell);

/* Is a subshell a background job? /proc does not say, so this goes by how shells start jobs and
 * wait for them. It may block, so it is for errands. */
#pragma once

#include "fs/owners/procfs.h"

enum job {
    JOB_FOREGROUND,
    JOB_BACKGROUND,
    JOB_UNKNOWN,
};

enum job job_of(const struct procfs_facts *subshell, const struct procfs_facts *shell);

/* Without job control, POSIX has a shell mark a background job in two ways: the job ignores SIGINT
 * and SIGQUIT, and its input is /dev/null. These tell a mark from what the child has inherited. */
bool job_has_marked_signals(const struct procfs_facts *child, const struct procfs_facts *parent);
bool job_has_marked_input(const struct procfs_facts *child, const struct procfs_facts *parent);

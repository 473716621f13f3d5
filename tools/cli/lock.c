#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sysexits.h>

#include "cluster/base/report.h"
#include "tools/cli/child.h"
#include "tools/cli/command.h"
#include "tools/cli/lock_guard.h"
#include "tools/cli/time_limit.h"

/* Returns the locked descriptor. `wait_ms` is negative for no limit. */
static int take_lock(struct mounted_path *path, const char *file, int mode, int64_t wait_ms)
{
    mounted_path_find(path, file, true);
    if (wait_ms > 0)
        give_up_after(wait_ms);
    int lock = open(file, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0 && errno == EISDIR)
        fail("%s is a directory, whose lock would hold on this host only; name a file", file);
    if (lock < 0)
        fail("cannot open %s: %s", file, mount_error_text(errno));
    /* A dangling link leads somewhere only now, and that may be another mount. */
    mounted_path_find(path, file, true);
    if (flock(lock, mode | (wait_ms == 0 ? LOCK_NB : 0)) < 0) {
        if (errno == EWOULDBLOCK || errno == EINTR) /* only the end of the wait has a handler */
            exit(EXIT_FAILURE);
        fail("cannot lock %s: %s", file, mount_error_text(errno));
    }
    give_up_after(0);
    return lock;
}

static int run(const struct arguments *arguments)
{
    const char *file = arguments->operands[0];
    int64_t wait_ms = option_seconds_as_ms(arguments, "wait", -1);
    if (option_text(arguments, "nonblock") != NULL) {
        if (wait_ms >= 0)
            fail_usage(arguments, "-n and -w cannot go together");
        wait_ms = 0;
    }
    struct mounted_path path;
    int mode = option_text(arguments, "shared") != NULL ? LOCK_SH : LOCK_EX;
    int lock = take_lock(&path, file, mode, wait_ms);

    struct lock_guard guard;
    int error = lock_guard_start(&guard, &path, lock);
    if (error != 0)
        fail("cannot keep the lock on %s: %s", file, mount_error_text(error));
    char token[sizeof "18446744073709551615"];
    snprintf(token, sizeof token, "%" PRIu64, guard.token);
    setenv(TOKEN_VARIABLE, token, 1);

    /* What the command leaves running in its group becomes ours, and is waited for too. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int status = child_wait(child_start(arguments->child, lock_guard_enter, &guard), guard.pid);
    if (lock_guard_finish(&guard))
        exit_like(status);
    report(REPORT_ERROR, "stopped %s, because the lock on %s could no longer be confirmed",
           arguments->child[0], file);
    return EX_TEMPFAIL;
}

const struct command lock_command = {
    .name = "lock",
    .usage = "[--shared] [-n | -w SECONDS] FILE -- CMD...",
    .summary = "Run a command under a cluster-wide lock",
    .details =
        "If the mount freezes or loses its quorum, CMD's process group gets SIGTERM and then\n"
        "SIGKILL before another host can have the lock, and the exit status is 75.\n"
        "$QUORUMFS_TOKEN is a number that grows with each grant, for fencing other resources.",
    .options =
        (const struct command_option[]){
            {"shared", 's', NULL, "share it with other --shared holders"},
            {"nonblock", 'n', NULL, "exit with 1 if it is taken"},
            {"wait", 'w', "SECONDS", "exit with 1 if it is still taken after this long"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .child = CHILD_REQUIRED,
    .run = run,
};

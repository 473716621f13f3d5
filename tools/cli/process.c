#include "tools/cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/base/report.h"
#include "tools/cli/command.h"

enum log_style {
    LOG_STYLE_PLAIN,
    LOG_STYLE_STAMPED,
    LOG_STYLE_JOURNAL,
    LOG_STYLE_SYSLOG,
};

static _Atomic enum log_style log_style;
static int parent = -1; /* a pipe to the process that waits in the foreground */

static void write_log(enum report_level level, const char *line)
{
    if (log_style == LOG_STYLE_SYSLOG) {
        syslog((int)level, "%s", line);
    } else if (log_style == LOG_STYLE_JOURNAL) {
        fprintf(stderr, "<%d>%s\n", level, line);
    } else if (log_style == LOG_STYLE_STAMPED) {
        int64_t now_ms = clock_wall_ms();
        char stamp[sizeof "2000-01-01T00:00:00.000Z "];
        size_t length = strftime(stamp, sizeof stamp, "%FT%T",
                                 gmtime_r(&(time_t){now_ms / 1000}, &(struct tm){0}));
        snprintf(stamp + length, sizeof stamp - length, ".%03dZ ", (int)(now_ms % 1000));
        report_plainly(stamp, level, line);
    } else {
        report_plainly("", level, line);
    }
}

static _Noreturn void wait_for_child(pid_t child, int from_child)
{
    char ready = 0;
    if (TEMP_FAILURE_RETRY(read(from_child, &ready, 1)) == 1)
        _exit(EXIT_SUCCESS);
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
        fail("the daemon died while starting: %s", strsignal(WTERMSIG(status)));
    _exit(WEXITSTATUS(status) != 0 ? WEXITSTATUS(status) : EXIT_FAILURE);
}

static void go_to_background(void)
{
    /* A descriptor of the caller's, kept for good, could hold its lock or its pipe open. */
    closefrom(STDERR_FILENO + 1);
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        fail("cannot go to the background: %s; pass --foreground", strerror(errno));
    close(ends[child == 0 ? 0 : 1]);
    if (child > 0)
        wait_for_child(child, ends[0]);
    parent = ends[1];
    setsid();
}

void process_begin(bool background)
{
    if (background)
        go_to_background();
    report_to(write_log);
    signal(SIGPIPE, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static bool logs_to_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[64];
    if (stream == NULL || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, own) == 0;
}

static void leave_terminal(void)
{
    openlog("quorumfs", LOG_PID, LOG_DAEMON);
    log_style = LOG_STYLE_SYSLOG;
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    close(nothing);
    if (write(parent, "", 1) != 1)
        report(REPORT_INFO, "the command that started this daemon did not wait for it");
    close(parent);
}

void process_ready(void)
{
    if (chdir("/") != 0)
        report(REPORT_WARNING, "cannot leave the current directory: %s", strerror(errno));
    process_notify("READY=1");
    if (parent >= 0)
        leave_terminal();
    else
        log_style = logs_to_journal() ? LOG_STYLE_JOURNAL : LOG_STYLE_STAMPED;
}

void process_notify(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (path == NULL || strlen(path) >= sizeof address.sun_path)
        return;
    slice_copy(address.sun_path, slice_text(path));
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, state, strlen(state), MSG_DONTWAIT, (const struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(fd);
}

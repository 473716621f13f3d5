#include "tools/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "engine/base/check.h"
#include "tools/cli/command.h"

#define EXIT_CANNOT_RUN 126 /* as in the shell */
#define EXIT_NOT_FOUND 127
#define GROUP_CHECK_NS (100 * 1000 * 1000)

static sigset_t original_mask;
static bool own_group;
static int ending_signal;

static sigset_t heard_signals(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGWINCH, SIGCHLD, SIGTTOU};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    if (own_group)
        sigaddset(&set, SIGTSTP);
    return set;
}

static void signal_child(pid_t child, int number)
{
    kill(own_group ? -child : child, number);
}

pid_t child_start(char **words, void (*enter_guard)(void *guard), void *guard)
{
    /* Under `quorumfs lock`, only a command with a guard of its own may leave the guarded group. */
    own_group = enter_guard != NULL || getenv(TOKEN_VARIABLE) == NULL;
    sigset_t heard = heard_signals();
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &heard, &original_mask);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        fail("cannot start %s: %s", words[0], strerror(errno));
    /* Both sides do this, so that neither can go on before it is done. */
    if (own_group)
        setpgid(child, child);
    if (child > 0)
        return child;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    if (enter_guard != NULL)
        enter_guard(guard);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    execvp(words[0], words);
    int error = errno;
    report(REPORT_ERROR, "cannot run %s: %s", words[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static bool pass_terminal(pid_t from, pid_t to)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0)
        return false;
    bool passed = tcgetpgrp(terminal) == from && tcsetpgrp(terminal, to) == 0;
    close(terminal);
    return passed;
}

/* The terminal is handed over only on demand, so that the rest of a pipeline keeps it otherwise. */
static void handle_stop(pid_t child, int number)
{
    if (number == SIGSTOP || !own_group)
        return;
    if (number == SIGTSTP || !pass_terminal(getpgrp(), child)) {
        /* Our own job must stop too, or the user's shell would go on waiting for it. */
        bool had_terminal = pass_terminal(child, getpgrp());
        kill(had_terminal ? 0 : getpid(), SIGSTOP);
    }
    signal_child(child, SIGCONT);
}

static void pass_on(pid_t child, int number)
{
    struct sigaction action;
    if (number < 0 || number == SIGCHLD || number == SIGTTOU)
        return;
    signal_child(child, number);
    sigaction(number, NULL, &action);
    if (action.sa_handler != SIG_IGN &&
        (number == SIGINT || number == SIGQUIT || number == SIGTERM)) {
        ending_signal = number;
        signal_child(child, SIGCONT);
    }
}

static bool has_children_in(pid_t group)
{
    siginfo_t unused;
    return waitid(P_PGID, (id_t)group, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

int child_wait(pid_t child, pid_t companion)
{
    sigset_t heard = heard_signals();
    const struct timespec pause = {.tv_nsec = GROUP_CHECK_NS};
    int result = -1;
    while (true) {
        int status = 0;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
            if (pid == child && WIFSTOPPED(status))
                handle_stop(child, WSTOPSIG(status));
            else if (pid == child)
                result = status;
            else if (pid == companion && !WIFSTOPPED(status))
                signal_child(child, SIGKILL);
        }
        if (result >= 0 && !has_children_in(child))
            break;
        if (result >= 0 && (WIFSIGNALED(result) || ending_signal != 0))
            signal_child(child, SIGKILL);
        /* No signal tells of a straggler that leaves the group. */
        pass_on(child, sigtimedwait(&heard, NULL, result >= 0 ? &pause : NULL));
    }
    pass_terminal(child, getpgrp());
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    return result;
}

int child_ending_signal(void)
{
    return ending_signal;
}

void exit_like(int status)
{
    if (WIFEXITED(status))
        exit(WEXITSTATUS(status));
    /* A shell stops its own script only if its child died of the signal. A core would not help. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    exit(128 + WTERMSIG(status));
}

#include "tools/cli/time_limit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

static void give_up(int number)
{
    (void)number;
    _exit(EXIT_FAILURE);
}

void give_up_after(int64_t ms)
{
    struct itimerval timer = {.it_value = {.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000}};
    /* Without SA_RESTART: ThreadSanitizer runs a handler only once the call has returned. */
    if (ms > 0) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    }
    setitimer(ITIMER_REAL, &timer, NULL);
}

#include "tools/cli/patience.h"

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
    if (ms > 0)
        signal(SIGALRM, give_up);
    setitimer(ITIMER_REAL, &timer, NULL);
}

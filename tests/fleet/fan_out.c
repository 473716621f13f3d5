/* fan_out ROUNDS DIRECTORY WATCHED...
 * Makes a directory in DIRECTORY, and times from the start of that call until inotify has told of
 * it in every WATCHED. Prints the median and the slowest round. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "engine/base/check.h"

static void await_events(int events, int count)
{
    while (count > 0) {
        _Alignas(struct inotify_event) char bytes[16384];
        ssize_t length = read(events, bytes, sizeof bytes);
        CHECK(length > 0);
        for (ssize_t at = 0; at < length; count--)
            at += (ssize_t)sizeof(struct inotify_event) + ((struct inotify_event *)&bytes[at])->len;
    }
    CHECK(count == 0);
}

static int compare_times(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

int main(int count, char **arguments)
{
    CHECK(count > 3 && chdir(arguments[2]) == 0);
    size_t rounds = strtoul(arguments[1], NULL, 10);
    double *times_ms = allocate(rounds * sizeof *times_ms);
    int events = inotify_init1(IN_CLOEXEC);
    for (int i = 3; i < count; i++)
        CHECK(inotify_add_watch(events, arguments[i], IN_CREATE) >= 0);
    for (size_t round = 0; round < rounds; round++) {
        char name[64];
        snprintf(name, sizeof name, "change-%d-%zu", getpid(), round);
        int64_t began = clock_ns(CLOCK_MONOTONIC);
        CHECK(mkdir(name, 0755) == 0);
        await_events(events, count - 3);
        times_ms[round] = (double)(clock_ns(CLOCK_MONOTONIC) - began) / 1e6;
        usleep(50000); /* so that each round finds the daemons idle */
    }
    qsort(times_ms, rounds, sizeof *times_ms, compare_times);
    printf(
        "from a change to its event on all of %d client mounts: median %.1f ms, slowest %.1f ms\n",
        count - 3, times_ms[rounds / 2], times_ms[rounds - 1]);
    free(times_ms);
    return EXIT_SUCCESS;
}

#include "tools/bench/figures.h"

#include <err.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cluster/base/clock.h"
#include "engine/base/slice.h"

/* Each power of two has 2^PRECISION buckets, so a percentile is right within 2%. */
#define PRECISION 6
#define BUCKETS (64 << PRECISION)
#define NS_PER_SECOND 1000000000

static int word_count;
static char **words;
static _Atomic uint64_t buckets[BUCKETS];
static _Atomic uint64_t total_ns, longest_ns, begun;
static uint64_t start_ns, start_cpu_ns, end_ns, wanted, rate;

void settings_read(int count, char **given)
{
    word_count = count;
    words = given;
}

uint64_t setting(const char *name, uint64_t absent)
{
    for (int i = word_count; i-- > 0;) {
        struct slice value = slice_text(words[i]);
        if (!slice_is(slice_cut(&value, '='), name))
            continue;
        if (!slice_to_number(value, UINT64_MAX, &absent))
            errx(2, "%s is not NAME=NUMBER", words[i]);
        break;
    }
    return absent;
}

uint64_t now_ns(void)
{
    return (uint64_t)clock_ns(CLOCK_MONOTONIC);
}

static uint64_t servers_cpu_ns(void)
{
    const char *pids = getenv("SERVER_PIDS");
    uint64_t sum = 0;
    for (struct slice rest = slice_text(pids != NULL ? pids : ""); rest.length > 0;) {
        uint64_t pid;
        clockid_t clock;
        if (slice_to_number(slice_cut(&rest, ' '), INT32_MAX, &pid) &&
            clock_getcpuclockid((pid_t)pid, &clock) == 0)
            sum += (uint64_t)clock_ns(clock);
    }
    return sum;
}

void figures_start(void)
{
    wanted = setting("count", 0);
    rate = setting("rate", 0);
    start_cpu_ns = servers_cpu_ns();
    start_ns = now_ns();
    end_ns = start_ns + setting("ms", 1000) * 1000000;
}

bool figures_take_turn(uint64_t *now)
{
    uint64_t number = begun++;
    uint64_t due = rate > 0 ? start_ns + number * NS_PER_SECOND / rate : 0;
    if (due > *now) {
        struct timespec until = {(time_t)(due / NS_PER_SECOND), (long)(due % NS_PER_SECOND)};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        *now = now_ns();
    }
    return wanted > 0 ? number < wanted : *now < end_ns;
}

void figures_record(uint64_t ns)
{
    int shift = 63 - __builtin_clzll(ns | 1U << PRECISION) - PRECISION;
    buckets[((uint64_t)shift << PRECISION) + (ns >> shift)]++;
    total_ns += ns;
    for (uint64_t seen = longest_ns; ns > seen;)
        if (atomic_compare_exchange_weak(&longest_ns, &seen, ns))
            break;
}

static double percentile_us(uint64_t count, double share)
{
    uint64_t bucket = 0;
    for (uint64_t seen = buckets[0]; (double)seen < (double)count * share;)
        seen += buckets[++bucket];
    uint64_t shift = bucket >> PRECISION > 0 ? (bucket >> PRECISION) - 1 : 0;
    return (double)((bucket - (shift << PRECISION)) << shift) / 1000;
}

void figures_print(void)
{
    double seconds = (double)(now_ns() - start_ns) / 1e9;
    uint64_t cpu_ns = servers_cpu_ns();
    uint64_t count = 0;
    for (size_t i = 0; i < BUCKETS; i++)
        count += buckets[i];
    if (count == 0)
        errx(1, "no operation finished");
    double each = 1000 * (double)count;
    printf("%.1f %.2f %.2f %.2f %.2f %.2f\n", (double)count / seconds, (double)total_ns / each,
           percentile_us(count, 0.5), percentile_us(count, 0.99), (double)longest_ns / 1000,
           cpu_ns > start_cpu_ns ? (double)(cpu_ns - start_cpu_ns) / each : 0);
}

/* simulator FIRST [COUNT]: runs COUNT seeds from FIRST, or traces the one seed FIRST. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/sim/world.h"

#define REPLAY_PERIOD 100 /* one seed in this many is run twice, and must go the same way */

struct totals {
    uint64_t faults;
    uint64_t epochs;
    uint64_t committed;
    uint64_t acknowledged;
    uint64_t local_reads;
    uint64_t snapshots_installed;
    uint64_t expiries;
    uint64_t exhaustions;
};

static char farewell[128];

/* A failed check, a violation and a sanitizer's report all end in a signal. */
static void name_the_seed(int signal_number)
{
    (void)signal_number;
    _exit(write(STDERR_FILENO, farewell, strlen(farewell)) > 0 ? 1 : 2);
}

/* Returns a number that depends on every choice made. */
static uint64_t run_seed(uint64_t seed, bool tracing, struct totals *totals)
{
    snprintf(farewell, sizeof farewell,
             "seed %" PRIu64 " failed; replay it with: make sim SEED=%" PRIu64 "\n", seed, seed);
    struct plan plan = plan_for(seed);
    struct world *world = world_create(seed, &plan, tracing);
    world_trace(world, "%zu voters, %zu observers, %zu hosts", plan.voters, plan.observers,
                plan.hosts);
    scenario_run(world);
    totals->faults += world->faults;
    totals->epochs += world->oracle.leaders.count;
    totals->committed += world->oracle.committed;
    totals->acknowledged += world->acknowledged;
    totals->local_reads += world->local_reads;
    totals->expiries += world->oracle.expiries;
    totals->exhaustions += world->oracle.exhaustions;
    totals->snapshots_installed += world->snapshots_installed;
    uint64_t fingerprint = world->random ^ tree_digest(world->oracle.tree);
    world_destroy(world);
    return fingerprint;
}

int main(int count, char **arguments)
{
    uint64_t first;
    uint64_t seeds = 1;
    if (count < 2 || count > 3 || !slice_to_number(slice_text(arguments[1]), INT64_MAX, &first) ||
        (count == 3 && !slice_to_number(slice_text(arguments[2]), INT64_MAX, &seeds))) {
        fprintf(stderr, "usage: %s FIRST [COUNT]\n", arguments[0]);
        return 2;
    }
    signal(SIGABRT, name_the_seed);
    signal(SIGSEGV, name_the_seed);
    struct totals totals = {0};
    for (uint64_t seed = first; seed < first + seeds; seed++) {
        uint64_t fingerprint = run_seed(seed, count == 2, &totals);
        if (seed % REPLAY_PERIOD == 0 &&
            run_seed(seed, false, &(struct totals){0}) != fingerprint) {
            fprintf(stderr, "violation: a seed went two ways\n");
            abort();
        }
    }
    printf("%" PRIu64 " seeds passed: %" PRIu64 " faults, %" PRIu64 " leaders, %" PRIu64
           " records, %" PRIu64 " acknowledged calls, %" PRIu64 " reads under a lease, %" PRIu64
           " snapshots installed, %" PRIu64 " sessions expired, %" PRIu64
           " calls refused at a limit\n",
           seeds, totals.faults, totals.epochs, totals.committed, totals.acknowledged,
           totals.local_reads, totals.snapshots_installed, totals.expiries, totals.exhaustions);
    return 0;
}

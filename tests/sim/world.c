/* The clock, chance, and the order of events. */
#include "tests/sim/world.h"

#include <stdio.h>
#include <stdlib.h>

#include "cluster/base/report.h"

#define TURNS_LIMIT 2000000 /* far more than any run needs, unless a member spins */

static struct world *reporting;

static void trace_report(enum report_level level, const char *line)
{
    (void)level;
    world_trace(reporting, "%u says: %s", reporting->running != NULL ? reporting->running->id : 0,
                line);
}

struct world *world_create(uint64_t seed, const struct plan *plan, bool tracing)
{
    struct world *world = reporting = allocate(sizeof *world);
    world->seed = seed;
    world->random = seed;
    world->plan = *plan;
    world->tracing = tracing;
    world->now = SECOND;
    world->next_request = NEVER;
    world->next_fault = NEVER;
    report_to(trace_report);
    for (uint32_t id = 1; id <= plan->hosts; id++)
        host_init(world, id);
    oracle_init(world);
    return world;
}

void world_destroy(struct world *world)
{
    world->tracing = false;
    for_each_host (host, world)
        host_crash(host, false, 0);
    for_each_host (host, world) {
        network_free(host);
        sim_disk_destroy(host->disk);
    }
    size_t count;
    struct call **calls = clients_calls(world, &count);
    for (size_t i = 0; i < count; i++)
        free(calls[i]);
    buffer_free(&world->calls);
    oracle_free(world);
    free(world);
}

uint64_t world_below(struct world *world, uint64_t bound)
{
    return next_random(&world->random) % bound;
}

bool world_chance(struct world *world, unsigned percent)
{
    return world_below(world, 100) < percent;
}

struct host *world_any_host(struct world *world)
{
    return &world->hosts[1 + world_below(world, world->plan.hosts)];
}

void world_trace(const struct world *world, const char *format, ...)
{
    if (!world->tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("%10.6f  ", (double)world->now / SECOND);
    vprintf(format, arguments);
    putchar('\n');
    fflush(stdout);
    va_end(arguments);
}

void world_fail(const struct world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "violation at %.6f s: ", (double)world->now / SECOND);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

static bool is_due(struct world *world, uint64_t time, uint64_t others)
{
    if (time > others)
        return false;
    world->now = time > world->now ? time : world->now;
    return true;
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

bool world_run(struct world *world, uint64_t duration, bool (*condition)(struct world *world))
{
    uint64_t end = world->now + duration;
    while (world->now < end) {
        struct host *next = &world->hosts[1];
        for_each_host (host, world)
            next = host->wake < next->wake ? host : next;
        uint64_t soonest = earlier(earlier(next->wake, world->next_dial),
                                   earlier(world->next_request, world->next_fault));
        if (soonest > end) {
            world->now = end;
        } else if (is_due(world, next->wake, soonest)) {
            host_turn(next);
        } else if (is_due(world, world->next_fault, soonest)) {
            faults_strike(world);
        } else if (is_due(world, world->next_request, soonest)) {
            clients_act(world);
        } else if (is_due(world, world->next_dial, soonest)) {
            network_dial(world);
            if (condition != NULL && condition(world))
                return true;
        }
        if (++world->turns > TURNS_LIMIT)
            world_fail(world, "member %u never rests", next->id);
    }
    return false;
}

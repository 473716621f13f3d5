/* Draws a world's plan from its seed. */
#include "tests/sim/world.h"

/* SplitMix64. */
uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static uint64_t pick(uint64_t *state, const uint64_t *choices, size_t count)
{
    return choices[next_random(state) % count];
}

#define ONE_OF(...) \
    pick(&state, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

struct plan plan_for(uint64_t seed)
{
    uint64_t state = ~seed;
    struct plan plan = {0};
    plan.voters = ONE_OF(1, 2, 3, 3, 3, 3, 3, 3, 5, 5);
    plan.observers = ONE_OF(0, 0, 0, 1);
    plan.hosts = plan.voters + plan.observers + ONE_OF(0, 0, 0, 1, 2) +
                 (plan.voters == 1 ? ONE_OF(0, 2, 4) : 0);
    plan.hosts = plan.hosts < HOSTS_LIMIT ? plan.hosts : HOSTS_LIMIT;
    plan.session_timeout_ms = (uint32_t)ONE_OF(1200, 1200, 2000);
    plan.counter_limit = (uint32_t)ONE_OF(0, 0, 0, 12, 60);
    plan.chunk_bytes = ONE_OF(1, 100, 1000, 0);
    plan.sizes.segment_bytes = ONE_OF(1024, 4096);
    plan.sizes.snapshot_bytes = ONE_OF(1024, 4096, 65536);
    plan.sizes.retained_bytes = ONE_OF(1, 1024, 8192);
    plan.sizes.reserve_bytes = 4096;
    plan.network_delay = ONE_OF(200, 2000, 2000, 20000);
    plan.disk_delay = ONE_OF(200, 2000, 20000);
    plan.request_gap = ONE_OF(50, 100, 300) * MILLISECOND;
    plan.fault_gap = ONE_OF(150, 500, 1200) * MILLISECOND;
    plan.faulty_for = ONE_OF(2, 4, 6) * SECOND;
    plan.backlog_weight = ONE_OF(1, 1, 1024, 8192);
    plan.faults = (uint32_t)next_random(&state);
    plan.faults |= (uint32_t)(next_random(&state) & ONE_OF(0, UINT32_MAX));
    plan.ambush_percent = (unsigned)ONE_OF(0, 10, 30, 60);
    plan.reckless = ONE_OF(0, 0, 0, 0, 0, 0, 0, 1);
    plan.duelling = ONE_OF(0, 0, 0, 0, 0, 1);
    plan.restored = ONE_OF(0, 0, 0, 0, 0, 0, 0, 1);
    if (next_random(&state) % 32 == 0)
        plan.first_epoch = EPOCH_LIMIT - (uint32_t)ONE_OF(1, 2, 4, 8);
    plan.read_gap = ONE_OF(0, 20, 20, 60) * MILLISECOND;
    plan.sizes.history_bytes = ONE_OF(0, 20000);
    return plan;
}

struct plan plan_calm(size_t voters, size_t hosts)
{
    return (struct plan){
        .voters = voters,
        .hosts = hosts,
        .session_timeout_ms = 5000,
        .sizes = {.segment_bytes = 4096,
                  .snapshot_bytes = 4096,
                  .retained_bytes = 1024,
                  .reserve_bytes = 4096},
        .network_delay = 200,
        .disk_delay = 500,
        .backlog_weight = 1,
    };
}

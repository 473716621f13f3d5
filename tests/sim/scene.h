/* What the test programs here share: each test plays one scene in a world of its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/sim/world.h"

#define SESSION_TIMEOUT (5 * SECOND)
#define FOR_GOOD (1000 * SECOND)

static struct world *world;

static inline void wait_for(uint64_t duration)
{
    world_run(world, duration, NULL);
}

static inline void start_world(struct plan plan)
{
    world = world_create(1, &plan, false);
    for_each_host (host, world)
        host->mount = true;
    wait_for(SECOND);
}

static inline void start_on_slow_links(void)
{
    struct plan plan = plan_calm(3, 3);
    plan.network_delay = 600 * MILLISECOND;
    plan.session_timeout_ms = 40000;
    start_world(plan);
    wait_for(30 * SECOND);
}

static inline struct host *with_role(enum service_role role)
{
    for_each_host (host, world)
        if (host_is_awake(host) && host->service->role == role)
            return host;
    world_fail(world, "no member is %s", service_role_name(role));
}

static inline void crash_all_but(const struct host *survivor)
{
    for_each_host (host, world)
        if (host != survivor)
            host_crash(host, false, FOR_GOOD);
}

static inline struct call *finished(struct call *call)
{
    while (call->answered == 0)
        wait_for(MILLISECOND);
    return call;
}

static inline struct call *make_node(struct host *host, const char *path, size_t bytes)
{
    static const char data[LIMIT_TXN_BYTES];
    struct op op = {.kind = OP_CREATE,
                    .flags = OP_MODE | OP_OVERWRITE,
                    .type = NODE_FILE,
                    .target.path = slice_text(path),
                    .data = slice_of(data, bytes)};
    return clients_submit(host, 0, &op, 1);
}

static inline void assert_write(struct host *host, enum error error, uint64_t least, uint64_t most)
{
    const struct call *call = finished(make_node(host, "/node", 1));
    assert_int_equal(call->error, error);
    assert_in_range(call->answered - call->submitted, least, most);
}

static inline int tear_down(void **state)
{
    (void)state;
    world_destroy(world);
    return 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

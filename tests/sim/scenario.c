/* One run: work under faults, and then calm, in which the cluster must put itself right. */
#include "tests/sim/world.h"

#define RECOVERY_TIME (30 * SECOND)

static const struct member *member_of(const struct host *host)
{
    return members_find(&host->world->oracle.configuration.members, host->id);
}

static bool is_well(const struct host *host, const struct member *member)
{
    if (host->replica == NULL || host->stopping || host->changing_members ||
        host->service->role == ROLE_LOOKING)
        return false;
    struct service *service = host->service;
    const struct zab *zab = &host->replica->zab;
    return !member->leaving && zab->counts == !member->observer &&
           zab->current.zxid <= zab->commit &&
           tree_zxid(service->tree) == tree_zxid(host->world->oracle.tree) &&
           (service->session != 0) == host->mount &&
           service->operations->session_lease_ms(service) > 0;
}

static bool has_recovered(struct world *world)
{
    for_each_host (host, world)
        if (member_of(host) != NULL && !is_well(host, member_of(host)))
            return false;
    size_t count;
    struct call **calls = clients_calls(world, &count);
    for (size_t i = 0; i < count; i++)
        if (calls[i]->answered == 0 && member_of(calls[i]->host) != NULL)
            return false;
    return world->oracle.configuration.cluster != 0;
}

static bool is_kept_alive(struct world *world, uint64_t session)
{
    for_each_host (host, world)
        if (member_of(host) != NULL && host->replica != NULL &&
            (host->service->session == session || host->client_session == session))
            return true;
    return false;
}

static bool abandoned_sessions_are_gone(struct world *world)
{
    const struct session *session = NULL;
    while ((session = tree_next_session(world->oracle.tree, session)) != NULL)
        if (!is_kept_alive(world, session->id))
            return false;
    return has_recovered(world);
}

static void expect(struct world *world, bool (*condition)(struct world *world), const char *what)
{
    if (!world_run(world, RECOVERY_TIME, condition))
        world_fail(world, "%s, long after the faults ended", what);
}

/* A failed sync that was set up earlier may still strike, so a write gets a few tries. */
static void expect_writes(struct world *world)
{
    for (int tries = 0; tries < HOSTS_LIMIT + 1; tries++) {
        uint64_t expected = world->acknowledged;
        for_each_host (host, world) {
            if (member_of(host) != NULL) {
                clients_write(host);
                clients_sync(host);
                expected += 2;
            }
        }
        expect(world, has_recovered, "writes and syncs do not finish");
        if (world->acknowledged == expected)
            return;
    }
    world_fail(world, "writes or syncs fail, long after the faults ended");
}

/* With nothing wrong there is no election, and no session that is kept alive ends. */
static void expect_peace(struct world *world)
{
    uint64_t sessions = tree_totals(world->oracle.tree).sessions;
    uint32_t epoch = zxid_epoch(tree_zxid(world->oracle.tree));
    uint64_t starts = 0;
    for_each_host (host, world)
        starts += host->starts;
    world_run(world, world->plan.session_timeout_ms * MILLISECOND * 3 / 2, NULL);
    for_each_host (host, world)
        starts -= host->replica != NULL ? host->starts : 0;
    if (starts != 0)
        return;
    if (tree_totals(world->oracle.tree).sessions < sessions)
        world_fail(world, "a live session expired in a healthy cluster");
    if (zxid_epoch(tree_zxid(world->oracle.tree)) != epoch && world->plan.counter_limit == 0)
        world_fail(world, "a healthy cluster held an election");
}

void scenario_run(struct world *world)
{
    world->next_request = world->now;
    world->next_fault = world->now + world_below(world, world->plan.fault_gap);
    world_run(world, world->plan.faulty_for, NULL);
    faults_end(world);
    world->next_request = NEVER;
    if (!faults_were_survivable(world)) {
        world_run(world, 2 * SECOND, NULL);
        return;
    }
    expect(world, has_recovered, "the cluster has not recovered");
    expect_writes(world);
    if (world_chance(world, 25)) {
        expect(world, abandoned_sessions_are_gone, "an abandoned session lives on");
        expect_peace(world);
    }
}

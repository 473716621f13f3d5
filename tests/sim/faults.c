/* What goes wrong, and what the operator does. Most faults end by themselves after a while. */
#include "tests/sim/world.h"

/* From a moment to well past a session's timeout. */
static uint64_t a_while(struct world *world)
{
    static const uint64_t most[] = {5 * MILLISECOND, 100 * MILLISECOND, 700 * MILLISECOND,
                                    3 * SECOND};
    return 1 + world_below(world, most[world_below(world, COUNT_OF(most))]);
}

static void crash(struct host *host)
{
    bool power_lost = world_chance(host->world, 60);
    host_crash(host, power_lost, a_while(host->world));
}

static void crash_many(struct host *first)
{
    bool all = world_chance(first->world, 50);
    for_each_host (host, first->world)
        if (all || host == first || world_chance(host->world, 50))
            host_crash(host, true, a_while(host->world));
}

static void stop(struct host *host)
{
    host_stop(host, world_chance(host->world, 70));
}

static void pause_host(struct host *host)
{
    if (!host_is_awake(host))
        return;
    uint64_t duration = a_while(host->world);
    world_trace(host->world, "%u pauses for %.3f s", host->id, (double)duration / SECOND);
    host->paused_until = host->world->now + duration;
    host->paused_for += duration;
}

static void block(struct host *from, struct host *to, uint64_t duration)
{
    if (from == to)
        return;
    world_trace(from->world, "%u cannot reach %u for %.3f s", from->id, to->id,
                (double)duration / SECOND);
    from->wires[to->id].blocked_until = from->world->now + duration;
}

static void partition(struct host *host)
{
    struct world *world = host->world;
    uint64_t side = UINT64_C(1) << host->id;
    if (world_chance(world, 30))
        side |= next_random(&world->random);
    uint64_t duration = a_while(world);
    bool reset = world_chance(world, 40);
    for_each_host (inside, world) {
        for_each_host (outside, world) {
            if (!(side >> inside->id & 1) || (side >> outside->id & 1))
                continue;
            if (reset && host_is_awake(outside))
                network_close(outside, inside, true);
            block(inside, outside, duration);
            block(outside, inside, duration);
        }
    }
}

/* It is cut off with a record that nobody else has, until about when the next leader is. */
static void strand(struct host *host)
{
    struct world *world = host->world;
    if (!host_is_awake(host))
        return;
    clients_write(host);
    host_turn(host);
    for_each_host (other, world) {
        uint64_t duration = 1 + world_below(world, 300 * MILLISECOND);
        network_close(host, other, false);
        if (host_is_awake(other))
            network_close(other, host, false);
        block(host, other, duration);
    }
}

static void block_one_way(struct host *host)
{
    struct world *world = host->world;
    uint64_t duration = a_while(world);
    bool outward = world_chance(world, 50);
    for_each_host (other, world)
        if (world_chance(world, 70))
            block(outward ? host : other, outward ? other : host, duration);
}

static void cut_link(struct host *host)
{
    struct host *other = world_any_host(host->world);
    if (host_is_awake(host))
        network_close(host, other, world_chance(host->world, 30));
}

static void slow_disk(struct host *host)
{
    host->disk_slow_until = host->world->now + a_while(host->world);
}

static void fill_disk(struct host *host)
{
    struct world *world = host->world;
    uint64_t room = world_below(world, 16384);
    world_trace(world, "%u has a nearly full disk", host->id);
    host->disk_full_until = world->now + a_while(world);
    sim_disk_set_capacity(host->disk, sim_disk_used(host->disk) + room);
}

static void fail_sync(struct host *host)
{
    if (host->replica != NULL)
        sim_disk_fail_next_sync(host->disk);
}

static void jump_clock(struct host *host)
{
    host->wall_offset = (int64_t)world_below(host->world, 7200000) - 3600000;
}

static bool is_at_risk(struct host *host)
{
    const struct member *member =
        members_find(&host->world->oracle.configuration.members, host->id);
    if (host->disk_lost.at_start != 0 && host->starts > host->disk_lost.at_start &&
        host->replica != NULL && member != NULL && member->disk == host->replica->zab.options.disk)
        host->disk_lost.at_start = 0;
    return host->disk_lost.at_start != 0;
}

/* If all the first voters could be empty at once they would rightly found a new cluster. */
static bool may_lose_disk(struct host *victim)
{
    struct world *world = victim->world;
    size_t at_risk = 0;
    bool any_lost = false;
    bool witness = false;
    for_each_host (host, world) {
        at_risk += host == victim || is_at_risk(host);
        any_lost |= host->disk_lost.ever;
        witness |= host != victim && host->id <= world->plan.voters && !host->disk_lost.ever &&
                   host->shown != 0;
    }
    if (world->plan.restored &&
        members_seats(&world->oracle.configuration.members) < world->plan.voters)
        return false;
    if (world->plan.voters < 3 || victim->starts == 0 || (any_lost && !witness))
        return false;
    if (!world->plan.reckless && (world->shrunk || at_risk > (world->plan.voters - 1) / 2))
        return false;
    victim->disk_lost.ever = true;
    victim->disk_lost.at_start = victim->starts;
    return true;
}

static void wipe_disk(struct host *host)
{
    if (!may_lose_disk(host))
        return;
    crash(host);
    world_trace(host->world, "%u loses its disk", host->id);
    sim_disk_wipe(host->disk);
}

static void corrupt_disk(struct host *host)
{
    if (!may_lose_disk(host))
        return;
    if (world_chance(host->world, 60))
        crash(host);
    world_trace(host->world, "%u has a file damaged", host->id);
    sim_disk_corrupt(host->disk);
}

/* Fewer voters may be too few to make good a disk that is lost. */
static bool may_shrink(struct world *world)
{
    for_each_host (host, world)
        if (is_at_risk(host) && !world->plan.reckless)
            return false;
    world->shrunk = true;
    return true;
}

static void reconfigure(struct host *host)
{
    struct world *world = host->world;
    struct buffer joining = {0};
    struct buffer leaving = {0};
    for_each_host (other, world) {
        if (other != host && !world_chance(world, 25))
            continue;
        bool member = members_find(&world->oracle.configuration.members, other->id) != NULL;
        if (!member || world_chance(world, 40) || !may_shrink(world))
            host_put_member(&joining, other, false);
        else if (world_chance(world, 30))
            host_put_member(&joining, other, true);
        else
            buffer_printf(&leaving, "%u,", other->id);
    }
    host_change_members(world_any_host(world),
                        (struct member_request){.joining = buffer_slice(&joining),
                                                .leaving = buffer_slice(&leaving)});
    buffer_free(&joining);
    buffer_free(&leaving);
}

static void replace_host(struct host *host)
{
    if (!may_lose_disk(host))
        return;
    host_crash(host, true, a_while(host->world));
    sim_disk_wipe(host->disk);
    host->address++;
    world_trace(host->world, "%u is replaced at a new address", host->id);
    struct buffer joining = {0};
    host_put_member(&joining, host, false);
    host_change_members(world_any_host(host->world),
                        (struct member_request){.joining = buffer_slice(&joining)});
    buffer_free(&joining);
}

static void step_down(struct host *host)
{
    host_change_members(world_any_host(host->world),
                        (struct member_request){.action = MEMBER_STEP_DOWN});
}

/* The likelier ones are listed more than once. */
static void (*const faults[])(struct host *host) = {
    crash,        crash,        crash,       crash_many,  stop,          pause_host,
    pause_host,   partition,    partition,   partition,   block_one_way, block_one_way,
    cut_link,     slow_disk,    fill_disk,   fail_sync,   jump_clock,    wipe_disk,
    corrupt_disk, replace_host, reconfigure, reconfigure, step_down,
};

static struct host *choose_victim(struct world *world)
{
    struct host *victim = world->ambushed;
    world->ambushed = NULL;
    if (victim != NULL && world_chance(world, 75))
        return victim;
    for_each_host (host, world)
        if (host->replica != NULL && host->service->role == ROLE_LEADER && world_chance(world, 40))
            return host;
    return world_any_host(world);
}

void faults_strike(struct world *world)
{
    world->next_fault = world->now + 1 + world_below(world, 2 * world->plan.fault_gap);
    struct host *victim = choose_victim(world);
    world->faults++;
    if (world->plan.duelling && world_chance(world, 70)) {
        strand(victim);
        return;
    }
    size_t kind = world_below(world, COUNT_OF(faults));
    for (size_t tries = 0; tries < 4 && !(world->plan.faults >> kind & 1); tries++)
        kind = world_below(world, COUNT_OF(faults));
    faults[kind](victim);
}

/* Bugs hide in the few milliseconds around a vote, a new leader, a change of members or an
 * installed snapshot, which faults at random times would seldom hit. */
void faults_watch(struct host *host)
{
    struct world *world = host->world;
    const struct replica *replica = host->replica;
    const struct zab *zab = &replica->zab;
    uint64_t moment = zab->current.zxid + replica->transfer.ticket + zab->promise.epoch;
    if (zab->state == ZAB_LEADING)
        moment += zxid_epoch(zab->commit) == zab->promise.epoch ? 2 : 1;
    bool delicate = moment != host->moment && zab->state != ZAB_WAITING;
    host->moment = moment;
    if (!delicate || world->next_fault == NEVER || world->ambushed != NULL ||
        !world_chance(world, world->plan.ambush_percent))
        return;
    world->ambushed = host;
    uint64_t round_trip = 2 * (world->plan.network_delay + world->plan.disk_delay);
    world->next_fault = world->now + (world_chance(world, 30) ? 0 : world_below(world, round_trip));
}

static void end_by_now(const struct world *world, uint64_t *time)
{
    if (*time > world->now)
        *time = world->now;
}

void faults_end(struct world *world)
{
    world_trace(world, "the faults end");
    world->next_fault = NEVER;
    for_each_host (host, world) {
        end_by_now(world, &host->start_at);
        end_by_now(world, &host->paused_until);
        end_by_now(world, &host->disk_slow_until);
        end_by_now(world, &host->disk_full_until);
        end_by_now(world, &host->reading_until);
        end_by_now(world, &host->wake);
        for_each_host (other, world)
            end_by_now(world, &host->wires[other->id].blocked_until);
    }
}

bool faults_were_survivable(const struct world *world)
{
    for (size_t id = 1; id <= world->plan.hosts; id++)
        if (world->plan.reckless && world->hosts[id].disk_lost.ever)
            return false;
    /* The leader of the last epoch has no successor. */
    return world->plan.first_epoch == 0;
}

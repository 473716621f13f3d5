/* One simulated machine: the platform under a replica, and the turn of its loop. */
#include <inttypes.h>

#include "cluster/zab/internal.h"
#include "tests/sim/world.h"

#define TURN_TIME 10
#define SLOW_DISK_DELAY (400 * MILLISECOND)
#define WALL_CLOCK_START 1800000000000

static struct host *host_of(struct platform *platform)
{
    return CONTAINER_OF(platform, struct host, platform);
}

static uint64_t boot_us(struct platform *platform)
{
    const struct host *host = host_of(platform);
    return host->world->now * (uint64_t)(1000 + host->drift) / 1000;
}

static int64_t wall_ms(struct platform *platform)
{
    const struct host *host = host_of(platform);
    return WALL_CLOCK_START + (int64_t)(host->world->now / MILLISECOND) + host->wall_offset;
}

static uint64_t random_number(struct platform *platform)
{
    return next_random(&host_of(platform)->world->random);
}

/* A host's address is "hID:NUMBER". */
unsigned host_address_in(const struct member *member)
{
    struct slice port = slice_text(member->address);
    uint64_t address;
    slice_cut(&port, ':');
    return slice_to_number(port, UINT16_MAX, &address) ? (unsigned)address : 0;
}

static void connect_to(struct platform *platform, const struct members *members)
{
    struct host *host = host_of(platform);
    for (uint32_t id = 1; id <= HOSTS_LIMIT; id++) {
        const struct member *member = members_find(members, id);
        host->dials[id] = member != NULL ? host_address_in(member) : 0;
    }
}

void host_put_member(struct buffer *text, const struct host *host, bool observer)
{
    buffer_printf(text, "%u=h%u:%u%s,", host->id, host->id, host->address != 0 ? host->address : 1,
                  observer ? ":observer" : "");
}

void host_init(struct world *world, uint32_t id)
{
    struct host *host = &world->hosts[id];
    host->platform = (struct platform){network_send, network_backlog, connect_to,
                                       boot_us,      wall_ms,         .random = random_number};
    host->world = world;
    host->id = id;
    host->address = id > 1 || world->plan.voters + world->plan.observers > 1;
    host->mount = world_chance(world, 80);
    host->disk = sim_disk_create(next_random(&world->random));
    host->drift = (int64_t)world_below(world, 9) - 4;
    host->start_at = host->wake = world->now + world_below(world, 30 * MILLISECOND);
    for (size_t i = 0; i < COUNT_OF(host->wires); i++)
        list_init(&host->wires[i].packets);
}

/* What its operator passes as --peers: the first members, and itself. */
static void first_members(const struct host *host, struct members *members)
{
    const struct world *world = host->world;
    const struct plan *plan = &world->plan;
    members->count = 0;
    if (host->address == 0) {
        members_put(members, &(struct member){.id = host->id});
        return;
    }
    struct buffer text = {0};
    for (uint32_t id = 1; id <= plan->hosts; id++) {
        bool first = id <= plan->voters + plan->observers;
        if (first || id == host->id)
            host_put_member(&text, &world->hosts[id], first && id > plan->voters);
    }
    struct failure failure;
    CHECK(members_parse(members, buffer_slice(&text), &failure));
    buffer_free(&text);
}

static void start(struct host *host)
{
    struct world *world = host->world;
    struct members members;
    if (host->starts > 0 && host->address == 0 && world->plan.hosts > 1)
        host->address = 1;
    first_members(host, &members);
    struct replica_options options = {
        .id = host->id,
        .members = &members,
        .session_timeout_ms = world->plan.session_timeout_ms,
        .mount = host->mount,
        .host = "simulated",
        .sizes = world->plan.sizes,
        .counter_limit = world->plan.counter_limit,
        .chunk_bytes = world->plan.chunk_bytes,
    };
    world_trace(world, "%u starts", host->id);
    struct failure failure;
    host->replica = replica_create(&options, &host->platform, host->disk, &failure);
    if (host->replica == NULL) {
        if (!host->disk_lost.ever && host->disk_full_until <= world->now &&
            !sim_disk_has_failed(host->disk))
            world_fail(world, "member %u cannot start: %s", host->id, failure.message);
        world_trace(world, "%u cannot start: %s", host->id, failure.message);
        sim_disk_crash(host->disk, false);
        host->start_at = host->wake = world->now + SECOND;
        return;
    }
    host->service = replica_service(host->replica);
    if (host->starts++ == 0 && world->plan.first_epoch != 0)
        zab_promise(&host->replica->zab, world->plan.first_epoch, 0);
    host->disk_due = NEVER;
    oracle_watch(host);
}

static void shut_down(struct host *host, bool silently, uint64_t down_for)
{
    struct world *world = host->world;
    struct replica *replica = host->replica;
    host->replica = NULL;
    for_each_host (other, world)
        network_close(host, other, silently);
    replica_destroy(replica);
    host->stopping = false;
    host->paused_until = 0;
    host->client_session = 0;
    host->start_at = host->wake = world->now + down_for;
}

void host_crash(struct host *host, bool power_lost, uint64_t down_for)
{
    if (host->replica == NULL)
        return;
    world_trace(host->world, "%u %s", host->id, power_lost ? "loses power" : "is killed");
    sim_disk_crash(host->disk, power_lost);
    shut_down(host, power_lost, down_for);
}

void host_stop(struct host *host, bool close_session)
{
    if (!host_is_awake(host))
        return;
    world_trace(host->world, "%u is told to stop", host->id);
    host->stopping = true;
    if (close_session && host->service->session != 0)
        clients_submit(host, host->service->session, &(struct op){.kind = OP_SESSION_CLOSE}, 1);
    replica_stop(host->replica);
    host_wake(host, host->world->now);
}

static void members_changed(struct member_request *request, enum error error, const char *why)
{
    struct host *host = CONTAINER_OF(request, struct host, member_request);
    world_trace(host->world, "%u has its change answered: %s; %s", host->id, error_text(error),
                why);
    host->changing_members = false;
    host->change_error = error;
    failure_set(&host->change_why, "%s", why);
}

void host_change_members(struct host *host, struct member_request request)
{
    if (!host_is_awake(host) || host->changing_members)
        return;
    world_trace(host->world, "%u is asked for change %d: add '%.*s', remove '%.*s'", host->id,
                request.action, SLICE_FORMAT(request.joining), SLICE_FORMAT(request.leaving));
    host->changing_members = true;
    host->member_request = request;
    host->member_request.done = members_changed;
    host->service->operations->change_members(host->service, &host->member_request);
    host_wake(host, host->world->now);
}

bool host_is_awake(const struct host *host)
{
    return host->replica != NULL && host->paused_until <= host->world->now;
}

void host_wake(struct host *host, uint64_t time)
{
    if (host->replica != NULL && time < host->wake)
        host->wake = time;
}

static void schedule_disk(struct host *host)
{
    struct world *world = host->world;
    if (host->disk_due != NEVER || !sim_disk_is_busy(host->disk))
        return;
    bool slow = world->now < host->disk_slow_until;
    host->disk_due =
        world->now + 1 + world_below(world, slow ? SLOW_DISK_DELAY : world->plan.disk_delay);
}

static void trace_turn(const struct host *host)
{
    static const char *const states[] = {"waiting",  "asking",    "campaigning",
                                         "promised", "following", "leading"};
    const struct zab *zab = &host->replica->zab;
    world_trace(host->world,
                "%u is %s in epoch %u: last %" PRIx64 ", durable %" PRIx64 ", commit %" PRIx64
                ", applied %" PRIx64,
                host->id, states[zab->state], zab->promise.epoch, zab->history.last, zab->durable,
                zab->commit, tree_zxid(host->service->tree));
}

void host_turn(struct host *host)
{
    struct world *world = host->world;
    world->running = host;
    if (host->disk_full_until != 0 && world->now >= host->disk_full_until) {
        host->disk_full_until = 0;
        sim_disk_set_capacity(host->disk, UINT64_MAX);
    }
    if (host->replica == NULL)
        start(host);
    if (!host_is_awake(host)) {
        host->wake = host->replica != NULL ? host->paused_until : host->start_at;
        return;
    }
    if (world->now >= host->disk_due) {
        host->disk_due = NEVER;
        if (sim_disk_is_busy(host->disk))
            sim_disk_step(host->disk);
    }
    uint64_t next_read = clients_keep_reading(host);
    host->wake = network_deliver(host);
    clients_touch(host);
    uint64_t deadline = replica_flush(host->replica);
    if (world->tracing)
        trace_turn(host);
    oracle_check(host);
    faults_watch(host);

    if (sim_disk_has_failed(host->disk)) {
        host_crash(host, world_chance(world, 50), world_below(world, SECOND));
    } else if (replica_is_stopped(host->replica)) {
        world_trace(world, "%u has stopped", host->id);
        shut_down(host, false, world_below(world, SECOND));
    } else {
        schedule_disk(host);
        host_wake(host, host->disk_due);
        host_wake(host, next_read);
        host_wake(host, deadline * 1000 / (uint64_t)(1000 + host->drift) + 1);
        host->wake = host->wake > world->now + TURN_TIME ? host->wake : world->now + TURN_TIME;
    }
}

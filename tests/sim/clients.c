/* The work: what mounts and protocol clients would ask of their members. Each transaction carries
 * its call's number as the caller's identity, so that the oracle knows it in the log. */
#include <inttypes.h>

#include "engine/quota.h"
#include "tests/sim/world.h"

enum {
    LOCK_KEY = 1,
    DRAFT_KEY = 2,
    WORN_DRAFT_KEY = 3,
    PIECE_KEY = 4 /* and the next */
};

#define PASSWORD "0123456789abcdef"

struct call **clients_calls(const struct world *world, size_t *count)
{
    *count = world->calls.length / sizeof(struct call *);
    return (struct call **)(void *)world->calls.data;
}

struct call *clients_call_of(const struct world *world, struct slice txn_bytes)
{
    struct buffer storage = {0};
    struct txn txn;
    struct acl_entry identity;
    uint64_t number = 0;
    size_t count;
    struct call **calls = clients_calls(world, &count);
    bool known = txn_decode(txn_bytes, &txn, &storage) &&
                 acl_next(&txn.caller.identities, &identity) &&
                 slice_to_number(identity.id, count, &number);
    buffer_free(&storage);
    return known ? calls[number - 1] : NULL;
}

static void call_done(struct request *request, const struct result *result)
{
    struct call *call = CONTAINER_OF(request, struct call, request);
    struct host *host = call->host;
    world_trace(host->world, "%u has call %" PRIu64 " answered at %" PRIx64 ": %s", host->id,
                call->number, result->zxid, error_text(result->error));
    oracle_check_call(call, result);
    host->releases -= call->kind == OP_RELEASE;
    if (call->kind == OP_SESSION_OPEN && result->error == ERROR_NONE)
        host->client_session = result->ops[0].id;
    /* As the doors do, go on from inside the callback. */
    if (host->replica != NULL && host->world->next_request != NEVER &&
        world_chance(host->world, 15))
        clients_write(host);
}

static struct call *new_call(struct host *host, enum op_type kind)
{
    struct world *world = host->world;
    struct call *call = allocate(sizeof *call);
    *call = (struct call){
        .request = {.done = call_done, .patient = kind == OP_RELEASE},
        .host = host,
        .number = world->calls.length / sizeof(struct call *) + 1,
        .kind = kind,
        .submitted = world->now,
        .paused_before = host->paused_for,
        .committed_before = tree_zxid(world->oracle.tree),
    };
    buffer_put(&world->calls, slice_of(&call, sizeof(struct call *)));
    world_trace(world, "%u makes call %" PRIu64 ", of kind %d", host->id, call->number, kind);
    host_wake(host, world->now);
    return call;
}

struct call *clients_submit(struct host *host, uint64_t session, const struct op *ops, size_t count)
{
    struct call *call = new_call(host, ops[0].kind);
    struct buffer identity = {0};
    acl_put_number(&identity, "uid", (uint32_t)call->number, 0);
    host->releases += call->kind == OP_RELEASE;
    service_submit(
        host->service, &call->request,
        &(struct txn){session, {true, buffer_slice(&identity)}, .ops = ops, .count = count});
    buffer_free(&identity);
    return call;
}

static struct slice some_data(struct world *world)
{
    static const char text[] =
        "Some bytes, of which a write takes a part that starts and ends anywhere.";
    size_t start = world_below(world, sizeof text);
    return slice_of(text + start, world_below(world, sizeof text - start));
}

static struct op on(enum op_type kind, const char *path, uint32_t flags)
{
    return (struct op){.kind = kind, .flags = flags, .target.path = slice_text(path)};
}

static struct op create(struct world *world, const char *path, uint32_t flags)
{
    struct op op = on(OP_CREATE, path, flags | OP_MODE);
    op.type = NODE_FILE;
    op.ownership.mode = 0644;
    op.data = some_data(world);
    return op;
}

void clients_write(struct host *host)
{
    struct op op = create(host->world, "/register", OP_OVERWRITE);
    clients_submit(host, 0, &op, 1);
}

static void compare_and_set(struct host *host)
{
    const struct tree *tree = host->service->tree;
    const struct node *node = tree_child(tree, tree_root(tree), slice_text("register"));
    struct op ops[] = {on(OP_SET_DATA, "/register", OP_VERSIONED),
                       create(host->world, "/item-", OP_SEQUENTIAL)};
    ops[0].version = node != NULL ? node->version : 0;
    clients_submit(host, 0, ops, COUNT_OF(ops));
}

static void create_mortal(struct host *host)
{
    struct op op = create(host->world, "/mortal-", OP_SEQUENTIAL);
    bool ephemeral = world_chance(host->world, 60);
    op.life = ephemeral ? LIFE_EPHEMERAL : LIFE_TTL;
    op.number = ephemeral ? 0 : 1 + world_below(host->world, 500);
    clients_submit(host, host->client_session != 0 ? host->client_session : host->service->session,
                   &op, 1);
}

static void delete_register(struct host *host)
{
    struct op op = on(OP_DELETE, "/register", 0);
    clients_submit(host, 0, &op, 1);
}

/* Limits /team, makes a file there, and moves things in and out or the directory itself. */
static void press_on_quota(struct host *host)
{
    static const char *const moves[][2] = {
        {"/team/a", "/team/b"}, {"/team/a", "/loose"}, {"/loose", "/team/c"},
        {"/team", "/moved"},    {"/moved", "/team/d"},
    };
    struct world *world = host->world;
    const char *const *move = moves[world_below(world, COUNT_OF(moves))];
    struct op ops[] = {
        create(world, "/team", OP_KEEP),
        create(world, QUOTA_PATH "/team", OP_KEEP),
        create(world, QUOTA_PATH "/team/" QUOTA_LIMITS_NAME, OP_OVERWRITE),
        create(world, "/team/a", OP_OVERWRITE | OP_APPEND),
        on(OP_RENAME, move[0], 0),
    };
    ops[2].data = slice_text("countHardLimit=5;byteHardLimit=100");
    ops[4].to.path = slice_text(move[1]);
    clients_submit(host, 0, ops, COUNT_OF(ops));
}

static void draft(struct host *host)
{
    struct op op = on(OP_SET_DATA, "/register", world_chance(host->world, 60) ? OP_DRAFT : 0);
    op.data = some_data(host->world);
    op.draft = DRAFT_KEY;
    clients_submit(host, host->service->session, &op, 1);
}

/* One step of a staged transaction, so that snapshots and faults fall between the steps. */
static void stage_or_commit(struct host *host)
{
    struct service *service = host->service;
    struct op pieces[] = {on(OP_SET_DATA, "/register", 0), on(OP_CREATE, "/staged", OP_MODE)};
    struct op op = on(OP_COMMIT, "/", 0);
    struct buffer bytes = {0};
    uint64_t staged = 0;
    while (staged < COUNT_OF(pieces) &&
           tree_hold(service->tree, service->session, PIECE_KEY + staged) != NULL)
        buffer_put_varint(&bytes, PIECE_KEY + staged++);
    if (tree_child(service->tree, tree_root(service->tree), slice_text("staged")) != NULL)
        pieces[1] = on(OP_DELETE, "/staged", 0);
    if (staged < COUNT_OF(pieces)) {
        op = (struct op){OP_STAGE, .key = PIECE_KEY + staged};
        pieces[staged].data = some_data(host->world);
        bytes.length = 0;
        op_encode(&bytes, &pieces[staged]);
    }
    op.data = buffer_slice(&bytes);
    op.number = 1;
    clients_submit(host, service->session, &op, 1);
    buffer_free(&bytes);
}

bool clients_holds_lock(struct host *host)
{
    if (host->replica == NULL || host->stopping || host->releases > 0)
        return false;
    struct service *service = host->service;
    const struct hold *hold = tree_hold(service->tree, service->session, LOCK_KEY);
    return hold != NULL && hold->held == LOCK_MODE_EXCLUSIVE &&
           service->operations->session_lease_ms(service) > 0;
}

static void lock_or_release(struct host *host)
{
    struct op op = clients_holds_lock(host) ? (struct op){.kind = OP_RELEASE} : on(OP_LOCK, "/", 0);
    op.key = LOCK_KEY;
    clients_submit(host, host->service->session, &op, 1);
}

/* The session that it had is abandoned, and must expire. */
static void open_client_session(struct host *host)
{
    struct op op = {.kind = OP_SESSION_OPEN,
                    .data = slice_text(PASSWORD),
                    .number = host->world->plan.session_timeout_ms};
    clients_submit(host, 0, &op, 1);
}

static void move_client_session(struct host *host)
{
    struct op op = {.kind = OP_SESSION_MOVE,
                    .data = slice_text(PASSWORD),
                    .number = host->world->plan.session_timeout_ms};
    clients_submit(host, world_any_host(host->world)->client_session, &op, 1);
}

static void vouched(struct request *request, const struct result *result)
{
    struct host *host = CONTAINER_OF(request, struct host, vouch.request);
    if (result->error == ERROR_NONE)
        oracle_check_vouch(host);
    host->vouch.session = 0;
}

/* Half of the sessions ask for a lease too, as a client mount's does. Those also come close to
 * their timeout, so that the leader's close and the sign of life cross. */
void clients_touch(struct host *host)
{
    struct world *world = host->world;
    if (host->client_session == 0 || world->now < host->next_touch)
        return;
    uint64_t timeout = world->plan.session_timeout_ms * MILLISECOND;
    host->next_touch = world->now + timeout / 3;
    host->service->operations->touch(host->service, host->client_session);
    if (host->client_session % 2 == 0 || host->vouch.session != 0 || host->stopping)
        return;
    host->vouch = (__typeof__(host->vouch)){{.done = vouched}, host->client_session, world->now};
    host->service->operations->vouch(host->service, &host->vouch.request);
    if (world->now + 2 * timeout < world->plan.faulty_for && world_chance(world, 50))
        host->next_touch = world->now + timeout + world_below(world, timeout / 20);
}

struct call *clients_sync(struct host *host)
{
    struct call *call = new_call(host, OP_TYPE_COUNT);
    service_sync(host->service, &call->request);
    return call;
}

static void sync_tree(struct host *host)
{
    clients_sync(host);
}

struct call *clients_read(struct host *host)
{
    host_wake(host, host->world->now);
    return oracle_try_read(host) ? NULL : clients_sync(host);
}

static void begin_reading(struct host *host)
{
    if (host->world->plan.read_gap != 0)
        host->reading_until = host->world->now + world_below(host->world, SECOND);
    clients_read(host);
}

uint64_t clients_keep_reading(struct host *host)
{
    struct world *world = host->world;
    if (world->now >= host->reading_until)
        return NEVER;
    if (world->now >= host->next_read) {
        host->next_read = world->now + 1 + world_below(world, 2 * world->plan.read_gap);
        clients_read(host);
    }
    return host->next_read;
}

static void raise_gauge(struct host *host, enum gauge gauge, unsigned steps, const struct op *ops,
                        size_t count)
{
    struct call *call = clients_submit(host, host->service->session, ops, count);
    call->gauge = gauge;
    call->steps = steps;
}

/* Of two steps at once, the first may be the last that there is room for. */
static void raise_once_or_twice(struct host *host, enum gauge gauge, struct op op)
{
    unsigned steps = world_chance(host->world, 30) ? 2 : 1;
    raise_gauge(host, gauge, steps, (struct op[]){op, op}, steps);
}

static void write_worn(struct host *host)
{
    raise_once_or_twice(host, GAUGE_VERSION, create(host->world, WORN_FILE, OP_OVERWRITE));
}

static void draft_worn(struct host *host)
{
    struct op op = create(host->world, WORN_FILE, OP_OVERWRITE | OP_DRAFT);
    op.draft = WORN_DRAFT_KEY;
    raise_gauge(host, GAUGE_VERSION, 1, &op, 1);
}

static void replace_worn(struct host *host)
{
    struct op ops[] = {create(host->world, "/new", 0), on(OP_RENAME, "/new", 0)};
    ops[1].to.path = slice_text(WORN_FILE);
    raise_gauge(host, GAUGE_VERSION, 1, ops, COUNT_OF(ops));
}

static void chmod_worn(struct host *host)
{
    raise_once_or_twice(host, GAUGE_AVERSION, on(OP_SET_OWNERSHIP, WORN_FILE, OP_MODE));
}

static void create_in_worn(struct host *host)
{
    struct op op = create(host->world, WORN_DIRECTORY "/", OP_SEQUENTIAL);
    op.life = world_chance(host->world, 50) ? LIFE_TTL : LIFE_PERSISTENT;
    op.number = 1;
    raise_once_or_twice(host, GAUGE_SEQUENCE, op);
}

void clients_act(struct world *world)
{
    static void (*const acts[])(struct host * host) = {
        clients_write,       clients_write,       clients_write,   compare_and_set,
        compare_and_set,     create_mortal,       delete_register, draft,
        lock_or_release,     lock_or_release,     sync_tree,       sync_tree,
        open_client_session, move_client_session, begin_reading,   begin_reading,
        stage_or_commit,     stage_or_commit,     press_on_quota,
    };
    static void (*const worn_acts[])(struct host * host) = {
        write_worn, draft_worn, replace_worn, chmod_worn, create_in_worn,
    };
    world->next_request = world->now + 1 + world_below(world, 2 * world->plan.request_gap);
    struct host *host = world_any_host(world);
    if (!host_is_awake(host))
        return;
    unsigned more_percent = world_chance(world, 10) ? 92 : 50;
    do {
        if (world->plan.restored && world_chance(world, 40))
            worn_acts[world_below(world, COUNT_OF(worn_acts))](host);
        else
            acts[world_below(world, COUNT_OF(acts))](host);
    } while (world_chance(world, more_percent));
}

/* The judge. It overhears every record that any member appends, and applies each to a tree of its
 * own the moment that any member calls it committed. That is the one order of the world; all that
 * members show and clients are told must fit it. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/store/bootstrap.h"
#include "cluster/zab/internal.h"
#include "engine/quota.h"
#include "tests/sim/world.h"

#define DEADLINE_SLACK (500 * MILLISECOND)

struct entry {
    struct table_link link;
    uint64_t previous;
    struct entry *next; /* once both are committed */
    bool committed;
    uint64_t digest;
    uint64_t heard;
    size_t length;
    char bytes[];
};

struct note {
    struct table_link link;
    uint64_t value;
};

static uint64_t (*real_append)(struct zab *zab, uint64_t zxid, struct slice bytes);

static uint64_t *note_on(struct table *table, uint64_t key)
{
    struct table_link *link = table_find(table, key);
    if (link == NULL)
        table_insert(table, link = allocate(sizeof(struct note)), key);
    return &CONTAINER_OF(link, struct note, link)->value;
}

static struct entry *entry_at(const struct world *world, uint64_t zxid)
{
    struct table_link *link = table_find(&world->oracle.records, zxid);
    return link != NULL ? CONTAINER_OF(link, struct entry, link) : NULL;
}

static uint64_t hash_of(const uint64_t *words, size_t count)
{
    return slice_hash(slice_of(words, count * sizeof *words), 0);
}

static uint64_t hash_change(const struct change *change)
{
    uint64_t words[] = {change->kind, change->zxid, change->node != NULL ? change->node->id : 0};
    return hash_of(words, COUNT_OF(words));
}

static uint64_t hash_result(const struct result *result)
{
    const struct op_result *last =
        result->count > 0 ? &result->ops[result->count - 1] : &(struct op_result){0};
    uint64_t words[] = {result->error,
                        result->zxid,
                        result->count,
                        last->id,
                        last->sequence,
                        last->granted,
                        (uint64_t)last->stat.version,
                        (uint64_t)last->stat.aversion,
                        (uint64_t)last->stat.cversion};
    return hash_of(words, COUNT_OF(words));
}

static void oracle_changed(void *context, const struct change *change)
{
    struct world *world = context;
    struct oracle *oracle = &world->oracle;
    oracle->heard += hash_change(change);
    wear_take_change(world, change);
    if (change->kind == CHANGE_CREATED &&
        (change->node->id > INT64_MAX || ++*note_on(&oracle->nodes, change->node->id) > 1))
        world_fail(world, "node id %" PRIx64 " is negative, or was used before", change->node->id);
    if (change->kind == CHANGE_SESSION_ENDING && oracle->expiring) {
        oracle->expiries++;
        if (*note_on(&oracle->leases, change->session->id) > world->now)
            world_fail(world, "session %" PRIx64 " expired during its lease", change->session->id);
    }
}

static void note_start(struct oracle *oracle)
{
    struct entry *start = allocate(sizeof *start);
    start->committed = true;
    start->digest = tree_digest(oracle->tree);
    table_insert(&oracle->records, &start->link, tree_zxid(oracle->tree));
}

static void restore(struct world *world)
{
    struct failure failure;
    wear_tree(world);
    CHECK(bootstrap_directory(world->hosts[1].disk, world->oracle.tree, 0, 0, &failure));
    note_start(&world->oracle);
}

void oracle_init(struct world *world)
{
    world->oracle.tree = tree_create(world->seed);
    note_start(&world->oracle);
    if (world->plan.restored)
        restore(world);
    tree_listen(world->oracle.tree, oracle_changed, world);
}

static void free_notes(struct table *table)
{
    table_for_each (link, table)
        free(link);
    table_free(table);
}

void oracle_free(struct world *world)
{
    free_notes(&world->oracle.records);
    free_notes(&world->oracle.leaders);
    free_notes(&world->oracle.leases);
    free_notes(&world->oracle.nodes);
    tree_destroy(world->oracle.tree);
}

static uint64_t overhear_append(struct zab *zab, uint64_t zxid, struct slice bytes)
{
    struct host *host = CONTAINER_OF(zab->actions, struct host, actions);
    struct world *world = host->world;
    uint64_t previous = store_log_end(host->replica->store);
    struct entry *entry = entry_at(world, zxid);
    if (entry == NULL) {
        entry = allocate(sizeof *entry + bytes.length);
        table_insert(&world->oracle.records, &entry->link, zxid);
        entry->previous = previous;
        entry->length = bytes.length;
        slice_copy(entry->bytes, bytes);
    } else if (entry->previous != previous ||
               !slice_equal(bytes, slice_of(entry->bytes, entry->length))) {
        world_fail(world, "member %u has another record %" PRIx64 " than the others", host->id,
                   zxid);
    }
    return real_append(zab, zxid, bytes);
}

static void note_applied(struct world *world, struct call *call, const struct result *result)
{
    if (call->applied_at != 0)
        world_fail(world, "call %" PRIu64 " was applied twice", call->number);
    if (call->refused)
        world_fail(world, "call %" PRIu64 " was refused, and then applied", call->number);
    if (call->number < call->host->last_applied_call)
        world_fail(world, "call %" PRIu64 " was applied after a later one", call->number);
    call->host->last_applied_call = call->number;
    call->applied_at = result->zxid;
    call->outcome = hash_result(result);
}

static void check_usage(struct world *world, const struct tree *tree)
{
    const struct node *root = tree_root(tree);
    for (const struct node *top = NULL; (top = tree_next_within(tree, root, top)) != NULL;) {
        struct usage left = node_usage(tree, top);
        for (const struct node *at = NULL; (at = tree_next_within(tree, top, at)) != NULL;)
            left = (struct usage){left.nodes - 1, left.bytes - at->data_length};
        if (left.nodes != 0 || left.bytes != 0)
            world_fail(world, "the usage of node %" PRIu64 " differs from a recount", top->id);
    }
}

static void apply(struct world *world, struct entry *entry)
{
    struct oracle *oracle = &world->oracle;
    struct record record;
    CHECK(record_decode(entry->link.key, slice_of(entry->bytes, entry->length), &record));
    struct reader request = reader_of(record.body);
    struct envelope envelope = {0};
    if (record.kind == RECORD_REQUEST)
        envelope_decode(&request, &envelope);
    else if (record.kind == RECORD_CONFIGURATION)
        CHECK(configuration_decode(record.body, &oracle->configuration));
    oracle->expiring = envelope.origin == 0;
    const struct result *result = record_apply_decoded(oracle->tree, &record);
    struct call *call = result != NULL ? clients_call_of(world, request.rest) : NULL;
    if (call != NULL)
        note_applied(world, call, result);
    if (world->plan.restored)
        wear_check(world, call, result);
    entry->committed = true;
    entry->digest = tree_digest(oracle->tree);
    entry->heard = oracle->heard;
    oracle->committed++;
}

/* Returns the entry, having applied everything up to it. */
static struct entry *commit(struct host *host, uint64_t zxid)
{
    struct world *world = host->world;
    struct entry *entry = entry_at(world, zxid);
    if (entry == NULL)
        world_fail(world, "member %u commits %" PRIx64 ", which nobody wrote", host->id, zxid);
    struct entry *first = NULL;
    for (struct entry *at = entry; !at->committed; at = entry_at(world, at->previous)) {
        at->next = first;
        first = at;
    }
    if (first != NULL && first->previous != tree_zxid(world->oracle.tree))
        world_fail(world, "member %u commits %" PRIx64 " in place of a committed record", host->id,
                   first->link.key);
    for (; first != NULL; first = first->next)
        apply(world, first);
    return entry;
}

static void check_tree(struct host *host, const struct tree *tree)
{
    const struct entry *entry = commit(host, tree_zxid(tree));
    if (tree_digest(tree) != entry->digest)
        world_fail(host->world, "member %u has another tree at %" PRIx64, host->id,
                   tree_zxid(tree));
    check_usage(host->world, tree);
    if (host->heard != entry->heard)
        world_fail(host->world, "member %u has not told of every change once", host->id);
}

static void host_changed(struct listener *listener, const struct change *change,
                         struct request *own)
{
    struct host *host = CONTAINER_OF(listener, struct host, listener);
    host->heard += hash_change(change);
    if (own == NULL || own == &host->replica->session.request)
        return;
    commit(host, change->zxid);
    if (CONTAINER_OF(own, struct call, request)->applied_at != change->zxid)
        world_fail(host->world, "member %u credits a change to the wrong request", host->id);
}

static void host_reloaded(struct listener *listener, const struct tree *old)
{
    struct host *host = CONTAINER_OF(listener, struct host, listener);
    check_tree(host, old);
    host->world->snapshots_installed++;
    host->heard = commit(host, tree_zxid(host->service->tree))->heard;
}

void oracle_retire(struct world *world)
{
    world->unchecked = true;
    for_each_host (host, world) {
        host->actions.append = real_append;
        list_remove(&host->listener.link);
    }
}

void oracle_watch(struct host *host)
{
    struct zab *zab = &host->replica->zab;
    real_append = zab->actions->append;
    host->actions = *zab->actions;
    host->actions.append = overhear_append;
    zab->actions = &host->actions;
    host->listener = (struct listener){.changed = host_changed, .reloaded = host_reloaded};
    service_listen(host->service, &host->listener);
    host->heard = commit(host, tree_zxid(host->service->tree))->heard;
}

static bool has_all_committed(const struct host *host)
{
    return log_contains(&host->replica->zab, tree_zxid(host->world->oracle.tree));
}

static void check_leader(struct host *host)
{
    struct world *world = host->world;
    const struct zab *zab = &host->replica->zab;
    uint64_t process = host->starts * (HOSTS_LIMIT + 1) + host->id;
    uint64_t *leader = note_on(&world->oracle.leaders, zab->promise.epoch);
    if (*leader != 0 && *leader != process)
        world_fail(world, "epoch %u has two leaders", zab->promise.epoch);
    *leader = process;
    if (zab->promise.epoch > zxid_epoch(tree_zxid(world->oracle.tree)) && !has_all_committed(host))
        world_fail(world, "member %u leads without a committed record", host->id);
}

/* No need to wait for the unlucky election: it is enough that it could be won. */
static void check_electable(struct host *candidate)
{
    struct world *world = candidate->world;
    const struct zab *zab = &candidate->replica->zab;
    if (!zab->counts || zab->current.cluster == 0 || has_all_committed(candidate))
        return;
    size_t votes = 0;
    for_each_host (voter, world)
        votes += voter->replica != NULL && voter->replica->zab.history.last <= zab->history.last &&
                 membership_counts(&zab->current, voter->id, voter->replica->zab.options.disk);
    if (votes >= zab->quorum)
        world_fail(world, "member %u could be elected without a committed record", candidate->id);
}

static void check_session_lease(struct host *host)
{
    struct world *world = host->world;
    struct service *service = host->service;
    uint64_t lease = service->operations->session_lease_ms(service) * MILLISECOND;
    if (lease == 0 || service->session == 0 || host->stopping)
        return;
    if (tree_session(world->oracle.tree, service->session) == NULL)
        world_fail(world, "member %u has a lease on a session that has ended", host->id);
    *note_on(&world->oracle.leases, service->session) =
        world->now + lease * 1000 / (uint64_t)(1000 + host->drift);
    if (!clients_holds_lock(host))
        return;
    for_each_host (other, world)
        if (other != host && clients_holds_lock(other))
            world_fail(world, "members %u and %u both hold the lock", host->id, other->id);
}

void oracle_check_vouch(struct host *host)
{
    struct world *world = host->world;
    uint64_t session = host->vouch.session;
    uint64_t timeout = world->plan.session_timeout_ms * MILLISECOND;
    uint64_t end = host->vouch.asked + timeout - timeout / ZAB_DRIFT_DIVISOR;
    if (world->unchecked || tree_session(host->service->tree, session) == NULL || end <= world->now)
        return;
    commit(host, tree_zxid(host->service->tree));
    if (tree_session(world->oracle.tree, session) == NULL)
        world_fail(world, "member %u vouches for a session that has ended", host->id);
    uint64_t *lease = note_on(&world->oracle.leases, session);
    *lease = MAX(*lease, end);
}

bool oracle_try_read(struct host *host)
{
    struct world *world = host->world;
    if (!service_is_current(host->service))
        return false;
    uint64_t shown = tree_zxid(host->service->tree);
    if (!host->service->readable || shown < tree_zxid(world->oracle.tree))
        world_fail(world, "member %u reads a stale tree at %" PRIx64 " under a lease", host->id,
                   shown);
    world->local_reads++;
    return true;
}

/* The instant of a commit is the worst one for a read elsewhere. A paused host is read too, as if
 * it woke now and served that read before its messages. */
static void read_after_commit(struct world *world)
{
    if (world->oracle.read_after == world->oracle.committed)
        return;
    world->oracle.read_after = world->oracle.committed;
    for_each_host (host, world)
        if (host->replica != NULL && world->now < host->reading_until)
            oracle_try_read(host);
}

void oracle_check(struct host *host)
{
    if (host->world->unchecked)
        return;
    const struct service *service = host->service;
    if (host->replica->zab.promise.epoch > EPOCH_LIMIT)
        world_fail(host->world, "member %u is past the last epoch", host->id);
    commit(host, host->replica->zab.commit);
    check_tree(host, service->tree);
    if (service->readable) {
        if (tree_zxid(service->tree) < host->shown)
            world_fail(host->world, "member %u has gone back in time", host->id);
        host->shown = tree_zxid(service->tree);
    }
    if (host->replica->zab.state == ZAB_LEADING)
        check_leader(host);
    for_each_host (candidate, host->world)
        if (candidate->replica != NULL)
            check_electable(candidate);
    check_session_lease(host);
    read_after_commit(host->world);
}

static int64_t running_time(const struct host *host)
{
    return (int64_t)(host->world->now - host->paused_for);
}

static bool is_too_long(const struct host *host, int64_t from, int64_t until)
{
    uint64_t timeout = host->world->plan.session_timeout_ms * MILLISECOND;
    return until - from > (int64_t)(QUORUM_WAIT + 2 * timeout + DEADLINE_SLACK);
}

void oracle_hear_piece(struct host *host)
{
    if (is_too_long(host, host->last_piece, running_time(host))) {
        host->drought_began = host->last_piece;
        host->drought_ended = running_time(host);
    }
    host->last_piece = running_time(host);
}

/* A call's time starts again with each piece of bulk that reaches its member over a slow link. */
static void check_deadline(const struct call *call)
{
    const struct host *host = call->host;
    int64_t began = (int64_t)(call->submitted - call->paused_before);
    if (host->replica != NULL && !call->request.patient &&
        (is_too_long(host, MAX(began, host->last_piece), running_time(host)) ||
         is_too_long(host, MAX(began, host->drought_began), host->drought_ended)))
        world_fail(host->world, "call %" PRIu64 " was answered too late", call->number);
}

/* A call that takes effect after all that was committed before it began, and before it ends, with
 * the oracle's result, is linearizable. */
void oracle_check_call(struct call *call, const struct result *result)
{
    struct host *host = call->host;
    struct world *world = host->world;
    if (call->answered != 0)
        world_fail(world, "call %" PRIu64 " was answered twice", call->number);
    call->answered = world->now;
    call->error = result->error;
    check_deadline(call);
    if (error_is_of_service(result->error) || result->error == ERROR_TOO_BIG) {
        call->refused = result->error != ERROR_TIMED_OUT;
        if (call->refused && call->applied_at != 0)
            world_fail(world, "call %" PRIu64 " was applied, and then refused", call->number);
        if (call->request.patient && host->replica != NULL && !host->stopping)
            world_fail(world, "call %" PRIu64 " was patient, and failed", call->number);
        return;
    }
    uint64_t shown = tree_zxid(host->service->tree);
    commit(host, shown);
    bool sync = call->kind == OP_TYPE_COUNT;
    if (shown < call->committed_before ||
        (!sync && (result->zxid <= call->committed_before || shown < result->zxid)))
        world_fail(world, "call %" PRIu64 " was answered out of order", call->number);
    if (sync ? result->error != ERROR_NONE : call->outcome != hash_result(result))
        world_fail(world, "call %" PRIu64 " was given a wrong result", call->number);
    world->acknowledged++;
}

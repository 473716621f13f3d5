/* The replica's life and its turn. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/replica/internal.h"
#include "engine/memory.h"

static const struct service_operations operations = {
    .submit = requests_submit,
    .sync = reads_sync,
    .is_current = reads_is_current,
    .touch = session_touch,
    .vouch = session_vouch,
    .session_lease_ms = session_lease_ms,
    .change_members = member_requests_add,
    .status = status_json,
    .metrics = status_metrics,
};

static void tree_changed(void *context, const struct change *change)
{
    struct replica *replica = context;
    expiry_changed(replica, change);
    session_changed(replica, change);
    service_tell_changed(&replica->service, change, replica->requests.applying);
}

void replica_adopt_tree(struct replica *replica, struct tree *tree)
{
    replica->tree = tree;
    replica->service.tree = tree;
    tree_listen(tree, tree_changed, replica);
}

struct replica *replica_create(const struct replica_options *options, struct platform *platform,
                               struct disk *disk, struct failure *failure)
{
    CHECK(members_find(options->members, options->id) != NULL);
    struct replica *replica = allocate(sizeof *replica);
    replica->service = (struct service){
        .operations = &operations,
        .member_id = options->id,
        .session_timeout_ms = options->session_timeout_ms,
    };
    replica->platform = platform;
    replica->addresses = *options->members;
    replica->mount = options->mount;
    snprintf(replica->host, sizeof replica->host, "%s", options->host ? options->host : "");
    list_init(&replica->service.listeners);
    list_init(&replica->leading.guests);
    list_init(&replica->leading.closing);
    list_init(&replica->changes);
    requests_init(replica);
    reads_init(replica);
    if (!storage_open(replica, options, disk, failure)) {
        replica_destroy(replica);
        return NULL;
    }
    memory_poll(replica);
    replica->tick = replica->zab.heartbeat < TICK_LIMIT ? replica->zab.heartbeat : TICK_LIMIT;
    replica->boot = platform->boot_us(platform);
    replica->explained.lost_at = replica->boot;
    replica->explained.configuration = replica->zab.current.zxid;
    return replica;
}

void replica_fail_all(struct replica *replica)
{
    while (requests_fail_one(replica) || reads_fail_one(replica) ||
           member_requests_fail_one(replica) || session_fail_vouch(replica))
        continue;
}

void replica_destroy(struct replica *replica)
{
    replica_fail_all(replica);
    session_free(replica);
    proposals_free(replica);
    lanes_free(replica);
    if (replica->store != NULL) {
        transfer_free(replica);
        store_close(replica->store);
        zab_free(&replica->zab);
        tree_destroy(replica->tree);
    }
    memory_free(replica);
    buffer_free(&replica->scratch);
    free(replica);
}

struct service *replica_service(struct replica *replica)
{
    return &replica->service;
}

struct store *replica_store(struct replica *replica)
{
    return replica->store;
}

uint64_t replica_cluster(const struct replica *replica)
{
    return replica->zab.current.cluster;
}

/* A flush is due well within two ticks of the last, so any more was a pause. */
static void read_clock(struct replica *replica)
{
    uint64_t boot = replica->platform->boot_us(replica->platform);
    uint64_t elapsed = boot - replica->boot;
    uint64_t running = elapsed < 2 * replica->tick ? elapsed : 2 * replica->tick;
    zab_set_time(&replica->zab, replica->zab.now + running);
    replica->boot = boot;
}

void replica_link_up(struct replica *replica, uint32_t member)
{
    lanes_open(replica, member);
    zab_link_up(&replica->zab, member);
}

void replica_link_down(struct replica *replica, uint32_t member)
{
    read_clock(replica);
    proposals_drop_guest(replica, member);
    zab_link_down(&replica->zab, member);
    lanes_close(replica, member);
}

static bool handle(struct replica *replica, uint32_t member, const struct message *message)
{
    proposals_follow_epoch(replica);
    switch (message->type) {
    case MESSAGE_FORWARD:
        return proposals_forwarded(replica, member, message);
    case MESSAGE_PING:
        return expiry_pinged(replica, member, message);
    case MESSAGE_PONG:
        return session_pong(replica, message);
    case MESSAGE_BARRIER:
        return barriers_asked(replica, member, message);
    case MESSAGE_READ_POINT:
        reads_answered(replica, message);
        return true;
    case MESSAGE_CHANGE:
        return reconfigure_asked(replica, member, message);
    case MESSAGE_CHANGED:
        return member_requests_answered(replica, message);
    case MESSAGE_SNAPSHOT:
        transfer_receive(replica, message);
        return true;
    default:
        return false;
    }
}

bool replica_take(struct replica *replica, uint32_t member, const struct message *message)
{
    if (replica->stop_step >= STOP_SYNC)
        return true;
    enum zab_outcome outcome = zab_receive(&replica->zab, member, message);
    return outcome == ZAB_FOR_OWNER ? handle(replica, member, message) : outcome == ZAB_HANDLED;
}

bool replica_receive(struct replica *replica, uint32_t member, struct slice bytes)
{
    read_clock(replica);
    return lanes_receive(replica, member, bytes);
}

void replica_receive_part(struct replica *replica, uint32_t member)
{
    read_clock(replica);
    zab_hear(&replica->zab, member);
}

void replica_send(struct replica *replica, uint32_t member, struct message message)
{
    if (member == replica->service.member_id)
        CHECK(handle(replica, member, &message));
    else
        zab_send(&replica->zab, member, message);
}

static bool apply_next(struct replica *replica, struct record *record)
{
    if (replica->transfer.image.tree != NULL || !zab_deliver(&replica->zab, record))
        return false;
    if (record->kind == RECORD_CONFIGURATION)
        CHECK(configuration_decode(record->body, &replica->applied));
    requests_apply(replica, record);
    excess_note_soft(replica);
    replica->measured.records++;
    return true;
}

void replica_apply_all(struct replica *replica)
{
    for (struct record record; apply_next(replica, &record);)
        continue;
}

void replica_be_patient(struct replica *replica, uint64_t duration)
{
    zab_excuse_silence(&replica->zab, MIN(duration, replica_session_timeout(replica) / 2));
}

static void apply_slice(struct replica *replica)
{
    size_t bytes = 0;
    for (struct record record; apply_next(replica, &record);) {
        uint64_t took = replica->platform->boot_us(replica->platform) - replica->boot;
        bytes += record.body.length;
        if (bytes >= APPLY_SLICE_CHUNKS * replica->zab.options.chunk_bytes || took >= APPLY_SLICE) {
            /* The others have the same records to apply, perhaps long after they were appended. */
            replica_be_patient(replica, PATIENCE_FACTOR * took);
            replica->busy = true;
            return;
        }
    }
}

static enum service_role present_role(const struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    if (!replica->requests.attached || (replica->mount && !replica->session.ever_had))
        return ROLE_LOOKING;
    if (!zab_is_serving(zab) || replica->transfer.image.tree != NULL)
        return zab->now < zab->planned_until ? replica->service.role : ROLE_LOOKING;
    if (zab->state == ZAB_LEADING)
        return ROLE_LEADER;
    return zab->counts ? ROLE_FOLLOWER : ROLE_OBSERVER;
}

static void publish_state(struct replica *replica)
{
    struct service *service = &replica->service;
    uint64_t session = replica->session.id;
    if (session != service->session && session_lease_ms(service) == 0)
        session = 0;
    replica->session.ever_had |= session != 0;
    enum service_role role = present_role(replica);
    /* Whatever it showed before was committed before its attach was. */
    bool readable = service->readable || replica->requests.attached;
    if (role == service->role && session == service->session && readable == service->readable)
        return;
    service->role = role;
    service->session = session;
    service->readable = readable;
    service_tell_state_changed(service);
}

static void trim_scratch(struct replica *replica)
{
    tree_trim(replica->tree);
    if (replica->scratch.capacity > CHUNK_BYTES)
        buffer_free(&replica->scratch);
}

/* Returns the zab.now by which to do it again. */
static uint64_t work(struct replica *replica)
{
    struct zab *zab = &replica->zab;
    zab_set_wall_time(zab, replica->platform->wall_ms(replica->platform));
    zab_tick(zab);
    proposals_follow_epoch(replica);
    transfer_flush(replica);
    apply_slice(replica);

    memory_poll(replica);
    session_flush(replica);
    member_requests_flush(replica);
    reads_ask(replica);
    if (zab->state == ZAB_LEADING)
        barriers_flush(replica);
    reads_finish(replica);
    requests_flush(replica);
    if (zab->state == ZAB_LEADING) {
        proposals_flush(replica);
        expiry_flush(replica);
        transfer_send(replica);
    }
    uint64_t deadline = zab_flush(zab);
    addresses_flush(replica);
    explain_flush(replica);
    publish_state(replica);
    return reads_are_due(replica) ? zab->now : deadline;
}

uint64_t replica_flush(struct replica *replica)
{
    read_clock(replica);
    uint64_t now = replica->zab.now;
    replica->busy = false;
    replica->ticking = now >= replica->next_tick;
    if (replica->ticking)
        replica->next_tick = now + replica->tick * 3 / 4;

    storage_poll(replica);
    uint64_t due = replica->stop_step < STOP_SYNC ? work(replica) : UINT64_MAX;
    stop_flush(replica);
    lanes_flush(replica);
    if (replica->ticking)
        trim_scratch(replica);
    uint64_t store_deadline = storage_flush(replica);

    /* Longer than a tick, so that a follower is woken by heartbeats alone. */
    uint64_t wait = replica->tick * 3 / 2;
    if (replica->busy || due <= now || requests_are_due(replica))
        wait = 0;
    else if (due - now < wait)
        wait = due - now;
    return store_deadline < replica->boot + wait ? store_deadline : replica->boot + wait;
}

bool replica_has_records_under_way(const struct replica *replica)
{
    return replica->zab.delivered < replica->zab.history.last;
}

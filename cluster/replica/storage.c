/* Joins consensus to the store: starting from what is on disk, and carrying out its actions. */
#include <sys/param.h>

#include "cluster/replica/internal.h"

#define STATE_VERSION 2
#define CLOCK_START SECOND /* so that 0 can mean never */

struct state {
    uint32_t id;
    uint64_t disk;
    struct promise promise;
    uint64_t shown;
    bool had_peers; /* at its last start */
};

static struct replica *owner_of(struct zab *zab)
{
    return CONTAINER_OF(zab, struct replica, zab);
}

static uint64_t changed(struct replica *replica, uint64_t ticket)
{
    replica->storage.ticket = ticket;
    replica->storage.written_at = replica->zab.now;
    return ticket;
}

static bool has_peers(const struct replica *replica)
{
    return members_find(&replica->addresses, replica->service.member_id)->address[0] != '\0';
}

static uint64_t save_state(struct zab *zab)
{
    struct replica *replica = owner_of(zab);
    struct buffer bytes = {0};
    buffer_put_u32(&bytes, STATE_VERSION);
    buffer_put_u32(&bytes, zab->options.id);
    buffer_put_u64(&bytes, zab->options.disk);
    buffer_put_u32(&bytes, zab->promise.epoch);
    buffer_put_u32(&bytes, zab->promise.member);
    buffer_put_u64(&bytes, replica->storage.shown);
    buffer_put_u8(&bytes, has_peers(replica));
    uint64_t ticket = store_save_state(replica->store, buffer_slice(&bytes));
    buffer_free(&bytes);
    return changed(replica, ticket);
}

static bool decode_state(struct slice bytes, struct state *state)
{
    struct reader reader = reader_of(bytes);
    uint32_t version = reader_u32(&reader);
    state->id = reader_u32(&reader);
    state->disk = reader_u64(&reader);
    state->promise.epoch = reader_u32(&reader);
    state->promise.member = reader_u32(&reader);
    state->shown = reader_u64(&reader);
    state->had_peers = version > 1 && reader_u8(&reader) != 0;
    return bytes.length == 0 ||
           (version >= 1 && version <= STATE_VERSION && reader_finished(&reader));
}

static void send_message(struct zab *zab, uint32_t member, struct slice head, struct slice body)
{
    lanes_send(owner_of(zab), member, head, body);
}

static size_t backlog(struct zab *zab, uint32_t member)
{
    return lanes_backlog(owner_of(zab), member);
}

static uint64_t random_number(struct zab *zab)
{
    struct platform *platform = owner_of(zab)->platform;
    return platform->random(platform);
}

static uint64_t append(struct zab *zab, uint64_t zxid, struct slice bytes)
{
    /* Every member is about to apply this record, and a transaction cannot be applied in parts. */
    uint64_t steps = record_effort(owner_of(zab)->tree, zxid, bytes);
    replica_be_patient(owner_of(zab),
                       bytes.length / 1024 * PATIENCE_PER_KIBIBYTE + steps * PATIENCE_PER_STEP);
    return changed(owner_of(zab), store_append(owner_of(zab)->store, zxid, bytes));
}

static uint64_t truncate_log(struct zab *zab, uint64_t zxid)
{
    return changed(owner_of(zab), store_truncate(owner_of(zab)->store, zxid));
}

static bool has_room(struct zab *zab, size_t bytes)
{
    return store_room(owner_of(zab)->store, bytes) != STORE_ROOM_NONE;
}

struct reading {
    struct buffer *run;
    size_t bytes;
    uint64_t last;
};

static bool read_record(void *context, uint64_t zxid, struct slice payload)
{
    struct reading *reading = context;
    run_put(reading->run, zxid, payload);
    reading->last = zxid;
    return reading->run->length < reading->bytes;
}

static uint64_t read_run(struct zab *zab, uint64_t zxid, struct buffer *run)
{
    struct reading reading = {.run = run, .bytes = zab->options.chunk_bytes};
    return store_read(owner_of(zab)->store, zxid, read_record, &reading) ? reading.last : 0;
}

static const struct zab_actions actions = {
    .send = send_message,
    .backlog = backlog,
    .save_promise = save_state,
    .append = append,
    .truncate = truncate_log,
    .has_room = has_room,
    .read = read_run,
    .random = random_number,
};

/* It scales down only as far as it must to fit several times into a short session. */
static uint64_t election_timeout(uint64_t session_timeout)
{
    if (session_timeout >= ELECTION_TIMEOUT_SESSION)
        return session_timeout * ELECTION_TIMEOUT / ELECTION_TIMEOUT_SESSION;
    return session_timeout / 4 < ELECTION_TIMEOUT ? session_timeout / 4 : ELECTION_TIMEOUT;
}

static bool load_record(void *context, uint64_t zxid, struct slice payload)
{
    struct replica *replica = context;
    if (!zab_load(&replica->zab, zxid, payload))
        return false;
    replica_apply_all(replica);
    return true;
}

/* A member that still waits to join has no stored members, and alone it would found a tree. */
static bool lacks_peers(const struct replica *replica, const struct state *state)
{
    const struct members *stored = &replica->zab.current.members;
    bool has_others = stored->count > (members_find(stored, replica->service.member_id) != NULL);
    return !has_peers(replica) && (has_others || (stored->count == 0 && state->had_peers));
}

bool storage_open(struct replica *replica, const struct replica_options *options, struct disk *disk,
                  struct failure *failure)
{
    struct platform *platform = replica->platform;
    bool observer = members_find(options->members, options->id)->observer;
    struct store_options store_options = {
        .seed = platform->random(platform),
        .may_repair = members_voters(options->members) > !observer,
        .sizes = options->sizes,
    };
    struct store_image image;
    struct store *store = replica->store = store_open(disk, &store_options, &image, failure);
    if (store == NULL)
        return false;
    replica_adopt_tree(replica, image.tree);
    uint64_t snapshot_zxid = tree_zxid(image.tree);
    replica->storage.restored = image.meta.length == 0 ? snapshot_zxid : 0;
    struct state state;
    bool understood = decode_state(store_state(store), &state) &&
                      (image.meta.length == 0 ||
                       configuration_decode(buffer_slice(&image.meta), &replica->applied));
    buffer_free(&image.meta);

    /* What a damaged disk promised and acknowledged may be gone, so it comes back as a new one. */
    bool new_disk = state.disk == 0 || store_is_damaged(store);
    struct zab_options zab_options = {
        .id = options->id,
        .disk = new_disk ? platform->random(platform) | 1 : state.disk,
        .timeout = election_timeout(replica_session_timeout(replica)),
        .counter_limit = options->counter_limit != 0 ? options->counter_limit : UINT32_MAX,
        .chunk_bytes = options->chunk_bytes != 0 ? options->chunk_bytes : CHUNK_BYTES,
        .open_root = options->open_root,
        .memory_limit = options->max_memory,
    };
    struct zab *zab = &replica->zab;
    zab_init(zab, &actions, &zab_options, snapshot_zxid, &replica->applied);
    zab_set_time(zab, CLOCK_START);
    if (!understood || !store_read(store, snapshot_zxid, load_record, replica) ||
        zab->history.last != store_log_end(store))
        return failure_set(
            failure,
            "%s holds records that this version cannot read; use the version that wrote it",
            disk->path);
    if (state.id != 0 && state.id != options->id)
        return failure_set(failure, "%s belongs to member %u; pass --id %u, or another --data",
                           disk->path, state.id, state.id);
    if (lacks_peers(replica, &state))
        return failure_set(
            failure, "%s belongs to a cluster of several hosts; pass its --id, --peers and --key",
            disk->path);

    replica->storage.shown = new_disk ? 0 : state.shown;
    zab_start(zab, state.promise, replica->storage.shown, options->members);
    replica_apply_all(replica);
    replica->service.readable =
        replica->storage.shown != 0 && replica->storage.shown == zab->history.last;
    return true;
}

void storage_poll(struct replica *replica)
{
    uint64_t durable = store_durable(replica->store);
    zab_stored(&replica->zab, durable);
    zab_set_short_of_room(&replica->zab, store_room(replica->store, 0) != STORE_ROOM_ANY);
    if (replica->storage.timed_ticket != 0 && durable >= replica->storage.timed_ticket) {
        histogram_add(&replica->measured.syncs, replica->boot - replica->storage.timed_since);
        replica->storage.timed_ticket = 0;
    }
}

/* Only what is on disk is shown. So a log that is known to be committed to its end is at least as
 * new as anything that was, and can be read after a restart without asking a quorum. */
void storage_mark(struct replica *replica)
{
    uint64_t zxid = tree_zxid(replica->tree);
    if (replica->service.readable && zxid == replica->zab.history.last &&
        zxid != replica->storage.shown) {
        replica->storage.shown = zxid;
        save_state(&replica->zab);
    }
}

static void snapshot_if_due(struct replica *replica)
{
    if (replica->transfer.image.tree != NULL || replica->applied.cluster == 0 ||
        !store_snapshot_is_due(replica->store, replica->tree))
        return;
    replica->scratch.length = 0;
    configuration_encode(&replica->scratch, &replica->applied);
    store_snapshot(replica->store, replica->tree, buffer_slice(&replica->scratch));
}

uint64_t storage_flush(struct replica *replica)
{
    if (replica->stop_step == RUNNING)
        snapshot_if_due(replica);
    if (replica->zab.now - replica->storage.written_at >= IDLE_BEFORE_MARK)
        storage_mark(replica);
    if (replica->storage.timed_ticket == 0 &&
        replica->storage.ticket > replica->zab.stored_ticket) {
        replica->storage.timed_ticket = replica->storage.ticket;
        replica->storage.timed_since = replica->boot;
    }
    uint64_t deadline = store_flush(replica->store, replica->boot);
    replica->busy |= store_durable(replica->store) != replica->zab.stored_ticket;
    return deadline;
}

#include "cluster/host/host.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "cluster/base/clock.h"
#include "cluster/base/memory.h"
#include "cluster/base/random.h"
#include "cluster/host/admin.h"
#include "cluster/host/client_links.h"
#include "cluster/peer/peers.h"
#include "cluster/store/real_disk.h"
#include "engine/keys.h"

struct host {
    struct platform platform;
    struct disk *disk;
    struct replica *replica;
    struct peers *peers; /* NULL on one host */
    struct admin *admin;
    struct gateway *gateway;
    struct deferred turn;
    uv_timer_t alarm;
    void (*stopped)(void *context);
    void *context;
};

static struct host *host_of(struct platform *platform)
{
    return CONTAINER_OF(platform, struct host, platform);
}

static void send_message(struct platform *platform, uint32_t member, struct slice head,
                         struct slice body)
{
    peers_send(host_of(platform)->peers, member, head, body);
}

static size_t backlog(struct platform *platform, uint32_t member)
{
    return peers_backlog(host_of(platform)->peers, member);
}

static void connect_to(struct platform *platform, const struct members *members)
{
    if (host_of(platform)->peers != NULL)
        peers_connect(host_of(platform)->peers, members);
}

static uint64_t boot_us(struct platform *platform)
{
    (void)platform;
    return (uint64_t)clock_ns(CLOCK_BOOTTIME) / 1000;
}

static int64_t wall_ms(struct platform *platform)
{
    (void)platform;
    return clock_wall_ms();
}

static uint64_t draw_number(struct platform *platform)
{
    (void)platform;
    return random_number();
}

static void describe_keys(struct platform *platform, json_t *status)
{
    const struct peers *peers = host_of(platform)->peers;
    if (peers == NULL)
        return;
    json_t *keys = json_array();
    for (size_t i = 0; i < peers_keys(peers)->count; i++)
        json_array_append_new(keys, json_string(fingerprint_of(&peers_keys(peers)->keys[i]).text));
    json_object_set_new(status, "keys", keys);
    const json_t *members = json_object_get(status, "members");
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *member = json_array_get(members, i);
        const struct cluster_key *key =
            peers_link_key(peers, (uint32_t)json_integer_value(json_object_get(member, "id")));
        json_object_set_new(member, "link_key",
                            key != NULL ? json_string(fingerprint_of(key).text) : json_null());
    }
}

static uint64_t own_cluster(void *context)
{
    const struct host *host = context;
    return replica_cluster(host->replica);
}

static void on_link_up(void *context, uint32_t member)
{
    const struct host *host = context;
    replica_link_up(host->replica, member);
}

static void on_link_down(void *context, uint32_t member)
{
    const struct host *host = context;
    replica_link_down(host->replica, member);
}

static bool on_message(void *context, uint32_t member, struct slice message)
{
    const struct host *host = context;
    return replica_receive(host->replica, member, message);
}

static void on_part(void *context, uint32_t member)
{
    const struct host *host = context;
    replica_receive_part(host->replica, member);
}

static enum key_verdict find_client_key(void *context, uint64_t key_id, struct cluster_key *secret)
{
    const struct service *service = host_service(context);
    const struct client_key *key = tree_key(service->tree, key_id);
    if (key == NULL)
        return service->role == ROLE_LOOKING ? KEY_UNSURE : KEY_UNKNOWN;
    slice_copy((char *)secret->bytes, slice_of(key->secret, sizeof key->secret));
    return KEY_FOUND;
}

static void on_client(void *context, struct link *link, uint64_t key_id)
{
    const struct host *host = context;
    client_link_adopt(host->gateway, link, key_id);
}

static uint64_t gateway_boot_us(void *context)
{
    return boot_us(context);
}

static void on_closed(uv_handle_t *alarm)
{
    struct host *host = alarm->data;
    if (host->stopped != NULL)
        host->stopped(host->context);
    free(host);
}

static void close_host(struct host *host)
{
    loop_every_turn(host->alarm.loop, NULL);
    if (host->admin != NULL)
        admin_close(host->admin);
    if (host->gateway != NULL)
        gateway_stop(host->gateway);
    if (host->replica != NULL)
        replica_destroy(host->replica);
    if (host->gateway != NULL)
        gateway_destroy(host->gateway);
    if (host->peers != NULL)
        peers_close(host->peers);
    if (host->disk != NULL)
        real_disk_close(host->disk);
    uv_close((uv_handle_t *)&host->alarm, on_closed);
}

/* Waking the loop is enough. */
static void on_alarm(uv_timer_t *alarm)
{
    (void)alarm;
}

static void on_turn(struct deferred *turn)
{
    struct host *host = CONTAINER_OF(turn, struct host, turn);
    uint64_t deadline = replica_flush(host->replica);
    uint64_t gateway_deadline = gateway_flush(host->gateway);
    deadline = MIN(deadline, gateway_deadline);
    if (host->stopped != NULL && replica_is_stopped(host->replica)) {
        close_host(host);
        return;
    }
    uint64_t now = boot_us(&host->platform);
    uint64_t wait_ms = deadline > now ? (deadline - now - 1) / 1000 + 1 : 0;
    uv_timer_start(&host->alarm, on_alarm, wait_ms, 0);
    loop_expect_event(host->alarm.loop, replica_has_records_under_way(host->replica));
}

static bool open_peers(struct host *host, const struct host_options *options,
                       struct failure *failure)
{
    static const struct peers_handlers handlers = {
        .cluster = own_cluster,
        .up = on_link_up,
        .down = on_link_down,
        .message = on_message,
        .part = on_part,
        .find_client_key = find_client_key,
        .client = on_client,
    };
    const struct peers_options peers = {
        .id = options->replica.id,
        .listen = options->listen,
        .keys = options->keys,
        .patience_ms = options->replica.session_timeout_ms / 2,
        .message_limit = REPLICA_MESSAGE_LIMIT,
        .handlers = &handlers,
        .context = host,
    };
    host->peers = peers_open(host->alarm.loop, &peers, failure);
    return host->peers != NULL;
}

static uint64_t default_history_bytes(const char *directory)
{
    struct statvfs disk;
    if (statvfs(directory, &disk) < 0 || disk.f_blocks == 0)
        return STORE_HISTORY_BYTES;
    uint64_t share = (uint64_t)disk.f_blocks * disk.f_frsize / STORE_HISTORY_DISK_DIVISOR;
    return share < STORE_HISTORY_BYTES ? share : STORE_HISTORY_BYTES;
}

static bool open_host(struct host *host, const struct host_options *options,
                      struct failure *failure)
{
    uv_loop_t *loop = host->alarm.loop;
    host->disk = real_disk_open(options->data_directory, loop, failure);
    if (host->disk == NULL || (options->listen.port != 0 && !open_peers(host, options, failure)))
        return false;
    struct replica_options replica = options->replica;
    if (options->default_history)
        replica.sizes.history_bytes = default_history_bytes(options->data_directory);
    if (replica.max_memory == 0)
        replica.max_memory = memory_allowed() / 2;
    host->replica = replica_create(&replica, &host->platform, host->disk, failure);
    if (host->replica == NULL)
        return false;
    struct gateway_transport transport = {
        .boot_us = gateway_boot_us, .cluster = own_cluster, .context = host};
    client_links_serve(&transport);
    host->gateway = gateway_create(replica_service(host->replica), &transport);
    host->admin = admin_open(loop, options->data_directory, replica_service(host->replica),
                             replica_store(host->replica), failure);
    return host->admin != NULL;
}

struct host *host_start(uv_loop_t *loop, const struct host_options *options,
                        struct failure *failure)
{
    struct host *host = allocate(sizeof *host);
    host->platform = (struct platform){.send = send_message,
                                       .backlog = backlog,
                                       .connect = connect_to,
                                       .boot_us = boot_us,
                                       .wall_ms = wall_ms,
                                       .random = draw_number,
                                       .describe = describe_keys};
    uv_timer_init(loop, &host->alarm);
    host->alarm.data = host;
    if (!open_host(host, options, failure)) {
        close_host(host);
        return NULL;
    }
    host->turn.run = on_turn;
    loop_every_turn(loop, &host->turn);
    return host;
}

struct service *host_service(struct host *host)
{
    return replica_service(host->replica);
}

const struct store *host_store(struct host *host)
{
    return replica_store(host->replica);
}

void host_set_keys(struct host *host, const struct key_ring *keys)
{
    peers_set_keys(host->peers, keys);
}

void host_wind_down(struct host *host)
{
    gateway_stop(host->gateway);
    replica_stop(host->replica);
}

void host_stop(struct host *host, void (*stopped)(void *context), void *context)
{
    host->stopped = stopped;
    host->context = context;
}

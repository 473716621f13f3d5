/* Links between hosts. Each end learns in its own time that a link is gone, or never does. */
#include <inttypes.h>
#include <stdlib.h>

#include "tests/sim/world.h"

#define DIAL_PERIOD (40 * MILLISECOND)

struct packet {
    struct list link;
    uint64_t arrival;
    size_t length; /* 0 for the end of the stream */
    char bytes[];
};

static struct packet *packet_of(struct list *link)
{
    return CONTAINER_OF(link, struct packet, link);
}

static void put(struct host *from, struct host *to, struct slice head, struct slice body)
{
    struct world *world = from->world;
    struct wire *wire = &from->wires[to->id];
    if (!wire->heard)
        return;
    struct packet *packet = reallocate(NULL, sizeof *packet + head.length + body.length);
    uint64_t arrival = world->now + 1 + world_below(world, world->plan.network_delay);
    packet->arrival = wire->last_arrival =
        arrival > wire->last_arrival ? arrival : wire->last_arrival;
    packet->length = head.length + body.length;
    slice_copy(slice_copy(packet->bytes, head), body);
    list_append(&wire->packets, &packet->link);
    wire->bytes += packet->length;
    host_wake(to, packet->arrival);
}

static void drop(struct wire *wire, struct packet *packet)
{
    wire->bytes -= packet->length;
    list_remove(&packet->link);
    free(packet);
}

static void drop_all(struct wire *wire)
{
    list_for_each (link, &wire->packets)
        drop(wire, packet_of(link));
}

void network_free(struct host *host)
{
    for (size_t i = 0; i < COUNT_OF(host->wires); i++)
        drop_all(&host->wires[i]);
}

void network_send(struct platform *platform, uint32_t member, struct slice head, struct slice body)
{
    struct host *host = CONTAINER_OF(platform, struct host, platform);
    CHECK(host->wires[member].open && head.length + body.length <= REPLICA_MESSAGE_LIMIT);
    host->world->messages++;
    put(host, &host->world->hosts[member], head, body);
}

size_t network_backlog(struct platform *platform, uint32_t member)
{
    const struct host *host = CONTAINER_OF(platform, struct host, platform);
    return host->wires[member].bytes * host->world->plan.backlog_weight;
}

static void close_end(struct host *host, struct host *other)
{
    if (!host->wires[other->id].open)
        return;
    host->wires[other->id].open = false;
    other->wires[host->id].heard = false;
    drop_all(&other->wires[host->id]);
    if (host->replica != NULL) {
        world_trace(host->world, "%u loses its link to %u", host->id, other->id);
        replica_link_down(host->replica, other->id);
        host_wake(host, host->world->now);
    }
}

void network_close(struct host *host, struct host *other, bool silently)
{
    struct wire *wire = &host->wires[other->id];
    if (!wire->open)
        return;
    close_end(host, other);
    while (!list_is_empty(&wire->packets) && world_chance(host->world, 50))
        drop(wire, packet_of(wire->packets.previous));
    if (!silently)
        put(host, other, slice_of("", 0), slice_of("", 0));
}

/* If the operator's change of address failed, the old name is in the end pointed at the new host.
 */
static bool answers_at(const struct host *host, unsigned address)
{
    const struct world *world = host->world;
    const struct member *recorded = members_find(&world->oracle.configuration.members, host->id);
    if (address == 0 || host->address == 0)
        return false;
    return address == host->address ||
           (world->next_fault == NEVER &&
            (recorded == NULL || host_address_in(recorded) != host->address));
}

static bool dials(const struct host *host, const struct host *other)
{
    return !host->wires[other->id].open && answers_at(other, host->dials[other->id]);
}

static void open_end(struct host *host, struct host *other)
{
    struct wire *wire = &host->wires[other->id];
    wire->open = wire->heard = true;
    wire->last_arrival = 0;
    replica_link_up(host->replica, other->id);
    host_wake(host, host->world->now);
}

/* An end that missed the close finds out when it next sends, or from the system's keep-alive. */
static void notice_dead_link(struct host *host, struct host *other)
{
    const struct wire *wire = &host->wires[other->id];
    if (wire->open && !wire->heard && world_chance(host->world, 10))
        close_end(host, other);
}

void network_dial(struct world *world)
{
    world->next_dial = world->now + 1 + world_below(world, 2 * DIAL_PERIOD);
    for_each_host (host, world) {
        for_each_host (other, world) {
            if (!host_is_awake(host) || !host_is_awake(other) ||
                host->wires[other->id].blocked_until > world->now ||
                other->wires[host->id].blocked_until > world->now)
                continue;
            notice_dead_link(host, other);
            if (!dials(host, other) || world_chance(world, 20))
                continue;
            close_end(other, host);
            drop_all(&host->wires[other->id]);
            drop_all(&other->wires[host->id]);
            world_trace(world, "%u and %u are linked", host->id, other->id);
            open_end(host, other);
            open_end(other, host);
        }
    }
}

static void trace_message(const struct host *from, const struct host *to, struct slice bytes)
{
    static const char *const names[MESSAGE_TYPE_COUNT] = {
        "hello", "ask",        "answer",  "outdated", "beat",   "append", "take over",
        "pong",  "read point", "changed", "snapshot", "follow", "ack",    "forward",
        "ping",  "barrier",    "change",  "piece",    "receipt"};
    struct message message;
    CHECK(message_decode(bytes, &message));
    world_trace(to->world,
                "%u > %u %s: epoch %u, flags %x, zxid %" PRIx64 ", commit %" PRIx64
                ", number %" PRIu64 ", lease %" PRIu64 ", %zu bytes",
                from->id, to->id, names[message.type], message.epoch, message.flags, message.zxid,
                message.commit, message.number, message.lease, message.body.length);
}

static void deliver(struct host *from, struct host *to, struct packet *packet)
{
    struct world *world = to->world;
    struct slice bytes = slice_of(packet->bytes, packet->length);
    if (bytes.length == 0) {
        close_end(to, from);
        return;
    }
    if (world->tracing)
        trace_message(from, to, bytes);
    struct message message;
    if (message_decode(bytes, &message) && message.type == MESSAGE_PIECE)
        oracle_hear_piece(to);
    if (network_backlog(&from->platform, to->id) >= ZAB_BACKLOG_BYTES)
        host_wake(from, world->now);
    bool well_formed = replica_receive(to->replica, from->id, bytes);
    drop(&from->wires[to->id], packet);
    if (well_formed)
        return;
    if (!world->unchecked)
        world_fail(world, "member %u calls a message from member %u malformed", to->id, from->id);
    network_close(to, from, false);
}

uint64_t network_deliver(struct host *host)
{
    struct world *world = host->world;
    uint64_t next = NEVER;
    for_each_host (from, world) {
        struct wire *wire = &from->wires[host->id];
        while (!list_is_empty(&wire->packets)) {
            struct packet *packet = packet_of(wire->packets.next);
            uint64_t due =
                packet->arrival > wire->blocked_until ? packet->arrival : wire->blocked_until;
            if (due > world->now) {
                next = due < next ? due : next;
                break;
            }
            deliver(from, host, packet);
        }
    }
    return next;
}

/* The leader's intake. Forwarded requests wait in their member's inbox until they can be proposed,
 * so none is dropped while its link and the epoch last, and nobody needs a timer to send again. */
#include <stdlib.h>

#include "cluster/replica/internal.h"

/* More than a member's window, and all of it sent again, can come to. */
#define INBOX_BYTES (4 * (WINDOW_BYTES + LIMIT_TXN_BYTES))
#define REQUEST_BYTES (LIMIT_TXN_BYTES + 1024) /* with its envelope */

struct entry {
    bool essential;
    struct slice body;
};

static struct guest *find_guest(struct replica *replica, uint32_t member)
{
    list_for_each (link, &replica->leading.guests) {
        struct guest *guest = CONTAINER_OF(link, struct guest, link);
        if (guest->id == member)
            return guest;
    }
    return NULL;
}

struct guest *proposals_guest(struct replica *replica, uint32_t member)
{
    struct guest *guest = find_guest(replica, member);
    if (guest == NULL) {
        guest = allocate(sizeof *guest);
        guest->id = member;
        list_append(&replica->leading.guests, &guest->link);
    }
    return guest;
}

static void free_guest(struct guest *guest)
{
    if (guest->sender != NULL)
        store_send_end(guest->sender);
    buffer_free(&guest->inbox);
    list_remove(&guest->link);
    free(guest);
}

void proposals_drop_guest(struct replica *replica, uint32_t member)
{
    struct guest *guest = find_guest(replica, member);
    if (guest != NULL)
        free_guest(guest);
}

void proposals_free(struct replica *replica)
{
    list_for_each (link, &replica->leading.guests)
        free_guest(CONTAINER_OF(link, struct guest, link));
    replica->leading.held_back = false;
    admission_free(replica);
    expiry_free(replica);
}

void proposals_follow_epoch(struct replica *replica)
{
    uint32_t epoch = replica->zab.state == ZAB_LEADING ? replica->zab.promise.epoch : 0;
    if (epoch != replica->leading.epoch)
        proposals_free(replica);
    replica->leading.epoch = epoch;
}

static struct entry take_entry(struct reader *reader)
{
    struct entry entry = {.essential = reader_u8(reader)};
    entry.body = reader_take(reader, reader_u32(reader));
    if (entry.body.length > REQUEST_BYTES)
        reader_fail(reader);
    return entry;
}

bool proposals_forwarded(struct replica *replica, uint32_t member, const struct message *forward)
{
    struct reader reader = reader_of(forward->body);
    while (reader.rest.length > 0)
        take_entry(&reader);
    struct guest *guest = proposals_guest(replica, member);
    if (reader.failed || guest->inbox.length > INBOX_BYTES)
        return false;
    buffer_put(&guest->inbox, forward->body);
    return true;
}

static bool propose_essential(struct replica *replica, struct slice body)
{
    if (!zab_may_propose(&replica->zab) ||
        store_room(replica->store, body.length) == STORE_ROOM_NONE)
        return false;
    zab_propose(&replica->zab, body);
    return true;
}

bool proposals_own(struct replica *replica, uint64_t session, const struct op *op)
{
    struct buffer *body = &replica->scratch;
    body->length = 0;
    envelope_encode(body, &(struct envelope){0});
    CHECK(txn_encode(body, &(struct txn){session, {.superuser = true}, .ops = op, .count = 1}));
    return propose_essential(replica, buffer_slice(body));
}

/* Its number has to be used up, or the member's later requests would be out of turn. */
static bool propose_refusal(struct replica *replica, struct envelope envelope, enum error refusal)
{
    envelope.refusal = refusal;
    replica->scratch.length = 0;
    envelope_encode(&replica->scratch, &envelope);
    return propose_essential(replica, buffer_slice(&replica->scratch));
}

static bool propose_entry(struct replica *replica, struct guest *guest, struct entry entry)
{
    if (entry.essential)
        return propose_essential(replica, entry.body);
    if (!zab_may_propose(&replica->zab))
        return false;
    struct reader reader = reader_of(entry.body);
    struct envelope envelope;
    envelope_decode(&reader, &envelope);
    if (replica->zab.cluster_full ||
        store_room(replica->store, entry.body.length) != STORE_ROOM_ANY) {
        bool refused = propose_refusal(replica, envelope, ERROR_NO_SPACE);
        /* Only this disk stood in the way, though it may have room for less. */
        if (refused && !replica->zab.cluster_full)
            zab_hand_over(&replica->zab);
        return refused;
    }
    enum error verdict = admission_judge(replica, guest, reader.rest);
    if (verdict == ERROR_WOULD_BLOCK) {
        replica->leading.held_back = true;
        return false;
    }
    return verdict == ERROR_NONE ? propose_essential(replica, entry.body)
                                 : propose_refusal(replica, envelope, verdict);
}

/* Proposes as many as may go now. False if none did. */
static bool serve_inbox(struct replica *replica, struct guest *guest)
{
    struct buffer *inbox = &guest->inbox;
    struct reader reader = reader_of(buffer_slice(inbox));
    size_t left = inbox->length;
    while (left > 0 && !zab_is_congested(&replica->zab) &&
           propose_entry(replica, guest, take_entry(&reader)))
        left = reader.rest.length;
    bool served = left < inbox->length;
    buffer_consume(inbox, inbox->length - left);
    if (left == 0 && served)
        memset(guest->waits, 0, sizeof guest->waits);
    if (left == 0 && inbox->capacity > 2 * CHUNK_BYTES)
        buffer_free(inbox);
    return served;
}

void proposals_flush(struct replica *replica)
{
    if (replica->leading.held_back && replica_has_records_under_way(replica))
        return;
    replica->leading.held_back = false;
    /* Those that were served go last, so that they take turns. */
    struct list *guests = &replica->leading.guests;
    struct list served;
    list_init(&served);
    list_for_each (link, guests) {
        if (serve_inbox(replica, CONTAINER_OF(link, struct guest, link))) {
            list_remove(link);
            list_append(&served, link);
        }
    }
    while (!list_is_empty(&served))
        list_append(guests, list_pop(&served));
    if (replica->leading.ops.capacity > CHUNK_BYTES)
        buffer_free(&replica->leading.ops);
}

/* Two lanes on each link, so that signs of life do not queue behind bulk on a slow one.
 *
 * An urgent message goes to the link at once. Every other keeps its place in a queue, which is sent
 * in pieces while the other end has confirmed all but a window of bytes. The window is what the
 * link has lately carried in half an election timeout, so that is about how long an urgent message
 * waits in the network's buffers. A message that finds the queue empty and fits goes as it is. */
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/replica/internal.h"

#define RECEIPTS_PER_WINDOW 4

struct lanes {
    struct table_link link; /* by member */

    struct buffer queue; /* of a length and a message each; sent up to `queue_start` */
    size_t queue_start;
    uint64_t sent; /* counts of bytes on the link, in either lane */
    uint64_t confirmed;
    uint64_t window;
    uint64_t period_end;
    uint64_t confirmed_before; /* this period */

    struct buffer arriving; /* of the other end's queue */
    uint64_t received;
    uint64_t receipted;
};

static struct lanes *lanes_to(const struct replica *replica, uint32_t member)
{
    return CONTAINER_OF(table_find(&replica->lanes, member), struct lanes, link);
}

static uint64_t least_window(const struct replica *replica)
{
    return MAX(replica->zab.options.chunk_bytes / 4, LANE_LEAST_BYTES);
}

void lanes_open(struct replica *replica, uint32_t member)
{
    struct lanes *lanes = allocate(sizeof *lanes);
    lanes->window = least_window(replica);
    table_insert(&replica->lanes, &lanes->link, member);
}

void lanes_close(struct replica *replica, uint32_t member)
{
    if (table_find(&replica->lanes, member) == NULL)
        return;
    struct lanes *lanes = lanes_to(replica, member);
    table_remove(&replica->lanes, &lanes->link);
    buffer_free(&lanes->queue);
    buffer_free(&lanes->arriving);
    free(lanes);
}

void lanes_free(struct replica *replica)
{
    table_for_each (link, &replica->lanes)
        lanes_close(replica, (uint32_t)link->key);
    table_free(&replica->lanes);
}

/* Each of these names a zxid that its receiver waits for, or means the same whenever it comes. A
 * probe asks where the follower stands after all that was sent before. */
static bool is_urgent(struct slice head)
{
    struct message message;
    CHECK(message_decode(head, &message));
    switch (message.type) {
    case MESSAGE_BEAT:
        return !(message.flags & MESSAGE_PROBE);
    case MESSAGE_ACK:
    case MESSAGE_PING:
    case MESSAGE_PONG:
    case MESSAGE_BARRIER:
    case MESSAGE_READ_POINT:
        return true;
    default:
        return false;
    }
}

static size_t queued_bytes(const struct lanes *lanes)
{
    return lanes->queue.length - lanes->queue_start;
}

static uint64_t window_left(const struct lanes *lanes)
{
    return lanes->window - MIN(lanes->sent - lanes->confirmed, lanes->window);
}

static void transmit(struct replica *replica, struct lanes *lanes, struct slice head,
                     struct slice body)
{
    lanes->sent += head.length + body.length;
    replica->platform->send(replica->platform, (uint32_t)lanes->link.key, head, body);
}

static void transmit_own(struct replica *replica, struct lanes *lanes, struct message message)
{
    message.epoch = replica->zab.promise.epoch;
    replica->scratch.length = 0;
    message_encode_head(&replica->scratch, &message);
    transmit(replica, lanes, buffer_slice(&replica->scratch), message.body);
}

void lanes_send(struct replica *replica, uint32_t member, struct slice head, struct slice body)
{
    struct lanes *lanes = lanes_to(replica, member);
    size_t length = head.length + body.length;
    if ((queued_bytes(lanes) == 0 && length <= window_left(lanes)) || is_urgent(head)) {
        transmit(replica, lanes, head, body);
        return;
    }
    buffer_put_u32(&lanes->queue, (uint32_t)length);
    buffer_put(&lanes->queue, head);
    buffer_put(&lanes->queue, body);
}

size_t lanes_backlog(const struct replica *replica, uint32_t member)
{
    return queued_bytes(lanes_to(replica, member)) +
           replica->platform->backlog(replica->platform, member);
}

static void send_pieces(struct replica *replica, struct lanes *lanes)
{
    size_t length;
    while ((length = MIN(MIN(queued_bytes(lanes), window_left(lanes)), LANE_PIECE_BYTES)) > 0) {
        struct slice piece = slice_of(lanes->queue.data + lanes->queue_start, length);
        transmit_own(replica, lanes, (struct message){MESSAGE_PIECE, .body = piece});
        lanes->queue_start += length;
        replica->busy = true; /* bulk that was held back may now follow */
    }
    if (queued_bytes(lanes) == 0) {
        buffer_free(&lanes->queue);
        lanes->queue_start = 0;
    } else if (lanes->queue_start >= queued_bytes(lanes)) {
        buffer_consume(&lanes->queue, lanes->queue_start);
        lanes->queue_start = 0;
    }
}

static void size_window(struct replica *replica, struct lanes *lanes)
{
    uint64_t carried = MIN(lanes->confirmed - lanes->confirmed_before, LANE_MOST_BYTES);
    lanes->window = MAX(lanes->window, carried);
    if (replica->zab.now < lanes->period_end)
        return;
    lanes->window = MAX(least_window(replica), carried);
    lanes->confirmed_before = lanes->confirmed;
    lanes->period_end = replica->zab.now + replica->zab.options.timeout / 2;
}

void lanes_flush(struct replica *replica)
{
    table_for_each (link, &replica->lanes) {
        struct lanes *lanes = CONTAINER_OF(link, struct lanes, link);
        if (lanes->received - lanes->receipted >= least_window(replica) / RECEIPTS_PER_WINDOW) {
            lanes->receipted = lanes->received;
            transmit_own(replica, lanes,
                         (struct message){MESSAGE_RECEIPT, .number = lanes->received});
        }
        size_window(replica, lanes);
        send_pieces(replica, lanes);
    }
}

static bool take_piece(struct replica *replica, struct lanes *lanes, struct slice piece)
{
    uint32_t member = (uint32_t)lanes->link.key;
    zab_hear(&replica->zab, member);
    if (member == replica->zab.leader && !replica->zab.following.gap)
        replica->fed_at = replica->zab.now;
    buffer_put(&lanes->arriving, piece);
    struct reader reader = reader_of(buffer_slice(&lanes->arriving));
    size_t left = reader.rest.length;
    for (;; left = reader.rest.length) {
        uint32_t length = reader_u32(&reader);
        struct slice bytes = reader_take(&reader, length);
        struct message message;
        if (length > REPLICA_MESSAGE_LIMIT)
            return false;
        if (reader.failed)
            break;
        if (!message_decode(bytes, &message) || message_is_of_link(message.type) ||
            !replica_take(replica, member, &message))
            return false;
    }
    if (left == 0)
        buffer_free(&lanes->arriving);
    else if (left < lanes->arriving.length)
        buffer_consume(&lanes->arriving, lanes->arriving.length - left);
    return true;
}

bool lanes_receive(struct replica *replica, uint32_t member, struct slice bytes)
{
    struct lanes *lanes = lanes_to(replica, member);
    struct message message;
    if (!message_decode(bytes, &message))
        return false;
    lanes->received += bytes.length;
    if (message.type == MESSAGE_PIECE)
        return take_piece(replica, lanes, message.body);
    if (message.type != MESSAGE_RECEIPT)
        return replica_take(replica, member, &message);
    if (message.number < lanes->confirmed || message.number > lanes->sent)
        return false;
    lanes->confirmed = message.number;
    return true;
}

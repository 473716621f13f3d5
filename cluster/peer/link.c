#include "cluster/peer/link.h"

#include <stdlib.h>

#include "engine/base/reader.h"

#define GREETING_LIMIT 2048
#define LEAST_PATIENCE_MS (6 * LINK_TICK_MS)

enum greeting_kind {
    GREETING_HELLO = 1,
    GREETING_REFUSAL,
    GREETING_CHOICE,
};

static struct link *link_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct link, connection);
}

void link_send(struct link *link, struct slice head, struct slice body)
{
    struct buffer *output = connection_output(&link->connection);
    buffer_put_u32(output, (uint32_t)(head.length + body.length));
    buffer_put(output, head);
    buffer_put(output, body);
    link->spoke = true;
}

static void send_greeting(struct link *link, enum greeting_kind kind, struct slice body)
{
    link_send(link, slice_of(&(uint8_t){(uint8_t)kind}, 1), body);
}

void link_greet(struct link *link, const struct hello *hello)
{
    struct buffer body = {0};
    hello_encode(&body, hello);
    send_greeting(link, GREETING_HELLO, buffer_slice(&body));
    buffer_free(&body);
}

void link_choose(struct link *link)
{
    send_greeting(link, GREETING_CHOICE, slice_of("", 0));
    link->stage = LINK_CHOSEN;
}

void link_close(struct link *link, const char *why)
{
    if (link->connection.state != CONNECTION_CLOSING && why != NULL)
        link->why = strdup(why);
    connection_flush(&link->connection);
    connection_close(&link->connection);
}

void link_refuse(struct link *link, const char *why)
{
    send_greeting(link, GREETING_REFUSAL, slice_text(why));
    link->refused = true;
    link_close(link, why);
}

void link_tick(struct link *link, uint32_t patience_ms)
{
    if (patience_ms < LEAST_PATIENCE_MS)
        patience_ms = LEAST_PATIENCE_MS;
    /* The kernel's own attempts to connect grow too far apart to notice a repair soon. */
    if (link->connection.state == CONNECTION_DIALING)
        patience_ms /= 4;
    if (link->silent_ticks++ * LINK_TICK_MS >= patience_ms)
        link_close(link, link->stage == LINK_CHOSEN ? "it fell silent" : "it does not answer");
    else if (link->stage == LINK_CHOSEN && !link->spoke)
        link_send(link, slice_of("", 0), slice_of("", 0));
    link->spoke = false;
}

static bool take_greeting(struct link *link, struct slice frame)
{
    struct reader reader = reader_of(frame);
    uint8_t kind = reader_u8(&reader);
    if (kind == GREETING_HELLO && link->stage == LINK_GREETING &&
        hello_decode(reader.rest, &link->remote)) {
        link->stage = LINK_GREETED;
        link->handlers->greeted(link);
    } else if (kind == GREETING_CHOICE && link->stage == LINK_GREETED) {
        link->stage = LINK_CHOSEN;
        link->handlers->chosen(link);
    } else if (kind == GREETING_REFUSAL) {
        char why[GREETING_LIMIT];
        *slice_copy(why, reader.rest) = '\0';
        link->refused = true;
        link_close(link, why);
    } else {
        return false;
    }
    return true;
}

static bool take_frame(struct link *link, struct slice frame)
{
    if (link->stage != LINK_CHOSEN)
        return take_greeting(link, frame);
    return frame.length == 0 || link->handlers->message(link, frame);
}

static size_t on_received(struct connection *connection, struct slice bytes)
{
    struct link *link = link_of(connection);
    struct reader reader = reader_of(bytes);
    size_t used = 0;
    while (connection->state == CONNECTION_OPEN) {
        uint32_t length = reader_u32(&reader);
        bool too_long =
            length > (link->stage == LINK_CHOSEN ? link->message_limit : GREETING_LIMIT);
        struct slice frame = reader_take(&reader, length);
        if (too_long || (!reader.failed && !take_frame(link, frame)))
            link_close(link, "it sent a malformed message");
        if (reader.failed)
            break;
        used = bytes.length - reader.rest.length;
    }
    if (link->stage == LINK_CHOSEN && connection->state == CONNECTION_OPEN) {
        link->silent_ticks = 0;
        if (used < bytes.length)
            link->handlers->part(link);
    }
    return used;
}

static void on_opened(struct connection *connection)
{
    struct link *link = link_of(connection);
    link->stage = LINK_GREETING;
    link->silent_ticks = 0;
    link->handlers->secured(link);
}

static void on_closed(struct connection *connection, const char *why)
{
    struct link *link = link_of(connection);
    char *own = link->why;
    link->handlers->closed(link, own != NULL ? own : why);
    free(own);
}

const struct connection_handlers link_connection_handlers = {
    .opened = on_opened,
    .received = on_received,
    .closed = on_closed,
};

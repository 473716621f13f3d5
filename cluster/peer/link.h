/* One connection between two members: TLS, then frames, each a 32-bit length and that many bytes.
 *
 * Both ends send a hello. Either may then send a refusal and close. Otherwise the end with the
 * lower id sends a choice, if it wants this connection, and from then on every frame is a message.
 * An empty frame only shows life. A client mount's link skips all that, and is chosen at once. */
#pragma once

#include "cluster/net/connection.h"
#include "cluster/peer/hello.h"

#define LINK_TICK_MS 250

enum link_stage {
    LINK_SECURING,
    LINK_GREETING,
    LINK_GREETED,
    LINK_CHOSEN,
};

struct link;

struct link_handlers {
    /* The other end has proved that it has the key: link_greet it. */
    void (*secured)(struct link *link);
    /* `remote` is set. */
    void (*greeted)(struct link *link);
    /* The other end chose this link. */
    void (*chosen)(struct link *link);
    /* False if the message is malformed. */
    bool (*message)(struct link *link, struct slice message);
    /* More has come of a message that is not yet whole. */
    void (*part)(struct link *link);
    /* The last call, which may free the link. `why` is NULL after link_close(link, NULL). */
    void (*closed)(struct link *link, const char *why);
};

/* The owner embeds a zeroed link, sets `handlers` and `message_limit`, and starts its connection
 * with link_connection_handlers. */
struct link {
    struct connection connection;
    const struct link_handlers *handlers;
    size_t message_limit;
    void *owner; /* for the handlers */
    enum link_stage stage;
    struct hello remote;
    bool refused; /* by either end, which is then what `why` tells */
    /* The module's own. */
    unsigned silent_ticks;
    bool spoke;
    char *why;
};

extern const struct connection_handlers link_connection_handlers;

void link_greet(struct link *link, const struct hello *hello);
void link_choose(struct link *link);
void link_send(struct link *link, struct slice head, struct slice body);

/* Tells the other end why, and closes. */
void link_refuse(struct link *link, const char *why);
void link_close(struct link *link, const char *why);

/* Call it every LINK_TICK_MS. It shows life, and closes a link that has been silent for too long.
 * Ticks are counted, not timed, so that a stall here blames no one else. */
void link_tick(struct link *link, uint32_t patience_ms);

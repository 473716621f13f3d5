/* A member's door for client mounts: the service interface over a link, held to a key's subtree.
 *
 * It limits how much a key may ask, but decides nothing about what a client may do. It marks each
 * transaction with the key that the link has proved, and the engine judges it when it is applied.
 * Whatever goes wrong here, the gateway closes the link, and the client settles its requests with
 * the next member.
 *
 * It has no loop, clock or socket of its own. In each turn the transport passes on what arrived,
 * and calls gateway_flush after the service has done its work. */
#pragma once

#include "cluster/service.h"

struct gateway;
struct visitor; /* a client's link */

/* `line` is the transport's own name for a link. None of these may call back into the gateway. */
struct gateway_transport {
    /* Queues one message, `head` followed by `body`. */
    void (*send)(void *line, struct slice head, struct slice body);
    /* Bytes that the network has not taken. Call gateway_flush when it has taken them all. */
    size_t (*backlog)(void *line);
    /* Bytes that are kept for a message which is not yet whole. */
    size_t (*arriving)(void *line);
    /* Sends what it can and closes. The visitor is gone, so gateway_hang_up must not follow. */
    void (*close)(void *line);
    uint64_t (*boot_us)(void *context);
    uint64_t (*cluster)(void *context);
    void *context;
};

/* Copies the transport. Large subtrees and history need the service's historian. */
struct gateway *gateway_create(struct service *service, const struct gateway_transport *transport);

/* Closes every link, and each later one at once. Call it before the service stops. */
void gateway_stop(struct gateway *gateway);

/* Call it after the service has closed, since requests may still be with that. */
void gateway_destroy(struct gateway *gateway);

/* The other end has proved that it holds the client key `key`. */
struct visitor *gateway_accept(struct gateway *gateway, void *line, uint64_t key);

/* One whole message, borrowed. Any bytes are safe. */
void gateway_receive(struct visitor *visitor, struct slice message);

/* More has come of a message that is not yet whole. */
void gateway_receive_part(struct visitor *visitor);

/* The link has closed. */
void gateway_hang_up(struct visitor *visitor);

/* Sends what is due. Returns the boot_us by which to flush the service and the gateway again. */
uint64_t gateway_flush(struct gateway *gateway);

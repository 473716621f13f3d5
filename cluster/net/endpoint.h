/* Network addresses as people write them: NAME:PORT, IPV4:PORT or [IPV6]:PORT. No libuv here. */
#pragma once

#include <sys/socket.h>

#include "engine/base/failure.h"
#include "engine/base/slice.h"
#include "engine/limits.h"

#define ENDPOINT_ADDRESS_LIMIT 8
#define ENDPOINT_ANY_HOST "*" /* to listen on: every address, IPv4 and IPv6 */

struct endpoint {
    char host[LIMIT_HOST_BYTES + 1]; /* without brackets */
    uint16_t port;
};

/* Returned by value, for printf: endpoint_text(&endpoint).text */
struct endpoint_text {
    char text[LIMIT_HOST_BYTES + sizeof "[]:65535"];
};

struct socket_address {
    struct sockaddr_storage storage;
    socklen_t length;
};

struct socket_addresses {
    struct socket_address items[ENDPOINT_ADDRESS_LIMIT];
    size_t count;
};

/* Takes HOST:PORT off the front of `text`, and the ':' after it if more follows. With a
 * `default_host`, a bare PORT will do. */
bool endpoint_take(struct slice *text, const char *default_host, struct endpoint *endpoint,
                   struct failure *failure);

/* The same, where nothing may follow. */
bool endpoint_parse(struct slice text, const char *default_host, struct endpoint *endpoint,
                    struct failure *failure);

struct endpoint_text endpoint_text(const struct endpoint *endpoint);

/* Asks the resolver, and so blocks: call it at start-up or off the loop. */
bool endpoint_resolve(const struct endpoint *endpoint, struct socket_addresses *addresses,
                      struct failure *failure);

/* The numeric address of a socket's other end. IPv4 that is mapped into IPv6 shows as IPv4. */
struct endpoint endpoint_of_remote(int fd);

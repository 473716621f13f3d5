/* A listening socket. It pauses, rather than spins, while the process has no descriptor left. */
#pragma once

#include "cluster/net/endpoint.h"
#include "cluster/net/loop.h"

struct acceptor;

/* Owns `fd`: close it, or give it to connection_accept. */
typedef void accepted_callback(void *context, int fd);

enum acceptor_kind {
    ACCEPT_PLAIN,
    /* Callers wait in the kernel's queue while the loop is behind with its handshakes, and those
     * that have given up by then cost none. */
    ACCEPT_FOR_TLS,
};

/* Listens on every address of the endpoint's name. "0.0.0.0" is all of IPv4, and "::" all of IPv4
 * and IPv6. NULL if it cannot. */
struct acceptor *acceptor_open(uv_loop_t *loop, const struct endpoint *endpoint,
                               enum acceptor_kind kind, accepted_callback *accepted, void *context,
                               struct failure *failure);

/* Takes over a socket that is listening already. */
struct acceptor *acceptor_adopt(uv_loop_t *loop, int fd, accepted_callback *accepted,
                                void *context);

/* No callback follows. The loop frees it. */
void acceptor_close(struct acceptor *acceptor);

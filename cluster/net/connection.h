/* A buffered stream socket, with or without TLS. What is written in one turn of the loop leaves in
 * one system call. An idle connection holds no buffer to speak of.
 *
 * The owner embeds a zeroed connection, starts it with connection_accept or connection_dial, and
 * keeps it until `closed`. No handler runs from inside a call to this module. */
#pragma once

#include "cluster/net/endpoint.h"
#include "cluster/net/loop.h"
#include "cluster/net/tls_pipe.h"

struct connection;

struct connection_handlers {
    /* It is connected, and any TLS handshake is done. May be NULL. */
    void (*opened)(struct connection *connection);
    /* Gets all that has arrived and is not yet used, good during the call only, and returns how
     * many bytes it used. The rest comes again with the next bytes, so refuse a frame that is too
     * long as soon as its length is known. */
    size_t (*received)(struct connection *connection, struct slice bytes);
    /* The kernel has taken all output, and the backlog is 0. May be NULL. */
    void (*drained)(struct connection *connection);
    /* Always the last call, made exactly once, and may free the connection. `why` is NULL if the
     * owner closed it, else a phrase such as "Connection refused". */
    void (*closed)(struct connection *connection, const char *why);
};

enum connection_state {
    CONNECTION_DIALING,
    CONNECTION_HANDSHAKING,
    CONNECTION_OPEN,
    CONNECTION_FINISHING,
    CONNECTION_CLOSING,
};

struct connection {
    /* For the owner to read. */
    enum connection_state state;
    int fd;
    SSL *tls;
    bool tls_failed; /* TLS ended it, not the socket */
    /* The module's own. */
    const struct connection_handlers *handlers;
    union {
        uv_handle_t handle;
        uv_poll_t poll;
        uv_idle_t unopened; /* something to close, if there was no socket to be had */
    };
    int events;
    bool paused;
    bool redeliver;
    bool owes_drained;
    struct deferred turn;
    struct buffer input;
    struct buffer output;
    struct tls_pipe pipe; /* `outgoing` is what the kernel has not taken, from `sent` on */
    size_t sent;
    char *why;
};

/* These take over `fd` and `tls`, which is from SSL_new or NULL. A failure comes as `closed`.
 * Output may be written at once: it waits for the connection to open. The owner keeps the time. */
void connection_accept(struct connection *connection, uv_loop_t *loop, int fd, SSL *tls,
                       const struct connection_handlers *handlers);
void connection_dial(struct connection *connection, uv_loop_t *loop,
                     const struct socket_address *address, SSL *tls,
                     const struct connection_handlers *handlers);

/* The buffer to append to, until control returns to the loop, which then sends it. It may hold
 * earlier output. What is appended to a connection that is closing is dropped. */
struct buffer *connection_output(struct connection *connection);

/* Sends now what would be sent at the end of the turn. */
void connection_flush(struct connection *connection);

/* Bytes written that the kernel has not taken. Nothing limits it but the owner, who can pause the
 * input and resume it on `drained`. */
static inline size_t connection_backlog(const struct connection *connection)
{
    return connection->output.length + connection->pipe.outgoing.length - connection->sent;
}

/* The memory that is kept for input which has not been used yet. */
static inline size_t connection_input_room(const struct connection *connection)
{
    return connection->input.capacity;
}

/* While paused, nothing is read and `received` is not called. Resuming delivers unused input again,
 * at the end of the turn. Both are cheap, and harmless to repeat. */
void connection_pause(struct connection *connection);
void connection_resume(struct connection *connection);

/* Delivers no more input, sends the output so far, then closes. A reader that stalls delays this
 * for good, so keep a deadline and call connection_close at it. */
void connection_finish(struct connection *connection);

/* Closes at once, dropping unsent output. Only `closed` follows. Harmless to repeat. */
void connection_close(struct connection *connection);

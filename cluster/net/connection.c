#include "cluster/net/connection.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#define READ_BYTES (128 * 1024)
#define SPARE_COUNT 32
#define SPARE_BYTES (256 * 1024)
#define SPARE_BYTES_IN_ALL (1024 * 1024)

/* Connections hold buffers only while these hold bytes, and pass them on through `spares`. So idle
 * ones cost no memory, and busy ones no allocations. */
static struct buffer spares[SPARE_COUNT];
static size_t spare_count;
static size_t spare_bytes;

static struct buffer *borrow(struct buffer *buffer)
{
    if (buffer->data == NULL && spare_count > 0) {
        *buffer = spares[--spare_count];
        spare_bytes -= buffer->capacity;
    }
    return buffer;
}

static void give_back(struct buffer *buffer)
{
    if (buffer->data == NULL || spare_count == SPARE_COUNT || buffer->capacity > SPARE_BYTES ||
        spare_bytes + buffer->capacity > SPARE_BYTES_IN_ALL) {
        buffer_free(buffer);
        return;
    }
    buffer->length = 0;
    spare_bytes += buffer->capacity;
    spares[spare_count++] = *buffer;
    *buffer = (struct buffer){0};
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = CONTAINER_OF(handle, struct connection, handle);
    SSL *tls = connection->tls;
    char *why = connection->why;
    give_back(&connection->input);
    give_back(&connection->output);
    give_back(&connection->pipe.outgoing);
    connection->sent = 0;
    connection->handlers->closed(connection, why);
    SSL_free(tls);
    free(why);
}

static void end(struct connection *connection, const char *why)
{
    if (connection->state == CONNECTION_CLOSING)
        return;
    connection->state = CONNECTION_CLOSING;
    connection->why = why != NULL ? strdup(why) : NULL;
    list_remove(&connection->turn.link);
    uv_close(&connection->handle, on_closed);
    if (connection->fd >= 0)
        close(connection->fd);
    connection->fd = -1;
}

static void schedule(struct connection *connection)
{
    if (connection->state != CONNECTION_CLOSING)
        loop_defer(connection->handle.loop, &connection->turn);
}

static void transmit(struct connection *connection)
{
    struct buffer *outgoing = &connection->pipe.outgoing;
    if (connection->sent < outgoing->length) {
        ssize_t count = send(connection->fd, outgoing->data + connection->sent,
                             outgoing->length - connection->sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            end(connection, strerror(errno));
        connection->sent += count > 0 ? (size_t)count : 0;
        connection->owes_drained = true;
    }
    if (connection->sent >= outgoing->length / 2) {
        buffer_consume(outgoing, connection->sent);
        connection->sent = 0;
    }
    if (outgoing->length == 0)
        give_back(outgoing);
}

static void seal_output(struct connection *connection)
{
    struct buffer *outgoing = &connection->pipe.outgoing;
    struct slice output = buffer_slice(&connection->output);
    if (output.length > 0 && connection->tls != NULL) {
        borrow(outgoing);
        const char *why = tls_pipe_encrypt(connection->tls, output);
        if (why != NULL)
            end(connection, why);
    } else if (outgoing->data == NULL) {
        *outgoing = connection->output;
        connection->output = (struct buffer){0};
    } else if (output.length > 0) {
        buffer_put(outgoing, output);
    }
    give_back(&connection->output);
}

void connection_flush(struct connection *connection)
{
    if (connection->state == CONNECTION_OPEN)
        seal_output(connection);
    else if (connection->state == CONNECTION_FINISHING)
        give_back(&connection->output);
    /* While the socket is known to be full, the loop will say when it is worth trying. */
    if (connection->state != CONNECTION_CLOSING && (connection->events & UV_WRITABLE) == 0)
        transmit(connection);
}

static void deliver_input(struct connection *connection)
{
    struct buffer *input = &connection->input;
    connection->redeliver = false;
    if (input->length > 0 && connection->state == CONNECTION_OPEN && !connection->paused)
        buffer_consume(input, connection->handlers->received(connection, buffer_slice(input)));
    if (input->length == 0)
        give_back(input);
}

static void become_open(struct connection *connection)
{
    connection->state = CONNECTION_OPEN;
    schedule(connection);
    if (connection->handlers->opened != NULL)
        connection->handlers->opened(connection);
}

static const char *decrypt(struct connection *connection)
{
    bool handshaking = connection->state == CONNECTION_HANDSHAKING;
    uint64_t began = handshaking ? uv_hrtime() : 0;
    const char *why = tls_pipe_decrypt(connection->tls, borrow(&connection->input));
    if (handshaking)
        loop_spend_ration(connection->handle.loop, uv_hrtime() - began);
    return why;
}

static void take_ciphertext(struct connection *connection, struct slice bytes)
{
    connection->pipe.incoming = bytes;
    const char *why = decrypt(connection);
    if (connection->state == CONNECTION_HANDSHAKING && SSL_is_init_finished(connection->tls))
        become_open(connection);
    deliver_input(connection);
    if (why != NULL && connection->state != CONNECTION_CLOSING) {
        connection->tls_failed = true;
        transmit(connection); /* the alert */
        end(connection, why);
    }
    if (connection->pipe.outgoing.length > 0)
        schedule(connection);
}

static void take_plaintext(struct connection *connection, struct slice bytes)
{
    if (connection->input.length > 0) {
        buffer_put(&connection->input, bytes);
        deliver_input(connection);
        return;
    }
    size_t used = connection->handlers->received(connection, bytes);
    CHECK(used <= bytes.length);
    if (used < bytes.length)
        buffer_put(&connection->input, slice_of(bytes.data + used, bytes.length - used));
}

static void receive(struct connection *connection)
{
    static char bytes[READ_BYTES];
    ssize_t count = recv(connection->fd, bytes, sizeof bytes, 0);
    if (count > 0 && connection->tls != NULL)
        take_ciphertext(connection, slice_of(bytes, (size_t)count));
    else if (count > 0)
        take_plaintext(connection, slice_of(bytes, (size_t)count));
    else if (count == 0)
        end(connection, "closed by the other end");
    else if (errno != EAGAIN && errno != EINTR)
        end(connection, strerror(errno));
}

static void begin(struct connection *connection)
{
    if (connection->tls == NULL) {
        become_open(connection);
        return;
    }
    connection->state = CONNECTION_HANDSHAKING;
    take_ciphertext(connection, slice_of("", 0));
}

static bool wants_input(const struct connection *connection)
{
    return connection->state == CONNECTION_HANDSHAKING ||
           (connection->state == CONNECTION_OPEN && !connection->paused);
}

static void end_with_socket_error(struct connection *connection)
{
    int error = 0;
    getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    /* Last words, such as the reason for a refusal, may have come before a reset. */
    if (wants_input(connection))
        receive(connection);
    end(connection, strerror(error != 0 ? error : ECONNRESET));
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(struct connection *connection, int events)
{
    if (connection->state != CONNECTION_CLOSING && events != connection->events) {
        connection->events = events;
        uv_poll_start(&connection->poll, events, on_ready);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct connection *connection = CONTAINER_OF(poll, struct connection, poll);
    if (status < 0) {
        end_with_socket_error(connection);
        return;
    }
    if (connection->tls != NULL && connection->state < CONNECTION_OPEN &&
        !loop_has_ration(poll->loop))
        return;
    if (connection->state == CONNECTION_DIALING) {
        watch(connection, UV_READABLE);
        begin(connection);
        return;
    }
    if (events & UV_WRITABLE) {
        transmit(connection);
        schedule(connection);
    }
    /* A pause reaches the poller only here, so a short one costs no system call. */
    if ((events & UV_READABLE) && wants_input(connection))
        receive(connection);
    else if (events & UV_READABLE)
        watch(connection, connection->events & ~UV_READABLE);
}

static void on_turn(struct deferred *turn)
{
    struct connection *connection = CONTAINER_OF(turn, struct connection, turn);
    if (connection->state == CONNECTION_DIALING) {
        /* An accepted socket is connected already, and has not asked to hear of that. */
        if (connection->events != 0)
            return;
        begin(connection);
    }
    if (connection->redeliver)
        deliver_input(connection);
    connection_flush(connection);
    watch(connection, (wants_input(connection) ? UV_READABLE : connection->events & UV_READABLE) |
                          (connection->pipe.outgoing.length > 0 ? UV_WRITABLE : 0));
    if (connection_backlog(connection) > 0)
        return;
    if (connection->state == CONNECTION_FINISHING)
        end(connection, NULL);
    if (connection->state == CONNECTION_OPEN && connection->owes_drained) {
        connection->owes_drained = false;
        if (connection->handlers->drained != NULL)
            connection->handlers->drained(connection);
    }
}

static void start(struct connection *connection, uv_loop_t *loop, int fd, SSL *tls,
                  const struct connection_handlers *handlers)
{
    *connection =
        (struct connection){.fd = fd, .tls = tls, .handlers = handlers, .turn.run = on_turn};
    int error = fd < 0 ? -errno : uv_poll_init(loop, &connection->poll, fd);
    if (error != 0) {
        uv_idle_init(loop, &connection->unopened);
        end(connection, strerror(-error));
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (tls != NULL)
        tls_pipe_attach(&connection->pipe, tls);
}

void connection_accept(struct connection *connection, uv_loop_t *loop, int fd, SSL *tls,
                       const struct connection_handlers *handlers)
{
    if (tls != NULL)
        SSL_set_accept_state(tls);
    start(connection, loop, fd, tls, handlers);
    schedule(connection);
}

void connection_dial(struct connection *connection, uv_loop_t *loop,
                     const struct socket_address *address, SSL *tls,
                     const struct connection_handlers *handlers)
{
    if (tls != NULL)
        SSL_set_connect_state(tls);
    int fd = socket(address->storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    start(connection, loop, fd, tls, handlers);
    if (connection->state == CONNECTION_CLOSING)
        return;
    if (connect(fd, (const struct sockaddr *)&address->storage, address->length) != 0 &&
        errno != EINPROGRESS)
        end(connection, strerror(errno));
    watch(connection, UV_WRITABLE);
}

struct buffer *connection_output(struct connection *connection)
{
    schedule(connection);
    return borrow(&connection->output);
}

void connection_pause(struct connection *connection)
{
    connection->paused = true;
}

void connection_resume(struct connection *connection)
{
    if (!connection->paused)
        return;
    connection->paused = false;
    connection->redeliver = true;
    schedule(connection);
}

void connection_finish(struct connection *connection)
{
    if (connection->state == CONNECTION_OPEN)
        seal_output(connection);
    if (connection->state == CONNECTION_OPEN) {
        connection->state = CONNECTION_FINISHING;
        if (connection->tls != NULL)
            SSL_shutdown(connection->tls);
        schedule(connection);
    } else if (connection->state != CONNECTION_FINISHING) {
        end(connection, NULL);
    }
}

void connection_close(struct connection *connection)
{
    end(connection, NULL);
}

#include "cluster/net/acceptor.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/report.h"

#define ACCEPTS_IN_A_TURN 64
#define PAUSE_MS 100

struct acceptor {
    enum acceptor_kind kind;
    accepted_callback *accepted;
    void *context;
    uv_poll_t sockets[ENDPOINT_ADDRESS_LIMIT];
    size_t count;
    uv_timer_t pause;
    size_t open_handles;
    bool starved;
};

static void on_readable(uv_poll_t *socket, int status, int events);

static int descriptor_of(const uv_poll_t *socket)
{
    int fd = -1;
    uv_fileno((const uv_handle_t *)socket, &fd);
    return fd;
}

static void on_pause_over(uv_timer_t *timer)
{
    struct acceptor *acceptor = timer->data;
    for (size_t i = 0; i < acceptor->count; i++)
        uv_poll_start(&acceptor->sockets[i], UV_READABLE, on_readable);
}

static bool has_hung_up(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0;
}

static void on_readable(uv_poll_t *socket, int status, int events)
{
    (void)status;
    (void)events;
    struct acceptor *acceptor = socket->data;
    bool for_tls = acceptor->kind == ACCEPT_FOR_TLS;
    if (for_tls && loop_ran_out_of_ration(socket->loop))
        return;
    for (int i = 0; i < ACCEPTS_IN_A_TURN && !uv_is_closing((uv_handle_t *)socket); i++) {
        int fd = accept4(descriptor_of(socket), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0 && for_tls && has_hung_up(fd)) {
            close(fd);
        } else if (fd >= 0) {
            acceptor->accepted(acceptor->context, fd);
        } else if (errno == EAGAIN) {
            acceptor->starved = false;
            return;
        } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            if (!acceptor->starved)
                report(REPORT_WARNING, "cannot accept connections: %s; raise 'ulimit -Hn'",
                       strerror(errno));
            acceptor->starved = true;
            uv_poll_stop(socket);
            uv_timer_start(&acceptor->pause, on_pause_over, PAUSE_MS, 0);
            return;
        }
    }
}

static struct acceptor *create(uv_loop_t *loop, accepted_callback *accepted, void *context)
{
    struct acceptor *acceptor = allocate(sizeof *acceptor);
    acceptor->accepted = accepted;
    acceptor->context = context;
    uv_timer_init(loop, &acceptor->pause);
    acceptor->pause.data = acceptor;
    acceptor->open_handles = 1;
    return acceptor;
}

static void add_socket(struct acceptor *acceptor, int fd)
{
    uv_poll_t *socket = &acceptor->sockets[acceptor->count++];
    CHECK(uv_poll_init(acceptor->pause.loop, socket, fd) == 0);
    socket->data = acceptor;
    acceptor->open_handles++;
    uv_poll_start(socket, UV_READABLE, on_readable);
}

/* Returns 0 or an errno. */
static int listen_on(struct acceptor *acceptor, const struct socket_address *address, bool alone)
{
    int fd = socket(address->storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->storage.ss_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){!alone}, sizeof(int));
    if (bind(fd, (const struct sockaddr *)&address->storage, address->length) != 0 ||
        listen(fd, SOMAXCONN) != 0) {
        int error = errno;
        close(fd);
        return error;
    }
    add_socket(acceptor, fd);
    return 0;
}

static bool is_repeat(const struct socket_addresses *addresses, size_t index)
{
    const struct socket_address *address = &addresses->items[index];
    for (size_t i = 0; i < index; i++) {
        if (memcmp(&addresses->items[i].storage, &address->storage, address->length) == 0)
            return true;
    }
    return false;
}

/* A name may stand for addresses that this host lacks, such as ::1 where IPv6 is off. */
static int listen_on_all(struct acceptor *acceptor, const struct socket_addresses *addresses)
{
    for (size_t i = 0; i < addresses->count; i++) {
        int error = is_repeat(addresses, i)
                        ? 0
                        : listen_on(acceptor, &addresses->items[i], addresses->count == 1);
        if (error != 0 && error != EADDRNOTAVAIL && error != EAFNOSUPPORT)
            return error;
    }
    return acceptor->count > 0 ? 0 : EADDRNOTAVAIL;
}

struct acceptor *acceptor_open(uv_loop_t *loop, const struct endpoint *endpoint,
                               enum acceptor_kind kind, accepted_callback *accepted, void *context,
                               struct failure *failure)
{
    struct socket_addresses addresses;
    if (!endpoint_resolve(endpoint, &addresses, failure))
        return NULL;
    struct acceptor *acceptor = create(loop, accepted, context);
    acceptor->kind = kind;
    int error = listen_on_all(acceptor, &addresses);
    if (error == 0)
        return acceptor;
    acceptor_close(acceptor);
    failure_set(failure, "cannot listen on %s: %s; %s", endpoint_text(endpoint).text,
                strerror(error),
                error == EADDRNOTAVAIL ? "name an address that this host has"
                : error == EADDRINUSE  ? "stop what uses that port or choose another"
                                       : "choose another port");
    return NULL;
}

struct acceptor *acceptor_adopt(uv_loop_t *loop, int fd, accepted_callback *accepted, void *context)
{
    struct acceptor *acceptor = create(loop, accepted, context);
    add_socket(acceptor, fd);
    return acceptor;
}

static void on_closed(uv_handle_t *handle)
{
    struct acceptor *acceptor = handle->data;
    if (--acceptor->open_handles == 0)
        free(acceptor);
}

void acceptor_close(struct acceptor *acceptor)
{
    for (size_t i = 0; i < acceptor->count; i++) {
        int fd = descriptor_of(&acceptor->sockets[i]);
        uv_close((uv_handle_t *)&acceptor->sockets[i], on_closed);
        close(fd);
    }
    uv_close((uv_handle_t *)&acceptor->pause, on_closed);
}

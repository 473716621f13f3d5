#include "cluster/host/client_links.h"

#include "cluster/peer/peers.h"

static void send_message(void *link, struct slice head, struct slice body)
{
    link_send(link, head, body);
}

static size_t backlog(void *line)
{
    const struct link *link = line;
    return connection_backlog(&link->connection);
}

static size_t arriving(void *line)
{
    const struct link *link = line;
    return connection_input_room(&link->connection);
}

static void close_line(void *line)
{
    struct link *link = line;
    link->owner = NULL;
    link_close(link, NULL);
}

void client_links_serve(struct gateway_transport *transport)
{
    transport->send = send_message;
    transport->backlog = backlog;
    transport->arriving = arriving;
    transport->close = close_line;
}

static bool on_message(struct link *link, struct slice message)
{
    gateway_receive(link->owner, message);
    return true;
}

static void on_part(struct link *link)
{
    gateway_receive_part(link->owner);
}

static void on_closed(struct link *link, const char *why)
{
    (void)why;
    if (link->owner != NULL)
        gateway_hang_up(link->owner);
    peers_free_link(link);
}

void client_link_adopt(struct gateway *gateway, struct link *link, uint64_t key_id)
{
    static const struct link_handlers handlers = {
        .message = on_message, .part = on_part, .closed = on_closed};
    link->handlers = &handlers;
    link->owner = gateway_accept(gateway, link, key_id);
}

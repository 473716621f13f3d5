/* Many requests at once through a ZooKeeper port, on the nodes /bulk/0 and up.
 *
 *   bulk ADDRESS PORT create NODES        makes them, each with its own 100-byte value
 *   bulk ADDRESS PORT set NODES COUNT     writes those values again, COUNT times in all
 *   bulk ADDRESS PORT delete NODES        deletes them, in a scattered order
 *   bulk ADDRESS PORT check NODES         reads them, and fails on a wrong one */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/zk/codec.h"

#define IN_FLIGHT 1000
#define VALUE_FORMAT "%0100ld"
#define DELETE_STRIDE 7919 /* a prime */
#define READ_BYTES 65536

struct client {
    int socket;
    struct buffer out;
    struct buffer in;
    size_t taken;
    struct buffer text;
    struct buffer acl;
};

static void send_queued(struct client *client)
{
    if (write(client->socket, client->out.data, client->out.length) != (ssize_t)client->out.length)
        err(1, "write");
    client->out.length = 0;
}

static struct slice receive(struct client *client)
{
    for (;;) {
        struct slice rest = buffer_slice(&client->in);
        struct slice body;
        if (rest.length > client->taken) {
            rest = slice_of(rest.data + client->taken, rest.length - client->taken);
            if (zk_take_frame(&rest, READ_BYTES, &body) == ZK_FRAME_WHOLE) {
                client->taken = client->in.length - rest.length;
                return body;
            }
        }
        send_queued(client);
        buffer_consume(&client->in, client->taken);
        client->taken = 0;
        ssize_t count = read(client->socket, buffer_reserve(&client->in, READ_BYTES), READ_BYTES);
        if (count <= 0)
            errx(1, "the server closed the connection");
        client->in.length += (size_t)count;
    }
}

static void open_session(struct client *client, const char *address, long port)
{
    struct sockaddr_in server = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    client->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (inet_pton(AF_INET, address, &server.sin_addr) != 1 ||
        connect(client->socket, (struct sockaddr *)&server, sizeof server) < 0)
        err(1, "connect to %s", address);
    zk_encode_hello(&client->out, &(struct zk_hello){.timeout_ms = 30000}, true);
    receive(client);
    zk_put_acl_entry(&client->acl,
                     (struct acl_entry){PERMIT_ALL, slice_text("world"), slice_text("anyone")});
}

/* Node -1 is /bulk itself. The slices are good until the next call. */
static struct zk_message request_for(struct client *client, enum zk_opcode type, long node)
{
    struct buffer *text = &client->text;
    text->length = 0;
    buffer_printf(text, VALUE_FORMAT, node);
    size_t value = text->length;
    buffer_printf(text, "/bulk");
    if (node >= 0)
        buffer_printf(text, "/%ld", node);
    return (struct zk_message){
        .type = type,
        .xid = 1,
        .version = ZK_ANY_VERSION,
        .path = slice_of(text->data + value, text->length - value),
        .data = slice_of(text->data, node >= 0 ? value : 0),
        .list = {1, buffer_slice(&client->acl)},
    };
}

static void ask(struct client *client, enum zk_opcode type, long node)
{
    struct zk_message request = request_for(client, type, node);
    zk_encode_request(&client->out, &request);
}

static void expect(struct client *client, enum zk_opcode type, long node)
{
    struct zk_message reply;
    if (!zk_decode_reply(receive(client), type, &reply) || reply.code != ZK_OK)
        errx(1, "node %ld: error %d", node, reply.code);
    if (type == ZK_GET_DATA && !slice_equal(reply.data, request_for(client, type, node).data))
        errx(1, "node %ld has the wrong value", node);
}

int main(int count, char **words)
{
    static struct client client;
    if (count < 5)
        errx(2, "usage: bulk ADDRESS PORT (create | set | delete | check) NODES [COUNT]");
    enum zk_opcode type = strcmp(words[3], "create") == 0   ? ZK_CREATE
                          : strcmp(words[3], "set") == 0    ? ZK_SET_DATA
                          : strcmp(words[3], "delete") == 0 ? ZK_DELETE
                                                            : ZK_GET_DATA;
    long nodes = strtol(words[4], NULL, 10);
    long total = strtol(words[count - 1], NULL, 10);
    long stride = type == ZK_DELETE ? DELETE_STRIDE : 1;
    open_session(&client, words[1], strtol(words[2], NULL, 10));
    enum zk_opcode first = type == ZK_CREATE ? ZK_CREATE : ZK_SYNC;
    ask(&client, first, -1);
    expect(&client, first, -1);
    for (long i = 0; i < total + IN_FLIGHT; i++) {
        if (i < total)
            ask(&client, type, i * stride % nodes);
        if (i >= IN_FLIGHT)
            expect(&client, type, (i - IN_FLIGHT) * stride % nodes);
    }
    ask(&client, ZK_CLOSE_SESSION, -1);
    expect(&client, ZK_CLOSE_SESSION, -1);
    return 0;
}

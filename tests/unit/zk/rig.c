#include "tests/unit/zk/rig.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/apply.h"

#define READ_BYTES 65536
#define TURNS 3 /* to read, to answer, and to finish closing */

static struct rig *rig_of(struct service *service)
{
    return CONTAINER_OF(service, struct rig, service);
}

/* A sync is an empty buffer. */
static void submit(struct service *service, struct request *request, const struct txn *txn)
{
    request->pending = allocate(sizeof(struct buffer));
    CHECK(txn == NULL || txn_encode(request->pending, txn));
    list_append(&rig_of(service)->submitted, &request->link);
}

static void synchronise(struct service *service, struct request *request)
{
    submit(service, request, NULL);
}

static void touch(struct service *service, uint64_t session)
{
    (void)service, (void)session;
}

static void on_change(void *context, const struct change *change)
{
    struct rig *rig = context;
    service_tell_changed(&rig->service, change, rig->applying);
}

void rig_start(struct rig *rig)
{
    static const struct service_operations operations = {
        .submit = submit, .sync = synchronise, .touch = touch};
    *rig = (struct rig){.loop = loop_create(), .tree = tree_create(1)};
    rig->service = (struct service){
        .operations = &operations, .tree = rig->tree, .role = ROLE_LEADER, .readable = true};
    list_init(&rig->service.listeners);
    list_init(&rig->submitted);
    tree_open_root(rig->tree);
    tree_listen(rig->tree, on_change, rig);
    struct failure failure;
    rig->server = zk_server_start(rig->loop, &rig->service, &rig->options, &failure);
    CHECK(rig->server != NULL);
}

static void turn(struct rig *rig)
{
    for (int i = 0; i < TURNS; i++)
        uv_run(rig->loop, UV_RUN_NOWAIT);
}

void rig_stop_server(struct rig *rig)
{
    if (rig->server != NULL)
        zk_server_stop(rig->server);
    rig->server = NULL;
    turn(rig);
}

static const struct result *apply(struct rig *rig, struct slice txn)
{
    return tree_apply(rig->tree, tree_zxid(rig->tree) + 1, 1, &(struct envelope){0}, txn);
}

static bool finish_oldest(struct rig *rig, enum error error)
{
    struct list *link = list_pop(&rig->submitted);
    if (link == NULL)
        return false;
    struct request *request = CONTAINER_OF(link, struct request, link);
    struct buffer *txn = request->pending;
    const struct result *result = &(struct result){.error = error};
    rig->applying = request;
    if (error == ERROR_NONE && txn->length > 0)
        result = apply(rig, buffer_slice(txn));
    rig->applying = NULL;
    request->done(request, result);
    buffer_free(txn);
    free(txn);
    return true;
}

bool rig_commit(struct rig *rig)
{
    return finish_oldest(rig, ERROR_NONE);
}

void rig_end(struct rig *rig)
{
    rig_stop_server(rig);
    while (finish_oldest(rig, ERROR_TIMED_OUT))
        continue;
    loop_destroy(rig->loop);
    tree_destroy(rig->tree);
}

enum error rig_apply(struct rig *rig, struct op op)
{
    struct buffer bytes = {0};
    CHECK(txn_encode(&bytes, &(struct txn){.caller.superuser = true, .ops = &op, .count = 1}));
    enum error error = apply(rig, buffer_slice(&bytes))->error;
    buffer_free(&bytes);
    return error;
}

void rig_set_role(struct rig *rig, enum service_role role)
{
    rig->service.role = role;
    service_tell_state_changed(&rig->service);
    turn(rig);
}

void rig_dial(struct rig *rig, struct rig_client *client)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    client->fd = ends[0];
    client->closed = false;
    zk_server_accept(rig->server, ends[1], false);
}

void rig_connect(struct rig *rig, struct rig_client *client)
{
    struct zk_hello hello = {.session = client->session,
                             .password = slice_of(client->password, sizeof client->password)};
    struct buffer bytes = {0};
    struct slice body;
    rig_dial(rig, client);
    zk_encode_hello(&bytes, &hello, true);
    rig_write(rig, client, buffer_slice(&bytes));
    buffer_free(&bytes);
    while (rig_commit(rig))
        continue;
    CHECK(rig_receive(rig, client, &body) && zk_decode_hello(body, &hello, false));
    client->session = hello.session;
    slice_copy(client->password, hello.password);
}

void rig_hang_up(struct rig_client *client)
{
    close(client->fd);
    buffer_free(&client->input);
    client->taken = 0;
}

void rig_write(struct rig *rig, struct rig_client *client, struct slice bytes)
{
    if (send(client->fd, bytes.data, bytes.length, MSG_NOSIGNAL) < 0 && errno != EAGAIN)
        client->closed = true;
    turn(rig);
}

void rig_send(struct rig *rig, struct rig_client *client, struct zk_message request)
{
    struct buffer bytes = {0};
    zk_encode_request(&bytes, &request);
    rig_write(rig, client, buffer_slice(&bytes));
    buffer_free(&bytes);
}

bool rig_receive(struct rig *rig, struct rig_client *client, struct slice *body)
{
    struct buffer *input = &client->input;
    for (;;) {
        buffer_reserve(input, READ_BYTES);
        struct slice rest = slice_of(input->data + client->taken, input->length - client->taken);
        if (zk_take_frame(&rest, SIZE_MAX, body) == ZK_FRAME_WHOLE) {
            client->taken = input->length - rest.length;
            return true;
        }
        turn(rig);
        ssize_t count = recv(client->fd, input->data + input->length, READ_BYTES, 0);
        if (count <= 0) {
            client->closed |= count == 0 || errno != EAGAIN;
            return false;
        }
        input->length += (size_t)count;
    }
}

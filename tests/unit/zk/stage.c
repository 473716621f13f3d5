#include "tests/unit/zk/stage.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/apply.h"

#define READ_BYTES 65536
#define TURNS 3 /* to read, to answer, and to finish closing */

struct submission {
    struct list link;
    struct request *request;
    struct buffer txn; /* empty for a sync */
};

static struct stage *stage_of(struct service *service)
{
    return CONTAINER_OF(service, struct stage, service);
}

static void submit(struct service *service, struct request *request, const struct txn *txn)
{
    struct submission *submission = allocate(sizeof *submission);
    submission->request = request;
    CHECK(txn == NULL || txn_encode(&submission->txn, txn));
    list_append(&stage_of(service)->submitted, &submission->link);
}

static void synchronise(struct service *service, struct request *request)
{
    submit(service, request, NULL);
}

static void touch(struct service *service, uint64_t session)
{
    (void)session;
    stage_of(service)->touches++;
}

static json_t *status(struct service *service)
{
    (void)service;
    return json_object();
}

static void on_change(void *context, const struct change *change)
{
    struct stage *stage = context;
    service_tell_changed(&stage->service, change, stage->applying);
}

void stage_start(struct stage *stage)
{
    static const struct service_operations operations = {
        .submit = submit, .sync = synchronise, .touch = touch, .status = status};
    *stage = (struct stage){.loop = loop_create(), .tree = tree_create(1)};
    stage->service = (struct service){
        .operations = &operations, .tree = stage->tree, .role = ROLE_LEADER, .readable = true};
    list_init(&stage->service.listeners);
    list_init(&stage->submitted);
    tree_open_root(stage->tree, true);
    tree_listen(stage->tree, on_change, stage);
    struct failure failure;
    stage->server = zk_server_start(stage->loop, &stage->service, &stage->options, &failure);
    CHECK(stage->server != NULL);
}

static void turn(struct stage *stage)
{
    for (int i = 0; i < TURNS; i++)
        uv_run(stage->loop, UV_RUN_NOWAIT);
}

void stage_stop_server(struct stage *stage)
{
    if (stage->server != NULL)
        zk_server_stop(stage->server);
    stage->server = NULL;
    turn(stage);
}

static const struct result *apply(struct stage *stage, struct slice txn)
{
    return tree_apply(stage->tree, tree_zxid(stage->tree) + 1, 1, &(struct envelope){0}, txn);
}

static bool finish_oldest(struct stage *stage, enum error error)
{
    struct list *link = list_pop(&stage->submitted);
    if (link == NULL)
        return false;
    struct submission *submission = CONTAINER_OF(link, struct submission, link);
    struct request *request = submission->request;
    struct buffer *txn = &submission->txn;
    const struct result *result = &(struct result){.error = error};
    stage->applying = request;
    if (error == ERROR_NONE && txn->length > 0)
        result = apply(stage, buffer_slice(txn));
    stage->applying = NULL;
    request->done(request, result);
    buffer_free(txn);
    free(submission);
    return true;
}

bool stage_commit(struct stage *stage)
{
    return finish_oldest(stage, ERROR_NONE);
}

void stage_end(struct stage *stage)
{
    stage_stop_server(stage);
    while (finish_oldest(stage, ERROR_TIMED_OUT))
        continue;
    loop_destroy(stage->loop);
    tree_destroy(stage->tree);
}

enum error stage_apply(struct stage *stage, struct op op)
{
    struct buffer bytes = {0};
    CHECK(txn_encode(&bytes, &(struct txn){.caller.superuser = true, .ops = &op, .count = 1}));
    enum error error = apply(stage, buffer_slice(&bytes))->error;
    buffer_free(&bytes);
    return error;
}

void stage_set_role(struct stage *stage, enum service_role role)
{
    stage->service.role = role;
    service_tell_state_changed(&stage->service);
    turn(stage);
}

void stage_dial(struct stage *stage, struct stage_client *client)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    client->fd = ends[0];
    client->closed = false;
    zk_server_accept(stage->server, ends[1], false);
}

void stage_greet(struct stage *stage, struct stage_client *client)
{
    /* The longest timeout, since these clients never ping, and a test may be slow to set up. */
    struct zk_hello hello = {.timeout_ms = 40000,
                             .session = client->session,
                             .password = slice_of(client->password, sizeof client->password)};
    struct buffer bytes = {0};
    stage_dial(stage, client);
    zk_encode_hello(&bytes, &hello, true);
    stage_write(stage, client, buffer_slice(&bytes));
    buffer_free(&bytes);
}

void stage_connect(struct stage *stage, struct stage_client *client)
{
    struct zk_hello hello;
    struct slice body;
    stage_greet(stage, client);
    while (stage_commit(stage))
        continue;
    CHECK(stage_receive(stage, client, &body) && zk_decode_hello(body, &hello, false));
    client->session = hello.session;
    slice_copy(client->password, hello.password);
}

void stage_hang_up(struct stage_client *client)
{
    close(client->fd);
    buffer_free(&client->input);
    client->taken = 0;
}

void stage_write(struct stage *stage, struct stage_client *client, struct slice bytes)
{
    if (send(client->fd, bytes.data, bytes.length, MSG_NOSIGNAL) < 0 && errno != EAGAIN)
        client->closed = true;
    turn(stage);
}

void stage_send(struct stage *stage, struct stage_client *client, struct zk_message request)
{
    struct buffer bytes = {0};
    zk_encode_request(&bytes, &request);
    stage_write(stage, client, buffer_slice(&bytes));
    buffer_free(&bytes);
}

bool stage_receive(struct stage *stage, struct stage_client *client, struct slice *body)
{
    struct buffer *input = &client->input;
    for (;;) {
        buffer_reserve(input, READ_BYTES);
        struct slice rest = slice_of(input->data + client->taken, input->length - client->taken);
        if (zk_take_frame(&rest, SIZE_MAX, body) == ZK_FRAME_WHOLE) {
            client->taken = input->length - rest.length;
            return true;
        }
        turn(stage);
        ssize_t count = recv(client->fd, input->data + input->length, READ_BYTES, 0);
        if (count < 0 && stage->server != NULL && !list_is_empty(&stage->server->listings))
            continue;
        if (count <= 0) {
            client->closed |= count == 0 || errno != EAGAIN;
            return false;
        }
        input->length += (size_t)count;
    }
}

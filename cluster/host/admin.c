#include "cluster/host/admin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "cluster/base/json.h"
#include "cluster/host/key_requests.h"
#include "cluster/host/session_list.h"
#include "cluster/net/acceptor.h"
#include "cluster/net/connection.h"

#define SOCKET_NAME "admin.socket"
#define REQUEST_LIMIT (64 * 1024)

struct admin {
    uv_loop_t *loop;
    const char *directory;
    struct service *service;
    struct store *store;
    struct acceptor *acceptor;
    struct list visits;
};

/* One connection. It is freed once it has closed and the service is done with it. */
struct visit {
    struct connection connection;
    struct admin *admin; /* NULL after admin_close */
    struct list link;
    json_t *question;
    struct request sync;
    struct member_request change;
    int holders;
};

static void let_go(struct visit *visit)
{
    if (--visit->holders > 0)
        return;
    json_decref(visit->question);
    free(visit);
}

static void reply(struct visit *visit, json_t *answer)
{
    if (visit->connection.state == CONNECTION_OPEN) {
        json_put(connection_output(&visit->connection), answer, JSON_COMPACT);
        connection_finish(&visit->connection);
    }
    json_decref(answer);
    let_go(visit);
}

static void refuse(struct visit *visit, const char *why)
{
    reply(visit, json_pack("{so}", "error", json_text(slice_text(why))));
}

static void on_members_changed(struct member_request *change, enum error error, const char *why)
{
    struct visit *visit = CONTAINER_OF(change, struct visit, change);
    if (error != ERROR_NONE)
        refuse(visit, why);
    else
        reply(visit, json_pack("{so}", "warning", json_text(slice_text(why != NULL ? why : ""))));
}

static void reply_purging(struct visit *visit)
{
    reply(visit, json_pack("{sb}", "purging", store_is_purging(visit->admin->store)));
}

static struct slice field_of(const json_t *question, const char *name)
{
    const char *text = json_string_value(json_object_get(question, name));
    return slice_text(text != NULL ? text : "");
}

static void on_synced(struct request *sync, const struct result *result)
{
    struct visit *visit = CONTAINER_OF(sync, struct visit, sync);
    const struct admin *admin = visit->admin;
    if (admin == NULL || result->error != ERROR_NONE) {
        refuse(visit, error_text(result->error));
        return;
    }
    if (slice_is(field_of(visit->question, "command"), "key-list")) {
        reply(visit, key_request_list(admin->service->tree, visit->question));
        return;
    }
    if (slice_is(field_of(visit->question, "command"), "purge")) {
        store_purge_history(admin->store);
        reply_purging(visit);
        return;
    }
    uint64_t zxid = tree_zxid(admin->service->tree);
    store_want_snapshot(admin->store, zxid);
    reply(visit, json_pack("{sI}", "zxid", (json_int_t)zxid));
}

static void on_keys_changed(struct request *request, const struct result *result)
{
    struct visit *visit = CONTAINER_OF(request, struct visit, sync);
    if (result->error != ERROR_NONE)
        refuse(visit, key_request_explain(visit->question, result->error));
    else
        reply(visit, json_object());
}

static void answer(struct visit *visit)
{
    struct service *service = visit->admin->service;
    struct slice command = field_of(visit->question, "command");
    visit->holders++;
    if (slice_is(command, "status")) {
        json_t *status = service->operations->status(service);
        if (service->readable)
            json_object_set_new(status, "session_list", session_list(service->tree));
        reply(visit, status);
    } else if (slice_is(command, "members") || slice_is(command, "step-down")) {
        visit->change = (struct member_request){
            .action = slice_is(command, "members") ? MEMBER_RECONFIGURE : MEMBER_STEP_DOWN,
            .joining = field_of(visit->question, "joining"),
            .leaving = field_of(visit->question, "leaving"),
            .done = on_members_changed,
        };
        service->operations->change_members(service, &visit->change);
    } else if (slice_is(command, "purging")) {
        reply_purging(visit);
    } else if (slice_is(command, "key-add") || slice_is(command, "key-revoke")) {
        visit->sync.done = on_keys_changed;
        key_request_submit(service, &visit->sync, visit->question);
    } else if (slice_is(command, "snapshot") || slice_is(command, "purge") ||
               slice_is(command, "key-list")) {
        visit->sync.done = on_synced;
        service_sync(service, &visit->sync);
    } else {
        refuse(visit, "the daemon, of quorumfs " QUORUMFS_VERSION ", does not know this request");
    }
}

static size_t on_received(struct connection *connection, struct slice bytes)
{
    struct visit *visit = CONTAINER_OF(connection, struct visit, connection);
    if (bytes.length <= REQUEST_LIMIT && memchr(bytes.data, '\n', bytes.length) == NULL)
        return 0;
    connection_pause(connection);
    visit->question = json_loadb(bytes.data, bytes.length, 0, NULL);
    answer(visit);
    return bytes.length;
}

static void on_closed(struct connection *connection, const char *why)
{
    (void)why;
    struct visit *visit = CONTAINER_OF(connection, struct visit, connection);
    list_remove(&visit->link);
    visit->admin = NULL;
    let_go(visit);
}

static void on_accepted(void *context, int fd)
{
    static const struct connection_handlers handlers = {.received = on_received,
                                                        .closed = on_closed};
    struct admin *admin = context;
    struct visit *visit = allocate(sizeof *visit);
    visit->admin = admin;
    visit->holders = 1;
    list_append(&admin->visits, &visit->link);
    connection_accept(&visit->connection, admin->loop, fd, NULL, &handlers);
}

/* A socket's path must be short, so it is spelled through a descriptor of its directory. */
static int open_socket(const char *directory, bool listening)
{
    int place = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (place < 0)
        return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", place, SOCKET_NAME);
    if (listening)
        unlink(address.sun_path);
    /* Without blocking, since a frozen daemon's queue of connections may be full. */
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const struct sockaddr *name = (const struct sockaddr *)&address;
    bool ok =
        fd >= 0 && (listening ? bind(fd, name, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                              : connect(fd, name, sizeof address) == 0);
    int error = errno;
    close(place);
    if (!ok && fd >= 0)
        close(fd);
    errno = error;
    return ok ? fd : -1;
}

int admin_connect(const char *directory)
{
    return open_socket(directory, false);
}

struct admin *admin_open(uv_loop_t *loop, const char *directory, struct service *service,
                         struct store *store, struct failure *failure)
{
    int fd = open_socket(directory, true);
    if (fd < 0) {
        failure_set(failure, "cannot make a socket in %s: %s; pass another --data", directory,
                    strerror(errno));
        return NULL;
    }
    struct admin *admin = allocate(sizeof *admin);
    *admin =
        (struct admin){.loop = loop, .directory = directory, .service = service, .store = store};
    list_init(&admin->visits);
    admin->acceptor = acceptor_adopt(loop, fd, on_accepted, admin);
    return admin;
}

void admin_close(struct admin *admin)
{
    acceptor_close(admin->acceptor);
    for (struct list *link; (link = list_pop(&admin->visits)) != NULL;) {
        struct visit *visit = CONTAINER_OF(link, struct visit, link);
        visit->admin = NULL;
        connection_flush(&visit->connection);
        connection_close(&visit->connection);
    }
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", admin->directory, SOCKET_NAME);
    unlink(path.data);
    buffer_free(&path);
    free(admin);
}

#include "tools/cli/admin_client.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "cluster/base/json.h"
#include "cluster/host/admin.h"
#include "tools/cli/absolute_path.h"
#include "tools/cli/mount_table.h"

#define READ_BYTES 65536

static int reach(const char *place, struct failure *failure)
{
    struct mount_entry mount;
    if (!path_make_absolute(place, mount.root, failure))
        return -1;
    bool mounted = mount_table_find(place, &mount, failure);
    if (mounted && mount.source[0] != '/') {
        failure_set(failure, "%s is a client of %s; run this on a member", place, mount.source);
        errno = ENOENT;
        return -1;
    }
    int fd = admin_connect(mounted ? mount.source : place);
    if (fd >= 0)
        return fd;
    int error = errno;
    if (error == EACCES)
        failure_set(failure, "only root and the user who started it may ask the daemon of %s",
                    place);
    else if (error == ECONNREFUSED)
        failure_set(failure, "the daemon of %s has died; start it again", place);
    else if (mounted)
        failure_set(failure, "cannot reach the daemon of %s through %s: %s; run this where it runs",
                    place, mount.source, strerror(error));
    else
        failure_set(failure, "%s is neither a quorumfs mount nor a running member's data directory",
                    place);
    errno = error;
    return -1;
}

/* Reads to the end. False after a silence of `timeout_ms`. */
static bool read_reply(int fd, int timeout_ms, struct buffer *text)
{
    for (;;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 0)
            return false;
        ssize_t count = read(fd, buffer_reserve(text, READ_BYTES), READ_BYTES);
        if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
            return true;
        text->length += count > 0 ? (size_t)count : 0;
    }
}

static json_t *converse(int fd, const char *place, const json_t *request, int timeout_ms,
                        struct failure *failure)
{
    struct buffer text = {0};
    json_put(&text, request, JSON_COMPACT);
    send(fd, text.data, text.length, MSG_NOSIGNAL);

    text.length = 0;
    bool ended = read_reply(fd, timeout_ms, &text);
    json_t *reply = json_loadb(text.data, text.length, JSON_ALLOW_NUL, NULL);
    buffer_free(&text);
    if (reply == NULL && ended)
        failure_set(failure, "the daemon of %s stopped before it answered", place);
    else if (reply == NULL)
        failure_set(failure, "the daemon of %s does not answer; it may be frozen", place);
    return reply;
}

json_t *admin_ask(const char *place, json_t *request, int timeout_ms, struct failure *failure)
{
    int fd = reach(place, failure);
    int error = fd < 0 ? errno : 0;
    json_t *reply = NULL;
    if (fd >= 0) {
        reply = converse(fd, place, request, timeout_ms, failure);
        close(fd);
    }
    json_decref(request);
    const char *refusal = json_string_value(json_object_get(reply, "error"));
    if (refusal != NULL) {
        failure_set(failure, "%s", refusal);
        json_decref(reply);
        reply = NULL;
    }
    errno = error;
    return reply;
}

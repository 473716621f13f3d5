#include "tools/cli/change_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "cluster/base/text.h"
#include "engine/path.h"
#include "fs/names.h"
#include "tools/cli/command.h"

#define READ_BYTES 65536
#define RETRY_US (100 * 1000)

void pause_for_mount(void)
{
    usleep(RETRY_US);
}

void change_stream_pin(struct change_stream *stream)
{
    if (snprintf(stream->given, PATH_MAX, "%s%s", stream->path.root, stream->path.inside) >=
        PATH_MAX)
        fail("%s: %s", stream->path.inside, strerror(ENAMETOOLONG));
}

static bool is_on_mount(const struct change_stream *stream)
{
    return path_within(buffer_slice(&stream->route.end), slice_text(stream->path.root));
}

void change_stream_open(struct change_stream *stream, const char *path, const char *scope)
{
    *stream = (struct change_stream){.scope = scope, .fd = -1};
    char here[PATH_MAX] = "";
    if (path[0] != '/' && getcwd(here, sizeof here) == NULL)
        fail("cannot find the current directory: %s", strerror(errno));
    if (snprintf(stream->given, PATH_MAX, "%s/%s", here, path) >= PATH_MAX)
        fail("%s: %s", path, strerror(ENAMETOOLONG));
    mounted_path_find(&stream->path, path, false);
    /* A link at the end stands for itself only on the mount, and PREFIX@last never does. */
    struct name name;
    if (name_parse(slice_text(strrchr(stream->given, '/') + 1), false, &name) == 0 &&
        (name.flags.set & NAME_LAST))
        change_stream_pin(stream);
    stream->follows_last =
        route_find(&stream->route, stream->given, false) == 0 && !is_on_mount(stream);
    close(control_open_or_fail(&stream->path, CONTROL_CHANGES, O_RDWR));
}

void change_stream_close(struct change_stream *stream)
{
    if (stream->fd >= 0)
        close(stream->fd);
    stream->fd = -1;
    stream->taken = 0;
    buffer_free(&stream->unread);
    route_free(&stream->route);
}

static int send_request(struct change_stream *stream)
{
    /* The request has a path on each line, so the mount would take this for two legal names. */
    if (strchr(stream->path.inside, '\n') != NULL)
        return EINVAL;
    stream->fd = control_open(&stream->path, CONTROL_CHANGES, O_RDWR);
    if (stream->fd < 0)
        return ENOTCONN;
    struct buffer request = {0};
    struct slice root = slice_text(stream->path.root);
    buffer_printf(&request, "%s %s\n%s", stream->scope, stream->path.inside, stream->path.inside);
    for (struct slice rest = buffer_slice(&stream->route.links); rest.length > 0;) {
        struct slice link = slice_cut(&rest, '\0');
        if (path_within(link, root))
            buffer_printf(&request, "\n%s", link.data + root.length);
    }
    int error = write_all(stream->fd, buffer_slice(&request));
    buffer_free(&request);
    return error;
}

static bool route_holds(const struct change_stream *stream)
{
    struct route now;
    bool same = route_find(&now, stream->given, stream->follows_last) == 0 &&
                route_equal(&now, &stream->route);
    route_free(&now);
    return same;
}

/* A link may be swapped before the mount has heard of it, so the route is checked afterwards. */
static int subscribe(struct change_stream *stream)
{
    int error = 0;
    do {
        change_stream_close(stream);
        error = route_find(&stream->route, stream->given, stream->follows_last);
        if (error != 0)
            return error;
        if (!is_on_mount(stream))
            mounted_path_find(&stream->path, stream->route.end.data, false);
        const char *inside = stream->route.end.data + strlen(stream->path.root);
        snprintf(stream->path.inside, PATH_MAX, "%s", inside[0] != '\0' ? inside : "/");
        error = send_request(stream);
    } while (error == 0 && !route_holds(stream));
    return error;
}

static int read_more(struct change_stream *stream)
{
    int error = stream->fd < 0 ? subscribe(stream) : 0;
    if (error != 0)
        return error;
    buffer_consume(&stream->unread, stream->taken);
    stream->taken = 0;
    ssize_t count = read(stream->fd, buffer_reserve(&stream->unread, READ_BYTES), READ_BYTES);
    if (count > 0)
        stream->unread.length += (size_t)count;
    if (count == 0)
        return ENOTCONN;
    return count > 0 || errno == EINTR ? 0 : errno;
}

static bool take_line(struct change_stream *stream, struct change_line *line)
{
    if (stream->taken == stream->unread.length)
        return false;
    struct slice rest =
        slice_of(stream->unread.data + stream->taken, stream->unread.length - stream->taken);
    size_t unread = rest.length;
    struct slice text = slice_cut(&rest, '\n');
    if (text.length == unread)
        return false;
    stream->taken += text.length + 1;
    line->zxid = slice_cut(&text, ' ');
    line->event = slice_cut(&text, ' ');
    uint64_t version = 0;
    bool exists = slice_to_number(slice_cut(&text, ' '), LIMIT_VERSION, &version);
    line->version = exists ? (int64_t)version : -1;
    line->path = text;
    return true;
}

static bool take_change(struct change_stream *stream, struct change_line *line)
{
    while (take_line(stream, line)) {
        if (!slice_is(line->event, EVENT_LINKS))
            return true;
        if (!route_holds(stream))
            change_stream_close(stream);
    }
    return false;
}

struct change_line change_stream_next(struct change_stream *stream)
{
    struct change_line line;
    for (bool warned = false; !take_change(stream, &line);) {
        int error = read_more(stream);
        if (error == 0)
            continue;
        if (error == EACCES || error == EINVAL || error == ENOTDIR || error == ENAMETOOLONG ||
            error == ELOOP)
            fail("cannot watch %s%s: %s", stream->path.root, stream->path.inside,
                 mount_error_text(error));
        if (!warned)
            report(REPORT_WARNING, "waiting for %s: %s", stream->path.root,
                   mount_error_text(error));
        warned = true;
        change_stream_close(stream);
        pause_for_mount();
    }
    return line;
}

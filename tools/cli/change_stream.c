#include "tools/cli/change_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "cluster/base/text.h"
#include "tools/cli/command.h"

#define READ_BYTES 65536
#define RETRY_US (100 * 1000)

void pause_for_mount(void)
{
    usleep(RETRY_US);
}

void change_stream_open(struct change_stream *stream, const char *path, const char *scope)
{
    *stream = (struct change_stream){.scope = scope, .fd = -1};
    mounted_path_find(&stream->path, path, false);
    close(control_open_or_fail(&stream->path, CONTROL_CHANGES, O_RDWR));
}

void change_stream_close(struct change_stream *stream)
{
    if (stream->fd >= 0)
        close(stream->fd);
    stream->fd = -1;
    stream->taken = 0;
    buffer_free(&stream->unread);
}

static int subscribe(struct change_stream *stream)
{
    stream->fd = control_open(&stream->path, CONTROL_CHANGES, O_RDWR);
    if (stream->fd < 0)
        return ENOTCONN;
    struct buffer request = {0};
    buffer_printf(&request, "%s %s", stream->scope, stream->path.inside);
    int error = write_all(stream->fd, buffer_slice(&request));
    buffer_free(&request);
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

struct change_line change_stream_next(struct change_stream *stream)
{
    struct change_line line;
    for (bool warned = false; !take_line(stream, &line);) {
        int error = read_more(stream);
        if (error == 0)
            continue;
        if (error == EACCES || error == EINVAL || error == ENOTDIR || error == ENAMETOOLONG)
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

#include "cluster/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define READ_BYTES 65536

static bool starts_with(const struct buffer *text, const char *prefix)
{
    return slice_starts_with(buffer_slice(text), slice_text(prefix));
}

int read_all(int fd, size_t limit, struct buffer *bytes)
{
    while (bytes->length <= limit) {
        ssize_t count = read(fd, buffer_reserve(bytes, READ_BYTES), READ_BYTES);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return errno;
        bytes->length += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

bool text_read(const char *path, size_t limit, struct buffer *text, struct failure *failure)
{
    const char *name = path != NULL ? path : "standard input";
    int fd = path != NULL ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    int error = fd < 0 ? errno : read_all(fd, limit, text);
    if (path != NULL && fd >= 0)
        close(fd);
    if (error != 0)
        return failure_set(failure, "cannot read %s: %s", name, strerror(error));
    if (text->length > limit)
        return failure_set(failure, "%s is over the limit of %zu bytes", name, limit);
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
        return failure_set(failure, "%s is UTF-16; save it as UTF-8", name);
    if (starts_with(text, "\xef\xbb\xbf"))
        buffer_consume(text, 3);
    *buffer_reserve(text, 1) = '\0';
    return true;
}

struct slice text_next_line(struct slice *rest)
{
    if (rest->length == 0)
        return *rest;
    size_t length = 0;
    while (length < rest->length && rest->data[length] != '\n' && rest->data[length] != '\r')
        length++;
    struct slice line = slice_of(rest->data, length);
    if (length < rest->length && rest->data[length] == '\r')
        length++;
    if (length < rest->length && rest->data[length] == '\n')
        length++;
    *rest = slice_of(rest->data + length, rest->length - length);
    return slice_trim(line);
}

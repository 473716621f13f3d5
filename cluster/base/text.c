#include "cluster/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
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

int write_all(int fd, struct slice bytes)
{
    while (bytes.length > 0) {
        ssize_t count = write(fd, bytes.data, bytes.length);
        if (count < 0)
            return errno;
        bytes = slice_of(bytes.data + count, bytes.length - (size_t)count);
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

bool text_check_private(const char *path, struct failure *failure)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)) != 0)
        return failure_set(failure, "%s is open to every user; run 'chmod 600' on it", path);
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

bool text_to_flag(const char *text, bool *flag, struct failure *failure)
{
    *flag = strcasecmp(text, "true") == 0;
    return *flag || strcasecmp(text, "false") == 0 ||
           failure_set(failure, "'%s' is neither true nor false", text);
}

bool text_to_number(const char *text, uint32_t least, uint32_t most, uint32_t *number,
                    struct failure *failure)
{
    uint64_t parsed = 0;
    if (!slice_to_number(slice_text(text), most, &parsed) || parsed < least)
        return failure_set(failure, "'%s' is not a number from %u to %u", text, least, most);
    *number = (uint32_t)parsed;
    return true;
}

bool text_lists(const char *list, struct slice word)
{
    for (struct slice rest = slice_text(list); rest.length > 0;) {
        struct slice listed = slice_trim(slice_cut(&rest, ','));
        if (listed.length == word.length && strncasecmp(listed.data, word.data, word.length) == 0)
            return true;
    }
    return false;
}

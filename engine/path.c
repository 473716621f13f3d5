#include "engine/path.h"

#include "engine/limits.h"

/* The length of the legal character at the start of `text`, or 0. */
static size_t character_length(const uint8_t *text, size_t available)
{
    if (text[0] < 0x80)
        return text[0] >= 0x20 && text[0] != 0x7f && text[0] != '/';
    size_t length = (text[0] & 0xe0) == 0xc0 ? 2 : (text[0] & 0xf0) == 0xe0 ? 3 : 0;
    if (length == 0 || length > available)
        return 0;
    uint32_t code = text[0] & (length == 2 ? 0x1fU : 0x0fU);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    if (length == 2)
        return code > 0x9f ? length : 0;
    return (code >= 0x800 && code < 0xd800) || (code > 0xf8ff && code < 0xfff0) ? length : 0;
}

static enum error check_characters(struct slice name, size_t most)
{
    if (name.length > most)
        return ERROR_NAME_TOO_LONG;
    for (size_t at = 0; at < name.length;) {
        size_t length = character_length((const uint8_t *)name.data + at, name.length - at);
        if (length == 0)
            return ERROR_BAD_ARGUMENTS;
        at += length;
    }
    return ERROR_NONE;
}

enum error path_check_name(struct slice name)
{
    if (name.length == 0 || slice_is(name, ".") || slice_is(name, ".."))
        return ERROR_BAD_ARGUMENTS;
    return check_characters(name, LIMIT_NAME_BYTES);
}

enum error path_check_relative(struct slice path, bool sequential)
{
    if (path.length > LIMIT_PATH_BYTES)
        return ERROR_NAME_TOO_LONG;
    for (;;) {
        size_t length = path.length;
        struct slice name = slice_cut(&path, '/');
        bool last = name.length == length;
        if (last && sequential)
            return check_characters(name, LIMIT_NAME_BYTES - PATH_SEQUENCE_DIGITS);
        enum error error = path_check_name(name);
        if (last || error != ERROR_NONE)
            return error;
    }
}

enum error path_check(struct slice path, bool sequential)
{
    if (path.length == 0 || path.data[0] != '/')
        return ERROR_BAD_ARGUMENTS;
    if (path.length == 1)
        return ERROR_NONE;
    return path_check_relative(slice_of(path.data + 1, path.length - 1), sequential);
}

bool path_within(struct slice path, struct slice top)
{
    if (!slice_starts_with(path, top))
        return false;
    return path.length == top.length || path.data[top.length] == '/' || slice_is(top, "/");
}

bool path_number_of(struct slice name, uint64_t *number)
{
    if (name.length < PATH_SEQUENCE_DIGITS)
        return false;
    struct slice end =
        slice_of(name.data + name.length - PATH_SEQUENCE_DIGITS, PATH_SEQUENCE_DIGITS);
    return end.data[0] == '0' && slice_to_number(end, LIMIT_SEQUENCE, number);
}

void path_put_sequence(struct buffer *path, uint64_t sequence)
{
    char digits[PATH_SEQUENCE_DIGITS];
    for (size_t i = sizeof digits; i-- > 0; sequence /= 10)
        digits[i] = (char)('0' + sequence % 10);
    buffer_put(path, slice_of(digits, sizeof digits));
}

#include "tools/cli/properties.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#define BLANKS " \t\f"
#define UNIT_DIGITS 4

static bool is_at(struct slice text, const char *characters)
{
    return text.length > 0 && text.data[0] != '\0' && strchr(characters, text.data[0]) != NULL;
}

static char take(struct slice *text)
{
    text->length--;
    return *text->data++;
}

static bool skip_one(struct slice *text, const char *characters)
{
    return is_at(*text, characters) && take(text) != '\0';
}

static void skip_blanks(struct slice *text)
{
    while (skip_one(text, BLANKS))
        continue;
}

/* Without its leading blanks. Those at its end stay, since they decide whether it goes on. */
static struct slice take_line(struct properties *properties)
{
    struct slice *rest = &properties->rest;
    skip_blanks(rest);
    struct slice line = slice_of(rest->data, 0);
    for (; rest->length > 0 && !is_at(*rest, "\r\n"); line.length++)
        take(rest);
    skip_one(rest, "\r");
    skip_one(rest, "\n");
    properties->lines_taken++;
    return line;
}

static bool goes_on(struct slice line)
{
    size_t backslashes = 0;
    while (backslashes < line.length && line.data[line.length - 1 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2 == 1;
}

/* The lines of the next property, as one. Empty at the end of the text. */
static struct slice join_lines(struct properties *properties)
{
    struct buffer *joined = &properties->joined;
    joined->length = 0;
    for (bool more = true; properties->rest.length > 0 && (more || joined->length == 0);) {
        struct slice line = take_line(properties);
        if (joined->length == 0) {
            properties->line = properties->lines_taken;
            if (is_at(line, "#!"))
                continue;
        }
        more = goes_on(line);
        buffer_put(joined, slice_of(line.data, line.length - more));
    }
    return buffer_slice(joined);
}

/* Takes "\uXXXX". Returns 0, which no text may hold, if something else is there. */
static uint32_t take_unit(struct slice *text)
{
    char digits[UNIT_DIGITS + 1] = {0};
    if (!skip_one(text, "\\") || !skip_one(text, "u"))
        return 0;
    for (size_t i = 0; i < UNIT_DIGITS; i++) {
        if (text->length == 0 || !isxdigit((unsigned char)text->data[0]))
            return 0;
        digits[i] = take(text);
    }
    return (uint32_t)strtoul(digits, NULL, 16);
}

/* One UTF-16 unit, or a surrogate pair, as UTF-8. */
static bool take_unicode(struct slice *text, struct buffer *to)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    uint32_t code = take_unit(text);
    if (code >= 0xd800 && code <= 0xdfff) {
        uint32_t low = take_unit(text);
        if (code >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
            return false;
        code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
    }
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_put_u8(to, (uint8_t)(leads[trailing] | code >> (6 * trailing)));
    while (trailing-- > 0)
        buffer_put_u8(to, (uint8_t)(0x80 | (code >> (6 * trailing) & 0x3f)));
    return code != 0;
}

/* Appends one character of the text, or what one escape stands for. */
static bool take_character(struct slice *text, struct buffer *to)
{
    static const char letters[] = "tnfr";
    if (slice_starts_with(*text, slice_text("\\u")))
        return take_unicode(text, to);
    bool escaped = text->length > 1 && skip_one(text, "\\");
    if (escaped && is_at(*text, letters))
        buffer_put_u8(to, (uint8_t) "\t\n\f\r"[strchr(letters, take(text)) - letters]);
    else
        buffer_put_u8(to, (uint8_t)take(text));
    return true;
}

/* Returns how many bytes it took off the front. */
static size_t trim(struct buffer *text)
{
    size_t leading = 0;
    while (text->length > 0 && (unsigned char)text->data[text->length - 1] <= ' ')
        text->length--;
    while (leading < text->length && (unsigned char)text->data[leading] <= ' ')
        leading++;
    if (leading > 0)
        buffer_consume(text, leading);
    *buffer_reserve(text, 1) = '\0';
    return leading;
}

static bool split(struct properties *properties, struct slice line)
{
    struct buffer *value = &properties->value;
    properties->key.length = value->length = 0;
    while (line.length > 0 && !is_at(line, "=:" BLANKS))
        if (!take_character(&line, &properties->key))
            return false;
    skip_blanks(&line);
    skip_one(&line, "=:");
    size_t remark = SIZE_MAX;
    while (line.length > 0) {
        struct slice ahead = line;
        if (remark == SIZE_MAX && skip_one(&ahead, BLANKS) && is_at(ahead, "#"))
            remark = value->length;
        if (!take_character(&line, value))
            return false;
    }
    trim(&properties->key);
    size_t leading = trim(value);
    size_t before = MIN(remark - MIN(leading, remark), value->length);
    properties->before_remark = slice_trim(slice_of(value->data, before)).length;
    return true;
}

enum properties_step properties_next(struct properties *properties, struct failure *failure)
{
    struct slice line = join_lines(properties);
    if (line.length == 0)
        return PROPERTIES_END;
    if (split(properties, line))
        return PROPERTIES_NEXT;
    failure_set(failure, "\\u must be followed by a character's four hex digits; "
                         "write \\\\ for a backslash");
    return PROPERTIES_BROKEN;
}

void properties_free(struct properties *properties)
{
    buffer_free(&properties->key);
    buffer_free(&properties->value);
    buffer_free(&properties->joined);
}

#include "cluster/zk/jaas.h"

#include <ctype.h>

#include "engine/base/reader.h"

#define DIGEST_MODULE "org.apache.zookeeper.server.auth.DigestLoginModule"
#define USER_PREFIX "user_"
#define OCTAL_DIGITS "01234567"

enum token { /* or one of PUNCTUATION */
    TOKEN_END = 0,
    TOKEN_TEXT = 256,
    TOKEN_BROKEN,
};
#define PUNCTUATION "{};="

struct parser {
    struct slice rest;
    unsigned line;
    int token;
    struct buffer text;
    struct failure *failure;
};

static bool is_at(const struct parser *parser, const char *characters)
{
    return parser->rest.length > 0 && parser->rest.data[0] != '\0' &&
           strchr(characters, parser->rest.data[0]) != NULL;
}

static bool at_line_end(const struct parser *parser)
{
    return parser->rest.length == 0 || is_at(parser, "\r\n");
}

static char take_character(struct parser *parser)
{
    char character = *parser->rest.data++;
    parser->rest.length--;
    parser->line += character == '\n' || (character == '\r' && !is_at(parser, "\n"));
    return character;
}

static bool skip(struct parser *parser, const char *prefix)
{
    if (!slice_starts_with(parser->rest, slice_text(prefix)))
        return false;
    for (; *prefix != '\0'; prefix++)
        take_character(parser);
    return true;
}

static void skip_blanks(struct parser *parser)
{
    while (parser->rest.length > 0) {
        if (skip(parser, "//")) {
            while (!at_line_end(parser))
                take_character(parser);
        } else if (skip(parser, "/*")) {
            while (parser->rest.length > 0 && !skip(parser, "*/"))
                take_character(parser);
        } else if (isspace((unsigned char)parser->rest.data[0])) {
            take_character(parser);
        } else {
            return;
        }
    }
}

/* What follows a backslash, as Java reads it. An octal number is a character, not a byte. */
static void take_escaped(struct parser *parser)
{
    static const char letters[] = "abtnvfr"; /* the characters from '\a' up */
    unsigned code = 0;
    if (is_at(parser, letters)) {
        code = '\a' + (unsigned)(strchr(letters, take_character(parser)) - letters);
    } else if (!is_at(parser, OCTAL_DIGITS)) {
        code = (uint8_t)take_character(parser);
    } else {
        for (int i = is_at(parser, "0123") ? 3 : 2; i > 0 && is_at(parser, OCTAL_DIGITS); i--)
            code = code * 8 + (unsigned)(take_character(parser) - '0');
        if (code >= 0x80) {
            buffer_put_u8(&parser->text, (uint8_t)(0xc0 | code >> 6));
            code = 0x80 | (code & 0x3f);
        }
    }
    buffer_put_u8(&parser->text, (uint8_t)code);
}

static int take_quoted(struct parser *parser, const char *quote)
{
    while (!skip(parser, quote)) {
        bool escaped = skip(parser, "\\");
        if (at_line_end(parser))
            return TOKEN_BROKEN;
        if (escaped)
            take_escaped(parser);
        else
            buffer_put_u8(&parser->text, (uint8_t)take_character(parser));
    }
    return TOKEN_TEXT;
}

static bool at_word(const struct parser *parser)
{
    return parser->rest.length > 0 && !isspace((unsigned char)parser->rest.data[0]) &&
           strchr(PUNCTUATION, parser->rest.data[0]) == NULL;
}

static int take_token(struct parser *parser)
{
    parser->text.length = 0;
    skip_blanks(parser);
    if (parser->rest.length == 0)
        return TOKEN_END;
    if (skip(parser, "\""))
        return take_quoted(parser, "\"");
    if (skip(parser, "'"))
        return take_quoted(parser, "'");
    if (!at_word(parser)) {
        char character = take_character(parser);
        return character == '\0' ? TOKEN_BROKEN : character;
    }
    while (at_word(parser))
        buffer_put_u8(&parser->text, (uint8_t)take_character(parser));
    return TOKEN_TEXT;
}

/* The message never quotes the file, which is full of passwords. */
static bool expect(struct parser *parser, int token, const char *what)
{
    if (parser->token != token)
        return failure_set(parser->failure, "line %u: expected %s", parser->line, what);
    parser->token = take_token(parser);
    return true;
}

/* KEY=VALUE. `users` is NULL outside the Server section. */
static bool parse_option(struct parser *parser, struct buffer *users)
{
    struct slice key = buffer_slice(&parser->text);
    bool user = users != NULL && slice_starts_with(key, slice_text(USER_PREFIX));
    if (user)
        buffer_put_counted(
            users, slice_of(key.data + strlen(USER_PREFIX), key.length - strlen(USER_PREFIX)));
    parser->token = take_token(parser);
    if (!expect(parser, '=', "'='"))
        return false;
    /* Taken as it stands, the placeholder would be the password. */
    if (user && parser->text.length > 0 &&
        memmem(parser->text.data, parser->text.length, "${", 2) != NULL)
        return failure_set(parser->failure,
                           "line %u: Java's ${...} is not filled in; write the password itself",
                           parser->line);
    if (user)
        buffer_put_counted(users, buffer_slice(&parser->text));
    return expect(parser, TOKEN_TEXT, "a value");
}

static bool parse_module(struct parser *parser, struct buffer *users)
{
    if (users != NULL && !slice_is(buffer_slice(&parser->text), DIGEST_MODULE))
        return failure_set(parser->failure,
                           "line %u: the only login module that is provided is " DIGEST_MODULE,
                           parser->line);
    parser->token = take_token(parser);
    if (!expect(parser, TOKEN_TEXT, "a flag such as 'required'"))
        return false;
    while (parser->token == TOKEN_TEXT)
        if (!parse_option(parser, users))
            return false;
    return expect(parser, ';', "an option or ';'");
}

static bool parse_section(struct parser *parser, struct buffer *users)
{
    if (slice_starts_with(buffer_slice(&parser->text), slice_text("#")))
        return failure_set(parser->failure, "line %u: a comment starts with //, not #",
                           parser->line);
    bool server = slice_is(buffer_slice(&parser->text), "Server");
    if (!expect(parser, TOKEN_TEXT, "a section's name") || !expect(parser, '{', "'{'"))
        return false;
    while (parser->token == TOKEN_TEXT)
        if (!parse_module(parser, server ? users : NULL))
            return false;
    return expect(parser, '}', "a login module or '}'") && expect(parser, ';', "';'");
}

bool zk_jaas_parse(struct slice text, struct buffer *users, struct failure *failure)
{
    struct parser parser = {.rest = text, .line = 1, .failure = failure};
    bool good = true;
    parser.token = take_token(&parser);
    while (good && parser.token != TOKEN_END)
        good = parse_section(&parser, users);
    buffer_free(&parser.text);
    return good;
}

bool zk_jaas_password(struct slice users, struct slice name, struct slice *password)
{
    bool found = false;
    for (struct reader reader = reader_of(users); reader.rest.length > 0;) {
        bool matches = slice_equal(reader_counted(&reader), name);
        struct slice listed = reader_counted(&reader);
        if (matches)
            *password = listed;
        found |= matches;
    }
    return found;
}

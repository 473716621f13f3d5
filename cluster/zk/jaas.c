#include "cluster/zk/jaas.h"

#include <ctype.h>

#include "engine/base/reader.h"

#define DIGEST_MODULE "org.apache.zookeeper.server.auth.DigestLoginModule"
#define USER_PREFIX "user_"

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

static char take_character(struct parser *parser)
{
    char character = *parser->rest.data++;
    parser->rest.length--;
    parser->line += character == '\n';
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

static void skip_past(struct parser *parser, const char *end)
{
    while (parser->rest.length > 0 && !skip(parser, end))
        take_character(parser);
}

static void skip_blanks(struct parser *parser)
{
    while (parser->rest.length > 0) {
        if (skip(parser, "//"))
            skip_past(parser, "\n");
        else if (skip(parser, "/*"))
            skip_past(parser, "*/");
        else if (isspace((unsigned char)parser->rest.data[0]))
            take_character(parser);
        else
            return;
    }
}

static int take_quoted(struct parser *parser, const char *quote)
{
    while (!skip(parser, quote)) {
        skip(parser, "\\");
        if (parser->rest.length == 0 || parser->rest.data[0] == '\n')
            return TOKEN_BROKEN;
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
    for (struct reader reader = reader_of(users); reader.rest.length > 0;) {
        bool found = slice_equal(reader_counted(&reader), name);
        *password = reader_counted(&reader);
        if (found)
            return true;
    }
    return false;
}

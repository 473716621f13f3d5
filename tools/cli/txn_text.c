#include "tools/cli/txn_text.h"

#include <ctype.h>
#include <jansson.h>

#include "cluster/base/text.h"
#include "engine/base/check.h"

#define QUOTED_LIMIT 60 /* of the input that a message shows */

enum argument {
    TAKES_NOTHING,
    TAKES_VALUE,
    TAKES_PATH,
    TAKES_TARGET,
    TAKES_FILE
};

static const struct verb_word {
    const char *word;
    enum txn_verb verb;
    enum argument argument;
} verb_words[] = {
    {"check", VERB_CHECK, TAKES_NOTHING}, {"absent", VERB_ABSENT, TAKES_NOTHING},
    {"create", VERB_CREATE, TAKES_VALUE}, {"write", VERB_WRITE, TAKES_VALUE},
    {"append", VERB_APPEND, TAKES_VALUE}, {"load", VERB_WRITE, TAKES_FILE},
    {"mkdir", VERB_MKDIR, TAKES_NOTHING}, {"rm", VERB_RM, TAKES_NOTHING},
    {"rmdir", VERB_RMDIR, TAKES_NOTHING}, {"mv", VERB_MV, TAKES_PATH},
    {"link", VERB_LINK, TAKES_TARGET},    {"rmtree", VERB_RMTREE, TAKES_NOTHING},
};

static void skip(struct slice *line, size_t count)
{
    *line = slice_trim(slice_of(line->data + count, line->length - count));
}

static struct slice take_bare_word(struct slice *line)
{
    struct slice word = slice_of(line->data, 0);
    while (word.length < line->length && !isspace((unsigned char)line->data[word.length]))
        word.length++;
    skip(line, word.length);
    return word;
}

/* These return NULL, or what is wrong. */
static const char *take_quoted(struct slice *line, struct buffer *word)
{
    json_error_t error;
    json_t *string = json_loadb(line->data, line->length,
                                JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
    if (string == NULL)
        return "quoted text must be a JSON string";
    buffer_put(word, slice_of(json_string_value(string), json_string_length(string)));
    json_decref(string);
    size_t length = (size_t)error.position;
    if (length < line->length && !isspace((unsigned char)line->data[length]))
        return "a space must follow the closing quote";
    skip(line, length);
    return NULL;
}

static const char *take_name(struct slice *line, struct buffer *name)
{
    const char *problem = NULL;
    /* Taken bare, the shell's 'a b' would quietly become the name 'a and a value. */
    if (line->length > 0 && line->data[0] == '\'' &&
        memchr(line->data + 1, '\'', line->length - 1) != NULL)
        return "only double quotes enclose a path";
    if (line->length > 0 && line->data[0] == '"')
        problem = take_quoted(line, name);
    else
        buffer_put(name, take_bare_word(line));
    if (problem == NULL && name->length == 0)
        return "a path is missing";
    if (problem == NULL && memchr(name->data, '\0', name->length) != NULL)
        return "a path cannot hold a NUL";
    *buffer_reserve(name, 1) = '\0';
    return problem;
}

static const char *take_path(struct slice *line, struct buffer *path)
{
    const char *problem = take_name(line, path);
    return problem == NULL && path->data[0] == '/' ? "paths must be relative to DIR" : problem;
}

static const char *take_value(struct slice *line, struct buffer *value)
{
    if (line->length == 0)
        return NULL;
    if (line->data[0] == '"')
        return take_quoted(line, value);
    buffer_put(value, *line);
    buffer_put_u8(value, '\n');
    line->length = 0;
    return NULL;
}

static const char *parse_step(struct slice line, struct txn_step *step)
{
    struct slice word = take_bare_word(&line);
    const struct verb_word *verb = verb_words;
    while (!slice_is(word, verb->word)) {
        if (++verb == verb_words + COUNT_OF(verb_words))
            return "a step starts with check, absent, create, write, append, load, mkdir, link, "
                   "rm, rmdir, rmtree or mv";
    }
    step->verb = verb->verb;
    step->from_file = verb->argument == TAKES_FILE;
    step->path.length = step->argument.length = 0;
    const char *problem = take_path(&line, &step->path);
    if (problem == NULL && verb->argument == TAKES_VALUE)
        problem = take_value(&line, &step->argument);
    if (problem == NULL && verb->argument == TAKES_PATH)
        problem = take_path(&line, &step->argument);
    if (problem == NULL && (verb->argument == TAKES_FILE || verb->argument == TAKES_TARGET))
        problem = take_name(&line, &step->argument);
    if (problem == NULL && line.length > 0)
        return "there are too many words; put what has spaces in double quotes";
    return problem;
}

/* It does not end within a UTF-8 character. */
static struct slice start_of(struct slice line)
{
    if (line.length <= QUOTED_LIMIT)
        return line;
    size_t length = QUOTED_LIMIT;
    while (length > 0 && ((uint8_t)line.data[length] & 0xc0) == 0x80)
        length--;
    return slice_of(line.data, length);
}

enum txn_reading txn_text_next(struct slice *rest, struct txn_step *step, struct failure *failure)
{
    while (rest->length > 0) {
        struct slice line = text_next_line(rest);
        step->line++;
        if (line.length == 0 || line.data[0] == '#')
            continue;
        step->text = start_of(line);
        const char *problem = parse_step(line, step);
        if (problem == NULL)
            return TXN_STEP;
        failure_set(failure, "line %zu, '%.*s': %s", step->line, SLICE_FORMAT(step->text), problem);
        return TXN_MALFORMED;
    }
    return TXN_END;
}

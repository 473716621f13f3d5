#include "tests/chaos/checker/history.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/check.h"
#include "tests/chaos/checker/index.h"

#define VIOLATIONS_SHOWN 20 /* of each kind */

static const char *const outcome_names[] = {
    [OUTCOME_NONE] = "no answer", [OUTCOME_OK] = "ok",           [OUTCOME_REFUSED] = "refused",
    [OUTCOME_FAILED] = "failed",  [OUTCOME_UNKNOWN] = "unknown", [OUTCOME_WRONG] = "wrong",
};

struct tally {
    char *kind;
    size_t count;
};

static size_t violations;
static struct index tallies = {.record_size = sizeof(struct tally)};

struct parser {
    struct operations operations;
    struct index open_calls; /* a pointer to the operation, by client */
    struct index views;      /* its number plus one, by name */
    size_t line;
    char *rest;
};

void operations_add(struct operations *operations, struct operation *operation)
{
    size_t count = operations->count++;
    if ((count & (count + 1)) == 0)
        operations->items = reallocate(operations->items, 2 * (count + 1) * sizeof(void *));
    operations->items[count] = operation;
}

static const char *take_word(struct parser *parser, const char *separators)
{
    return parser->rest == NULL ? "" : strsep(&parser->rest, separators);
}

static void require(const struct parser *parser, bool condition, const char *otherwise)
{
    if (condition)
        return;
    fprintf(stderr, "line %zu of the history %s\n", parser->line, otherwise);
    exit(2);
}

static size_t number_view(struct parser *parser, const char *name)
{
    size_t *number = index_get(&parser->views, slice_text(name));
    if (*number == 0)
        *number = parser->views.count;
    require(parser, *number <= VIEW_LIMIT, "has one protocol client too many");
    return *number - 1;
}

static struct operation *parse_call(struct parser *parser, const char *client, const char *door)
{
    require(parser, door[0] != '\0' && strchr("mp-", door[0]) != NULL, "has no door or outcome");
    struct operation *operation = allocate(sizeof *operation);
    operation->client = client;
    operation->member = (unsigned)strtoul(door + 1, NULL, 10);
    operation->by_mount = door[0] == 'm';
    operation->view = number_view(parser, door[0] == 'p' ? client : door);
    operation->workload = take_word(parser, "/");
    operation->object = take_word(parser, " ");
    operation->verb = take_word(parser, " ");
    for (size_t i = 0; i < ARGUMENT_LIMIT; i++)
        operation->arguments[i] = take_word(parser, " ");
    operation->result = "";
    operation->called = parser->line;
    operation->returned = NEVER;
    operations_add(&parser->operations, operation);
    return operation;
}

static enum outcome outcome_named(const char *word)
{
    for (enum outcome outcome = OUTCOME_OK; outcome < COUNT_OF(outcome_names); outcome++)
        if (strcmp(word, outcome_names[outcome]) == 0)
            return outcome;
    return OUTCOME_NONE;
}

static void parse_line(struct parser *parser)
{
    uint64_t time_us = strtoull(take_word(parser, " "), NULL, 10);
    const char *client = take_word(parser, " ");
    const char *word = take_word(parser, " ");
    struct operation **open = index_get(&parser->open_calls, slice_text(client));
    /* Whoever saw a client die says so, without knowing whether it was in a call. */
    bool killed = strcmp(word, "killed") == 0;
    if (killed && *open == NULL)
        return;
    enum outcome outcome = killed ? OUTCOME_UNKNOWN : outcome_named(word);
    if (outcome == OUTCOME_NONE) {
        *open = parse_call(parser, client, word);
        (*open)->called_us = time_us;
        return;
    }
    require(parser, *open != NULL, "answers no call");
    (*open)->outcome = outcome;
    (*open)->result = take_word(parser, "");
    (*open)->returned = parser->line;
    (*open)->returned_us = time_us;
    *open = NULL;
}

struct operations history_parse(char *text)
{
    struct parser parser = {.open_calls = {.record_size = sizeof(struct operation *)},
                            .views = {.record_size = sizeof(size_t)}};
    while (text != NULL && *text != '\0') {
        parser.rest = strsep(&text, "\n");
        parser.line++;
        parse_line(&parser);
    }
    index_free(&parser.open_calls);
    index_free(&parser.views);
    return parser.operations;
}

bool verb_is(const struct operation *operation, const char *verb)
{
    return strcmp(operation->verb, verb) == 0;
}

bool may_be_applied(const struct operation *operation)
{
    return operation->outcome != OUTCOME_REFUSED && operation->outcome != OUTCOME_FAILED;
}

static void show(const struct operation *operation)
{
    printf("  lines %zu to %zd: %s on member %u: %s/%s %s", operation->called,
           (ssize_t)operation->returned, operation->client, operation->member, operation->workload,
           operation->object, operation->verb);
    for (size_t i = 0; i < ARGUMENT_LIMIT && operation->arguments[i][0] != '\0'; i++)
        printf(" %s", operation->arguments[i]);
    printf(": %s %.200s\n", outcome_names[operation->outcome], operation->result);
}

void violation(const char *what, const struct operation *operation, const struct operation *other)
{
    struct slice name = slice_of(what, strcspn(what, ":"));
    struct tally *tally = index_find(&tallies, name);
    if (tally == NULL) {
        char *kind = allocate(name.length + 1);
        slice_copy(kind, name);
        tally = index_get(&tallies, slice_text(kind));
        tally->kind = kind;
    }
    violations++;
    if (tally->count++ >= VIOLATIONS_SHOWN)
        return;
    printf("VIOLATION: %s\n", what);
    show(operation);
    if (other != NULL)
        show(other);
}

size_t violations_summarize(void)
{
    for (size_t i = 0; i < tallies.count; i++) {
        const struct tally *tally = tallies.records[i];
        printf("%zu of this kind: %s\n", tally->count, tally->kind);
        free(tally->kind);
    }
    index_free(&tallies);
    return violations;
}

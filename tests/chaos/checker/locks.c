/* Work under a lock.
 *
 * A counter holds a number and the tag of whoever wrote it, at first "0 0". Each holder reads it
 * and writes the next. Drafts are no excuse here: they are published before their locks go.
 *
 *   read                   -> NUMBER TAG
 *   write TAG NUMBER       echo TAG NUMBER: the same by a shell
 *   total                  -> NUMBER TAG, at the end
 *
 * Commands under `quorumfs lock` keep saying that they run, away from the mount:
 *
 *   exclusive TOKEN, shared TOKEN */
#include <stdlib.h>

#include "tests/chaos/checker/index.h"
#include "tests/chaos/checker/promises.h"

struct increment {
    const struct operation *write;
    bool seen;
};

static uint64_t number_of(const char *text)
{
    return strtoull(text, NULL, 10);
}

static void take_read(const struct index *increments, const struct operation *read)
{
    struct slice tag = slice_text(read->result);
    slice_cut(&tag, ' ');
    struct increment *increment = index_find(increments, tag);
    if (strcmp(read->result, "0 0") != 0 &&
        explains(increment == NULL ? NULL : increment->write, read) && increment != NULL)
        increment->seen = true;
}

void judge_counter(struct operations operations)
{
    struct index increments = {.record_size = sizeof(struct increment)};
    const struct operation *total = NULL;
    struct buffer reached = {0};
    for_each_operation (write, operations)
        if (verb_is(write, "write") || verb_is(write, "echo"))
            *(struct increment *)index_get(&increments, slice_text(write->arguments[0])) =
                (struct increment){.write = write};
    for_each_operation (read, operations) {
        if (read->outcome != OUTCOME_OK || !(verb_is(read, "read") || verb_is(read, "total")))
            continue;
        take_read(&increments, read);
        place_at(&reached, number_of(read->result), read);
        if (verb_is(read, "total"))
            total = read;
    }
    struct buffer places = {0};
    for (size_t i = 0; i < increments.count; i++) {
        const struct increment *increment = increments.records[i];
        const struct operation *write = increment->write;
        if (!increment->seen && write->outcome != OUTCOME_OK)
            continue;
        place_at(&places, number_of(write->arguments[1]), write);
        place_at(&reached, number_of(write->arguments[1]), write);
        if (total == NULL || number_of(write->arguments[1]) > number_of(total->result))
            violation("the total lacks an increment", write, total);
    }
    judge_places(&places);
    judge_rising(&reached);
    buffer_free(&reached);
    index_free(&increments);
}

static bool has_higher_token(const struct operation *a, const struct operation *b)
{
    return a != NULL && number_of(a->arguments[0]) > number_of(b->arguments[0]);
}

void judge_exclusion(struct operations operations)
{
    const struct operation *newest = NULL;
    const struct operation *newest_exclusive = NULL;
    for_each_operation (tick, operations) {
        bool exclusive = verb_is(tick, "exclusive");
        if (!exclusive && !verb_is(tick, "shared"))
            continue;
        const struct operation *rival = exclusive ? newest : newest_exclusive;
        if (has_higher_token(rival, tick))
            violation("a command ran on after its lock had gone to another", tick, rival);
        else if (rival != NULL && !has_higher_token(tick, rival) &&
                 strcmp(tick->client, rival->client) != 0)
            violation("two holders have one token", tick, rival);
        if (!has_higher_token(newest, tick))
            newest = tick;
        if (exclusive && !has_higher_token(newest_exclusive, tick))
            newest_exclusive = tick;
    }
}

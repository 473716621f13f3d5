/* One directory, with an inotify watcher on each mount. Each name has one writer, and a short life:
 * it is made with the value 1, perhaps overwritten with 2, and perhaps removed, which is step 3.
 *
 *   write NAME STEP, echo NAME STEP, remove NAME 3
 *   listen                 a watcher has started; each start is a client of its own
 *   event NAME KIND        -> the step that a read then found: 0 if empty, 3 if gone
 *   add NAME               a marker. All that was committed before it must be heard no later */
#include <stdlib.h>

#include "tests/chaos/checker/index.h"
#include "tests/chaos/checker/promises.h"

enum step {
    STEP_EMPTY,
    STEP_MADE,
    STEP_OVERWRITTEN,
    STEP_REMOVED
};

struct life {
    const struct operation *steps[STEP_REMOVED + 1];
    const struct operation *last;
    const struct operation *marker;
    /* For the watcher that is being judged. */
    struct {
        bool at_all;
        bool last_change;
        bool steps[STEP_REMOVED + 1];
    } heard;
};

static enum step step_of(const char *text)
{
    return (enum step)earlier(strtoul(text, NULL, 10), STEP_REMOVED);
}

/* The kernel itself reports what is done on the watcher's own mount, at once and whatever comes of
 * it, so only the other changes have a place in the order. */
static bool is_remote(const struct operation *change, const struct operation *event)
{
    return change != NULL && change->view != event->view;
}

static void judge_read(const struct life *life, const struct operation *event, enum step cause)
{
    enum step found = step_of(event->result);
    for (enum step step = found + 1; step <= STEP_REMOVED; step++)
        if (life->steps[step] != NULL && life->steps[step]->committed < event->floor)
            violation("a read missed a change that had returned", event, life->steps[step]);
    if (found == STEP_EMPTY
            ? life->steps[STEP_MADE] == NULL || !may_appear_empty(life->steps[STEP_MADE])
            : found < cause)
        violation("a read after an event gave an older value", event, life->steps[cause]);
    else if (found != STEP_EMPTY && (found != STEP_REMOVED || is_remote(life->last, event)))
        explains(life->steps[found], event);
}

static void take_event(struct life *life, const struct operation *event, struct buffer *places)
{
    bool deleted = strcmp(event->arguments[1], "DELETE") == 0;
    enum step cause = deleted ? STEP_REMOVED : STEP_MADE;
    const struct operation *change = life->steps[cause];
    bool read = event->outcome == OUTCOME_OK;
    if (read)
        judge_read(life, event, cause);
    enum step last = step_of(life->last->arguments[1]);
    life->heard.at_all = true;
    life->heard.last_change |= event->called > life->last->called &&
                               deleted == (last == STEP_REMOVED) &&
                               (!read || step_of(event->result) == last);

    if (!is_remote(change, event) || (!deleted && strcmp(event->arguments[1], "CREATE") != 0))
        return;
    if (life->heard.steps[cause])
        violation("one change raised its event twice", event, change);
    else if (!event->near_reload)
        place_at(places, event->called, change);
    life->heard.steps[cause] = true;
}

static void judge_silence(const struct life *life, const struct operation *listen, size_t until,
                          struct operations operations)
{
    const struct operation *last = life->last;
    if (last == NULL || life->heard.last_change || last->called < listen->returned ||
        last->committed > until)
        return;
    /* A snapshot holds no trace of a name that came and went while the member was away. */
    if (verb_is(last, "remove") && !life->heard.at_all)
        for_each_operation (event, operations)
            if (event->called > last->called && strcmp(event->client, listen->client) == 0) {
                if (event->near_reload)
                    return;
                break;
            }
    violation("a watcher never heard of the last change to a name", last, listen);
}

static void judge_watcher(const struct index *lives, const struct operation *listen,
                          struct operations operations)
{
    struct buffer places = {0};
    size_t until = 0;
    for_each_operation (event, operations) {
        if (!verb_is(event, "event") || strcmp(event->client, listen->client) != 0)
            continue;
        struct life *life = index_find(lives, slice_text(event->arguments[0]));
        if (life == NULL)
            explains(NULL, event);
        else if (life->marker != NULL)
            until = life->marker->called;
        else
            take_event(life, event, &places);
    }
    judge_places(&places);
    for (size_t i = 0; i < lives->count; i++) {
        struct life *life = lives->records[i];
        judge_silence(life, listen, until, operations);
        memset(&life->heard, 0, sizeof life->heard);
    }
}

void judge_watch(struct operations operations)
{
    struct index lives = {.record_size = sizeof(struct life)};
    for_each_operation (change, operations) {
        if (verb_is(change, "event") || verb_is(change, "listen"))
            continue;
        struct life *life = index_get(&lives, slice_text(change->arguments[0]));
        if (verb_is(change, "add"))
            life->marker = change;
        else
            life->last = life->steps[step_of(change->arguments[1])] = change;
    }
    for_each_operation (listen, operations)
        if (verb_is(listen, "listen"))
            judge_watcher(&lives, listen, operations);
    index_free(&lives);
}

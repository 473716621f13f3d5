#include "tests/chaos/checker/promises.h"

#include <stdlib.h>

#include "engine/base/check.h"

#define HUNG_US 60000000
#define EARLY_BIRTH_US 100000

/* A close that waits this long may have given up. A quicker one fails only for a dead mount or a
 * full disk. */
#define SLOW_CLOSE_US 1000000

/* The longest read lease, and 1% for the clocks. */
#define READ_LEASE_US 181800

/* When one of these returns, all that was committed before it was called is visible. */
static const char *const barriers[] = {"sync", "write",     "swap",       "dd-swap",
                                       "echo", "echo-swap", "echo-lines", "add",
                                       "put",  "take",      "next",       "remove"};

static const char *const reads[] = {"read", "list", "stat", "size", "version"};

struct place {
    uint64_t number;
    const struct operation *change;
};

bool is_drafted(const struct operation *operation)
{
    return strncmp(operation->verb, "echo", strlen("echo")) == 0;
}

bool may_appear_empty(const struct operation *create)
{
    return create->by_mount && create->returned_us - create->called_us >= EARLY_BIRTH_US;
}

static bool succeeded_as(const struct operation *operation, const char *const *verbs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (verb_is(operation, verbs[i]))
            return operation->outcome == OUTCOME_OK;
    return false;
}

static bool is_barrier(const struct operation *operation)
{
    return succeeded_as(operation, barriers, COUNT_OF(barriers));
}

static bool hits(const struct operation *fault, unsigned member)
{
    for (size_t i = 0; i < ARGUMENT_LIMIT; i++)
        if (strtoul(fault->arguments[i], NULL, 10) == member)
            return true;
    return false;
}

static bool is_kind(const struct operation *fault, const char *kind)
{
    return strcmp(fault->object, kind) == 0;
}

/* The line by which the cluster had next settled. */
static size_t settled_after(struct operations healings, size_t line)
{
    for_each_operation (healing, healings)
        if (healing->called > line && healing->outcome == OUTCOME_OK)
            return healing->returned;
    return NEVER;
}

/* A fault's `committed` is the line by which it was settled. */
static void suffer(struct operation *operation, const struct operation *fault)
{
    if (operation->returned < fault->called || operation->called > fault->committed ||
        !hits(fault, operation->member))
        return;
    operation->disturbed = true;
    bool cut_short =
        (is_kind(fault, "kill") || is_kind(fault, "stop")) && operation->called < fault->returned;
    bool slow = operation->returned_us - operation->called_us >= SLOW_CLOSE_US;
    operation->late |= is_drafted(operation) && (cut_short || slow || is_kind(fault, "fill"));
}

/* Any call on a mount is current. A protocol client is as current as its last barrier. */
static void derive_floors(struct operations history)
{
    /* By line, the barrier that returned there. */
    size_t lines = 0;
    for_each_operation (operation, history)
        lines = later(lines, is_barrier(operation) ? operation->returned : operation->called);
    const struct operation **returning = allocate((lines + 1) * sizeof(struct operation *));
    size_t floors[VIEW_LIMIT] = {0};
    size_t line = 0;
    for_each_operation (operation, history) {
        for (; line < operation->called; line++) {
            const struct operation *barrier = returning[line];
            if (barrier != NULL)
                floors[barrier->view] = later(floors[barrier->view], barrier->called);
        }
        operation->floor = operation->by_mount ? operation->called : floors[operation->view];
        if (is_barrier(operation))
            returning[operation->returned] = operation;
    }
    free(returning);
}

/* A member that a client gave up on may yet move the session to itself, which closes the client's
 * connection to another. */
static void follow_sessions(struct operations history, struct operations healings)
{
    size_t unsure_until[VIEW_LIMIT] = {0};
    for_each_operation (operation, history) {
        if (verb_is(operation, "give-up") && operation->disturbed)
            unsure_until[operation->view] = settled_after(healings, operation->called);
        operation->disturbed |= operation->called < unsure_until[operation->view];
    }
}

static void follow_reloads(struct operations history, struct operations healings)
{
    for_each_operation (reload, history) {
        if (!verb_is(reload, "reloaded"))
            continue;
        size_t from = 0;
        for_each_operation (healing, healings)
            from = healing->returned < reload->called ? healing->returned : from;
        size_t until = settled_after(healings, reload->called);
        for_each_operation (operation, history)
            operation->near_reload |= operation->called > from && operation->called < until &&
                                      hits(reload, operation->member);
    }
}

static uint64_t session_us(const struct operation *mend)
{
    return strtoull(mend->arguments[0], NULL, 10) * 1000;
}

void derive_promises(struct operations history)
{
    struct operations faults = {0};
    struct operations healings = {0};
    for_each_operation (operation, history)
        if (verb_is(operation, "hits") || verb_is(operation, "settle"))
            operations_add(verb_is(operation, "hits") ? &faults : &healings, operation);
    for_each_operation (fault, faults)
        fault->committed = settled_after(healings, fault->called);
    for_each_operation (operation, history) {
        if (verb_is(operation, "hits"))
            continue;
        for_each_operation (fault, faults)
            suffer(operation, fault);
        if (operation->outcome != OUTCOME_OK)
            operation->committed = NEVER;
        else if (operation->late)
            operation->committed = settled_after(healings, operation->returned);
        else
            operation->committed = operation->returned;
    }
    follow_sessions(history, healings);
    follow_reloads(history, healings);
    derive_floors(history);
    free(faults.items);
    free(healings.items);
}

void judge_outcomes(struct operations history)
{
    for_each_operation (operation, history) {
        enum outcome outcome = operation->outcome;
        if (outcome == OUTCOME_NONE || operation->returned_us > operation->called_us + HUNG_US)
            violation("an operation hung", operation, NULL);
        else if (outcome == OUTCOME_WRONG)
            violation("an error that no fault should cause", operation, NULL);
        else if (outcome != OUTCOME_OK && outcome != OUTCOME_REFUSED && !operation->disturbed)
            violation("an error on a member that no fault had hit", operation, NULL);
        else if (verb_is(operation, "hits") && operation->committed == NEVER)
            violation("no progress after a fault", operation, NULL);
    }
}

static void judge_cut_off(struct operations history, const struct operation *fault,
                          const struct operation *mend)
{
    for_each_operation (operation, history) {
        if (operation->called < fault->returned || operation->returned > mend->called ||
            !hits(fault, operation->member))
            continue;
        /* A sync needs no message while the member's read lease runs, and nor does a mount's read.
         */
        bool sync = is_barrier(operation) && verb_is(operation, "sync");
        uint64_t lease_us = sync || operation->by_mount ? READ_LEASE_US : session_us(mend);
        if (sync || succeeded_as(operation, reads, COUNT_OF(reads))) {
            if (operation->called_us > fault->returned_us + lease_us)
                violation("a member that was cut off served a read too late", operation, fault);
        } else if (is_barrier(operation)) {
            violation("a member that was cut off confirmed a change", operation, fault);
        }
    }
}

void judge_cut_offs(struct operations history)
{
    struct operations faults = {0};
    for_each_operation (operation, history) {
        if (verb_is(operation, "hits") && is_kind(operation, "cut-off"))
            operations_add(&faults, operation);
        if (!verb_is(operation, "mend"))
            continue;
        for_each_operation (fault, faults)
            judge_cut_off(history, fault, operation);
        faults.count = 0;
    }
    free(faults.items);
}

bool explains(const struct operation *change, const struct operation *witness)
{
    if (change == NULL || change->called > witness->returned)
        violation("saw what nobody had written", witness, change);
    else if (!may_be_applied(change))
        violation("saw a change that had failed", witness, change);
    else
        return true;
    return false;
}

void place_at(struct buffer *places, uint64_t number, const struct operation *change)
{
    buffer_put(places, slice_of(&(struct place){number, change}, sizeof(struct place)));
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

void judge_rising(const struct buffer *places)
{
    const struct place *each = (const void *)places->data;
    size_t count = places->length / sizeof *each;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++) {
            if (each[j].number > each[i].number &&
                each[j].change->committed < each[i].change->floor) {
                violation("a number was lower than one already reached", each[i].change,
                          each[j].change);
                break;
            }
        }
    }
}

void judge_places(struct buffer *places)
{
    struct place *each = (void *)places->data;
    size_t count = places->length / sizeof *each;
    if (count == 0)
        return;
    qsort(each, count, sizeof *each, compare_places);
    const struct operation *youngest = each[0].change;
    for (size_t i = 1; i < count; i++) {
        const struct operation *change = each[i].change;
        if (each[i].number == each[i - 1].number)
            violation("two changes got one number", change, each[i - 1].change);
        else if (change->committed < youngest->called)
            violation("a change is ordered after one that began later", change, youngest);
        if (change->called > youngest->called)
            youngest = change;
    }
    buffer_free(places);
}

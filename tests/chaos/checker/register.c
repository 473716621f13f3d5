/* A file that is overwritten, each time with a value of its own. It starts as "0", at version 0.
 *
 *   write VALUE            -> [VERSION]      echo VALUE, echo-lines VALUE: the same by a shell
 *   swap VALUE VERSION     -> [VERSION]      echo-swap, dd-swap: the same through an open file
 *   read                   -> VALUE [VERSION | torn]
 *   version                -> VERSION
 *
 * Since each read names its write, no search is needed. The history forces some writes before
 * others, and it is linearizable if those demands have no cycle. Each demand comes from a scale on
 * which one write was known at a point before another was still current. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/chaos/checker/index.h"
#include "tests/chaos/checker/promises.h"

/* The scales below VIEW_LIMIT are the views: what each has shown, by line. */
enum {
    SCALE_WRITES = VIEW_LIMIT, /* real time, against the start of a write */
    SCALE_READS,               /* real time, against the floor of a read */
    SCALE_VERSIONS,            /* in halves, for a draft that was overwritten and so got none */
    SCALE_COUNT
};

struct mark {
    size_t at;
    const struct operation *by; /* NULL if there is no mark */
};

struct write {
    const struct operation *operation;
    bool seen;
    bool has_version;
    size_t version;
    struct mark known[SCALE_COUNT];
    struct mark current[SCALE_COUNT];
    enum {
        UNVISITED,
        VISITING,
        VISITED
    } state;
};

static void note_known(struct write *write, size_t scale, size_t at, const struct operation *by)
{
    if (write->known[scale].by == NULL || at < write->known[scale].at)
        write->known[scale] = (struct mark){at, by};
}

static void note_current(struct write *write, size_t scale, size_t at, const struct operation *by)
{
    if (at >= write->current[scale].at)
        write->current[scale] = (struct mark){at, by};
}

static void note_half_version(struct write *write, size_t half, const struct operation *by)
{
    note_known(write, SCALE_VERSIONS, half, by);
    note_current(write, SCALE_VERSIONS, half, by);
}

static void note_version(struct write *write, size_t version, const struct operation *by)
{
    if (write->has_version && write->version != version)
        violation("one write has two versions", by, write->known[SCALE_VERSIONS].by);
    write->has_version = true;
    write->version = version;
    note_half_version(write, 2 * version, by);
}

/* A swap through an open file claims its version at the write, and commits at the close. */
static bool claims_version(const struct operation *operation)
{
    return verb_is(operation, "echo-swap") || verb_is(operation, "dd-swap");
}

static bool is_swap(const struct operation *operation)
{
    return verb_is(operation, "swap") || claims_version(operation);
}

static size_t expected_version(const struct operation *swap)
{
    return strtoul(swap->arguments[1], NULL, 10);
}

static void take_write(struct write *write, const struct operation *operation)
{
    write->operation = operation;
    note_current(write, SCALE_WRITES, operation->called, operation);
    if (operation->outcome != OUTCOME_OK)
        return;
    note_known(write, SCALE_WRITES, operation->returned, operation);
    note_known(write, SCALE_READS, operation->committed, operation);
    note_known(write, operation->view, operation->committed, operation);
    if (operation->result[0] != '\0')
        note_version(write, strtoul(operation->result, NULL, 10), operation);
}

/* The lines that a shell had written are published if its mount is lost before the rest. */
static bool may_be_torn(const struct operation *write)
{
    return verb_is(write, "echo-lines") && write->outcome != OUTCOME_OK && write->disturbed;
}

static void take_read(struct index *writes, const struct operation *read)
{
    struct slice rest = slice_text(read->result);
    struct write *write = index_find(writes, slice_cut(&rest, ' '));
    if (write != NULL && slice_is(rest, "torn")) {
        if (!may_be_torn(write->operation))
            violation("a read saw part of a value", read, write->operation);
    } else if (!explains(write == NULL ? NULL : write->operation, read) || write == NULL) {
        return;
    } else if (rest.length > 0) {
        note_version(write, strtoul(rest.data, NULL, 10), read);
    }
    write->seen = true;
    note_known(write, SCALE_WRITES, read->returned, read);
    note_known(write, SCALE_READS, read->returned, read);
    note_known(write, read->view, read->returned, read);
    note_current(write, SCALE_READS, read->floor, read);
    note_current(write, read->view, read->called, read);
}

static bool took_effect(const struct write *write)
{
    return write->seen || write->operation->outcome == OUTCOME_OK;
}

static void infer_version(struct write *write)
{
    const struct operation *swap = write->operation;
    if (!is_swap(swap) || !took_effect(write))
        return;
    if (write->seen || !is_drafted(swap))
        note_version(write, expected_version(swap) + 1, swap);
    else
        note_half_version(write, 2 * expected_version(swap) + 1, swap);
}

/* A rival may hold a claim and yet be refused at its close, but only because the successor has come
 * by then. Otherwise two swaps that were both wrongly refused would excuse each other. */
static bool may_have_claimed(const struct operation *rival, const struct operation *swap,
                             const struct operation *successor)
{
    return claims_version(rival) && rival->called < swap->returned &&
           expected_version(rival) == expected_version(swap) &&
           (rival->outcome != OUTCOME_REFUSED || successor->called < rival->returned);
}

/* A swap is refused only if the version has moved on, or another has claimed it. */
static void judge_refusal(const struct index *writes, const struct operation *swap)
{
    const struct operation *successor = NULL;
    for (size_t i = 0; i < writes->count; i++) {
        const struct write *write = writes->records[i];
        if (write->has_version && write->version == expected_version(swap) + 1)
            successor = write->operation;
    }
    if (successor == NULL || successor->called < swap->returned)
        return;
    for (size_t i = 0; i < writes->count; i++)
        if (may_have_claimed(((const struct write *)writes->records[i])->operation, swap,
                             successor))
            return;
    violation("a swap was refused at the right version", swap, successor);
}

/* A read of the version alone names no write, so it has no place in the order of the writes. */
static void judge_version_reads(struct operations operations)
{
    struct buffer places = {0};
    for_each_operation (operation, operations) {
        if (operation->outcome != OUTCOME_OK)
            continue;
        struct slice version = slice_text(operation->result);
        if (verb_is(operation, "read"))
            slice_cut(&version, ' ');
        if (is_swap(operation))
            place_at(&places, expected_version(operation) + 1, operation);
        else if (version.length > 0 && !slice_is(version, "torn"))
            place_at(&places, strtoull(version.data, NULL, 10), operation);
    }
    judge_rising(&places);
    buffer_free(&places);
}

static void judge_versions(const struct index *writes, const struct write *write)
{
    const struct operation *own = write->operation;
    size_t candidates = 0;
    for (size_t i = 0; i < writes->count; i++) {
        const struct write *other = writes->records[i];
        const struct operation *rival = other->operation;
        candidates += (may_be_applied(rival) || may_be_torn(rival)) &&
                      rival->called <= write->known[SCALE_READS].at;
        if (rival->called >= own->called || !took_effect(other))
            continue;
        if (is_swap(own) && is_swap(rival) && expected_version(own) == expected_version(rival))
            violation("two swaps won at one version", own, rival);
        else if (write->has_version && other->has_version && write->version == other->version)
            violation("two writes have one version", own, rival);
    }
    if (write->has_version && write->version >= candidates)
        violation("there are more versions than writes", write->known[SCALE_VERSIONS].by, NULL);
}

/* The scale that puts `first` before `second`, or SCALE_COUNT. */
static size_t forced_by(const struct write *first, const struct write *second)
{
    size_t scale = 0;
    while (scale < SCALE_COUNT &&
           (first->known[scale].by == NULL || first->known[scale].at >= second->current[scale].at))
        scale++;
    return scale;
}

static void show_demand(const struct write *first, const struct write *second)
{
    size_t scale = forced_by(first, second);
    char what[256];
    snprintf(what, sizeof what, "no order fits: %s must come before %s, by %s",
             first->operation->arguments[0], second->operation->arguments[0],
             scale == SCALE_VERSIONS ? "their versions"
             : scale < VIEW_LIMIT    ? "what one view showed"
                                     : "real time");
    violation(what, first->known[scale].by, second->current[scale].by);
}

/* Returns the write at which a cycle closes, while its steps are still to be shown. */
static const struct write *find_cycle(const struct index *writes, struct write *write)
{
    const struct write *closing = NULL;
    write->state = VISITING;
    for (size_t i = 0; i < writes->count && closing == NULL; i++) {
        struct write *before = writes->records[i];
        if (before == write || before->state == VISITED || !took_effect(before) ||
            forced_by(before, write) == SCALE_COUNT)
            continue;
        closing = before->state == VISITING ? before : find_cycle(writes, before);
        if (closing != NULL)
            show_demand(before, write);
    }
    write->state = VISITED;
    return closing == write ? NULL : closing;
}

void judge_register(struct operations operations)
{
    static const struct operation first = {.client = "the set-up",
                                           .workload = "register",
                                           .object = "",
                                           .verb = "write",
                                           .arguments = {"0", "", "", "", "", "", "", ""},
                                           .outcome = OUTCOME_OK,
                                           .result = "0"};
    struct index writes = {.record_size = sizeof(struct write)};
    struct write *initial = index_get(&writes, slice_text("0"));
    take_write(initial, &first);
    for (size_t view = 0; view < VIEW_LIMIT; view++)
        note_known(initial, view, 0, &first);

    for_each_operation (operation, operations)
        if (operation->arguments[0][0] != '\0')
            take_write(index_get(&writes, slice_text(operation->arguments[0])), operation);
    for_each_operation (operation, operations)
        if (verb_is(operation, "read") && operation->outcome == OUTCOME_OK)
            take_read(&writes, operation);
    for (size_t i = 0; i < writes.count; i++)
        infer_version(writes.records[i]);

    for (size_t i = 0; i < writes.count; i++) {
        struct write *write = writes.records[i];
        if (is_swap(write->operation) && write->operation->outcome == OUTCOME_REFUSED)
            judge_refusal(&writes, write->operation);
        if (!took_effect(write))
            continue;
        judge_versions(&writes, write);
        if (write->state == UNVISITED)
            find_cycle(&writes, write);
    }
    judge_version_reads(operations);
    index_free(&writes);
}

/* Elements that are only added: the names in a directory (a set), or the lines of a file that is
 * appended to (a log, which also has an order).
 *
 *   add ELEMENT        echo ELEMENT: the same by a shell's redirection to a new file
 *   read               -> ELEMENT...
 *   stat ELEMENT       of a set: refused if the name is not there
 *   size               -> BYTES, of a log */
#include <stdlib.h>

#include "tests/chaos/checker/index.h"
#include "tests/chaos/checker/promises.h"

struct element {
    const struct operation *add;
    size_t known;                /* the line by which it was committed */
    size_t shown_in[VIEW_LIMIT]; /* the line by which each view had it */
    const struct operation *last_read;
};

static bool is_read(const struct operation *operation)
{
    return verb_is(operation, "read") && operation->outcome == OUTCOME_OK;
}

static void take_add(struct element *element, const struct operation *add)
{
    element->add = add;
    element->known = add->committed;
    for (size_t view = 0; view < VIEW_LIMIT; view++)
        element->shown_in[view] = view == add->view ? add->committed : NEVER;
}

static void take_sighting(struct element *element, const struct operation *read)
{
    bool opened = element != NULL && is_drafted(element->add) && may_appear_empty(element->add);
    if (!opened && !explains(element == NULL ? NULL : element->add, read))
        return;
    if (element == NULL)
        return;
    if (element->last_read == read)
        violation("an element is there twice", read, element->add);
    element->last_read = read;
    element->known = earlier(element->known, read->returned);
    element->shown_in[read->view] = earlier(element->shown_in[read->view], read->returned);
}

/* Only reads that were called earlier can have returned before this one's floor or call. */
static void judge_absence(const struct element *element, const struct operation *read)
{
    if (element->known < read->floor)
        violation("a committed element is missing", read, element->add);
    else if (element->shown_in[read->view] < read->called)
        violation("a view went back in time", read, element->add);
}

static void judge_read(const struct index *elements, const struct operation *read,
                       struct slice shown)
{
    while (shown.length > 0)
        take_sighting(index_find(elements, slice_cut(&shown, ' ')), read);
    for (size_t i = 0; i < elements->count; i++) {
        const struct element *element = elements->records[i];
        if (element->last_read != read)
            judge_absence(element, read);
    }
}

static void judge_stat(const struct index *elements, const struct operation *stat)
{
    struct element *element = index_find(elements, slice_text(stat->arguments[0]));
    if (stat->outcome == OUTCOME_OK)
        take_sighting(element, stat);
    else if (stat->outcome == OUTCOME_REFUSED && element != NULL)
        judge_absence(element, stat);
}

/* A size stands for the lines that fill it. In `lines` a space stands for each newline but the
 * last. */
static void judge_size(const struct index *elements, const struct operation *size,
                       struct slice lines)
{
    size_t bytes = strtoul(size->result, NULL, 10);
    size_t length = bytes > 0 ? bytes - 1 : 0;
    if (bytes > 0 && length != lines.length && (length > lines.length || lines.data[length] != ' '))
        violation("a size is not at the end of a line", size, NULL);
    else
        judge_read(elements, size, slice_of(lines.data, length));
}

/* `lines` is the whole of a log. */
static struct index judge_elements(struct operations operations, struct slice lines)
{
    struct index elements = {.record_size = sizeof(struct element)};
    for_each_operation (add, operations) {
        if (!verb_is(add, "add") && !is_drafted(add))
            continue;
        take_add(index_get(&elements, slice_text(add->arguments[0])), add);
        if (add->outcome == OUTCOME_REFUSED)
            violation("a new name was refused", add, NULL);
    }
    for_each_operation (read, operations) {
        if (is_read(read))
            judge_read(&elements, read, slice_text(read->result));
        else if (verb_is(read, "stat"))
            judge_stat(&elements, read);
        else if (verb_is(read, "size") && read->outcome == OUTCOME_OK)
            judge_size(&elements, read, lines);
    }
    return elements;
}

void judge_set(struct operations operations)
{
    struct index elements = judge_elements(operations, slice_text(""));
    index_free(&elements);
}

void judge_log(struct operations operations)
{
    const struct operation *longest = NULL;
    for_each_operation (read, operations) {
        if (!is_read(read))
            continue;
        size_t length = strlen(read->result);
        size_t most = longest == NULL ? 0 : strlen(longest->result);
        if (longest != NULL && strncmp(read->result, longest->result, earlier(length, most)) != 0)
            violation("two reads disagree on the order of lines", read, longest);
        if (length >= most)
            longest = read;
    }
    struct slice lines = slice_text(longest == NULL ? "" : longest->result);
    struct index elements = judge_elements(operations, lines);
    struct buffer places = {0};
    uint64_t line = 0;
    for (struct slice rest = lines; rest.length > 0;) {
        const struct element *element = index_find(&elements, slice_cut(&rest, ' '));
        if (element != NULL)
            place_at(&places, line++, element->add);
    }
    judge_places(&places);
    index_free(&elements);
}

/* Sequential names, as unique ids and as a queue.
 *
 *   next                   -> NUMBER
 *
 *   put VALUE              echo VALUE: the same by a shell
 *   take NUMBER VALUE      deletes the task, which it has just read; refused if it is gone
 *   list                   -> task-NUMBER...
 *   left NUMBER VALUE      a task that is still there at the end */
#include <stdlib.h>

#include "tests/chaos/checker/index.h"
#include "tests/chaos/checker/promises.h"

struct task {
    const struct operation *put;
    const struct operation *found; /* the first to see it */
    const struct operation *taken;
    const struct operation *left;
    const struct operation *maybe_taken; /* the first take that may have been applied */
    const struct operation *last_listing;
};

void judge_ids(struct operations operations)
{
    struct buffer places = {0};
    for_each_operation (next, operations)
        if (verb_is(next, "next") && next->outcome == OUTCOME_OK)
            place_at(&places, strtoull(next->result, NULL, 10), next);
    judge_places(&places);
}

static bool names_a_task(const struct operation *operation)
{
    return verb_is(operation, "take") || verb_is(operation, "left");
}

static void take_sighting(struct task *task, const struct operation *operation)
{
    if (task->found == NULL)
        task->found = operation;
    else if (strcmp(task->found->arguments[0], operation->arguments[0]) != 0)
        violation("one put made two tasks", operation, task->found);
    if (verb_is(operation, "left")) {
        task->left = operation;
        return;
    }
    if (task->maybe_taken == NULL && may_be_applied(operation))
        task->maybe_taken = operation;
    if (operation->outcome != OUTCOME_OK)
        return;
    if (task->taken != NULL)
        violation("a task was taken twice", operation, task->taken);
    task->taken = operation;
}

static void judge_task(const struct task *task)
{
    bool existed = task->found != NULL || task->put->outcome == OUTCOME_OK;
    if (task->taken != NULL && task->left != NULL)
        violation("a task that was taken is still there", task->left, task->taken);
    else if (existed && task->maybe_taken == NULL && task->left == NULL)
        violation("a task was lost", task->put, task->found);
}

/* `numbered` holds a pointer to each task that was found, by its number. */
static void judge_listing(const struct index *numbered, const struct operation *list)
{
    for (struct slice rest = slice_text(list->result); rest.length > 0;) {
        struct slice number = slice_cut(&rest, ' ');
        slice_cut(&number, '-');
        struct task **task = index_find(numbered, number);
        if (task == NULL || !explains((*task)->put, list))
            continue;
        (*task)->last_listing = list;
        if ((*task)->taken != NULL && (*task)->taken->committed < list->floor)
            violation("a listing shows a task that was taken", list, (*task)->taken);
    }
    for (size_t i = 0; i < numbered->count; i++) {
        const struct task *task = *(struct task **)numbered->records[i];
        if (task->last_listing != list && task->put->committed < list->floor &&
            (task->maybe_taken == NULL || task->maybe_taken->called > list->returned))
            violation("a listing lacks a task", list, task->put);
    }
}

void judge_queue(struct operations operations)
{
    struct index tasks = {.record_size = sizeof(struct task)};
    for_each_operation (put, operations)
        if (verb_is(put, "put") || verb_is(put, "echo"))
            ((struct task *)index_get(&tasks, slice_text(put->arguments[0])))->put = put;
    for_each_operation (operation, operations) {
        if (!names_a_task(operation))
            continue;
        struct task *task = index_find(&tasks, slice_text(operation->arguments[1]));
        if (explains(task == NULL ? NULL : task->put, operation) && task != NULL)
            take_sighting(task, operation);
    }
    for_each_operation (take, operations) {
        const struct task *task = index_find(&tasks, slice_text(take->arguments[1]));
        if (task != NULL && take->outcome == OUTCOME_REFUSED &&
            (task->maybe_taken == NULL || task->maybe_taken->called > take->returned))
            violation("a task was gone that nobody had taken", take, task->maybe_taken);
    }
    struct index numbered = {.record_size = sizeof(struct task *)};
    struct buffer places = {0};
    for (size_t i = 0; i < tasks.count; i++) {
        struct task *task = tasks.records[i];
        judge_task(task);
        if (task->found == NULL)
            continue;
        place_at(&places, strtoull(task->found->arguments[0], NULL, 10), task->put);
        *(struct task **)index_get(&numbered, slice_text(task->found->arguments[0])) = task;
    }
    judge_places(&places);
    for_each_operation (list, operations)
        if (verb_is(list, "list") && list->outcome == OUTCOME_OK)
            judge_listing(&numbered, list);
    index_free(&numbered);
    index_free(&tasks);
}

/* checker HISTORY: prints each broken promise and a count of the outcomes. Exits with 1 if a
 * promise is broken, and with 2 if the history cannot be read. */
#include <stdio.h>
#include <stdlib.h>

#include "cluster/base/text.h"
#include "engine/base/check.h"
#include "tests/chaos/checker/index.h"
#include "tests/chaos/checker/promises.h"

#define HISTORY_BYTES_LIMIT ((size_t)4 << 30)

static const struct workload {
    const char *name;
    void (*judge)(struct operations operations); /* NULL if the outcomes are all there is to it */
} workloads[] = {
    {"register", judge_register},
    {"set", judge_set},
    {"log", judge_log},
    {"queue", judge_queue},
    {"ids", judge_ids},
    {"counter", judge_counter},
    {"exclusion", judge_exclusion},
    {"watch", judge_watch},
    {"tree", NULL},
    {"fault", NULL},
    {"healing", NULL},
};

/* Returns how many operations were the workload's. */
static size_t judge_workload(const struct workload *workload, struct operations history)
{
    struct index objects = {.record_size = sizeof(struct operations)};
    size_t outcomes[OUTCOME_WRONG + 1] = {0};
    size_t count = 0;
    size_t late = 0;
    for_each_operation (operation, history) {
        if (strcmp(operation->workload, workload->name) != 0)
            continue;
        operations_add(index_get(&objects, slice_text(operation->object)), operation);
        outcomes[operation->outcome]++;
        late += operation->late && operation->outcome == OUTCOME_OK;
        count++;
    }
    for (size_t i = 0; i < objects.count; i++) {
        struct operations *object = objects.records[i];
        if (workload->judge != NULL)
            workload->judge(*object);
        free(object->items);
    }
    index_free(&objects);
    if (count > 0)
        printf("%-10s %8zu ok (%zu perhaps late), %zu refused, %zu failed, %zu unknown\n",
               workload->name, outcomes[OUTCOME_OK], late, outcomes[OUTCOME_REFUSED],
               outcomes[OUTCOME_FAILED], outcomes[OUTCOME_UNKNOWN]);
    return count;
}

int main(int count, char **words)
{
    struct buffer text = {0};
    struct failure failure = {"usage: checker HISTORY"};
    if (count != 2 || !text_read(words[1], HISTORY_BYTES_LIMIT, &text, &failure)) {
        fprintf(stderr, "%s\n", failure.message);
        return 2;
    }
    struct operations history = history_parse(text.data);
    derive_promises(history);
    judge_outcomes(history);
    judge_cut_offs(history);
    size_t judged = 0;
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        judged += judge_workload(&workloads[i], history);
    size_t violations = violations_summarize();
    printf("%zu of %zu operations judged, %zu violations\n", judged, history.count, violations);

    for_each_operation (operation, history)
        free(operation);
    free(history.items);
    buffer_free(&text);
    if (judged == 0 || judged < history.count)
        return 2;
    return violations > 0;
}

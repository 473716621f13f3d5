#include "engine/state/rivals.h"

#include <stdlib.h>

#include "engine/base/check.h"

static struct slice name_of(const struct draft *draft)
{
    return draft->op.kind == OP_CREATE ? draft->op.target.path : slice_of("", 0);
}

static uint64_t hash_of(const struct tree *tree, uint64_t node, struct slice name)
{
    return slice_hash(name, tree->seed + node);
}

struct rivals *rivals_find(const struct tree *tree, uint64_t node, struct slice name)
{
    if (tree->rivals.count == 0)
        return NULL;
    table_for_hash (link, &tree->rivals, hash_of(tree, node, name)) {
        struct rivals *rivals = CONTAINER_OF(link, struct rivals, link);
        const struct hold *first = rival_of(rivals->drafts.next);
        if (first->node == node && slice_equal(name_of(first->draft), name))
            return rivals;
    }
    return NULL;
}

bool draft_is_claim(const struct draft *draft)
{
    const struct op *op = &draft->op;
    if (op->kind == OP_CREATE)
        return op->life == LIFE_EPHEMERAL || !(op->flags & OP_OVERWRITE);
    return op->flags & OP_VERSIONED;
}

void rivals_join(struct tree *tree, struct hold *hold)
{
    struct draft *draft = hold->draft;
    if (draft == NULL || draft->superseded || draft->op.kind == OP_STAGE ||
        (draft->op.kind == OP_CREATE && (draft->op.flags & OP_SEQUENTIAL)))
        return;
    struct rivals *rivals = rivals_find(tree, hold->node, name_of(draft));
    if (rivals == NULL) {
        rivals = allocate(sizeof *rivals);
        list_init(&rivals->drafts);
        table_insert(&tree->rivals, &rivals->link, hash_of(tree, hold->node, name_of(draft)));
    }
    draft->hold = hold;
    list_append(draft_is_claim(draft) ? rivals->drafts.next : &rivals->drafts, &draft->in_rivals);
    rivals->count++;
    rivals->sifted = (struct sifting){0};
}

void rivals_leave(struct tree *tree, struct hold *hold)
{
    struct draft *draft = hold->draft;
    if (draft == NULL || !list_is_linked(&draft->in_rivals))
        return;
    struct rivals *rivals = rivals_find(tree, hold->node, name_of(draft));
    list_remove(&draft->in_rivals);
    if (--rivals->count > 0)
        return;
    table_remove(&tree->rivals, &rivals->link);
    free(rivals);
}

static int compare_ages(const void *a, const void *b)
{
    uint64_t first = (*(struct hold *const *)a)->zxid;
    uint64_t second = (*(struct hold *const *)b)->zxid;
    return (first > second) - (first < second);
}

void rivals_sort(struct rivals *rivals)
{
    struct hold **holds = allocate(rivals->count * sizeof(struct hold *));
    for (size_t i = 0; i < rivals->count; i++)
        holds[i] = rival_of(list_pop(&rivals->drafts));
    qsort((void *)holds, rivals->count, sizeof(struct hold *), compare_ages);
    for (size_t i = 0; i < rivals->count; i++)
        list_append(&rivals->drafts, &holds[i]->draft->in_rivals);
    free((void *)holds);
}

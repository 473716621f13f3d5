/* ZooKeeper numbers a sequential node by the children that its directory has ever had, so in a copy
 * of a queue the counter is behind the names. Nothing but making children raises it. So before such
 * a directory gets a sequential node, children are made and deleted there, many to a request, until
 * the counter is past every name. If that would take too long, the node is refused.
 *
 * To choose a higher name here would be quicker, but wrong: the ensemble's other clients would
 * still get low numbers, and so would the mounts once the high names had gone. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/base/report.h"
#include "cluster/remote/internal.h"
#include "cluster/remote/limits.h"
#include "engine/path.h"

/* The highest numbered name that a directory has had, which spares most plans a look at all of its
 * children. Its key is the directory's id. */
struct highest_name {
    struct table_link link;
    uint64_t next; /* the number after it */
    uint64_t node; /* which may have gone, or have another name by now */
    bool reported;
};

/* A directory as the steps so far will leave it. Its key is a hash of its path. */
struct tally {
    struct table_link link;
    struct slice path;
    const struct node *directory; /* NULL if one of those steps makes it */
    uint64_t counter;
    uint64_t next; /* the number after the names that those steps make */
};

/* 0 if the name has no number. */
static uint64_t number_after(struct slice name)
{
    uint64_t number;
    return path_number_of(name, &number) ? number + 1 : 0;
}

static struct highest_name *find_highest(const struct remote *remote, const struct node *directory)
{
    struct table_link *link = table_find(&remote->highest_names, directory->id);
    return link != NULL ? CONTAINER_OF(link, struct highest_name, link) : NULL;
}

static void note_name(struct remote *remote, const struct node *node)
{
    uint64_t next = number_after(node_name(node));
    if (next == 0)
        return;
    struct highest_name *highest = find_highest(remote, node->parent);
    if (highest == NULL) {
        highest = allocate(sizeof *highest);
        table_insert(&remote->highest_names, &highest->link, node->parent->id);
    }
    if (next >= highest->next)
        *highest = (struct highest_name){highest->link, next, node->id, false};
}

static void forget_highest(struct remote *remote, struct highest_name *highest)
{
    if (highest != NULL)
        table_remove(&remote->highest_names, &highest->link);
    free(highest);
}

void sequence_note(struct remote *remote, const struct change *change)
{
    if (change->kind == CHANGE_CREATED || change->kind == CHANGE_RENAMED)
        note_name(remote, change->node);
    else if (change->kind == CHANGE_DELETED)
        forget_highest(remote, find_highest(remote, change->node));
}

void sequences_free(struct remote *remote)
{
    table_for_each (link, &remote->highest_names)
        forget_highest(remote, CONTAINER_OF(link, struct highest_name, link));
    table_free(&remote->highest_names);
}

/* The directory's highest name, unless `counter` is past all of them. */
static struct highest_name *find_ahead(struct remote *remote, const struct node *directory,
                                       uint64_t counter)
{
    struct highest_name *highest = directory != NULL ? find_highest(remote, directory) : NULL;
    if (highest == NULL || highest->next <= counter)
        return NULL;
    const struct node *node = tree_node(remote->tree, highest->node);
    if (node == NULL || node->parent != directory ||
        number_after(node_name(node)) != highest->next) {
        highest->next = 0;
        size_t cursor = 0;
        while ((node = tree_next_child(remote->tree, directory, &cursor)) != NULL)
            note_name(remote, node);
    }
    return highest->next > counter ? highest : NULL;
}

static struct tally *need_tally(const struct remote *remote, struct table *tallies,
                                struct slice path)
{
    uint64_t hash = slice_hash(path, (uintptr_t)tallies);
    table_for_hash (link, tallies, hash) {
        struct tally *tally = CONTAINER_OF(link, struct tally, link);
        if (slice_equal(tally->path, path))
            return tally;
    }
    struct tally *tally = allocate(sizeof *tally);
    struct node_stat stat = {0};
    tally->path = path;
    tally->directory = remote_path_find(remote, path).node;
    if (tally->directory != NULL)
        tree_stat(remote->tree, tally->directory, &stat);
    tally->counter = sequence_of(&stat);
    table_insert(tallies, &tally->link, hash);
    return tally;
}

static void count_creation(const struct remote *remote, struct table *tallies, struct tally *parent,
                           const struct step *step)
{
    struct slice path = buffer_slice(&step->path);
    parent->counter++;
    if (step->sequential || !step->leaves)
        return;
    parent->next = MAX(parent->next, number_after(remote_path_name(path)));
    /* It may take the place of a directory that an earlier step deletes. */
    struct tally *own = need_tally(remote, tallies, path);
    *own = (struct tally){own->link, own->path, NULL, 0, 0};
}

static void plan_raise(const struct remote *remote, struct plan *plan, const struct node *directory,
                       uint64_t gap, size_t op)
{
    struct buffer path = {0};
    remote_path_put(remote, &path, directory, slice_text(PASSING_NAME));
    plan_free(plan);
    plan->partial = true;
    plan->unguarded = true;
    for (; gap > 0 && plan->operations.length < REMOTE_RAISE_BYTES; gap--)
        plan_pass_through(remote, plan, buffer_slice(&path));
    for (size_t i = 0; i < plan_step_count(plan); i++)
        plan_steps(plan)[i].op = op;
    buffer_free(&path);
}

static void report_gap(const struct remote *remote, const struct tally *tally,
                       struct highest_name *highest)
{
    if (highest->reported)
        return;
    highest->reported = true;
    report(REPORT_WARNING,
           "@seq is refused in %.*s: the ensemble's counter there is %" PRIu64 ", more than %d "
           "behind the name %.*s; move the numbered names to a new directory, each to PREFIX@seq",
           SLICE_FORMAT(tally->path), tally->counter, REMOTE_SEQUENCE_GAP,
           SLICE_FORMAT(node_name(tree_node(remote->tree, highest->node))));
}

/* False if a sequential node would now get too low a number. The plan is then another one. */
static bool check_counter(struct remote *remote, struct plan *plan, const struct tally *tally,
                          size_t op)
{
    struct highest_name *highest = find_ahead(remote, tally->directory, tally->counter);
    uint64_t next = MAX(tally->next, highest != NULL ? highest->next : 0);
    plan->unguarded = true;
    if (next <= tally->counter)
        return true;
    if (tally->directory != NULL && next - tally->counter <= REMOTE_SEQUENCE_GAP) {
        plan_raise(remote, plan, tally->directory, next - tally->counter, op);
        return false;
    }
    if (highest != NULL && highest->next == next)
        report_gap(remote, tally, highest);
    plan->error = ERROR_EXHAUSTED;
    plan->failed = op;
    return false;
}

void sequence_catch_up(struct remote *remote, struct plan *plan)
{
    struct table tallies = {0};
    for (size_t i = 0; i < plan_step_count(plan); i++) {
        const struct step *step = &plan_steps(plan)[i];
        if (step->event != ENTRY_CREATED)
            continue;
        struct tally *tally =
            need_tally(remote, &tallies, remote_path_parent(buffer_slice(&step->path)));
        if (step->sequential && !check_counter(remote, plan, tally, step->op))
            break;
        count_creation(remote, &tallies, tally, step);
    }
    table_for_each (link, &tallies) {
        table_remove(&tallies, link);
        free(CONTAINER_OF(link, struct tally, link));
    }
    table_free(&tallies);
}

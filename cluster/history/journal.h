/* Turns the changes of a replay into the entries that a question asks for. It follows the
 * question's path and not a node, as a watcher does. */
#pragma once

#include "cluster/history/author.h"
#include "cluster/history/rights.h"

/* Set the first five fields, and zero the rest. */
struct journal {
    const struct question *question;
    struct rights *rights;
    struct answer_writer *writer;
    struct replay replay; /* set its `past` */

    size_t top_depth;
    struct authorship authorship;
    struct table copies; /* of the nodes within the path, if values are asked for */
    struct table locks;  /* those that were asked for during this replay */
    uint64_t lock_count; /* in the tree, after the last record */
    uint64_t opened_in;  /* the last record that may have given the inquirer new rights */
    struct buffer path;
    struct buffer from;
    struct buffer acls[2];
};

/* Loads the base's tree. From then on, what `replay` applies is written down. False as for
 * replay_open. */
bool journal_open(struct journal *journal, size_t base);
void journal_close(struct journal *journal); /* it cannot be opened again */

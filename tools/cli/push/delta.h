/* The operations that turn a subtree as it is into the subtree as it should be (pairs.h). Each has
 * a condition, and each node that stays as it is gets a check. So the whole step fails if any of
 * those nodes has changed meanwhile. */
#pragma once

#include "engine/txn.h"
#include "tools/cli/push/pairs.h"

struct delta_op {
    const struct pair *pair;
    enum op_type kind;
    size_t start; /* of its operation, in the delta's `bytes` */
    size_t length;
    bool early; /* it makes nothing grow, so it goes first and leaves room within a quota */
};

/* Set the first four fields, and zero the rest. */
struct delta {
    struct pairs *pairs;
    bool deletes; /* what is not wanted */
    bool times;   /* a file that differs only in its mtime differs */
    bool exact;   /* the wanted nodes come from the tree: they have ACLs, lives and counters */

    bool superuser;
    struct buffer path;
    struct buffer bytes;
    VECTOR(struct delta_op) steps;
    size_t changes; /* steps that are no checks */
    size_t adopted; /* new nodes that cannot have their old owner */
};

/* Exits with a message if there is no way. */
void delta_make(struct delta *delta);

/* Makes the delta and commits it, prints the zxid, and returns an exit status. With `only_list`, it
 * prints a line for each change in place of that. */
int delta_carry_out(struct delta *delta, bool only_list);

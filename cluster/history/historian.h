/* Asking a service about the past, or for a subtree at one instant. A question (question.h) is
 * bytes in, and its answer (answer.h) is a stream of bytes out, so that any link can carry both.
 * Every refusal is part of the answer. The answer covers all that was committed before the
 * question.
 *
 * Everything runs on the loop's thread, and nothing here blocks it. */
#pragma once

#include <sys/types.h>

#include "engine/acl.h"

struct inquirer {
    /* Its first identity is the account whose queries are counted together. */
    struct caller caller;
    struct slice root; /* an absolute path; the answer tells of nothing outside it */
};

struct historian;

/* A question that is being answered. The historian owns it. */
struct query {
    const struct historian *historian;
    /* The asker sets these. After a read has found nothing, this is called once there is more. */
    void (*readable)(void *context);
    void *context;
};

struct historian {
    /* Copies what it needs. */
    struct query *(*ask)(struct historian *historian, const struct inquirer *inquirer,
                         struct slice question);
    /* Returns the count, 0 at the end, or -1 if there is nothing yet. */
    ssize_t (*read)(struct query *query, char *to, size_t most);
    /* Call it once for each query, answered or not, and before the service closes. */
    void (*end)(struct query *query);
};

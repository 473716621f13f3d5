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
    /* For a client mount, the id of the directory that "/" stands for, and then its account. The
     * answer tells of nothing outside it. Otherwise 0. */
    uint64_t top;
    /* If not 0, there is no question. The answer is a whole copy of that subtree, as it is now, for
     * the client with this session. The asker limits how many it has at once. */
    uint64_t copy_for;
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

/* What the clients of a chaos run did. All of them append to one file, a line before each operation
 * and a line after it, so line numbers order events and no clock is trusted for that:
 *
 *   MICROSECONDS CLIENT DOOR WORKLOAD/OBJECT VERB ARGUMENT...
 *   MICROSECONDS CLIENT OUTCOME RESULT...
 *
 * DOOR is mN for member N's mount, pN for its ZooKeeper port, or - for the script that makes the
 * faults. A client mount has a number of its own, and is judged as a member. The script records:
 *
 *   fault/KIND hits MEMBER...     around each fault
 *   healing/all mend SESSION_MS   around the end of all partitions
 *   healing/all reloaded MEMBER   before a settle, if it has installed a snapshot since the last
 *   healing/all settle            once all is mended, around its wait for each client to succeed
 *
 * A protocol client records "tree/all give-up" after it has failed to connect to a member. */
#pragma once

#include "engine/base/buffer.h"

#define NEVER SIZE_MAX
#define ARGUMENT_LIMIT 16
#define VIEW_LIMIT 32

enum outcome {
    OUTCOME_NONE, /* the call never returned */
    OUTCOME_OK,
    OUTCOME_REFUSED, /* by the tree's rules, such as for a version: never applied */
    OUTCOME_FAILED,  /* no quorum, no room or fenced: never applied */
    OUTCOME_UNKNOWN, /* may be applied, at any later time */
    OUTCOME_WRONG,   /* an error that nothing should cause */
};

struct operation {
    const char *client;
    const char *workload;
    const char *object;
    const char *verb;
    const char *arguments[ARGUMENT_LIMIT]; /* "" where there is none */
    enum outcome outcome;
    const char *result;
    size_t called; /* line numbers */
    size_t returned;
    uint64_t called_us;
    uint64_t returned_us;
    unsigned member;
    bool by_mount;
    /* Time never goes back within a view: a mount with all its users, or one protocol client. */
    size_t view;

    /* These follow from the rest of the history: see promises.h. */
    bool disturbed;   /* a fault had hit its member, and was not yet settled */
    bool near_reload; /* its member caught up from a snapshot between the same two settlings */
    bool late;        /* a shell's write that may have stayed a draft for a while */
    size_t committed; /* the line by which it must have taken effect, or NEVER */
    size_t floor;     /* it must see all that was committed before this line */
};

/* Borrowed pointers, in the order of the calls. */
struct operations {
    struct operation **items;
    size_t count;
};

#define for_each_operation(each, all)                                                            \
    for (struct operation **each##_at = (all).items, *(each);                                    \
         each##_at != NULL && each##_at < (all).items + (all).count && ((each) = *each##_at, 1); \
         each##_at++)

void operations_add(struct operations *operations, struct operation *operation);

/* Cuts `text` into the strings that the operations borrow. The caller frees each and the array. */
struct operations history_parse(char *text);

bool verb_is(const struct operation *operation, const char *verb);
bool may_be_applied(const struct operation *operation);

/* Reports a broken promise, with the operations that show it. `other` may be NULL. The text
 * before any colon is its kind. */
void violation(const char *what, const struct operation *operation, const struct operation *other);

/* Prints how many there were of each kind, and returns their sum. */
size_t violations_summarize(void);

static inline size_t earlier(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t later(size_t a, size_t b)
{
    return a > b ? a : b;
}

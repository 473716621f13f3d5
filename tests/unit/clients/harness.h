/* A gateway over one tree, with no cluster and no network. The tree has /team, with a key and a
 * read-only key, and beside it /secret, all of whose names and values contain that word.
 *
 * It checks by itself, at each step, that no client changes or is sent anything from outside. */
#pragma once

#include "cluster/gateway/gateway.h"
#include "cluster/gateway/protocol.h"
#include "cluster/history/historian.h"
#include "engine/base/vector.h"

#define HARNESS_KEY 7
#define HARNESS_READ_ONLY_KEY 8
#define HARNESS_PASSWORD "sixteen letters."

struct harness_job {
    struct request *request;
    struct buffer txn; /* empty for a barrier */
};

struct harness {
    struct service service;
    struct historian historian;
    struct query query;
    struct tree *tree;
    struct gateway *gateway;
    uint64_t now;
    uint64_t top;
    uint64_t member_session;
    VECTOR(struct harness_job) jobs;
    struct result result; /* of the last transaction */
};

struct harness_line {
    struct visitor *visitor; /* NULL once the gateway has closed it */
    struct buffer heard;     /* each message, counted */
    size_t arriving;         /* what the gateway is told */
};

void harness_start(struct harness *harness);
void harness_end(struct harness *harness);

/* As a member's superuser, and as any transaction says. */
enum error harness_apply(struct harness *harness, struct op op);
enum error harness_apply_txn(struct harness *harness, const struct txn *txn);

/* Opens a link, greets with `session` to resume, and settles. */
void harness_connect(struct harness *harness, struct harness_line *line, uint64_t key,
                     uint64_t session);
void harness_send(struct harness_line *line, struct parcel parcel);
void harness_hang_up(struct harness_line *line);

/* Applies what was submitted, and flushes the gateway. */
void harness_settle(struct harness *harness);

/* A hash of the nodes at and below `top`, but for those at and below `except`, and of their holds.
 * It is the same in a copy. */
uint64_t harness_fingerprint(const struct tree *tree, const struct node *top,
                             const struct node *except);

/* Any kind of operation, with ids, paths and flags from anywhere. */
struct op harness_random_op(const struct harness *harness, unsigned *seed);

/* A gateway over one tree, with no cluster and no network. The tree has /team, with a key and a
 * read-only key, and beside it /secret, all of whose names and values contain that word.
 *
 * It checks by itself, at each step, that no client changes or is sent anything from outside. */
#pragma once

#include "cluster/gateway/gateway.h"
#include "cluster/gateway/protocol.h"
#include "cluster/history/historian.h"
#include "engine/base/vector.h"

#define RIG_KEY 7
#define RIG_READ_ONLY_KEY 8
#define RIG_PASSWORD "sixteen letters."

struct rig_job {
    struct request *request;
    struct buffer txn; /* empty for a barrier */
};

struct rig {
    struct service service;
    struct historian historian;
    struct query query;
    struct tree *tree;
    struct gateway *gateway;
    uint64_t now;
    uint64_t top;
    uint64_t member_session;
    VECTOR(struct rig_job) jobs;
    struct result result; /* of the last transaction */
};

struct rig_line {
    struct visitor *visitor; /* NULL once the gateway has closed it */
    struct buffer heard;     /* each message, counted */
};

void rig_start(struct rig *rig);
void rig_end(struct rig *rig);

/* As a member's superuser, and as any transaction says. */
enum error rig_apply(struct rig *rig, struct op op);
enum error rig_apply_txn(struct rig *rig, const struct txn *txn);

/* Opens a link, greets with `session` to resume, and settles. */
void rig_connect(struct rig *rig, struct rig_line *line, uint64_t key, uint64_t session);
void rig_send(struct rig_line *line, struct parcel parcel);
void rig_hang_up(struct rig_line *line);

/* Applies what was submitted, and flushes the gateway. */
void rig_settle(struct rig *rig);

/* A hash of the nodes at and below `top`, but for those at and below `except`, and of their holds.
 * It is the same in a copy. */
uint64_t rig_fingerprint(const struct tree *tree, const struct node *top,
                         const struct node *except);

/* Any kind of operation, with ids, paths and flags from anywhere. */
struct op rig_random_op(const struct rig *rig, unsigned *seed);

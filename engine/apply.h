/* Changing the tree: committed records go in, in order, and each request takes effect exactly once.
 *
 * Every start of a member is a new incarnation of its origin. It commits request 0, which attaches
 * it, and then numbers its requests from 1. Only the attached incarnation's next number is applied,
 * so a member may send everything unanswered again at any time. Results are kept, in snapshots too,
 * until the origin acknowledges them. Any bytes at all are safe to apply. */
#pragma once

#include "engine/base/reader.h"
#include "engine/copies.h"
#include "engine/tree.h"
#include "engine/txn.h"

struct envelope {
    uint32_t origin; /* a member id; 0 for the leader's own proposals, which are not numbered */
    uint64_t incarnation;  /* any number that this origin has not used before */
    uint64_t number;       /* 0 attaches, and has no transaction; attaching twice does no harm */
    uint64_t acknowledged; /* results up to this number may be forgotten */
    enum error refusal;    /* if set, the number is used up with this result and no transaction */
};

void envelope_encode(struct buffer *bytes, const struct envelope *envelope);
void envelope_decode(struct reader *reader, struct envelope *envelope);

/* Applies one encoded transaction at `time`, in ms since 1970. Returns its result, good until the
 * tree next changes, or NULL if the request is a repeat, out of turn or of another incarnation. */
const struct result *tree_apply(struct tree *tree, uint64_t zxid, int64_t time,
                                const struct envelope *envelope, struct slice txn);

/* No less than what the transaction would copy into drafts if it were the next record. This runs it
 * as a trial, which changes nothing that is replicated, but spoils the last result. */
struct copies tree_rehearse(struct tree *tree, const struct txn *txn);

/* Notes a record that holds no transaction. */
void tree_advance(struct tree *tree, uint64_t zxid);

/* Opens the root to everyone, as ZooKeeper's is, leaving its stat alone. For a tree's founding. If
 * it is `sticky`, nobody can take away what a mount's user has made in it. */
void tree_open_root(struct tree *tree, bool sticky);

/* Sets /zookeeper/config, which no transaction may write. */
void tree_set_config(struct tree *tree, uint64_t zxid, int64_t time, struct slice text);

/* For a tree that starts a new cluster: ends every session as of `zxid`, and forgets all origins.
 */
void tree_end_sessions(struct tree *tree, uint64_t zxid, int64_t time);

/* The number that the origin's next request must have, or 0 if this incarnation is not attached. */
uint64_t tree_next_request(const struct tree *tree, uint64_t origin, uint64_t incarnation);

/* Calls `visit` with each result that the origin has not acknowledged, oldest first. */
void tree_each_result(const struct tree *tree, uint64_t origin,
                      void (*visit)(void *context, uint64_t number, const struct result *result),
                      void *context);

void result_encode(struct buffer *bytes, const struct result *result);

/* Reads one result, whose operations are kept in `storage`. */
void result_decode(struct reader *reader, struct result *result, struct buffer *storage);

/* Looks at up to `effort` TTL and container nodes, going on from where the last call stopped, and
 * calls `visit` with the id of each that is due for OP_REAP. This changes nothing replicated. */
void tree_each_due(struct tree *tree, int64_t time, size_t effort,
                   void (*visit)(void *context, uint64_t node), void *context);

/* Copying an ensemble's tree, to found a cluster on it. The tree is read as a mount reads it, and
 * then compared with the ensemble once more, since a new ACL raises no event. */
#pragma once

#include "cluster/remote/ensemble.h"
#include "engine/tree.h"

struct copy_options {
    const struct ensemble *ensemble;
    bool allow_changes; /* to persistent nodes, while they are read */
    /* Called now and then, with the number of nodes that this pass has looked at. */
    void (*progress)(const char *pass, uint64_t nodes);
    /* Called for each node that makes the copy fail. */
    void (*obstacle)(struct slice path, const char *why);
};

/* Blocks until it is done. The caller owns the tree, which still has the ensemble's ephemerals. */
struct tree *copy_ensemble(const struct copy_options *options, struct failure *failure);

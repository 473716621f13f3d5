/* What an inquirer may see of a past tree: only what was allowed then and is still allowed now.
 *
 * "Now" is asked in two ways, and both must agree: of the same node, wherever it has moved, and of
 * the node that is at the same path. A file that was replaced lives on in its replacement. A node
 * that is gone keeps the rights that it ended with, so deleting a secret does not open its past.
 * Nobody saw the inside of a transaction, so what it closes was closed for all of its changes. */
#pragma once

#include "cluster/history/replay.h"

enum right {
    MAY_NAME = 1 << 0, /* know that it is there */
    MAY_READ = 1 << 1, /* its value */
    MAY_SEARCH = 1 << 2,
    MAY_SEE_DIGESTS = 1 << 3,
    MAY_LIST = 1 << 4,
    MAY_ALL = (1 << 5) - 1,
};

/* Set the first three fields, and zero the rest. */
struct rights {
    const struct caller *caller;
    const struct tree *now;
    uint64_t top; /* the inquirer's */
    struct table fates;
    struct table closings;
    uint64_t last_changed; /* the zxid, while learning */
    struct replay replay;
    size_t bases_learnt; /* counted from the newest */
    uint64_t learnt_from;
    bool missed_ends; /* history has a gap, so how a node that is gone ended may not be known */
};

void rights_free(struct rights *rights);

/* A client mount's superuser is not unlimited, since a node can leave its subtree. */
bool rights_are_unlimited(const struct rights *rights);

/* Every path is the inquirer's own. This is the node's, kept in `storage`; it is empty for a node
 * outside the inquirer's subtree. */
struct slice rights_path(const struct rights *rights, const struct node *node,
                         struct buffer *storage);

/* What is at such a path, whoever may see it, or NULL. */
const struct node *rights_find(const struct rights *rights, const struct tree *tree,
                               struct slice path);

/* Call it before asking about a tree that is replayed from this base. It reads the history from
 * there on, so each call must name the same base as the last, or an older one. */
void rights_learn(struct rights *rights, const struct past *past, size_t base);

/* A node as it was at a path. */
struct sighting {
    const struct node *node;
    struct slice path;
    /* How many of the last names of the path the inquirer would have to find in a listing. */
    size_t unknown_names;
    /* If not NULL, a move of this node or of an ancestor: the path is the one from before it. */
    const struct change *before_move;
    uint64_t during; /* the zxid of the transaction that is under way, or 0 */
};

/* A set of enum right. */
unsigned rights_on(struct rights *rights, struct sighting sighting);

/* May the inquirer find out what was at the path in `tree`, or that nothing was? */
bool rights_reach(struct rights *rights, const struct tree *tree, struct slice path);

/* The node's ACL as one who has `granted` on it is shown it. The result may be in `storage`. */
struct slice rights_show_acl(struct slice entries, unsigned granted, struct buffer *storage);

/* How many names there are in an absolute path. */
size_t count_names(struct slice path);

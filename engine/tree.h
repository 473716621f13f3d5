/* The coordination tree: a deterministic state machine with no I/O and no clock. This header is for
 * reading it; apply.h changes it. One thread at a time may use a tree. */
#pragma once

#include "engine/change.h"
#include "engine/error.h"

struct tree;

struct tree_totals {
    uint64_t nodes;
    uint64_t data_bytes; /* names, values and drafts */
    uint64_t sessions;
    uint64_t ephemerals;
    uint64_t locks;
    uint64_t drafts;
};

/* A tree of /, /zookeeper, /zookeeper/config and /zookeeper/quota; the root has mode 0755. `seed`
 * should be random: it keeps names from being chosen to collide, and affects no result. */
struct tree *tree_create(uint64_t seed);
void tree_destroy(struct tree *tree); /* accepts NULL */
void tree_listen(struct tree *tree, change_listener *listener, void *context);

/* Of the last record applied. */
uint64_t tree_zxid(const struct tree *tree);

/* Equal on trees with equal nodes, sessions and holds. It is kept up to date, so this is free. */
uint64_t tree_digest(const struct tree *tree);
struct tree_totals tree_totals(const struct tree *tree);

const struct node *tree_root(const struct tree *tree);
const struct node *tree_config(const struct tree *tree); /* /zookeeper/config, in a member's tree */

/* These return NULL for what does not exist. */
const struct node *tree_node(const struct tree *tree, uint64_t id);
const struct node *tree_child(const struct tree *tree, const struct node *parent,
                              struct slice name);
const struct node *tree_slot(const struct tree *tree, uint32_t slot); /* as from node_slot */
const struct session *tree_session(const struct tree *tree, uint64_t id);
const struct hold *tree_hold(const struct tree *tree, uint64_t session, uint64_t key);
const struct node_holds *tree_holds_on(const struct tree *tree, uint64_t node);

/* Is a lock on the node granted to anyone? */
bool tree_is_locked(const struct tree *tree, const struct node *node);

/* The draft that has taken a name in `parent` unseen, so that nobody else can make it. */
const struct hold *tree_claim(const struct tree *tree, const struct node *parent,
                              struct slice name);

/* Follows an absolute path. ERROR_NO_NODE if it leads nowhere, as a malformed one does, and
 * ERROR_NOT_ALLOWED at a directory that hides its subtree from the caller. The node's own ACL is
 * left to the reader. */
enum error tree_resolve(const struct tree *tree, struct slice path, const struct caller *caller,
                        const struct node **node);

/* The same, with `top` standing for the root. If that is NULL, no path leads anywhere. */
enum error tree_resolve_below(const struct tree *tree, const struct node *top, struct slice path,
                              const struct caller *caller, const struct node **node);

void tree_stat(const struct tree *tree, const struct node *node, struct node_stat *stat);

/* The number of nodes below `top`, without those in directories that the caller cannot search. */
size_t tree_count_below(const struct tree *tree, const struct node *top,
                        const struct caller *caller);

/* Walks, in no particular order. Start with NULL; NULL is the end. Each step takes constant time on
 * average. The tree must not change during a walk. */
const struct node *tree_next_child(const struct tree *tree, const struct node *parent,
                                   size_t *cursor); /* start with *cursor = 0 */
const struct node *tree_next_within(const struct tree *tree, const struct node *top,
                                    const struct node *node); /* `top` first; parents first */
const struct session *tree_next_session(const struct tree *tree, const struct session *session);

/* The only ways in which nodes change. Each can be undone, so a transaction of several operations
 * first runs as a trial, which tells nobody and leaves holds alone, and then runs for real. That
 * way listeners and results see the tree exactly as each operation left it. */
#pragma once

#include "engine/state/state.h"

/* Runs `attempt`, puts everything back, and returns what it returned. */
enum error edit_trial(struct tree *tree, enum error (*attempt)(void *context), void *context);

/* A node's own fields, and the calls that say "open", are for use between these two. */
void edit_open(struct tree *tree, struct node *node);
void edit_close(struct tree *tree, struct node *node);

/* Returns an open node that has only its id. It needs a name and an ACL before it is closed. */
struct node *edit_make(struct tree *tree);

/* Open. The data becomes its first `kept` bytes, padded with zeros, and then `added`. */
void edit_set_data(struct tree *tree, struct node *node, size_t kept, struct slice added);

/* Open. These slices may be the node's own. */
void edit_set_value(struct tree *tree, struct node *node, struct slice name, struct slice data);
void edit_set_acl(struct tree *tree, struct node *node, struct slice entries, uint32_t bits);

/* Open. Both must be within LIMIT_TIME_MS. */
void edit_set_times(struct node *node, int64_t ctime, int64_t mtime);

/* Also puts a TTL or container node in the list of mortals, or takes another out. The first call
 * for a node moves its name and data. */
void edit_set_counters(struct tree *tree, struct node *node, struct counters counters);

/* Puts a node among the children of its `parent`, which must have counters, or takes it out. */
void edit_link(struct tree *tree, struct node *node);
void edit_unlink(struct tree *tree, struct node *node);

/* Frees a closed and unlinked node. */
void edit_destroy(struct tree *tree, struct node *node);

/* Has a vacant slot another id to give? */
bool edit_may_reuse(const struct node *slot);

/* Frees what a node points to, other than its ACL. */
void edit_free_parts(struct tree *tree, const struct node *node);

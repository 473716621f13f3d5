/* A table of copies of what nodes held before a change. `quorumfs log` shows the old state too, but
 * the engine tells of a change only after it is made. A zeroed table is empty. */
#pragma once

#include "cluster/history/answer.h"
#include "engine/tree.h"

/* The node as it is, with its ACL unmasked. */
struct entry_state state_of_node(const struct node *node);

/* Not `known` if there is no copy. It is good until the copy changes. */
struct entry_state copies_find(const struct table *copies, uint64_t id);

void copies_put(struct table *copies, const struct node *node);
void copies_put_subtree(struct table *copies, const struct tree *tree, const struct node *top);
void copies_remove(struct table *copies, uint64_t id);
void copies_clear(struct table *copies);

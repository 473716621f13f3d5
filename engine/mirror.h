/* A tree that copies another one, which applies the transactions. Its nodes are set to what was
 * read of theirs, and listeners hear the usual changes, at the zxid that tree_advance last gave.
 * Names must be legal, and data, ACLs and hosts within their limits. */
#pragma once

#include "engine/tree.h"
#include "engine/txn.h"

/* Among an ACL's `bits`: the other tree would not show this node's data, ACL or children. */
#define ACL_UNREADABLE (1U << 30)

/* Not even the superuser may read such a node, or look below it. */
static inline bool node_is_unreadable(const struct node *node)
{
    return (node->acl->bits & ACL_UNREADABLE) != 0;
}

/* What a node is to look like. Its slices may be the node's own. */
struct likeness {
    struct node_stat stat; /* but for `cversion`, `data_length` and `num_children` */
    uint64_t sequence;     /* the number of its next sequential child */
    enum node_type type;   /* one that has children stays a directory */
    struct slice data;
    bool null_data;
    struct slice acl;
    uint32_t acl_bits;
    /* For an ephemeral's hold. With no key, a hold of the right session stays as it is. */
    uint64_t key;
    struct holder holder;
};

/* Takes /zookeeper out of a new tree. */
void mirror_clear(struct tree *tree);

/* The parent must not be ephemeral, nor have a child of this name. */
const struct node *mirror_add(struct tree *tree, const struct node *parent, struct slice name,
                              const struct likeness *likeness);

/* Only a node that is not reserved and has no children may become ephemeral. */
void mirror_update(struct tree *tree, const struct node *node, const struct likeness *likeness);

/* Removes all below it too, children first. `time` is in ms since 1970. */
void mirror_remove(struct tree *tree, const struct node *node, int64_t time);

/* Renames a file as OP_RENAME does, if that is possible. It keeps its id, but where it replaces
 * nothing its zxids are those of a new node. */
void mirror_move(struct tree *tree, const struct node *node, struct slice path, int64_t time);

/* Any node, for one who would see all of them in turn while the tree changes. Start with 0. */
const struct node *mirror_next(const struct tree *tree, uint32_t *cursor);

/* The tree keeps the copier's own session until it is told otherwise, and any other for as long as
 * that holds something. Ending it ends its holds. */
void mirror_open_session(struct tree *tree, uint64_t id, uint32_t timeout_ms, struct slice host);
void mirror_end_session(struct tree *tree, uint64_t id, int64_t time);

/* Makes or changes the lock `model->key` of a session, and tells if that grants it. It has the
 * model's zxid, holder and modes, and if it is new the model's node. No other lock is affected. */
void mirror_set_lock(struct tree *tree, uint64_t session, struct slice host,
                     const struct hold *model);
void mirror_end_lock(struct tree *tree, uint64_t session, uint64_t key);

/* Runs `attempt` unheard, puts everything back, and returns what it returned. It may only read the
 * tree and call mirror_try. Until it returns, a copy of a `struct node` keeps its name, data and
 * ACL. */
enum error mirror_rehearse(struct tree *tree, enum error (*attempt)(void *context), void *context);

/* Runs `op`, which comes before OP_LOCK and names no draft, as the transaction's `index`th. */
enum error mirror_try(struct tree *tree, const struct txn *txn, size_t index, const struct op *op,
                      struct op_result *result);

/* Follows an address as far as it leads: `*node` is the last node on the way, or NULL if its base
 * is gone. Returns the part of the path that remains. */
struct slice mirror_follow(const struct tree *tree, struct address address,
                           const struct node **node);

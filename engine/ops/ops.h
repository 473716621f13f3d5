/* The rules: one function for each kind of operation. For the engine only.
 *
 * An operation checks everything before it changes anything. In a trial it sees holds as they were
 * before the transaction, which can only make it stricter than in the real run. */
#pragma once

#include "engine/access.h"
#include "engine/copies.h"
#include "engine/state/edit.h"
#include "engine/state/holds.h"

/* A trial that counts: see tree_rehearse. */
struct rehearsal {
    struct copies copies;
    uint64_t arrived; /* drafts of the names that its steps have made */
};

/* One operation on its way. */
struct run {
    struct tree *tree;
    const struct op *op;
    struct op_result *result;
    const struct caller *caller;
    struct session *session; /* NULL for none */
    uint32_t origin;
    const struct pass *pass;     /* NULL unless a client mount asks */
    bool first;                  /* in its transaction */
    bool tried;                  /* its trial has passed, so no quota may refuse it now */
    const struct hold *late;     /* the draft whose end this publishes */
    struct node *node;           /* set by the operation: the node that it leaves */
    struct rehearsal *rehearsal; /* or NULL */
};

#define TRY(expression)                  \
    do {                                 \
        enum error tried = (expression); \
        if (tried != ERROR_NONE)         \
            return tried;                \
    } while (0)

static inline bool run_has(const struct run *run, uint32_t flags)
{
    return (run->op->flags & flags) != 0;
}

/* A filesystem's sequential names come after those that were copied into the directory. For
 * protocol clients, as in ZooKeeper, the counter only counts creations, and a taken name is an
 * error. */
static inline bool run_minds_numbers(const struct run *run)
{
    return run_has(run, OP_PLAIN_PATH) && !run->tree->format_1;
}

static inline bool run_is_confined(const struct run *run)
{
    return run->session != NULL && run->session->key != NULL;
}

/* ops.c. Runs `run->op`, whatever its kind, and fills in its result. */
enum error run_operation(struct run *run);

/* Runs the `op` that publishes the draft `hold`, as the superuser, and ignores a refusal. */
void run_late(struct tree *tree, const struct hold *hold, const struct op *op);

/* guard.c */

/* A name in a directory, which may or may not be taken. */
struct dentry {
    struct node *parent; /* NULL for the root */
    struct slice name;
    struct node *node;
};

enum error find_dentry(struct run *run, struct address address, bool sequential,
                       struct dentry *dentry);

/* Has the caller `any` one of these permissions? Only the superuser changes quotas. */
enum error guard_permission(const struct run *run, const struct node *node, uint32_t any);

/* Sets `run->node` to the target, on which the caller must have `permission`. */
enum error find_target(struct run *run, uint32_t permission);

/* May the caller take the dentry's node out of its parent? */
enum error guard_removal(const struct run *run, const struct dentry *dentry);

/* May the caller put a node at the dentry? A sequential name gets its number here. */
enum error guard_arrival(struct run *run, struct dentry *dentry);

/* OP_ONLY_FILE and OP_ONLY_DIRECTORY. */
enum error guard_type(const struct run *run, const struct node *node);

/* OP_VERSIONED and OP_OWNED. `node` may be NULL. */
enum error guard_version(const struct run *run, const struct node *node);

/* May the operation use a name that `node` has? An ephemeral one only if that is its own. */
enum error guard_reuse(const struct run *run, const struct node *node);
enum error guard_life(const struct run *run);

/* family.c */
enum error op_create(struct run *run);
enum error op_delete(struct run *run);
enum error op_reap(struct run *run);
bool node_is_due(const struct node *node, int64_t time);
void family_delete(struct tree *tree, struct node *node);

/* Makes the node that the operation describes, with the ACL in the tree's `entries`. */
void family_make(struct run *run, const struct dentry *dentry, uint32_t acl_bits);

/* A node comes to, or leaves, its `parent`, whose counters say so. */
void family_join(const struct run *run, struct node *node);
void family_leave(struct tree *tree, struct node *node);

/* `node` takes the place of `old`: news to a filesystem, but the same children to ZooKeeper. */
void family_swap(struct tree *tree, struct node *old, struct node *node);

/* Drops the node's ephemeral hold, if it has one. */
void family_disown(struct tree *tree, const struct node *node);

/* Destroys an unlinked node, with its ephemeral hold. */
void family_bury(struct tree *tree, struct node *node);

/* Sets the life that the operation asks for, on a closed node with no ephemeral hold. */
void family_give_life(struct run *run, struct node *node);

/* rename.c */
enum error op_rename(struct run *run);

/* Carries out a rename that is known to be allowed. */
void rename_move(struct run *run, struct node *node, const struct dentry *to);

/* quota.c. Whatever adds a node or lengthens a value, as a draft too, asks one of these first. */
enum error quota_admit_child(struct run *run, const struct node *parent, struct slice name,
                             size_t length);
enum error quota_admit_value(struct run *run, const struct node *node, size_t length);
enum error quota_admit_move(struct run *run, const struct node *node, const struct dentry *to);

/* A directory that is renamed takes its shadow along, unless the new path has quotas already. The
 * first call comes before the move, and returns NULL if there is nothing to take. */
struct node *quota_to_follow(const struct run *run, const struct node *node);
void quota_follow(const struct run *run, struct node *shadow, const struct node *node);

/* subtree.c */
enum error op_delete_tree(struct run *run);
enum error op_check_children(struct run *run);
enum error op_raise_sequence(struct run *run);
enum error guard_since(const struct run *run, const struct node *node);

/* stage.c */
enum error op_stage(struct run *run);
enum error op_commit(struct run *run);

/* value.c */
enum error op_check(struct run *run);
enum error op_set_data(struct run *run);
enum error op_set_mtime(struct run *run);
enum error op_make_directory(struct run *run);

/* As OP_SET_DATA, on `run->node`. */
enum error value_write(struct run *run);
int64_t value_mtime(const struct run *run);
void value_set_type(struct tree *tree, struct node *node, enum node_type type);

/* access.c */
enum error op_set_acl(struct run *run);
enum error op_set_ownership(struct run *run);

/* Leaves the ACL that a create or OP_SET_ACL asks for in the tree's `entries`. */
enum error access_prepare(struct run *run, uint32_t *bits);

/* Settles the prepared ACL for a new node in `directory`. */
enum error access_place(struct run *run, const struct node *directory, uint32_t *bits);

/* `run->node` is being written, and may lose its setuid and setgid bits. */
void access_at_write(struct run *run);

/* inherit.c. The first two edit the tree's `entries`, which show a mode, and return their bits. */
uint32_t inherit_at_birth(struct tree *tree, const struct node *directory, uint32_t bits);
uint32_t inherit_at_chmod(struct tree *tree, const struct node *node, uint32_t mode, uint32_t bits);

/* The file `node`, which is open, takes the place of the file `old`. */
void inherit_at_replacement(const struct run *run, struct node *node, const struct node *old);

/* draft.c */

/* Stores the operation, which was found valid, as a draft of `node` or of a new name in it. */
enum error draft_store(struct run *run, const struct node *node, const struct slice *new_name);
bool draft_claims_version(const struct run *run, const struct node *node);
bool draft_claims_name(const struct run *run, const struct dentry *dentry);

/* The operation wrote `node`, or gave it its name: settles what that means for others' drafts. */
void drafts_after_write(const struct run *run, const struct node *node);
void drafts_after_arrival(const struct run *run, const struct node *node);
void draft_publish(struct tree *tree, struct hold *hold);

/* lock.c */
enum error op_lock(struct run *run);
void lock_release(struct tree *tree, struct hold *hold);
void locks_move(struct tree *tree, uint64_t from, uint64_t to);

/* For a create in `directory`: OP_CONTENDS. A contender's holder is a stamp of its file. */
enum error lock_guard_contender(const struct run *run, const struct node *directory);
struct holder lock_holder_of_ephemeral(const struct run *run, const struct node *directory);

/* session.c */
enum error op_release(struct run *run);
enum error op_session_open(struct run *run);
enum error op_session_move(struct run *run);
enum error op_session_close(struct run *run);
void session_close(struct tree *tree, struct session *session);
/* Ends the oldest `most` holds, and the session with its last. Returns what is left of `most`. */
size_t session_close_up_to(struct tree *tree, struct session *session, size_t most);
void session_move_here(struct run *run, struct session *session);
void session_end_drafts(struct tree *tree, struct session *session);

/* The run's session's hold of that key, or NULL. */
struct hold *run_hold(const struct run *run, uint64_t key);

/* keys.c */
enum error op_key_add(struct run *run);
enum error op_key_revoke(struct run *run);

/* Revokes the keys of the directories that the record has deleted. */
void keys_revoke_lost(struct tree *tree);

/* clients.c */
enum error op_session_attach(struct run *run);

/* A client's numbered transaction passes these in turn. An error from the first is not kept. */
enum error client_take_turn(struct tree *tree, const struct txn *txn);
enum error client_admit(struct tree *tree, const struct txn *txn);
void client_keep_result(struct tree *tree, const struct txn *txn);

/* What "/" stands for. NULL if that has just been deleted. */
struct node *run_top(const struct run *run);

/* May the operation lock an id at which it finds no node? */
bool run_may_lock_absent(const struct run *run, uint64_t id);

/* A plan: what to ask of the ensemble for a transaction, and its result if that succeeds. It is
 * made by rehearsing the transaction on the mirror, so the engine's rules apply. Whatever it takes
 * from the mirror it guards with a version, and when a guard fails the job is planned again. */
#pragma once

#include "cluster/remote/feed.h"
#include "engine/change.h"
#include "engine/txn.h"

/* One of ZooKeeper's operations. */
struct step {
    size_t op;             /* the operation that it is for */
    bool leaves;           /* its path is that operation's node */
    enum entry_kind event; /* what it raises; 0 for a check */
    struct buffer path;
    bool guards_identity; /* if it fails, that operation's node may have been replaced */
    bool sequential;
    bool numbered;        /* the path of a sequential node has its number */
    int32_t version;      /* the node's after it; -1 while that is not known */
    struct buffer source; /* where the file comes from, if it is a rename */
    /* Of a node that it makes. */
    enum node_type type;
    uint64_t key; /* 0 unless it is ephemeral */
    struct holder holder;
};

/* A zeroed one is empty. */
struct plan {
    enum error error;
    size_t failed;
    struct buffer results;    /* a struct op_result for each operation */
    struct buffer steps;      /* struct step */
    struct buffer operations; /* the same, as a multi's items */
    bool sets_acl;            /* the only step is ZK_SET_ACL, which no multi may hold */
    struct buffer acl;
    int32_t aversion;
    /* It only moves toward the goal: once it is applied, or may have been, plan again. */
    bool partial;
    /* Its steps only check, which a mirror that is up to date has done already. */
    bool needless;
    /* Its outcome is right however far behind the mirror is. */
    bool certain;
    /* No guard covers the names that it took from the mirror, so that has to be up to date. */
    bool unguarded;
};

void plan_make(struct remote *remote, struct plan *plan, const struct txn *txn);

/* Leaves it empty. */
void plan_free(struct plan *plan);

static inline struct step *plan_steps(const struct plan *plan)
{
    return (struct step *)(void *)plan->steps.data;
}

static inline size_t plan_step_count(const struct plan *plan)
{
    return plan->steps.length / sizeof(struct step);
}

static inline struct op_result *plan_results(const struct plan *plan)
{
    return (struct op_result *)(void *)plan->results.data;
}

/* steps.c. Each appends a step, and returns it: it is good until the next is added. */
struct step *plan_check(struct plan *plan, struct slice path, int32_t version);
struct step *plan_delete(struct plan *plan, struct slice path, int32_t version);
struct step *plan_write(struct plan *plan, struct slice path, struct slice data, bool null_data,
                        int32_t version);
struct step *plan_set_acl(struct plan *plan, struct slice path, struct slice entries,
                          int32_t aversion);

/* Makes a node of the op's data, type, life and ACL, as a sequential one if its flags say so. */
struct step *plan_create(const struct remote *remote, struct plan *plan, struct slice path,
                         const struct op *op);

/* Makes one of the mounts' own ephemeral nodes. */
void plan_create_own(const struct remote *remote, struct plan *plan, struct slice path,
                     struct slice data);

/* Makes one and deletes it again, which uses up a sequence number of its directory. */
void plan_pass_through(const struct remote *remote, struct plan *plan, struct slice path);

/* Fails unless `sequence` is the next number for `prefix`, which it uses up. */
void plan_check_sequence(const struct remote *remote, struct plan *plan, struct slice prefix,
                         uint64_t sequence);

/* Puts the steps of `first` before the plan's own, and leaves `first` empty. */
void plan_prepend(struct plan *plan, struct plan *first);

/* Could `path` be the step's node? */
bool step_names(const struct step *step, struct slice path);

/* Gives a sequential node its whole path. False if it cannot be that. */
bool step_take_name(struct step *step, struct slice path);

/* identity.c. Makes a rehearsed plan fail if a file that it depends on has been replaced. */
void identity_guard(const struct remote *remote, struct plan *plan, const struct txn *txn);

/* sequence.c. A sequential name has to come after the numbered names that are there. */

/* If a counter is behind, turns a rehearsed plan into a partial one that raises it, or fails it. */
void sequence_catch_up(struct remote *remote, struct plan *plan);

/* Hears each change of the mirror. */
void sequence_note(struct remote *remote, const struct change *change);
void sequences_free(struct remote *remote);

/* drafts.c. ZooKeeper cannot hold a value unseen, so each part of a draft is written at once. */

/* Turns an op that names a draft into the plain one that writes `value`, which it fills in. False
 * if all of that is stored already: `result` is then the op's. */
bool draft_rewrite(const struct remote *remote, struct op *op, struct buffer *value,
                   struct op_result *result);

/* The op has ended, with `result` if it succeeded, which this completes. */
void draft_note(struct remote *remote, const struct op *op, struct op_result *result);

/* False if there is none of this key. */
bool draft_forget(struct remote *remote, uint64_t key);
void drafts_free(struct remote *remote);

/* Keeping sessions and holds: where they are listed, not what their ends do. Nothing here can be
 * undone, so none of it may run in a trial. */
#pragma once

#include "engine/state/state.h"

struct draft {
    struct op op;        /* what publishes it, without its data; by id, and as the superuser */
    struct buffer bytes; /* holds the op's slices */
    struct buffer data;
    bool superseded; /* the file was written since, so its end publishes nothing */
    /* See rivals.h. */
    struct list in_rivals;
    struct hold *hold;
};

/* These copy the model's own fields. A hold's `draft` passes to the tree. */
struct session *sessions_add(struct tree *tree, const struct session *model);
struct hold *holds_add(struct tree *tree, const struct hold *model);

/* The session must have no holds left. */
void sessions_remove(struct tree *tree, struct session *session);

/* A client mount's session that is closing outlasts its key in this way. */
void sessions_drop_key(struct tree *tree, struct session *session);

void sessions_move(struct tree *tree, struct session *session, uint32_t origin,
                   uint32_t timeout_ms);

/* `host` is at most LIMIT_HOST_BYTES. */
void sessions_describe(struct tree *tree, struct session *session, bool mount, struct slice host);

/* Tells of its end, and frees it. */
void holds_remove(struct tree *tree, struct hold *hold);

/* Change a hold's fields or its draft only between these two, which also move it to the list that
 * it then belongs in. A lock that is or wants to be exclusive goes first among the granted. */
void holds_open(struct tree *tree, struct hold *hold);
void holds_close(struct tree *tree, struct hold *hold);

/* A hold's zxid, holder and modes, as snapshots and feeds both have them. */
void hold_put_standing(struct buffer *bytes, const struct hold *hold);
void hold_read_standing(struct reader *reader, struct hold *hold);

void draft_set_op(struct draft *draft, const struct op *op);

/* A session that ends over several records has no timeout from the first. In a mirror, which knows
 * no origins, a session may lack a timeout while it is open. */
static inline bool session_is_closing(const struct session *session)
{
    return session->timeout_ms == 0 && session->origin != 0;
}

/* NULL for what does not exist. */
struct session *sessions_find(const struct tree *tree, uint64_t id);
struct hold *holds_find(const struct tree *tree, uint64_t session, uint64_t key);
struct node_holds *holds_on(const struct tree *tree, uint64_t node);

/* Is there an ephemeral that was made with OP_CONTENDS, and has that stamp? */
bool holds_have_contender(const struct tree *tree, uint64_t stamp);
struct hold *holds_ephemeral(const struct tree *tree, const struct node *node);

static inline struct hold *hold_of(const struct list *on_node)
{
    return CONTAINER_OF(on_node, struct hold, on_node);
}

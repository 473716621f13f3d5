/* Sessions and their holds, as readers see them. Pointers are good until the tree next changes.
 * Whether a session is still alive is not replicated: the leader judges, and proposes its close. */
#pragma once

#include "engine/base/list.h"
#include "engine/base/slice.h"
#include "engine/base/table.h"
#include "engine/limits.h"

#define SESSION_PASSWORD_BYTES 16

struct session {
    uint64_t id;     /* the zxid that opened it */
    uint32_t origin; /* the member that serves it */
    uint32_t timeout_ms;
    bool mount;             /* a mount's, not a protocol client's */
    struct client_key *key; /* NULL unless it is a client mount's; see keys.h */
    char password[SESSION_PASSWORD_BYTES];
    char host[LIMIT_HOST_BYTES + 1];
    struct list holds; /* of hold.in_session, oldest first */
    struct table_link link;
};

enum hold_kind {
    HOLD_EPHEMERAL, /* its end deletes the node */
    HOLD_LOCK,      /* its end grants the next in line */
    HOLD_DRAFT,     /* its end publishes the value, unless the file was written or deleted since */
};

enum lock_mode {
    LOCK_MODE_NONE,
    LOCK_MODE_SHARED,
    LOCK_MODE_EXCLUSIVE,
};

/* The process behind a hold. The engine only stores and compares it. */
struct holder {
    uint32_t pid;
    uint64_t stamp; /* tells it from other processes that had the pid */
};

struct hold {
    enum hold_kind kind;
    struct session *session;
    uint64_t key;  /* the submitter's name for it within the session, or 0 */
    uint64_t node; /* an id; a lock outlives its node, as on an unlinked file */
    uint64_t zxid; /* of the grant: the fencing token */
    struct holder holder;
    enum lock_mode held;   /* a lock's; NONE while it waits in line */
    enum lock_mode wanted; /* differs from `held` while it waits */
    struct list in_session;
    struct list on_node;
    /* The tree's own. */
    struct list in_tree;
    struct table_link by_key;
    uint64_t serial;
    struct draft *draft;
};

/* All that is held on one node id. Each list is of hold.on_node. */
struct node_holds {
    struct hold *ephemeral;
    struct list granted; /* locks */
    struct list waiting; /* locks, in order of arrival */
    struct list drafts;  /* of its value, or of a new child; in no particular order */
    /* The tree's own. */
    uint64_t drafted_value_bytes;
    uint64_t drafted_children;
    uint64_t drafted_children_bytes;
    struct table_link link;
};

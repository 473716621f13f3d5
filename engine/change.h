/* A change: what watches and inotify are made from. The tree tells of each one right after the
 * operation that made it, and only once the whole transaction is sure to succeed. The listener may
 * read the tree but must not change it. Pointers are good during the call only. */
#pragma once

#include "engine/node.h"
#include "engine/session.h"

enum change_kind {
    CHANGE_CREATED,
    CHANGE_DELETED, /* `node` has left its parent, but its fields and its path are still good */
    CHANGE_DATA,
    CHANGE_ACL,
    CHANGE_MTIME,
    /* `node` came from `old_parent` and `old_name`, in place of `replaced` if that is not NULL. */
    CHANGE_RENAMED,
    /* `node` went from file or link to directory, or the reverse. It comes before the CHANGE_DATA,
     * or the child's CHANGE_CREATED, that caused it. */
    CHANGE_RETYPED,
    /* `hold` is a lock that had been waiting, or in a mirror that of a node that was moved to an
     * ephemeral's name. */
    CHANGE_GRANTED,
    CHANGE_HOLD_ENDED, /* `hold`, of any kind and for any reason */
    CHANGE_SESSION_OPENED,
    CHANGE_SESSION_MOVED,
    CHANGE_SESSION_ENDING, /* comes before the ends of its holds */
};

struct change {
    enum change_kind kind;
    uint64_t zxid;
    const struct node *node;
    const struct node *old_parent;
    struct slice old_name;
    const struct node *replaced; /* as for CHANGE_DELETED */
    const struct hold *hold;
    const struct session *session;
};

typedef void change_listener(void *context, const struct change *change);

/* Why a read or a transaction was refused. The mount maps these to errno in one table, and the
 * ZooKeeper port to ZooKeeper's codes in another. The numbers are stored: only add at the end. */
#pragma once

#include <stdbool.h>

enum error {
    ERROR_NONE,
    ERROR_NO_NODE,
    ERROR_NODE_EXISTS,
    ERROR_NOT_EMPTY,
    ERROR_BAD_VERSION,
    ERROR_NOT_ALLOWED,      /* the ACL says no */
    ERROR_EPHEMERAL_PARENT, /* an ephemeral cannot have children */
    ERROR_BAD_ARGUMENTS,    /* a malformed path, name or operation */
    ERROR_INVALID_ACL,
    ERROR_NAME_TOO_LONG, /* or the path too long or deep */
    ERROR_TOO_BIG,
    ERROR_IS_DIRECTORY,
    ERROR_NOT_DIRECTORY,
    ERROR_RESERVED,  /* the root, /zookeeper and /zookeeper's own children stay as they are */
    ERROR_EXHAUSTED, /* a version or sequence counter is at its limit */
    ERROR_WOULD_BLOCK,
    ERROR_DEADLOCK,
    ERROR_SESSION_EXPIRED,
    ERROR_SESSION_MOVED,
    /* These four come from the service in front of the tree. */
    ERROR_NO_SPACE,    /* never applied */
    ERROR_NO_QUORUM,   /* never applied */
    ERROR_TIMED_OUT,   /* sent, and the outcome is unknown */
    ERROR_UNSUPPORTED, /* an outside ensemble cannot do this */
    /* From the tree again. */
    ERROR_CHANGES_OWNER, /* to a user or a group that only the superuser may choose */
    ERROR_QUOTA,         /* a subtree would grow past a hard limit */
    ERROR_COUNT
};

static inline bool error_is_of_service(enum error error)
{
    return error >= ERROR_NO_SPACE && error <= ERROR_UNSUPPORTED;
}

/* A short phrase in lower case, such as "no such node". */
const char *error_text(enum error error);

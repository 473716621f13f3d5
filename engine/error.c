#include "engine/error.h"

const char *error_text(enum error error)
{
    static const char *const texts[ERROR_COUNT] = {
        [ERROR_NONE] = "no error",
        [ERROR_NO_NODE] = "no such node",
        [ERROR_NODE_EXISTS] = "the node exists",
        [ERROR_NOT_EMPTY] = "the directory is not empty",
        [ERROR_BAD_VERSION] = "the version does not match",
        [ERROR_NOT_ALLOWED] = "permission denied",
        [ERROR_EPHEMERAL_PARENT] = "an ephemeral node cannot have children",
        [ERROR_BAD_ARGUMENTS] = "invalid name or argument",
        [ERROR_INVALID_ACL] = "invalid ACL",
        [ERROR_NAME_TOO_LONG] = "the name or path is too long",
        [ERROR_TOO_BIG] = "too much data",
        [ERROR_IS_DIRECTORY] = "is a directory",
        [ERROR_NOT_DIRECTORY] = "not a directory",
        [ERROR_RESERVED] = "the node is reserved",
        [ERROR_EXHAUSTED] = "a version or sequence counter is at its limit",
        [ERROR_WOULD_BLOCK] = "it is held by another",
        [ERROR_DEADLOCK] = "waiting would deadlock",
        [ERROR_SESSION_EXPIRED] = "the session has ended",
        [ERROR_SESSION_MOVED] = "the session has moved to another member",
        [ERROR_NO_SPACE] = "the disk or the memory is full",
        [ERROR_NO_QUORUM] = "there is no quorum",
        [ERROR_TIMED_OUT] = "timed out, and the outcome is unknown",
        [ERROR_UNSUPPORTED] = "the ensemble cannot do this",
        [ERROR_CHANGES_OWNER] = "only the superuser may give a node away",
        [ERROR_QUOTA] = "the quota is exceeded",
    };
    return texts[error];
}

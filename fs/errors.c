#include <errno.h>

#include "fs/call.h"

int errno_of(enum error error)
{
    static const int numbers[ERROR_COUNT] = {
        [ERROR_NO_NODE] = ENOENT,
        [ERROR_NODE_EXISTS] = EEXIST,
        [ERROR_NOT_EMPTY] = ENOTEMPTY,
        [ERROR_BAD_VERSION] = EBUSY,
        [ERROR_NOT_ALLOWED] = EACCES,
        [ERROR_EPHEMERAL_PARENT] = EPERM,
        [ERROR_BAD_ARGUMENTS] = EINVAL,
        [ERROR_INVALID_ACL] = EINVAL,
        [ERROR_NAME_TOO_LONG] = ENAMETOOLONG,
        [ERROR_TOO_BIG] = EFBIG,
        [ERROR_IS_DIRECTORY] = EISDIR,
        [ERROR_NOT_DIRECTORY] = ENOTDIR,
        [ERROR_RESERVED] = EPERM,
        [ERROR_EXHAUSTED] = EOVERFLOW,
        [ERROR_WOULD_BLOCK] = EWOULDBLOCK,
        [ERROR_DEADLOCK] = EDEADLK,
        [ERROR_SESSION_EXPIRED] = ENOLCK,
        [ERROR_SESSION_MOVED] = ENOLCK,
        [ERROR_NO_SPACE] = ENOSPC,
        [ERROR_NO_QUORUM] = EHOSTDOWN,
        [ERROR_TIMED_OUT] = ETIMEDOUT,
        [ERROR_UNSUPPORTED] = EPERM,
        [ERROR_CHANGES_OWNER] = EPERM,
        [ERROR_QUOTA] = EDQUOT,
    };
    CHECK(error == ERROR_NONE || numbers[error] != 0);
    return numbers[error];
}

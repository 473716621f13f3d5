#include "cluster/zk/protocol.h"

#include "engine/base/check.h"

/* In each direction, the first row that matches wins. */
static const struct {
    enum error error;
    enum zk_code code;
} pairs[] = {
    {ERROR_NONE, ZK_OK},
    {ERROR_NO_NODE, ZK_NO_NODE},
    {ERROR_NODE_EXISTS, ZK_NODE_EXISTS},
    {ERROR_NOT_EMPTY, ZK_NOT_EMPTY},
    {ERROR_BAD_VERSION, ZK_BAD_VERSION},
    {ERROR_NOT_ALLOWED, ZK_NO_AUTH},
    {ERROR_NOT_ALLOWED, ZK_AUTH_FAILED},
    {ERROR_NOT_ALLOWED, ZK_SASL_REQUIRED},
    {ERROR_EPHEMERAL_PARENT, ZK_NO_CHILDREN_FOR_EPHEMERALS},
    {ERROR_INVALID_ACL, ZK_INVALID_ACL},
    {ERROR_CHANGES_OWNER, ZK_INVALID_ACL},
    {ERROR_BAD_ARGUMENTS, ZK_BAD_ARGUMENTS},
    {ERROR_NAME_TOO_LONG, ZK_BAD_ARGUMENTS},
    {ERROR_TOO_BIG, ZK_BAD_ARGUMENTS},
    {ERROR_IS_DIRECTORY, ZK_BAD_ARGUMENTS},
    {ERROR_NOT_DIRECTORY, ZK_BAD_ARGUMENTS},
    {ERROR_RESERVED, ZK_BAD_ARGUMENTS},
    {ERROR_EXHAUSTED, ZK_BAD_ARGUMENTS},
    {ERROR_WOULD_BLOCK, ZK_RECONFIG_IN_PROGRESS},
    {ERROR_SESSION_EXPIRED, ZK_SESSION_EXPIRED},
    {ERROR_SESSION_MOVED, ZK_SESSION_MOVED},
    {ERROR_QUOTA, ZK_QUOTA_EXCEEDED},
    /* Clients older than 3.7 throw on ZK_QUOTA_EXCEEDED, which they do not know. */
    {ERROR_NO_SPACE, ZK_SYSTEM_ERROR},
    {ERROR_NO_QUORUM, ZK_NEW_CONFIG_NO_QUORUM},
    {ERROR_NO_QUORUM, ZK_NOT_READ_ONLY},
    {ERROR_TIMED_OUT, ZK_CONNECTION_LOSS},
    {ERROR_UNSUPPORTED, ZK_UNIMPLEMENTED},
};

enum zk_code zk_code_of(enum error error)
{
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i].error == error)
            return pairs[i].code;
    return ZK_SYSTEM_ERROR;
}

enum error zk_error_of(enum zk_code code)
{
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i].code == code)
            return pairs[i].error;
    return ERROR_UNSUPPORTED;
}

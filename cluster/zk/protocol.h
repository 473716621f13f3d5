/* The numbers of ZooKeeper's client protocol, as of 3.9. */
#pragma once

#include <stdint.h>

#include "engine/error.h"

#define ZK_XID_EVENT (-1)
#define ZK_XID_PING (-2)
#define ZK_ANY_VERSION (-1)
#define ZK_STATE_CONNECTED 3
#define ZK_CONFIG_PATH "/zookeeper/config"

/* A mount that is a client begins each multi by writing its receipt, a node whose name starts so.
 */
#define ZK_RECEIPT_PREFIX ".quorumfs-receipt-"

/* The nodes by which such a mount locks a file. The last line of their data is the file's name. */
#define ZK_CONTENDER_PREFIX ".quorumfs-lock-"

enum zk_opcode {
    ZK_CLOSE_SESSION = -11,
    ZK_ERROR = -1, /* only as a result within a multi */
    ZK_EVENT = 0,
    ZK_CREATE = 1,
    ZK_DELETE = 2,
    ZK_EXISTS = 3,
    ZK_GET_DATA = 4,
    ZK_SET_DATA = 5,
    ZK_GET_ACL = 6,
    ZK_SET_ACL = 7,
    ZK_GET_CHILDREN = 8,
    ZK_SYNC = 9,
    ZK_PING = 11,
    ZK_GET_CHILDREN2 = 12,
    ZK_CHECK = 13,
    ZK_MULTI = 14,
    ZK_CREATE2 = 15,
    ZK_RECONFIG = 16,
    ZK_CHECK_WATCHES = 17,
    ZK_REMOVE_WATCHES = 18,
    ZK_CREATE_CONTAINER = 19,
    ZK_CREATE_TTL = 21,
    ZK_MULTI_READ = 22,
    ZK_AUTH = 100,
    ZK_SET_WATCHES = 101,
    ZK_SASL = 102,
    ZK_GET_EPHEMERALS = 103,
    ZK_GET_ALL_CHILDREN_NUMBER = 104,
    ZK_SET_WATCHES2 = 105,
    ZK_ADD_WATCH = 106,
    ZK_WHO_AM_I = 107,
};

enum zk_code {
    ZK_OK = 0,
    ZK_SYSTEM_ERROR = -1,
    ZK_RUNTIME_INCONSISTENCY = -2, /* an operation after the one that failed a multi */
    ZK_CONNECTION_LOSS = -4,
    ZK_MARSHALLING_ERROR = -5,
    ZK_UNIMPLEMENTED = -6,
    ZK_BAD_ARGUMENTS = -8,
    ZK_NEW_CONFIG_NO_QUORUM = -13,
    ZK_RECONFIG_IN_PROGRESS = -14,
    ZK_NO_NODE = -101,
    ZK_NO_AUTH = -102,
    ZK_BAD_VERSION = -103,
    ZK_NO_CHILDREN_FOR_EPHEMERALS = -108,
    ZK_NODE_EXISTS = -110,
    ZK_NOT_EMPTY = -111,
    ZK_SESSION_EXPIRED = -112,
    ZK_INVALID_ACL = -114,
    ZK_AUTH_FAILED = -115,
    ZK_SESSION_MOVED = -118,
    ZK_NOT_READ_ONLY = -119,
    ZK_NO_WATCHER = -121,
    ZK_RECONFIG_DISABLED = -123,
    ZK_SASL_REQUIRED = -124,
    ZK_QUOTA_EXCEEDED = -125,
};

enum zk_create_mode {
    ZK_PERSISTENT,
    ZK_EPHEMERAL,
    ZK_PERSISTENT_SEQUENTIAL,
    ZK_EPHEMERAL_SEQUENTIAL,
    ZK_CONTAINER,
    ZK_TTL,
    ZK_TTL_SEQUENTIAL,
};

enum zk_event_type {
    ZK_NODE_CREATED = 1,
    ZK_NODE_DELETED,
    ZK_DATA_CHANGED,
    ZK_CHILDREN_CHANGED,
};

/* For ZK_ADD_WATCH. */
enum zk_watch_mode {
    ZK_ADD_PERSISTENT,
    ZK_ADD_RECURSIVE,
};

/* For ZK_CHECK_WATCHES and ZK_REMOVE_WATCHES. */
enum zk_watcher_type {
    ZK_WATCHER_CHILDREN = 1,
    ZK_WATCHER_DATA,
    ZK_WATCHER_ANY,
    ZK_WATCHER_PERSISTENT,
    ZK_WATCHER_RECURSIVE,
};

enum zk_code zk_code_of(enum error error);

/* ERROR_UNSUPPORTED for a code that the engine has no error for. */
enum error zk_error_of(enum zk_code code);
